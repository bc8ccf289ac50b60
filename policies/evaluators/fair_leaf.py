"""The hand-weighted leaf of fair search, as published in keshavsaharia/drop7-bench."""

import numpy as np

from drop7.positions import Positions
from policies.evaluators.evaluator import Evaluator
from policies.evaluators.fair_estimate import TOLERANCE, estimate_boards
from policies.evaluators.fair_features import value_boards


class FairLeaf(Evaluator):
    death_value = -1_000_000.0
    tolerance = TOLERANCE

    def __init__(self, *, fused: bool = False) -> None:
        self._fused = fused

    def values(self, boards: Positions) -> np.ndarray:
        return value_boards(boards.packed, self._fused)

    def estimates(self, boards: Positions) -> np.ndarray:
        estimates, doubtful = estimate_boards(boards.packed)
        if len(doubtful):
            estimates[:, doubtful] = self.values(boards[doubtful])
        return estimates
