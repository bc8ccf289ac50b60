"""Valuing positions whose next disc is already known."""

import numpy as np

from drop7.merging import distinct, to_canonical
from drop7.positions import Positions
from policies.evaluators.evaluator import Evaluator, by_next_disc


def values_given_disc(
    evaluator: Evaluator, positions: Positions, *, turned: bool = False
) -> np.ndarray:
    """Return the `evaluator`'s value of each of the `positions`, given its visible disc.

    The boards are valued as they stand or, if `turned`, in canonical form, as a search sees them.
    """
    if not len(positions):  # a user's evaluator is never asked about an empty batch
        return np.zeros(0)
    boards = Positions(to_canonical(positions.packed)[0] if turned else positions.packed.copy())
    boards.discs[:] = 0
    different, rows = distinct(boards.packed)
    values = by_next_disc(evaluator.values(Positions(different)), len(different))
    return values[positions.discs - 1, rows] if len(values) > 1 else values[0].take(rows)
