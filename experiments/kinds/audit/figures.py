"""Turns one variant's judged decisions into its figures. docs/laboratory.md defines each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from drop7 import Positions
from drop7.rules import SIZE
from experiments.config.schema import seed_text
from experiments.kinds.audit.laboratory import Judged, columns_of
from experiments.kinds.audit.positions import Sample
from experiments.kinds.audit.queries import BOUNDS, VALUES
from experiments.statistics.bounds import (
    CONFIDENCE,
    FEWEST_SWITCHES,
    Estimate,
    clustered_mean,
    ordered_pairs,
    t_margin,
)
from experiments.statistics.effects import Effect, grid_effects

_GROUPS, _LEAST_IN_GROUP = 8, 40  # of switches, by their predicted gain
WORST_DECISIONS, SUSPECTS = 5, 10
_NOTHING = Estimate(0.0, 0.0, 0.0, 0.0)  # what a policy gains over itself

Figures = dict[str, Any]


@dataclass(frozen=True)
class Decisions:
    """What a candidate and its baseline chose, and what the judge made of it.

    Attributes:
        sample: The positions.
        choices: The candidate's, as a `ReasonQuery` gives them.
        base: int[position]: the baseline's columns.
        judged: Has at least both policies' columns wherever they differ.
        complete: Whether it has every legal column.
        confidence: That of the candidate's bounds, if they are on gains over this baseline.
        is_baseline: Whether the candidate is the baseline itself, so that it never can switch.
    """

    sample: Sample
    choices: np.ndarray
    base: np.ndarray
    judged: Judged
    complete: bool
    confidence: float | None
    is_baseline: bool = False

    @cached_property
    def columns(self) -> np.ndarray:
        """int[position]: the candidate's columns."""
        return columns_of(self.choices)

    @cached_property
    def switched(self) -> np.ndarray:
        """bool[position]: where the two policies differ."""
        return self.columns != self.base

    @cached_property
    def gains(self) -> np.ndarray:
        """float64[position]: the judged gain of the candidate's column over the baseline's."""
        return self.judged.gains(self.columns, self.base).mean(axis=1)

    @cached_property
    def predicted(self) -> np.ndarray:
        """float64[position, column]: each column's gain by the candidate's own values, or NaN."""
        values = self.choices[:, VALUES]
        with np.errstate(invalid="ignore"):  # a search may value two columns at minus infinity
            return values - _at(values, self.base)[:, None]

    @cached_property
    def regrets(self) -> np.ndarray:
        """float64[position, 2]: how much better one half finds the other half's best column."""
        halves = np.nan_to_num(self.judged.halves, nan=-np.inf)
        forced = np.isinf(halves).all(axis=(1, 2))
        best = np.where(forced[:, None], self.columns[:, None], halves.argmax(axis=1))
        both_ways = (self.judged.gains(best[:, 1 - half], self.columns)[:, half] for half in (0, 1))
        return np.column_stack(list(both_ways))

    @cached_property
    def ceilings(self) -> np.ndarray:
        """float64[position]: how much better all the tapes find their own best column."""
        values = self.judged.halves.mean(axis=2)
        return np.nan_to_num(np.fmax.reduce(values, axis=1) - _at(values, self.columns))

    def mean(self, values: np.ndarray, comparisons: int = 1) -> Estimate:
        """Estimate the mean of `values`, which has one for each position."""
        return clustered_mean(values, self.sample.seeds, comparisons, FEWEST_SWITCHES)


def figures_of(decisions: Decisions) -> Figures:
    """Return the `audit` block of a variant's summary. What cannot be known is None."""
    switched, gains = decisions.switched, decisions.gains
    halves = decisions.judged.gains(decisions.columns, decisions.base)[switched]
    predicted = _at(decisions.predicted, decisions.columns)[switched]
    noise = _mean((halves[:, 0] - halves[:, 1]) ** 2 / 4)
    return {
        **means_of(decisions),
        **_missed(decisions),
        "switch_rate": _mean(switched),
        "wrong_switch_rate": _mean(gains[switched] < 0) or 0.0,
        "gain_per_switch": _mean(gains[switched]),
        "predicted_per_switch": _mean(predicted[np.isfinite(predicted)]),
        "judge_error": noise and noise**0.5,
        **_coverage(decisions),
        "ms_per_move": 1000 * float(decisions.choices[:, -1].mean()) or None,
        "positions": len(gains),
        "switches": int(switched.sum()),
        "games": len(np.unique(decisions.sample.seeds)),
    }


def means_of(decisions: Decisions, rows: np.ndarray | slice = slice(None)) -> Figures:
    """Estimate the gain, the regret and its ceiling in some `rows`."""

    def mean(values: np.ndarray) -> Estimate:
        return clustered_mean(values[rows], decisions.sample.seeds[rows], fewest=FEWEST_SWITCHES)

    regret = _named("regret", mean(decisions.regrets.mean(axis=1)))
    regret["regret_ceiling"] = _mean(decisions.ceilings[rows])
    gain = _NOTHING if decisions.is_baseline else mean(decisions.gains)
    return _named("gain", gain) | (regret if decisions.complete else dict.fromkeys(regret))


def effects_of(variants: Sequence[Decisions], levels: Sequence[Mapping[str, Any]]) -> list[Effect]:
    """Estimate the effects of the settings of `variants`, which have these `levels`.

    There are none unless all the variants were judged in the same positions.
    """
    first = variants[0]
    if not all(np.array_equal(each.sample.packed, first.sample.packed) for each in variants):
        return []
    # A baseline that merely follows the candidate's base must not take a share of its effect.
    is_swept = any(key.partition(".")[0] == "baseline" for each in levels for key in each)
    shared = {id(each.judged): each.base for each in reversed(variants)}  # by judge
    values = [
        x.judged.gains(x.columns, x.base if is_swept else shared[id(x.judged)]) for x in variants
    ]
    gains, games = np.array([each.mean(axis=1) for each in values]), first.sample.seeds
    return grid_effects(gains, levels, games=games, fewest=FEWEST_SWITCHES)


def gaps_to_best(rivals: list[Decisions]) -> list[Figures]:
    """Compare variants that share their positions and judge with the best of them.

    The best was picked for looking good, so the bounds hold for every pair of variants at once.
    """

    def gaps(one: Decisions, other: Decisions) -> np.ndarray:
        return one.judged.gains(one.columns, other.columns).mean(axis=1)

    best = max(rivals, key=lambda each: gaps(each, rivals[0]).mean())
    pairs = ordered_pairs(len(rivals))
    return [
        _named("gap", _NOTHING if each is best else each.mean(gaps(each, best), pairs))
        | {"differs_from_best": _mean(each.columns != best.columns)}
        for each in rivals
    ]


def calibration(decisions: Decisions) -> list[Figures]:
    """Group the switches by their predicted gain, and give each group's judged gain."""
    predicted = _at(decisions.predicted, decisions.columns)
    rows = np.flatnonzero(decisions.switched & np.isfinite(predicted))
    rows = rows[np.argsort(predicted[rows], kind="stable")]
    groups = np.array_split(rows, int(np.clip(len(rows) // _LEAST_IN_GROUP, 1, _GROUPS)))
    gains, seeds = decisions.gains, decisions.sample.seeds
    return [
        {"switches": len(group), "predicted": _mean(predicted[group])}
        | _named("judged", clustered_mean(gains[group], seeds[group], fewest=FEWEST_SWITCHES))
        for group in groups
        if len(group)
    ]


def worst_decisions(
    rivals: Sequence[Decisions], judge_again: Callable[[Sample, np.ndarray], Judged]
) -> list[list[Figures]]:
    """List, for each of the `rivals` on one sample, the worst decisions that are shown to lose.

    Of thousands of noisy losses, the largest are mostly noise. So the first judgement only names
    suspects, and `judge_again` values their flagged columns on new tapes.
    """
    suspects = list(map(_suspects, rivals))
    rows = np.unique(np.concatenate([own for own, _ in suspects]))
    wanted = np.zeros((len(rows), SIZE), bool)
    for decisions, (own, better) in zip(rivals, suspects, strict=True):
        wanted[rows.searchsorted(own), [decisions.columns[own], better]] = True
    parts = judge_again(rivals[0].sample.at(rows), wanted).halves

    found = []
    for decisions, (own, better) in zip(rivals, suspects, strict=True):
        places = rows.searchsorted(own)
        losses = parts[places, better] - parts[places, decisions.columns[own]]
        shown = [
            _described(decisions, int(own[at]), int(better[at]))
            | {"loss": float(losses[at].mean())}
            for at in np.flatnonzero(_surely_lose(losses))[:WORST_DECISIONS]
        ]
        found.append(sorted(shown, key=lambda each: -each["loss"]))
    return found


def _suspects(decisions: Decisions) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that seem to lose most, and in each the judge's or the baseline's column."""
    values = np.nan_to_num(decisions.judged.halves.mean(axis=2), nan=-np.inf)
    better = values.argmax(axis=1) if decisions.complete else decisions.base
    losses = decisions.regrets.mean(axis=1) if decisions.complete else -decisions.gains
    rows = np.flatnonzero((losses > 0) & (better != decisions.columns))
    rows = rows[np.argsort(-losses[rows], kind="stable")[:SUSPECTS]]
    return rows, better[rows]


def _surely_lose(losses: np.ndarray) -> np.ndarray:
    """Flag the rows of `losses`, float64[suspect, part], whose bound is above 0, all at once."""
    level = 1 - (1 - CONFIDENCE) / SUSPECTS
    return losses.mean(axis=1) > t_margin(losses.std(axis=1, ddof=1), losses.shape[1], level)


def _described(decisions: Decisions, row: int, better: int) -> Figures:
    sample = decisions.sample
    return {
        "position": str(Positions(sample.packed)[row]),
        "seed": seed_text(int(sample.seeds[row])),
        "move": int(sample.moves[row]) or None,
        "column": int(decisions.columns[row]),
        "baseline_column": int(decisions.base[row]),
        "better_column": better,
    }


def _missed(decisions: Decisions) -> Figures:
    regrets, kept = decisions.regrets, ~decisions.switched
    figures = {
        "missed_switch_rate": _mean(regrets[kept] > 0) or 0.0,
        "missed_gain": _mean(regrets.mean(axis=1) * kept),
    }
    return figures if decisions.complete else dict.fromkeys(figures)


def _coverage(decisions: Decisions) -> Figures:
    """How often the judged gain reaches the bound: in switches, and in all bounded challengers."""
    figures: Figures = {"confidence": decisions.confidence}
    halves, bounds = decisions.judged.halves, decisions.choices[:, BOUNDS]
    gains = halves - _at(halves, decisions.base)[:, None]
    bounded = np.isfinite(bounds + gains[:, :, 0] + decisions.predicted)
    is_chosen = np.arange(bounds.shape[1]) == decisions.columns[:, None]
    for name, cells in (("switch", is_chosen), ("challenger", np.bool_(decisions.complete))):
        cells, held, expected = cells & bounded, None, None
        if decisions.confidence and cells.any():
            held = _mean(gains[cells].mean(axis=1) >= bounds[cells])
            margins = (decisions.predicted - bounds)[cells]
            expected = expected_coverage(decisions.confidence, margins, gains[cells])
        figures |= {f"{name}_bound_held": held, f"{name}_bound_expected": expected}
    return figures


def expected_coverage(confidence: float, margins: np.ndarray, halves: np.ndarray) -> float:
    """Return how often a noisy judge would find that true bounds at this `confidence` hold.

    Half the difference between the judge's halves is distributed as the error of their mean, so it
    stands in for that error, with either sign. The policy's own error is taken to be normal.

    Args:
        confidence: The bounds' stated confidence.
        margins: How far each bound lies below the policy's estimate.
        halves: float64[bound, 2]: the judged gain on each half of the tapes.
    """
    from scipy.special import ndtr

    quantile = NormalDist().inv_cdf(confidence)
    shifts = (halves[:, 0] - halves[:, 1]) / 2 * quantile / np.maximum(margins, 1e-9)
    return float(np.mean(ndtr(quantile + shifts) + ndtr(quantile - shifts)) / 2)


def _at(table: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return table[np.arange(len(columns)), columns]


def _mean(values: np.ndarray) -> float | None:
    return float(np.mean(values)) if values.size else None


def _named(name: str, of: Estimate) -> Figures:
    return {name: of.mean} | {f"{name}_{key}": getattr(of, key) for key in of._fields[1:]}
