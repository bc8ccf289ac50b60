"""The hand-weighted leaf of fair search, as published in keshavsaharia/drop7-bench."""

import numpy as np

from drop7.lanes import SCALAR
from drop7.positions import Positions
from drop7.rules import SIZE
from policies.evaluators.evaluator import Evaluator
from policies.evaluators.fair_ceiling import Ceiling
from policies.evaluators.fair_estimate import TOLERANCE, Estimator
from policies.evaluators.fair_features import new_scratch, value_boards


class FairLeaf(Evaluator):
    """Values a board by a hand-weighted sum of features, which `fair_features` lists.

    Args:
        fused: Round with fused multiply-adds, as some published builds did.
    """

    death_value = -1_000_000.0
    tolerance = 0.0 if SCALAR else TOLERANCE

    def __init__(self, *, fused: bool = False) -> None:
        self._fused, self._scratch, self._estimate = fused, new_scratch(), Estimator()
        # A subclass may have other values, for which these ceilings do not hold.
        self.has_ceilings, self._ceiling = type(self) is FairLeaf, Ceiling()

    def values(self, boards: Positions) -> np.ndarray:
        """Return the exact values of `boards`, as float64[next disc - 1, board]."""
        values = np.empty((SIZE, len(boards)))
        value_boards(boards.packed, self._fused, values, self._scratch)
        return values

    def estimates(self, boards: Positions) -> np.ndarray:
        """Return values of `boards` that are within `tolerance`, computed in fixed point."""
        if SCALAR:
            return self.values(boards)
        estimates, doubts = self._estimate(boards.packed)
        if doubts:
            doubtful = np.flatnonzero(np.isnan(estimates[0, : len(boards)]))
            estimates[:, doubtful] = self.values(boards[doubtful])
        return estimates

    def ceilings(self, boards: Positions) -> np.ndarray:
        """Return float32[board]: values that `boards` cannot exceed, whatever the next disc."""
        return self._ceiling(boards.packed)
