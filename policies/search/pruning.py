"""Estimating a tree while most of its leaves get only a ceiling, which costs far less.

Every leaf first gets its evaluator's ceiling. Means and maxima of ceilings are ceilings, so every
column at every node then has one, and is called *rough*. A rough column that trails an estimated
one by more than twice the tolerance cannot be the best, and is never looked at again. A node's
*doubts* are its rough columns that are near the lead. Each round follows the doubts down from the
roots, estimates the leaves that they reach, and revises the nodes on the way back up. Between
rounds, each level keeps the latest value of every column in its *ledger*.

A node without doubts has no rough contender. So once the roots have none, every node that their
contenders reach has a best value within the tolerance, and its best column among its contenders,
just as if every leaf had been estimated.
"""

from math import inf

from drop7.positions import Positions
from drop7.rules import SIZE
from policies.evaluators.evaluator import Evaluator, by_next_disc
from policies.search.level import Level

# How far a rough column may trail and be a doubt, in tolerances. It changes no result: it only
# trades the number of rounds against the work in each.
_REACH = 8


class Pruning:
    """Estimates trees of two or more levels.

    Args:
        evaluator: One that `has_ceilings`.
        chunk: How many nodes of the last level to play at once.
    """

    def __init__(self, evaluator: Evaluator, chunk: int) -> None:
        self._evaluator, self._chunk = evaluator, chunk
        self._death, self._margin = float(evaluator.death_value), 2.0 * evaluator.tolerance
        self._reach = float(_REACH * evaluator.tolerance)

    def estimate(self, roots: Level, every_column: bool) -> None:
        """Grow the tree of the `roots`, and find its contenders: below `every_column` if asked."""
        margin = inf if every_column else self._margin
        self._bound(roots, margin)
        while (doubts := roots.doubts[0, : roots.size]).any():
            roots.wanted[0, : roots.size] = doubts
            self._tighten(roots, margin)

    def _bound(self, level: Level, margin: float) -> None:
        """Grow the tree, and give every column a ceiling."""
        below = level.below
        level.clear_ledger()
        if level.depth > 1:
            level.branch(0, SIZE * level.size)
            self._bound(below, self._margin)
            level.back_up(below.best, self._death, 0.0)
            level.enter(margin, self._reach)
            return
        start = 0
        while start < level.size:
            start = level.branch(start, self._chunk, merges=False)
            ceilings = self._evaluator.ceilings(Positions(below.boards[: below.size]))
            level.add_up(ceilings, self._death)
            level.enter(margin, self._reach)

    def _tighten(self, level: Level, margin: float) -> None:
        """Play one round, from the wanted columns of a `level` down."""
        below = level.below
        if level.depth > 1:
            level.want_below(below.doubts)
            self._tighten(below, self._margin)
            level.back_up(below.best, self._death, 0.0)
            level.revise(margin, self._reach)
            return
        start = 0
        while start < level.size:
            start = level.branch(start, self._chunk)
            values = self._evaluator.estimates(Positions(below.boards[: below.size].copy()))
            level.back_up(by_next_disc(values, below.size), self._death, 0.0)
            level.revise(margin, self._reach)
