"""Ranking the columns of positions, and mapping canonical columns back to the real board.

A position and its mirror image are the same game, so policies work on whichever of the two is
*canonical* (see `drop7.merging.to_canonical`). A *tie order* is int[position, 7]: the columns of
each position, in the order in which they win exact ties.
"""

import numpy as np

from drop7.rules import SIZE
from policies.policy import CENTRE_FIRST, Decision


def first_best(values: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """Return the column with the largest value in each row.

    Args:
        values: float[position, column]. NaN never wins.
        tie_order: int[position, column]. Of equal values, the column listed first wins.
    """
    rows = np.arange(len(values))
    ordered = values[rows[:, None], tie_order]
    return tie_order[rows, np.where(np.isnan(ordered), -np.inf, ordered).argmax(axis=1)]


def best_few(
    values: np.ndarray, places: np.ndarray | int, tie_order: np.ndarray, *then_by: np.ndarray
) -> np.ndarray:
    """Flag the columns with the largest values in each row, as bool[position, column].

    Args:
        values: float[position, column]. NaN is never flagged.
        places: How many columns to flag: one number, or one for each position.
        tie_order: Breaks the ties that `then_by` leaves.
        then_by: Tables like `values`, which break ties in turn.
    """
    keys = (tie_order.argsort(axis=1), *(-key for key in reversed((values, *then_by))))
    ranks = np.lexsort(keys).argsort(axis=1)  # NaN sorts last
    return (ranks < np.reshape(places, (-1, 1))) & ~np.isnan(values)


def mirror_columns(columns: np.ndarray, mirrored: np.ndarray) -> np.ndarray:
    """Map `columns` between the real and the canonical board, where `mirrored` says they differ."""
    return np.where(mirrored, SIZE - 1 - columns, columns)


def real_decision(
    scores: np.ndarray, mirrored: np.ndarray, counters: dict[str, np.ndarray], **reasons: np.ndarray
) -> Decision:
    """Choose the best column of each canonical position, and state it for the real board.

    Args:
        scores: float[position, canonical column], NaN for a column that may not be chosen.
        mirrored: bool[position]: whether the canonical board is the real one's mirror image.
        counters: The decision's counters.
        reasons: The decision's reasons, by canonical column.
    """
    best = first_best(scores, np.tile(CENTRE_FIRST, (len(scores), 1)))
    real = {name: np.where(mirrored[:, None], by[:, ::-1], by) for name, by in reasons.items()}
    return Decision(mirror_columns(best, mirrored).astype(np.int8), counters, real)
