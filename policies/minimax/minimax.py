"""Depth-limited search against an adversary, over any evaluator.

Each position has a depth-first search of its own. The searches pause when they need a position
played, so that the engine and the evaluator still work on batches, and a pruned position is never
played or valued at all.
"""

import numpy as np

from drop7.board import PLANES, TOP_ROW
from drop7.expansion import expand
from drop7.merging import to_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.columns import real_decision
from policies.evaluators.evaluator import Evaluator, by_next_disc
from policies.keys import NODE_LANES
from policies.minimax.alphabeta import list_waiting, resume
from policies.minimax.settings import Adversary
from policies.minimax.stack import ENTRY, PLAYER, frame_size, push_frames
from policies.policy import Decision, ReasoningPolicy
from policies.search.settings import check_search

_ENTRIES_AT_ONCE = 1 << 19
_AT_THE_ROOT = {"kind": PLAYER, "points": 0.0, "alpha": -np.inf, "beta": np.inf}


class Minimax(ReasoningPolicy):
    """Searches to a fixed depth, assuming that an adversary picks the worst of chance.

    Its counters are `nodes`, the positions whose columns were played, and `moves`: one for each
    column, or for each scenario if the column reveals a disc.

    Args:
        rules: The rules that moves are played under.
        evaluator: Values the boards at the end of the search.
        depth: Drops searched, the first included.
        strata: Scenarios at every node.
        adversary: What the adversary picks; see `MinimaxSettings`.
        prune: Whether to prune by alpha-beta.
    """

    counters = ("nodes", "moves")

    def __init__(
        self,
        rules: Rules,
        evaluator: Evaluator,
        *,
        depth: int,
        strata: int,
        adversary: Adversary = "scenario",
        prune: bool = True,
    ) -> None:
        check_search(depth, strata, reveal_samples=1)
        self._rules, self._evaluator, self._prune = rules, evaluator, prune
        self._depth, self._strata, self._picks_reveals = depth, strata, adversary == "scenario"
        self._frame = frame_size(strata, self._picks_reveals)
        self._at_once = max(1, _ENTRIES_AT_ONCE // (depth * self._frame))

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Choose for the `positions`. With `reasons`, give exact "values", which prunes less."""
        total = len(positions)
        oriented, mirrored = to_canonical(positions.packed)
        worth, counts = np.full((total, SIZE), np.nan), np.zeros((2, total), np.int64)
        for start in range(0, total, self._at_once):
            part = slice(start, start + self._at_once)
            counts[:, part] = self._search(oriented[part], worth[part], all_exact=reasons)
        counters = dict(zip(self.counters, counts, strict=True))
        return real_decision(worth, mirrored, counters, **({"values": worth} if reasons else {}))

    def _search(self, roots: np.ndarray, worth: np.ndarray, *, all_exact: bool) -> np.ndarray:
        """Fill `worth` for canonical roots, and give int64[counter, root]."""
        total = len(roots)
        stacks = np.empty((total, 1 + (self._depth - 1) * self._frame), ENTRY)
        for name, value in {"position": roots, "depth": self._depth, **_AT_THE_ROOT}.items():
            stacks[name][:, 0] = value
        tops, counts = np.zeros(total, np.int64), np.zeros((2, total), np.int64)
        waiting, positions = np.empty(total, np.int64), np.empty((total, PLANES), np.uint64)
        keys = np.empty(total + NODE_LANES, np.uint32)
        next_discs = np.empty((self._strata, total), np.uint8)
        columns, bonus = np.full(total, TOP_ROW, np.uint8), self._rules.level_bonus
        layout = float(self._evaluator.death_value), self._picks_reveals, self._frame
        while count := list_waiting(stacks, tops, waiting, positions, keys, next_discs):
            moves = expand(positions[:count], columns[:count], keys, self._strata, bonus)
            leaves = Positions(moves.boards.copy())  # an evaluator may write to them
            values = by_next_disc(self._evaluator.values(leaves), len(leaves))
            played = stacks, tops, waiting[:count]
            push_frames(*played, moves, next_discs, values, *layout, worth, counts)
            resume(*played, self._prune, all_exact, worth)
        return counts
