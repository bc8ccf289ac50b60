"""Percentile bootstrap bounds on a mean, drawn as the published experiments drew them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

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
