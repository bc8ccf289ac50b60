"""Valuing positions whose next disc is already known."""

from collections.abc import Callable

import numpy as np

from drop7.merging import distinct, to_canonical
from drop7.positions import Positions
from policies.evaluators.evaluator import by_next_disc


def values_given_disc(
    evaluate: Callable[[Positions], np.ndarray], positions: Positions, *, turned: bool = False
) -> np.ndarray:
    """Return the value of each of the `positions`, given its visible disc.

    `evaluate` is an evaluator's method. It is given the boards as they stand or, if `turned`, in
    canonical form, as a search sees them.
    """
    if not len(positions):  # a user's evaluator is never asked about an empty batch
        return np.zeros(0)
    boards = Positions(to_canonical(positions.packed)[0] if turned else positions.packed.copy())
    boards.discs[:] = 0
    different, rows = distinct(boards.packed)
    values = by_next_disc(evaluate(Positions(different)), len(different))
    return values[positions.discs - 1, rows] if len(values) > 1 else values[0].take(rows)
