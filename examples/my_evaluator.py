"""An evaluator of your own. my_evaluator.yaml searches over it."""

import numpy as np

from drop7 import Positions
from policies import Evaluator


class LowBoard(Evaluator):
    """Tall columns cost points."""

    death_value = -1_000_000.0

    def __init__(self, weight: float = 100) -> None:
        self.weight = weight

    def values(self, boards: Positions) -> np.ndarray:
        return -self.weight * (boards.heights**2).sum(axis=1)
