"""Compares one run's candidate with another's, game by game where they played the same games."""

import math
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from experiments.reports.ranking import RankedRun, Ranking
from experiments.statistics.summary import ADJUSTED, CONFIDENCE, bounds_among, estimate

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
        if a.rules != b.rules:
            return _unpaired((ahead, behind), a, b, ordered_pairs, "other rules or tapes")
        if 2 * len(shared) < min(len(a.seeds), len(b.seeds)):  # pairing would waste most games
            return _unpaired((ahead, behind), a, b, ordered_pairs, "other seeds")
        return _paired((ahead, behind), on(shared, ahead) - on(shared, behind), ordered_pairs)

    if count <= ALL_PAIRS_UP_TO:
        return [contrast(*pair) for pair in combinations(range(count), 2)]
    return [contrast(0, behind) for behind in range(1, count)]


def _paired(places: tuple[int, int], differences: np.ndarray, among: int) -> Contrast:
    raw, compared = differences
    gap = estimate(compared)
    joint = None if gap.sd is None else bounds_among(gap.mean, gap.sd, len(raw), among)[0]
    record = int(np.sum(raw > 0)), int(np.sum(raw == 0)), int(np.sum(raw < 0))
    return Contrast(places, gap.mean, (gap.lower, gap.upper), joint, record)


def _unpaired(
    places: tuple[int, int], a: RankedRun, b: RankedRun, among: int, why: str
) -> Contrast:
    """Compare two runs by Welch's bounds, which take the two means as independent."""
    from scipy.special import stdtrit

    means = [(entry.scores["candidate"], len(entry.seeds)) for entry in (a, b)]
    gap = means[0][0].mean - means[1][0].mean
    parts = [(each.sd**2 / games, games) for each, games in means if each.sd is not None]
    variance = sum(part for part, _ in parts)
    if len(parts) < 2 or not variance:
        return Contrast(places, gap, (None, None), None, unpaired=why)
    freedom = variance**2 / sum(part**2 / (games - 1) for part, games in parts)
    margin, joint = (
        math.sqrt(variance) * float(stdtrit(freedom, 1 - (1 - CONFIDENCE) / ways))
        for ways in (1, among)
    )
    return Contrast(places, gap, (gap - margin, gap + margin), gap - joint, unpaired=why)
