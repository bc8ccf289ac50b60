"""The confidence bounds on a mean that verdicts rest on. They hold under skew, and for a sweep.

Arguments may be numbers or arrays, which broadcast. Every bound needs at least two games.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

CONFIDENCE = 0.95
POWER = 0.8
FEWEST_SWITCHES = 30  # that a bound on a gain may rest on
_DOUBT = 1.5  # standard errors of the third moment, by which a clustered skewness may be worse
_CLOSE = 5  # over the root of the games: the log ratio of two sds that chance may explain


class Estimate(NamedTuple):
    """A mean, with its standard error and one-sided bounds if the sample can give them."""

    mean: float
    error: float | None = None
    lower: float | None = None
    upper: float | None = None


def mean_bounds(
    mean: Any, sd: Any, skewness: Any, games: Any, variants: int = 1, confidence: float = CONFIDENCE
) -> tuple[Any, Any]:
    """Return one-sided bounds (lower, upper) on a mean, which hold for all `variants` at once.

    The error is shared evenly among the variants (Bonferroni), however they are correlated. Each
    side is the wider of Student's bound and Hall's. A sample that lacks the rare long games
    understates its skew, so Hall's is given a worse skewness than the sample has: by one standard
    error at 95%, and by more at a higher confidence, in proportion to the normal quantile.
    """
    from scipy.special import ndtri

    level = 1 - (1 - confidence) / variants
    student = t_margin(1, games, level)
    doubt = np.sqrt(6 / games) * ndtri(level) / ndtri(CONFIDENCE)

    def margin(skew: Any) -> Any:
        # Hall's margin peaks at a root of -1/2. Held there, more skew never narrows a bound.
        return sd * np.maximum(student, hall_margin(student, skew - doubt, games, least_root=-0.5))

    return _plain(mean - margin(skewness)), _plain(mean + margin(-skewness))


def sample_mean(values: np.ndarray, comparisons: int = 1, fewest: int = 0) -> Estimate:
    """Estimate the mean of independent `values`, with bounds that hold for all `comparisons`.

    If most values are 0, there are no bounds unless the `fewest` are not.
    """
    mean, count, others = float(np.mean(values)), len(values), int(np.count_nonzero(values))
    if count < 2 or others < min(count - others, fewest):
        return Estimate(mean)
    sd = float(np.std(values, ddof=1))
    bounds = mean_bounds(mean, sd, skewness_of(values), count, comparisons)
    return Estimate(mean, sd / count**0.5, *bounds)


def clustered_mean(
    values: np.ndarray, games: np.ndarray, comparisons: int = 1, fewest: int = 0
) -> Estimate:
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
        return Estimate(mean)
    squares = residuals**2
    error = float(np.sqrt(squares.sum() * count / (count - 1))) / len(values)
    if np.count_nonzero(values) < fewest:
        return Estimate(mean, error)
    doubt = _DOUBT * np.sqrt(count * np.sum((squares / (squares.sum() or 1)) ** 3))
    skewnesses = skewness_of(residuals) + np.array([-doubt, doubt])
    lowers, uppers = mean_bounds(mean, error * count**0.5, skewnesses, count, comparisons)
    return Estimate(mean, error, float(lowers[0]), float(uppers[1]))


def steadier(first: np.ndarray, second: np.ndarray) -> tuple[Any, Any]:
    """Choose between two samples of one mean, which lie along the last axis.

    Returns:
        Whether the `second` varies less, and the chances that a bound on the steadier must allow
        for. That is 2 if the choice is close, since a sample often varies less only because it
        lacks the long games that would move its mean.
    """
    a, b = np.std(first, axis=-1), np.std(second, axis=-1)
    ratio = np.exp(_CLOSE / np.sqrt(first.shape[-1]))
    is_close = (a < b * ratio) & (b < a * ratio)
    return b < a, 1 + is_close


def ordered_pairs(variants: int) -> int:
    """Count the comparisons that gaps to the best must allow for, since any could be the best."""
    return max(1, variants * (variants - 1))


def detectable(
    sd: float, games: int, confidence: float = CONFIDENCE, power: float = POWER, variants: int = 1
) -> float:
    """Return the true gap that `mean_bounds` shows with probability `power`, given no skew."""
    return mean_bounds(0, sd, 0, games, variants, confidence)[1] + t_margin(sd, games, power)


def skewness_of(values: np.ndarray) -> Any:
    """Return the sample's skewness along the last axis. It is 0 for values that are all equal."""
    deviations = values - np.mean(values, axis=-1, keepdims=True)
    squares = deviations * deviations
    scale = np.mean(squares, axis=-1) ** 1.5
    return _plain(np.mean(squares * deviations, axis=-1) / np.where(scale, scale, 1))


def student_bounds(
    mean: float, sd: float, games: int, confidence: float = CONFIDENCE
) -> tuple[float, float]:
    """Return Student's one-sided bounds (lower, upper), which allow for no skew and no sweep."""
    margin = t_margin(sd, games, confidence)
    return mean - margin, mean + margin


def t_margin(sd: Any, games: Any, probability: float) -> Any:
    """Return the distance from a mean to Student's one-sided bound, which assumes no skew."""
    from scipy.special import stdtrit  # not at the top: SciPy would slow every command's start

    return _plain(stdtrit(games - 1, probability) * sd / np.sqrt(games))


def hall_margin(student: Any, skewness: Any, games: Any, least_root: float = -np.inf) -> Any:
    """Correct the margin of Student's lower bound for `skewness`. Both margins are in sds.

    This inverts the cubic transformation of the t statistic in Hall (1992), "On the removal of
    skewness by transformation".
    """
    shifted = student - skewness / (6 * games)
    root = np.maximum(np.cbrt(1 + skewness * shifted), least_root)
    return _plain(3 * shifted / (root * root + root + 1))  # 3 (root - 1) / skew, defined at 0 too


def _plain(value: Any) -> Any:
    """Turn NumPy's scalar into a float, so that comparing it gives a bool that JSON can hold."""
    return value if np.ndim(value) else float(value)


_DRAWS_PER_CHUNK = 1 << 15  # keeps the generator's temporaries in the CPU's cache


@dataclass(frozen=True, kw_only=True)
class Bootstrap:
    """How to resample. The defaults are those of the published veto retest."""

    resamples: int = 20_000
    score_seed: int = 0xA51E5EED
    moves_seed: int = 0xA51E6EED


def mulberry32(seed: int, skip: int, count: int) -> np.ndarray:
    """`count` outputs of the Mulberry32 generator, after its first `skip`, as uint32.

    Its state is a plain counter, so any stretch of the stream can be computed at once.
    """
    increment = 0x6D2B79F5
    z = np.arange(1, count + 1, dtype=np.uint32)
    z *= np.uint32(increment)
    z += np.uint32((seed + skip * increment) % 2**32)
    a = (z ^ (z >> 15)) * (z | 1)
    a ^= a + (a ^ (a >> 7)) * (a | 61)
    return a ^ (a >> 14)


def bootstrap_bounds(
    samples: Sequence[np.ndarray], resamples: int, seed: int, tail: float
) -> list[tuple[float, float]]:
    """The (lower, upper) bound on each sample's mean, leaving `tail` on either side.

    The samples have one length and share their picks, so each gets the bounds it would get alone.
    """
    size = len(samples[0])
    per_chunk = max(1, _DRAWS_PER_CHUNK // size)
    totals = np.empty((len(samples), resamples))
    for first in range(0, resamples, per_chunk):
        count = min(per_chunk, resamples - first)
        picks = mulberry32(seed, first * size, count * size).astype(np.int64)
        picks *= size
        picks >>= 32
        for row, sample in zip(totals, samples, strict=True):
            row[first : first + count] = sample.take(picks).reshape(count, size).sum(axis=1)
    lower, upper = np.quantile(totals / size, [tail, 1 - tail], axis=1).tolist()
    return list(zip(lower, upper, strict=True))
