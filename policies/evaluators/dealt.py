"""An evaluator's values of positions whose disc has been dealt."""

import numpy as np

from drop7.merging import distinct
from drop7.positions import Positions
from policies.evaluators.evaluator import Evaluator, by_next_disc


def dealt_values(evaluator: Evaluator, positions: Positions) -> np.ndarray:
    """Of the boards as they stand, not turned, each with its own disc."""
    if not len(positions):
        return np.zeros(0)
    boards = Positions(positions.packed.copy())
    boards.discs[:] = 0
    different, rows = distinct(boards.packed)
    values = by_next_disc(evaluator.values(Positions(different)), len(different))
    return values[positions.discs - 1, rows]
