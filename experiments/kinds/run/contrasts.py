"""Sets the candidates of a ranking against each other: pair by pair, and setting by setting."""

import math
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from experiments.gates.standard import MIN_DIFFERING_PAIRS, too_few_differ
from experiments.kinds.run.pooling import looks_of
from experiments.reports.view import Row
from experiments.statistics.bounds import mean_bounds, ordered_pairs, skewness_of, steadier
from experiments.statistics.effects import Effect, grid_effects

if TYPE_CHECKING:
    from experiments.kinds.run.ranking import RankedRun, Ranking

ALL_PAIRS_UP_TO = 12  # candidates; with more, the first is set against each of the others


class Contrast(NamedTuple):
    """The difference between the candidates at two places of a ranking, the higher one first."""

    places: tuple[int, int]  # counted from 1
    adjusted: bool
    difference: float
    lower: float | None = None
    upper: float | None = None
    joint_lower: float | None = None  # the joint bounds hold for every pair of the ranking at once
    joint_upper: float | None = None
    record: tuple[int, int, int] | None = None  # wins, ties and losses in raw score, if paired
    unpaired: str = ""  # why

    @property
    def is_shown(self) -> bool:
        """Whether either candidate is shown to be ahead, allowing for all the pairs."""
        return (self.joint_lower or 0) > 0 or (self.joint_upper or 0) < 0

    def row(self) -> Row:
        """Return its figures by name."""
        names = "adjusted", "difference", "lower", "upper", "joint_lower", "joint_upper"
        figures = {name: getattr(self, name) for name in names}
        return {"places": list(self.places), "paired": not self.unpaired} | figures


def contrasts(ranking: "Ranking") -> list[Contrast]:
    """Compare every pair of a few candidates, or the best of many with each of the others."""
    candidates = list(ranking.candidates.items())
    if len(candidates) <= ALL_PAIRS_UP_TO:
        pairs = list(combinations(candidates, 2))
    else:
        pairs = [(candidates[0], other) for other in candidates[1:]]
    among = ordered_pairs(len(candidates))
    return [_contrast((i, j), a, b, ranking.adjusted, among) for (i, a), (j, b) in pairs]


def effects_of(ranking: "Ranking") -> list[Effect]:
    """Estimate the effects of a sweep's settings. Seeds and opponents are not among those."""
    entries = [each for each in ranking.candidates.values() if each.estimate]
    if not ranking.sweep or len(entries) < 2:
        return []
    entries.sort(key=lambda entry: entry.variant)
    seeds = np.unique(np.concatenate([entry.pool.seeds for entry in entries]))
    values = np.full((len(entries), len(seeds)), np.nan)
    paired = ranking.on_difference and not ranking.by_opponent
    for row, entry in zip(values, entries, strict=True):
        own = entry.pool.values(adjusted=ranking.adjusted, paired=paired)
        row[np.searchsorted(seeds, entry.pool.seeds)] = own
    levels = [entry.own_settings if ranking.by_opponent else entry.settings for entry in entries]
    looks = max(looks_of(entry.summary) for entry in entries)
    return grid_effects(values, levels, fewest=MIN_DIFFERING_PAIRS, looks=looks)


def _contrast(
    places: tuple[int, int], a: "RankedRun", b: "RankedRun", adjusted: bool, among: int
) -> Contrast:
    looks = max(looks_of(a.summary), looks_of(b.summary))
    shared, in_a, in_b = np.intersect1d(a.pool.seeds, b.pool.seeds, True, return_indices=True)
    # With so few shared seeds, pairing would waste most games.
    if a.rules != b.rules or 2 * len(shared) < min(len(a.pool.seeds), len(b.pool.seeds)):
        why = "other seeds" if a.rules == b.rules else "other rules or tapes"
        scores = a.pool.values(adjusted=adjusted), b.pool.values(adjusted=adjusted)
        return Contrast(places, adjusted, *_unpaired(*scores, looks, among), unpaired=why)
    raw, gaps = (
        a.pool.values(adjusted=kind)[in_a] - b.pool.values(adjusted=kind)[in_b]
        for kind in (False, adjusted)
    )
    if (gaps != raw).any():
        # Each run was adjusted without regard to the other, which can add noise to the pair.
        is_raw, chances = steadier(gaps, raw)
        adjusted, gaps, looks = not is_raw, raw if is_raw else gaps, looks * int(chances)
    record = int(np.sum(raw > 0)), int(np.sum(raw == 0)), int(np.sum(raw < 0))
    if len(gaps) < 2 or too_few_differ(len(gaps), ties=record[1]):
        return Contrast(places, adjusted, float(gaps.mean()), record=record)
    sample = gaps.mean(), gaps.std(ddof=1), skewness_of(gaps), len(gaps)
    return Contrast(places, adjusted, *_bounded(*sample, looks, among), record=record)


_Figures = tuple[float, float | None, float | None, float | None, float | None]  # a mean, 4 bounds


def _bounded(
    mean: float, sd: float, skewness: float, games: float, looks: int, among: int
) -> _Figures:
    alone, joint = (mean_bounds(mean, sd, skewness, games, looks * each) for each in (1, among))
    return float(mean), *alone, *joint


def _unpaired(a: np.ndarray, b: np.ndarray, looks: int, among: int) -> _Figures:
    """Compare two runs' scores as independent samples.

    The difference of their means is bounded as the mean of one sample would be that gave it the
    same variance and skewness, with Welch's degrees of freedom.
    """
    gap = float(a.mean() - b.mean())
    if min(len(a), len(b)) < 2 or not (a.var() or b.var()):
        return gap, None, None, None, None
    sizes = np.array([len(a), len(b)])
    variances = np.array([a.var(ddof=1), b.var(ddof=1)]) / sizes  # of each mean
    third_moments = np.array([skewness_of(a), -skewness_of(b)]) * variances**1.5 / np.sqrt(sizes)
    variance = variances.sum()
    games = 1 + variance**2 / np.sum(variances**2 / (sizes - 1))
    skewness = third_moments.sum() / variance**1.5 * math.sqrt(games)
    return _bounded(gap, math.sqrt(variance * games), skewness, games, looks, among)
