"""Depth-limited search against an adversary, over any evaluator.

Each position has a depth-first search of its own. The searches pause when they need a position
played, so that the engine and the evaluator still work on batches, and a pruned position is never
played or valued at all.
"""

import numpy as np

from drop7.board import PLANES, TOP_ROW
from drop7.expansion import expand
from drop7.merging import made_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import by_next_disc
from policies.keys import NODE_LANES
from policies.minimax.alphabeta import list_waiting, resume
from policies.minimax.settings import MinimaxSettings
from policies.minimax.stack import ENTRY, PLAYER, frame_size, push_frames
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.rollout.switching import first_best

_ENTRIES_AT_ONCE = 1 << 19
_AT_THE_ROOT = {"kind": PLAYER, "points": 0.0, "alpha": -np.inf, "beta": np.inf}


class Minimax(Policy):
    counters = (
        "nodes",  # positions whose columns were played
        "moves",  # played from them: one for each column, or for each scenario if it reveals
    )

    def __init__(self, rules: Rules, settings: MinimaxSettings) -> None:
        self._rules, self._settings = rules, settings
        self._evaluator = settings.evaluator.build(rules)
        self._picks_reveals = settings.adversary == "scenario"
        self._frame = frame_size(settings.strata, self._picks_reveals)
        self._at_once = max(1, _ENTRIES_AT_ONCE // (settings.depth * self._frame))

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """With `reasons`, every column's value is exact, which leaves less to prune."""
        total = len(positions)
        turned, mirrored = made_canonical(positions.packed)
        worth, counts = np.full((total, SIZE), np.nan), np.zeros((2, total), np.int64)
        for start in range(0, total, self._at_once):
            part = slice(start, start + self._at_once)
            counts[:, part] = self._search(turned[part], worth[part], all_exact=reasons)
        best = first_best(worth, np.tile(CENTRE_FIRST, (total, 1)))
        return Decision(
            np.where(mirrored, SIZE - 1 - best, best).astype(np.int8),
            dict(zip(self.counters, counts, strict=True)),
            {"values": np.where(mirrored[:, None], worth[:, ::-1], worth)} if reasons else {},
        )

    def _search(self, roots: np.ndarray, worth: np.ndarray, *, all_exact: bool) -> np.ndarray:
        """Fill `worth` for canonical roots, and give int64[counter, root]."""
        settings, total = self._settings, len(roots)
        stacks = np.empty((total, 1 + (settings.depth - 1) * self._frame), ENTRY)
        for name, value in {"position": roots, "depth": settings.depth, **_AT_THE_ROOT}.items():
            stacks[name][:, 0] = value
        tops, counts = np.zeros(total, np.int64), np.zeros((2, total), np.int64)
        waiting, positions = np.empty(total, np.int64), np.empty((total, PLANES), np.uint64)
        keys = np.empty(total + NODE_LANES, np.uint32)
        next_discs = np.empty((settings.strata, total), np.uint8)
        columns, bonus = np.full(total, TOP_ROW, np.uint8), self._rules.level_bonus
        layout = float(self._evaluator.death_value), self._picks_reveals, self._frame
        while count := list_waiting(stacks, tops, waiting, positions, keys, next_discs):
            moves = expand(positions[:count], columns[:count], keys, settings.strata, bonus)
            leaves = Positions(moves.boards.copy())  # an evaluator may write to them
            values = by_next_disc(self._evaluator.values(leaves), len(leaves))
            played = stacks, tops, waiting[:count]
            push_frames(*played, moves, next_discs, values, *layout, worth, counts)
            resume(*played, settings.prune, all_exact, worth)
        return counts
