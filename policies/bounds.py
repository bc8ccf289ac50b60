"""Means and confidence bounds over the last axis of an array, which usually runs over tapes.

Sums run element by element, in order, so that no result depends on how NumPy would group them.
"""

from functools import cache
from math import ceil
from statistics import NormalDist

import numpy as np


@cache
def t_quantile(confidence: float, samples: int) -> float:
    """Return Student's one-sided quantile at this `confidence`, for a mean of `samples` values.

    It is rounded, so that no version of SciPy can change a game.
    """
    from scipy.special import stdtrit

    return round(float(stdtrit(samples - 1, confidence)), 6)


def _ordered_sum(values: np.ndarray) -> np.ndarray:
    return np.add.accumulate(values, axis=-1)[..., -1]


def tape_mean(values: np.ndarray, *, termwise: bool = False) -> np.ndarray:
    """Return the mean over the last axis.

    Args:
        values: An array whose last axis runs over tapes.
        termwise: Divide each term before adding, which rounds as the published programs did.
    """
    tapes = values.shape[-1]
    return _ordered_sum(values / tapes) if termwise else _ordered_sum(values) / tapes


def lower_bound(gains: np.ndarray, confidence: float, *, termwise: bool = False) -> np.ndarray:
    """Return a one-sided Student-t lower bound on the mean over the last axis.

    Args:
        gains: Independent samples, such as paired differences in return. It needs two or more.
        confidence: The chance that the true mean is above the bound, such as 0.95.
        termwise: As in `tape_mean`.
    """
    tapes, mean = gains.shape[-1], tape_mean(gains, termwise=termwise)
    errors = gains - mean[..., None]
    deviation = np.sqrt(_ordered_sum(errors * errors) / (tapes - 1))
    return mean - t_quantile(confidence, tapes) * deviation / np.sqrt(tapes)


def worst_mean(values: np.ndarray, share: float) -> np.ndarray:
    """Average the lowest `share` of the last axis of `values`, rounded up to one at least."""
    return tape_mean(np.sort(values)[..., : worst_count(values.shape[-1], share)])


def worst_count(tapes: int, share: float) -> int:
    """Say how many of these `tapes` make up their worst `share`."""
    return max(1, ceil(round(share * tapes, 9)))


def wilson_upper(events: np.ndarray, confidence: float) -> np.ndarray:
    """Return Wilson's upper bound at this `confidence` on the share of `events` that are True."""
    tapes, z = events.shape[-1], round(NormalDist().inv_cdf(confidence), 9)
    share, shift = events.sum(axis=-1) / tapes, z * z / tapes
    spread = z * np.sqrt((share * (1 - share) + shift / 4) / tapes)
    return (share + shift / 2 + spread) / (1 + shift)
