"""Full-width expectimax over any evaluator, a level at a time, with stratified chance.

The tree is first valued with the evaluator's estimates. Means and maxima never widen an error, so
a column that trails by more than twice the tolerance cannot be the best. Only the *contenders*,
and below them only theirs, are then valued exactly; the result is that of an exact search.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from drop7.draws import stratified_table
from drop7.expansion import Expansion, expand
from drop7.merging import made_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.streams import REVEAL_TAG
from policies.evaluators.evaluator import Evaluator, by_next_disc
from policies.keys import node_keys
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.search.backup import back_up, list_children, reached_contenders
from policies.search.settings import check_search

_DISC_TAG = 0x44495343
_ALL = (1 << SIZE) - 1
# Sizes, in outcomes at worst: of one call of the evaluator, of the trees grown together, and of
# the largest tree that is kept whole.
_CHUNK, _FOREST, _TREE = 1 << 16, 1 << 20, 1 << 29
# The column to play, by [whether the root was mirrored, bits of the best columns].
_FIRST = np.array([next((c for c in CENTRE_FIRST if m >> c & 1), 0) for m in range(128)], np.int8)
_PLAYED = np.stack([_FIRST, SIZE - 1 - _FIRST])


@dataclass(eq=False)
class _Level:
    """Canonical positions with the same number of drops to go."""

    nodes: np.ndarray
    worth: np.ndarray  # float64[node, column]
    best: np.ndarray  # float64[node]
    contenders: np.ndarray  # uint8[node]
    branches: _Branches | None = None  # None on the last level


@dataclass(eq=False)
class _Branches:
    moves: Expansion
    next_discs: np.ndarray  # uint8[stratum, node]
    rows: np.ndarray  # int32[next disc - 1, board]: of the level below
    below: _Level


class Expectimax(Policy):
    def __init__(
        self,
        rules: Rules,
        evaluator: Evaluator,
        *,
        depth: int,
        strata: int,
        reveal_samples: int = 1,
    ) -> None:
        check_search(depth, strata, reveal_samples)
        self._rules, self._evaluator = rules, evaluator
        self._depth, self._strata, self._scenarios = depth, strata, strata * reveal_samples

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        roots, mirrored = made_canonical(positions.packed)
        level = self._search(roots, self._depth, _ALL if reasons else None)
        columns = _PLAYED[mirrored.view(np.uint8), level.contenders]
        if not reasons:
            return Decision(columns)
        values = np.where(mirrored[:, None], level.worth[:, ::-1], level.worth)
        return Decision(columns, reasons={"values": np.where(positions.legal, values, np.nan)})

    def _search(self, nodes: np.ndarray, depth: int, exact: int | None) -> _Level:
        """A level whose contenders are the truly best columns.

        With `exact` None that is all; with 0, the best value is exact too; with _ALL, every value.
        """
        outcomes = (SIZE * self._scenarios) ** depth
        at_once = max(1, _FOREST // outcomes)
        if len(nodes) > at_once:
            starts = range(0, len(nodes), at_once)
            return _joined(
                nodes, [self._search(nodes[s : s + at_once], depth, exact) for s in starts]
            )
        if outcomes > _TREE:
            moves, next_discs = self._expand(nodes, depth, _every_column(nodes))
            children, rows = list_children(moves, next_discs, self._scenarios)
            values = _by_board(self._search(children, depth - 1, 0).best, rows)
            return _Level(nodes, *self._back_up(moves, moves.columns, next_discs, values, 0.0))
        level = self._estimate(nodes, depth)
        if self._evaluator.tolerance:
            wanted = level.contenders | (exact or 0)
            if exact is None:
                wanted[wanted & wanted - 1 == 0] = 0  # a lone contender needs no second look
            if wanted.any():
                self._refine(level, wanted)
        return level

    def _estimate(self, nodes: np.ndarray, depth: int) -> _Level:
        if depth == 1:
            return self._last_level(nodes, _every_column(nodes), exactly=False)
        moves, next_discs = self._expand(nodes, depth, _every_column(nodes))
        children, rows = list_children(moves, next_discs, self._scenarios)
        below = self._estimate(children, depth - 1)
        values, margin = _by_board(below.best, rows), 2 * self._evaluator.tolerance
        backed_up = self._back_up(moves, moves.columns, next_discs, values, margin)
        return _Level(nodes, *backed_up, _Branches(moves, next_discs, rows, below))

    def _refine(self, level: _Level, wanted: np.ndarray) -> None:
        """Value the wanted columns exactly, and rule out the other columns of those nodes."""
        chosen = np.flatnonzero(wanted)
        if level.branches is None:
            exact = self._last_level(level.nodes[chosen], wanted[chosen], exactly=True)
            worth, best, contenders = exact.worth, exact.best, exact.contenders
        else:
            b = level.branches
            needed = (b.moves, wanted, b.next_discs, self._scenarios, b.rows, b.below.contenders)
            self._refine(b.below, reached_contenders(*needed))
            backed_up = self._back_up(
                b.moves, wanted, b.next_discs, _by_board(b.below.best, b.rows), 0.0
            )
            worth, best, contenders = (array[chosen] for array in backed_up)
        level.worth[chosen], level.best[chosen], level.contenders[chosen] = worth, best, contenders

    def _last_level(self, nodes: np.ndarray, wanted: np.ndarray, *, exactly: bool) -> _Level:
        at_once = max(1, _CHUNK // (SIZE * self._scenarios))
        if len(nodes) > at_once:
            parts = (slice(start, start + at_once) for start in range(0, len(nodes), at_once))
            return _joined(
                nodes, [self._last_level(nodes[p], wanted[p], exactly=exactly) for p in parts]
            )
        moves, next_discs = self._expand(nodes, 1, wanted)
        evaluator, boards = self._evaluator, Positions(moves.boards)
        values = evaluator.values(boards) if exactly else evaluator.estimates(boards)
        values = by_next_disc(values, len(boards))
        margin = 0.0 if exactly else 2 * evaluator.tolerance
        return _Level(nodes, *self._back_up(moves, wanted, next_discs, values, margin))

    def _expand(
        self, nodes: np.ndarray, depth: int, wanted: np.ndarray
    ) -> tuple[Expansion, np.ndarray]:
        keys = node_keys(nodes, depth)
        moves = expand(nodes, wanted, keys ^ REVEAL_TAG, self._scenarios, self._rules.level_bonus)
        return moves, stratified_table(keys, _DISC_TAG, self._strata)

    def _back_up(
        self,
        moves: Expansion,
        wanted: np.ndarray,
        discs: np.ndarray,
        values: np.ndarray,
        margin: float,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        death = float(self._evaluator.death_value)
        return back_up(moves, wanted, discs, self._scenarios, values, death, margin)


def _every_column(nodes: np.ndarray) -> np.ndarray:
    return np.full(len(nodes), _ALL, np.uint8)


def _by_board(best: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Children's values by [next disc - 1, board]. Entries that no move needs are arbitrary."""
    return best.take(rows) if len(best) else np.empty(rows.shape)


def _joined(nodes: np.ndarray, parts: list[_Level]) -> _Level:
    fields = zip(*((part.worth, part.best, part.contenders) for part in parts), strict=True)
    worth, best, contenders = map(np.concatenate, fields)
    return _Level(nodes, worth, best, contenders)
