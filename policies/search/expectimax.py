"""Full-width expectimax over any evaluator, a level at a time, with stratified chance.

The tree is first valued with the evaluator's estimates. Means and maxima never widen an error, so
a column that trails by more than twice the tolerance cannot be the best. Only the *contenders*,
and below them only theirs, are then valued exactly; the result is that of an exact search.
In a large tree, `pruning` finds the contenders while estimating few of the leaves.
"""

from functools import cached_property
from math import inf

import numpy as np

from drop7.board import PLANES
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import Evaluator, by_next_disc
from policies.policy import Decision, Policy
from policies.search.backup import ALL_COLUMNS
from policies.search.level import Level
from policies.search.pruning import Pruning
from policies.search.roots import pick_columns, plant
from policies.search.settings import check_search

# Sizes, in outcomes at worst: of one call of the evaluator, of the trees grown together, and of
# the largest tree that is kept whole.
_CHUNK, _FOREST, _TREE = 1 << 16, 1 << 20, 1 << 29
# The limits of `pruning`: the least forest that repays its rounds, the largest tree whose ledger
# keeps a worker well under 1 GB, and the most scenarios at which it pays not to merge leaves.
_PRUNED, _LEDGER, _SCENARIOS = 1 << 17, 1 << 26, 21


class Expectimax(Policy):
    """Searches every column to a fixed depth, and averages over sampled discs and reveals.

    Args:
        rules: The rules that moves are played under.
        evaluator: Values the boards at the end of the search.
        depth: Drops searched, the first included.
        strata: Samples of the next disc at every node, spread evenly over 1 to 7.
        reveal_samples: Samples of the reveals for each of those.
        independent_reveals: Draw each of the `reveal_samples` sets of `strata` scenarios
            independently, so that more of them converge on the true mean.
    """

    def __init__(
        self,
        rules: Rules,
        evaluator: Evaluator,
        *,
        depth: int,
        strata: int,
        reveal_samples: int = 1,
        independent_reveals: bool = False,
    ) -> None:
        check_search(depth, strata, reveal_samples)
        self._rules, self._evaluator = rules, evaluator
        self._depth, self._chance = depth, (strata, reveal_samples, independent_reveals)
        width = SIZE * strata * reveal_samples
        self._chunk = max(SIZE, _CHUNK // width)  # nodes of the last level
        self._at_once = max(1, _FOREST // width**depth) if depth > 1 else self._chunk
        self._kept_whole = depth == 1 or width**depth <= _TREE
        self._pruning = Pruning(evaluator, self._chunk)
        can_prune = depth > 1 and evaluator.has_ceilings and evaluator.tolerance > 0
        prunes = can_prune and width**depth <= _LEDGER and strata * reveal_samples <= _SCENARIOS
        self._pruned_from = _PRUNED / width**depth if prunes else inf  # roots
        blocks = reveal_samples if independent_reveals else 1
        self._roots = Level(depth, strata, strata * reveal_samples, blocks, rules.level_bonus)
        self._roots.hold(np.empty((self._at_once, PLANES), np.uint64), 1)
        self._mirrored = np.empty(self._at_once, bool)

    def choose(self, positions: Positions) -> np.ndarray:
        """Return the best column for each of the `positions`. Ties go to the centre."""
        packed, roots = positions.packed, self._roots
        if len(packed) > self._at_once:
            return np.concatenate([self.choose(part) for part in self._parts(positions)])
        columns = np.empty(len(packed), np.int8)
        is_exact = self._estimate(packed)
        # A lone contender needs no second look.
        if pick_columns(roots.contenders, self._mirrored, roots.wanted, columns) and not is_exact:
            self._value(roots, True)
            pick_columns(roots.contenders, self._mirrored, roots.wanted, columns)
        return columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Choose for the `positions`. With `reasons`, give every column's exact "values" too."""
        if not reasons:
            return Decision(self.choose(positions))
        explained = [self._explain(part) for part in self._parts(positions)]
        columns, values = map(np.concatenate, zip(*explained, strict=True))
        return Decision(columns, reasons={"values": np.where(positions.legal, values, np.nan)})

    def _best_moves(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        if self._evaluator.tolerance or not self._kept_whole:
            return super()._best_moves(positions)
        roots, total = self._roots, len(positions)
        columns, values = np.empty(total, np.int8), np.empty(total)
        for start in range(0, total, self._at_once):
            part = slice(start, start + self._at_once)
            self._estimate(positions.packed[part])
            pick_columns(roots.contenders, self._mirrored, roots.wanted, columns[part])
            values[part] = roots.best[0, : roots.size]
        return columns, values

    def _parts(self, positions: Positions) -> list[Positions]:
        starts = range(0, max(1, len(positions)), self._at_once)
        return [positions[start : start + self._at_once] for start in starts]

    def _explain(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """The best columns, and every column's exact value."""
        roots, count = self._roots, len(positions)
        if not count:
            return np.empty(0, np.int8), np.empty((0, SIZE))
        if not self._estimate(positions.packed, every_column=True):
            roots.wanted[0, :count] = ALL_COLUMNS
            self._value(roots, True)
        columns, worth = np.empty(count, np.int8), roots.worth[:count]
        pick_columns(roots.contenders, self._mirrored, roots.wanted, columns)
        return columns, np.where(self._mirrored[:count, None], worth[:, ::-1], worth)

    def _best_values(self, positions: Positions) -> np.ndarray:
        roots, count = self._roots, len(positions)
        if not self._estimate(positions.packed):
            roots.wanted[0, :count] = roots.contenders[0, :count]
            self._value(roots, True)
        return roots.best[0, :count].copy()

    def _estimate(self, packed: np.ndarray, *, every_column: bool = False) -> bool:
        """Grow a tree from up to `_at_once` roots, and value it. Says whether that was exact.

        Columns that cannot be the best may be left with a mere ceiling, unless `every_column`.
        """
        roots = self._roots
        plant(packed, roots.boards, self._mirrored, roots.wanted)
        roots.size = roots.count = len(packed)
        if not self._kept_whole:
            self._search_children_apart()
            return True
        if len(packed) >= self._pruned_from:
            self._pruning.estimate(roots, every_column)
            return False
        self._value(roots, False)
        return not self._evaluator.tolerance

    def _value(self, level: Level, exactly: bool) -> None:
        """Value the wanted columns, and rule out the other columns of those nodes.

        Estimating grows the tree, and valuing exactly goes down it again. The last level is too
        large to keep, so it is played both times, a chunk at a time.
        """
        evaluator, below = self._evaluator, level.below
        death, margin = float(evaluator.death_value), 0.0 if exactly else 2.0 * evaluator.tolerance
        if level.depth > 1:
            if exactly:
                level.want_below(below.contenders)
            else:
                level.branch(0, SIZE * level.size)
            self._value(below, exactly)
            level.back_up(below.best, death, margin)
            return
        start = 0
        while start < level.size:
            start = level.branch(start, self._chunk)
            leaves = Positions(below.boards[: below.size].copy())  # an evaluator may keep them
            values = evaluator.values(leaves) if exactly else evaluator.estimates(leaves)
            level.back_up(by_next_disc(values, below.size), death, margin)

    def _search_children_apart(self) -> None:
        """Value a tree that is too large to keep, from the exact values of its roots' children."""
        roots, below, search = self._roots, self._roots.below, self._shallower
        roots.branch(0, roots.size)
        boards, discs = np.nonzero(below.wanted[:, : below.size].T)
        if len(boards):
            children = Positions(below.boards[boards])
            children.discs[:] = discs + 1
            parts = [search._best_values(part) for part in search._parts(children)]
            below.best[discs, boards] = np.concatenate(parts)
        roots.back_up(below.best, float(self._evaluator.death_value), 0.0)

    @cached_property
    def _shallower(self) -> "Expectimax":
        strata, samples, independent = self._chance
        return Expectimax(
            self._rules,
            self._evaluator,
            depth=self._depth - 1,
            strata=strata,
            reveal_samples=samples,
            independent_reveals=independent,
        )
