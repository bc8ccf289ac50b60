"""The switch rule: from outcomes on shared tapes to how much each column gains, and how surely.

Sums run tape by tape, in order, so that no result depends on how NumPy would group them.
"""

from functools import cache
from math import ceil
from statistics import NormalDist

import numpy as np


@cache
def t_quantile(confidence: float, samples: int) -> float:
    """Student's one-sided quantile, rounded so that no version of SciPy can change a game."""
    from scipy.special import stdtrit

    return round(float(stdtrit(samples - 1, confidence)), 6)


def _ordered_sum(values: np.ndarray) -> np.ndarray:
    return np.add.accumulate(values, axis=-1)[..., -1]


def tape_mean(values: np.ndarray, *, termwise: bool = False) -> np.ndarray:
    """Over the last axis. `termwise` divides before adding, as the published programs did."""
    tapes = values.shape[-1]
    return _ordered_sum(values / tapes) if termwise else _ordered_sum(values) / tapes


def lower_bound(gains: np.ndarray, confidence: float, *, termwise: bool = False) -> np.ndarray:
    """A one-sided Student-t bound on the mean over the last axis."""
    tapes, mean = gains.shape[-1], tape_mean(gains, termwise=termwise)
    errors = gains - mean[..., None]
    deviation = np.sqrt(_ordered_sum(errors * errors) / (tapes - 1))
    return mean - t_quantile(confidence, tapes) * deviation / np.sqrt(tapes)


def worst_mean(values: np.ndarray, share: float) -> np.ndarray:
    """The mean of the lowest share of the last axis, rounded up to one tape at least."""
    count = max(1, ceil(round(share * values.shape[-1], 9)))
    return tape_mean(np.sort(values)[..., :count])


def wilson_upper(events: np.ndarray, confidence: float) -> np.ndarray:
    """Wilson's one-sided upper bound on the share of True along the last axis."""
    tapes, z = events.shape[-1], round(NormalDist().inv_cdf(confidence), 9)
    share, shift = events.sum(axis=-1) / tapes, z * z / tapes
    spread = z * np.sqrt((share * (1 - share) + shift / 4) / tapes)
    return (share + shift / 2 + spread) / (1 + shift)


def first_best(values: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """The column of each row's largest value, the earliest in its tie order; NaN never wins."""
    rows = np.arange(len(values))
    ordered = values[rows[:, None], tie_order]
    return tie_order[rows, np.where(np.isnan(ordered), -np.inf, ordered).argmax(axis=1)]


def best_few(
    values: np.ndarray, places: np.ndarray | int, tie_order: np.ndarray, *then_by: np.ndarray
) -> np.ndarray:
    """Flags each row's `places` largest values. Ties go by `then_by` in turn, then the order."""
    keys = (tie_order.argsort(axis=1), *(-key for key in reversed((values, *then_by))))
    ranks = np.lexsort(keys).argsort(axis=1)  # NaN sorts last
    return (ranks < np.reshape(places, (-1, 1))) & ~np.isnan(values)
