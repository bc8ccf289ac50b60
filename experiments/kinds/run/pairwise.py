"""Compares one run's candidate with another's, game by game where they played the same games."""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from experiments.gates.standard import too_few_differ
from experiments.kinds.run.ranking import Ranking
from experiments.statistics.bounds import mean_bounds, skewness_of
from experiments.statistics.summary import ADJUSTED

ALL_PAIRS_UP_TO = 6  # runs; with more, the first is set against each of the others


class Contrast(NamedTuple):
    """The difference between the candidates at two places of a ranking, the higher one first."""

    places: tuple[int, int]
    mean: float
    bounds: tuple[float | None, float | None]
    joint_lower: float | None  # holds for every pair of the ranking at once, in either order
    record: tuple[int, int, int] | None = None  # wins, ties and losses in raw score, if paired
    unpaired: str = ""  # why


def contrasts(ranking: Ranking) -> list[Contrast]:
    """Compare every pair of a few runs, or the best of many with each of the others."""
    entries, count = ranking.entries, len(ranking.entries)
    ordered_pairs = count * (count - 1)

    @lru_cache(ALL_PAIRS_UP_TO)
    def scores(place: int) -> np.ndarray:
        """Read a candidate's scores, as `[raw or compared, seed]`."""
        rows = entries[place].run.rows()["candidate"]
        return np.stack([rows["score"], rows[ADJUSTED if ranking.adjusted else "score"]])

    def on(seeds: range, place: int) -> np.ndarray:
        return scores(place)[:, seeds.start - entries[place].seeds.start :][:, : len(seeds)]

    def contrast(ahead: int, behind: int) -> Contrast:
        a, b = entries[ahead], entries[behind]
        shared = range(max(a.seeds.start, b.seeds.start), min(a.seeds.stop, b.seeds.stop))
        # With so few shared seeds, pairing would waste most games.
        if a.rules != b.rules or 2 * len(shared) < min(len(a.seeds), len(b.seeds)):
            why = "other seeds" if a.rules == b.rules else "other rules or tapes"
            compared = scores(ahead)[1], scores(behind)[1]
            return _unpaired((ahead, behind), *compared, ordered_pairs, why)
        return _paired((ahead, behind), on(shared, ahead) - on(shared, behind), ordered_pairs)

    if count <= ALL_PAIRS_UP_TO:
        return [contrast(*pair) for pair in combinations(range(count), 2)]
    return [contrast(0, behind) for behind in range(1, count)]


def _paired(places: tuple[int, int], differences: np.ndarray, among: int) -> Contrast:
    raw, compared = differences
    gap, games = float(compared.mean()), len(raw)
    record = int(np.sum(raw > 0)), int(np.sum(raw == 0)), int(np.sum(raw < 0))
    if games < 2 or too_few_differ(games, ties=record[1]):
        return Contrast(places, gap, (None, None), None, record)
    sample = gap, compared.std(ddof=1), skewness_of(compared), games
    return Contrast(places, gap, mean_bounds(*sample), mean_bounds(*sample, among)[0], record)


def _unpaired(
    places: tuple[int, int], a: np.ndarray, b: np.ndarray, among: int, why: str
) -> Contrast:
    """Compare two runs' scores as independent samples.

    The difference of their means is bounded as the mean of one sample would be that gave it the
    same variance and skewness, with Welch's degrees of freedom.
    """
    gap = float(a.mean() - b.mean())
    if min(len(a), len(b)) < 2 or not (a.var() or b.var()):
        return Contrast(places, gap, (None, None), None, unpaired=why)
    sizes = np.array([len(a), len(b)])
    variances = np.array([a.var(ddof=1), b.var(ddof=1)]) / sizes  # of each mean
    third_moments = np.array([skewness_of(a), -skewness_of(b)]) * variances**1.5 / np.sqrt(sizes)
    variance = variances.sum()
    games = 1 + variance**2 / np.sum(variances**2 / (sizes - 1))
    skewness = third_moments.sum() / variance**1.5 * math.sqrt(games)
    sample = gap, math.sqrt(variance * games), skewness, games
    return Contrast(places, gap, mean_bounds(*sample), mean_bounds(*sample, among)[0], unpaired=why)
