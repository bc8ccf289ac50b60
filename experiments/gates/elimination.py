"""The rule by which a sweep drops a variant: another is shown to score more on the same seeds.

The best variant can only be dropped by one of its rivals at one of the looks, so those share the
error rate. Neither the looks nor their shares depend on `seeds.games`. A sweep that grows therefore
keeps its drops, and its error rate too.
"""

from collections.abc import Sequence
from itertools import count

import numpy as np

from experiments.gates.standard import too_few_differ
from experiments.statistics.bounds import CONFIDENCE, mean_bounds, skewness_of

FIRST_LOOK = 16
_SPENT = 1 / 6  # by each look, of the error that is left


def race_looks(planned: int) -> dict[int, float]:
    """Return the confidence of each look, by its games: 16, 24, 32, 48, 64, ... below `planned`."""
    looks = {}
    for number in count():
        games = (FIRST_LOOK + number % 2 * FIRST_LOOK // 2) << number // 2
        if games >= planned:
            break
        looks[games] = 1 - (1 - CONFIDENCE) * _SPENT * (1 - _SPENT) ** number
    return looks


def beaten(scores: np.ndarray, raw: np.ndarray, variants: int, confidence: float) -> dict[int, int]:
    """Find the variants that one look drops. Gives the row of each, and of its clearest better.

    Args:
        scores: Those of the variants that are left, as [variant, seed]. They may be adjusted.
        raw: Their raw scores, which show the pairs that tie.
        variants: How many the sweep began with.
        confidence: That of the look.
    """
    games, means, found = scores.shape[1], scores.mean(axis=1), {}
    for row in np.flatnonzero(means < means.max()).tolist():
        ahead = np.flatnonzero(means > means[row])
        gaps = scores[ahead] - scores[row]
        sample = gaps.mean(axis=1), gaps.std(axis=1, ddof=1), skewness_of(gaps), games
        lower, _ = mean_bounds(*sample, variants - 1, confidence)
        lower[[too_few_differ(games, ties) for ties in (raw[ahead] == raw[row]).sum(axis=1)]] = 0
        if lower.max() > 0:
            found[row] = int(ahead[lower.argmax()])
    return found


def likely_stops(pilots: Sequence[np.ndarray], planned: int) -> np.ndarray:
    """Forecast the games that each of two or more variants will play, from its pilot's scores.

    A pilot's gaps are partly luck, so they are shrunk to the part that its noise does not explain.
    """
    means, variances, sizes = np.array([(x.mean(), x.var(ddof=1), len(x)) for x in pilots]).T
    real = max(0, 1 - np.mean(variances / sizes) / (means.var(ddof=1) or 1))
    gaps = (means.max() - means) * np.sqrt(real)
    sds, stops = np.sqrt(variances + variances[means.argmax()]), np.full(len(pilots), planned)
    for games, confidence in reversed(race_looks(planned).items()):
        stops[mean_bounds(gaps, sds, 0, games, len(pilots) - 1, confidence)[0] > 0] = games
    return stops
