"""Bounds on a mean over positions, of which those from one game are not independent."""

from typing import NamedTuple

import numpy as np

from experiments.statistics.bounds import mean_bounds, skewness_of

FEWEST_SWITCHES = 30  # that a bound on a gain may rest on
_DOUBT = 1.5  # standard errors of the third moment, by which the true skewness may be worse


class ClusteredMean(NamedTuple):
    """A mean, with its standard error and one-sided 95% bounds if the sample can give them."""

    mean: float
    error: float | None = None
    lower: float | None = None
    upper: float | None = None


def clustered_mean(
    values: np.ndarray, games: np.ndarray, comparisons: int = 1, fewest: int = 0
) -> ClusteredMean:
    """Estimate the mean of `values`, with the game as the unit of the error.

    The mean is a ratio of two totals over games, and its error is that of the delta method. Most
    gains are 0 and a few are huge, so their skewness is far less sure than that of scores. Each
    bound allows for that, by the error that the sample's own sixth moment implies.

    Args:
        values: One for each position.
        games: The game of each position, such as its seed. An error needs two games.
        comparisons: The bounds hold for this many means at once.
        fewest: There are no bounds unless this many of the values are other than 0.
    """
    mean = float(np.mean(values))
    residuals = np.bincount(np.unique(games, return_inverse=True)[1], values - mean)
    if (count := len(residuals)) < 2:
        return ClusteredMean(mean)
    squares = residuals**2
    error = float(np.sqrt(squares.sum() * count / (count - 1))) / len(values)
    if np.count_nonzero(values) < fewest:
        return ClusteredMean(mean, error)
    doubt = _DOUBT * np.sqrt(count * np.sum((squares / (squares.sum() or 1)) ** 3))
    skewnesses = skewness_of(residuals) + np.array([-doubt, doubt])
    lowers, uppers = mean_bounds(mean, error * count**0.5, skewnesses, count, comparisons)
    return ClusteredMean(mean, error, float(lowers[0]), float(uppers[1]))


def ordered_pairs(variants: int) -> int:
    """Count the comparisons that gaps to the best must allow for, since any could be the best."""
    return max(1, variants * (variants - 1))
