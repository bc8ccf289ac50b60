"""Bounds on a mean over positions, of which those from one game are not independent."""

from typing import NamedTuple

import numpy as np

from experiments.statistics.summary import bounds_among


class ClusteredMean(NamedTuple):
    """A mean, with its standard error and one-sided 95% bounds if there are two games or more."""

    mean: float
    error: float | None = None
    lower: float | None = None
    upper: float | None = None


def clustered_mean(values: np.ndarray, games: np.ndarray, variants: int = 1) -> ClusteredMean:
    """Estimate the mean of `values`, with the game as the unit of the error.

    The mean is a ratio of two totals over games, and its error is that of the delta method.

    Args:
        values: One for each position.
        games: The game of each position, such as its seed.
        variants: The bounds hold for this many means at once.
    """
    mean = float(np.mean(values))
    residuals = np.bincount(np.unique(games, return_inverse=True)[1], values - mean)
    if (count := len(residuals)) < 2:
        return ClusteredMean(mean)
    error = float(np.sqrt(np.sum(residuals**2) * count / (count - 1))) / len(values)
    return ClusteredMean(mean, error, *bounds_among(mean, error * count**0.5, count, variants))
