"""Ranks runs, each with one label and the bounds that its gate judged, and compares pairs."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from drop7.rules import Rules
from experiments.gates.condition import Measure, bounded_by, parse_condition
from experiments.gates.standard import standard_of, too_few_differ
from experiments.gates.verdict import caveats_of
from experiments.reports.view import Row
from experiments.statistics.bounds import (
    CONFIDENCE,
    Estimate,
    mean_bounds,
    skewness_of,
    student_bounds,
)
from experiments.statistics.summary import ADJUSTED
from experiments.utils.nested import flatten

if TYPE_CHECKING:
    from experiments.kinds.run.record import Run

Summary = Mapping[str, Any]

ALL_PAIRS_UP_TO = 6  # runs; with more, the first is set against each of the others
# The parts of a config that can tell two runs apart, the most telling first.
_SECTIONS = (
    "candidate",
    "baseline",
    "rules",
    "tape",
    "tags",
    "seeds",
    "gate",
    "luck_adjust",
    "luck",
    "baseline_factor",
)


@dataclass(frozen=True)
class RankedRun:
    """One run of a ranking. Its estimates are of luck-adjusted scores if the ranking's are.

    Attributes:
        run: The saved run.
        label: What tells it from the other runs.
        settings: Its value of each setting that differs among the runs.
        scores: The mean score of each arm, with its bounds.
        effect: What it is ranked on, with bounds that hold for all of its sweep at once. None
            for a variant without a baseline, among variants that have one.
    """

    run: "Run"
    label: str
    settings: dict[str, Any]
    scores: dict[str, Estimate]
    effect: Estimate | None

    @property
    def seeds(self) -> range:
        """The seeds that the run played."""
        first = int(self.run.summary["seeds"]["start"], 16)
        return range(first, first + self.run.summary["candidate"]["games"])

    @property
    def rules(self) -> tuple[Rules, str]:
        """The rules and the kind of tape. Runs that share them play the same game on a seed."""
        return Rules(**self.run.summary["rules"]), self.run.summary.get("tape", "seeded")


@dataclass(frozen=True)
class Ranking:
    """Runs in order, as the terminal, the page, MLflow and Python all show them.

    Attributes:
        entries: The runs, best first.
        sweep: The sweep's id, if all the runs belong to one.
        adjusted: Whether the scores are luck-adjusted.
        on_difference: Whether an effect is the difference from the baseline, or the mean score.
    """

    entries: list[RankedRun]
    sweep: str | None
    adjusted: bool
    on_difference: bool

    @property
    def effects(self) -> list[tuple[RankedRun, Estimate]]:
        """The runs that have an effect, best first, each with it."""
        return [(entry, entry.effect) for entry in self.entries if entry.effect]

    def quantity(self, *, of_effect: bool = True) -> str:
        """Say in words what the effects measure, or else what the arms' scores do."""
        what = "difference from the baseline" if of_effect and self.on_difference else "mean score"
        return f"luck-adjusted {what}" if self.adjusted else f"raw {what}"

    def rows(self) -> list[Row]:
        """Return the `row` of each run, best first, with its place."""
        return [{"place": at} | self.row(entry) for at, entry in enumerate(self.entries, 1)]

    def row(self, entry: RankedRun) -> Row:
        """Return a run's figures, unrounded. One that is undefined is None."""
        summary, effect = entry.run.summary, entry.effect
        return {
            "label": entry.label,
            "run": entry.run.folder.name,
            **entry.settings,
            "games": len(entry.seeds),
            "adjusted": self.adjusted,
            "score": entry.scores["candidate"].mean,
            "difference": effect.mean if effect and self.on_difference else None,
            "lower": effect and effect.lower,
            "upper": effect and effect.upper,
            "ms_per_move": summary["candidate"]["ms_per_move"],
            "verdict": summary["verdict"],
            "preregistered": summary["preregistered"],
            "caveats": " ".join(dict.fromkeys(each.kind for each in caveats_of(summary))),
        }


class Contrast(NamedTuple):
    """The difference between the candidates at two places of a ranking, the higher one first."""

    places: tuple[int, int]  # counted from 1
    adjusted: bool
    difference: float
    lower: float | None = None
    upper: float | None = None
    joint_lower: float | None = None  # holds for every pair of the ranking at once, in either order
    record: tuple[int, int, int] | None = None  # wins, ties and losses in raw score, if paired
    unpaired: str = ""  # why

    def row(self) -> Row:
        """Return its figures by name."""
        names = "adjusted", "difference", "lower", "upper", "joint_lower"
        figures = {name: getattr(self, name) for name in names}
        return {"places": list(self.places), "paired": not self.unpaired} | figures


def rank_runs(runs: Sequence["Run"], *, raw: bool = False) -> Ranking:
    """Rank runs by their difference from the baseline, or by mean score if they share none.

    Args:
        runs: One run or more. For the variants of one sweep, only the summaries are read.
        raw: Use raw scores even if every run has luck-adjusted ones. So it is too if a gate judged
            a raw bound, since no other bound may stand beside its verdict.
    """
    sweeps: list[Summary] = [run.summary.get("sweep") or {} for run in runs]
    sweep = sweeps[0].get("id") if len({each.get("id") for each in sweeps}) == 1 else None
    judged = filter(None, (judged_bound(run.summary) for run in runs))
    raw |= any(each.quantity == "score" and not each.adjusted for each, _ in judged)
    adjusted = not raw and all("adjusted" in run.summary["candidate"] for run in runs)
    on_difference = (any if sweep else all)(run.summary["paired"] for run in runs)
    if sweep:
        settings = [each["varied"] for each in sweeps]
    else:
        configs = [run.config for run in runs]
        settings = _differing(configs)
        # Gains over different baselines rank nothing, unless a sweep set out to vary the baseline.
        on_difference &= all(each.get("baseline") == configs[0].get("baseline") for each in configs)

    entries = []
    labels = _labels(runs, of_one_sweep=bool(sweep))
    for run, label, own in zip(runs, labels, settings, strict=True):
        summary: Summary = run.summary
        scores = {arm: _mean(summary, Measure(arm, adjusted=adjusted)) for arm in run.arms}
        measure = Measure("paired" if on_difference else "candidate", adjusted=adjusted)
        effect = _mean(summary, measure) if summary[measure.block] else None
        entries.append(RankedRun(run, label, own, scores, effect))
    entries.sort(key=lambda entry: -entry.effect.mean if entry.effect else math.inf)
    return Ranking(entries, sweep, adjusted, on_difference)


def allowed_for(summary: Summary) -> int:
    """Count the variants that a run's bounds in a ranking allow for."""
    standard = standard_of(summary)
    in_sweep = (summary.get("sweep") or {}).get("variants", 1)
    return standard.variants if standard.has_allowances else in_sweep


def _mean(summary: Summary, measure: Measure) -> Estimate:
    figures = flatten({measure.block: summary[measure.block]})
    mean, sd, games = figures[measure.mean], figures[measure.sd], figures[f"{measure.block}.games"]
    lower, upper = bounds_of(summary, measure)
    # Earlier rules judged each variant alone, and left it to the ranking to allow for the sweep.
    if lower is not None and (variants := allowed_for(summary)) > standard_of(summary).variants:
        error = 1 - sequential_stop(summary).get("confidence", CONFIDENCE)
        lower, upper = student_bounds(mean, sd, games, 1 - error / variants)
    return Estimate(mean, lower=lower, upper=upper)


def _differing(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Find the settings in which runs of one candidate policy differ. Unlike policies have none."""
    played = [flatten({name: each[name] for name in ("candidate", "rules")}) for each in configs]
    shared = [key for key in played[0] if all(key in each for each in played)]
    keys = [key for key in shared if any(each[key] != played[0][key] for each in played)]
    keys = [] if "candidate.policy" in keys else keys
    return [{key: each[key] for key in keys} for each in played]


def sequential_stop(summary: Summary) -> Summary:
    """Give the record of where a sequential gate stopped a run. It is empty for other runs."""
    return (summary["gate"] or {}).get("sequential", {})


def judged_bound(summary: Summary) -> tuple[Measure, str] | None:
    """Return the mean of the gate's first bound, and that bound's prefix, such as `bootstrap_`."""
    for each in summary["gate"]["conditions"] if summary["gate"] else []:
        for name in parse_condition(each["condition"]).statistics:
            if measure := bounded_by(name):
                return measure, name.removeprefix(measure.spread(""))[: -len("lower")]
    return None


def bounds_of(summary: Summary, measure: Measure) -> tuple[float | None, float | None]:
    """Return a run's bounds on a mean: those that its gate judged, if it judged that mean.

    Before version 3 of the rules, a summary had plain bounds even where its gate went by wider
    ones, or by none.
    """
    figures, judged = flatten(summary), judged_bound(summary)
    if measure.paired and too_few_differ(figures["paired.games"], figures["paired.ties"]):
        return None, None
    if sequential_stop(summary) and not standard_of(summary).has_allowances:
        games, confidence = figures[f"{measure.block}.games"], figures["gate.sequential.confidence"]
        return student_bounds(figures[measure.mean], figures[measure.sd], games, confidence)
    method = judged[1] if judged and judged[0] == measure else ""
    lower, upper = (figures.get(measure.spread(method + side)) for side in ("lower", "upper"))
    return lower, upper


def contrasts(ranking: Ranking) -> list[Contrast]:
    """Compare every pair of a few runs, or the best of many with each of the others."""
    entries, runs = ranking.entries, len(ranking.entries)
    ordered_pairs = runs * (runs - 1)

    @lru_cache(ALL_PAIRS_UP_TO)
    def scores(place: int) -> np.ndarray:
        """Read a candidate's scores, as `[raw or ranked, seed]`."""
        rows = entries[place].run.rows()["candidate"]
        return np.stack([rows["score"], rows[ADJUSTED if ranking.adjusted else "score"]])

    def on(seeds: range, place: int) -> np.ndarray:
        return scores(place)[:, seeds.start - entries[place].seeds.start :][:, : len(seeds)]

    def contrast(ahead: int, behind: int) -> Contrast:
        a, b, places = entries[ahead], entries[behind], (ahead + 1, behind + 1)
        shared = range(max(a.seeds.start, b.seeds.start), min(a.seeds.stop, b.seeds.stop))
        # With so few shared seeds, pairing would waste most games.
        if a.rules != b.rules or 2 * len(shared) < min(len(a.seeds), len(b.seeds)):
            why = "other seeds" if a.rules == b.rules else "other rules or tapes"
            figures = _unpaired(scores(ahead)[1], scores(behind)[1], ordered_pairs)
            return Contrast(places, ranking.adjusted, *figures, unpaired=why)
        raw, ranked = on(shared, ahead) - on(shared, behind)
        # Each run was adjusted without regard to the other, which can add noise to the pair.
        adjusted = ranking.adjusted and bool(ranked.var() <= raw.var())
        gaps = ranked if adjusted else raw
        record = int(np.sum(raw > 0)), int(np.sum(raw == 0)), int(np.sum(raw < 0))
        if len(gaps) < 2 or too_few_differ(len(gaps), ties=record[1]):
            return Contrast(places, adjusted, float(gaps.mean()), record=record)
        sample = gaps.mean(), gaps.std(ddof=1), skewness_of(gaps), len(gaps)
        return Contrast(places, adjusted, *_bounded(*sample, ordered_pairs), record=record)

    if runs <= ALL_PAIRS_UP_TO:
        return [contrast(*pair) for pair in combinations(range(runs), 2)]
    return [contrast(0, behind) for behind in range(1, runs)]


_Figures = tuple[float, float | None, float | None, float | None]  # a mean, and its three bounds


def _bounded(mean: float, sd: float, skewness: float, games: float, among: int) -> _Figures:
    lower, upper = mean_bounds(mean, sd, skewness, games)
    return float(mean), lower, upper, mean_bounds(mean, sd, skewness, games, among)[0]


def _unpaired(a: np.ndarray, b: np.ndarray, among: int) -> _Figures:
    """Compare two runs' scores as independent samples.

    The difference of their means is bounded as the mean of one sample would be that gave it the
    same variance and skewness, with Welch's degrees of freedom.
    """
    gap = float(a.mean() - b.mean())
    if min(len(a), len(b)) < 2 or not (a.var() or b.var()):
        return gap, None, None, None
    sizes = np.array([len(a), len(b)])
    variances = np.array([a.var(ddof=1), b.var(ddof=1)]) / sizes  # of each mean
    third_moments = np.array([skewness_of(a), -skewness_of(b)]) * variances**1.5 / np.sqrt(sizes)
    variance = variances.sum()
    games = 1 + variance**2 / np.sum(variances**2 / (sizes - 1))
    skewness = third_moments.sum() / variance**1.5 * math.sqrt(games)
    return _bounded(gap, math.sqrt(variance * games), skewness, games, among)


def short_names(settings: Iterable[str]) -> dict[str, str]:
    """Shorten the names of settings: `candidate.switch.confidence` becomes `confidence`.

    Only a setting of the candidate goes by its last word, and only if no other ends in it.
    """
    short = {key: key.removesuffix(".policy").removeprefix("candidate.") for key in settings}
    last = {key: name.rpartition(".")[2] for key, name in short.items()}
    uses = Counter(last.values())
    return short | {k: x for k, x in last.items() if k.startswith("candidate.") and uses[x] == 1}


def settings_label(settings: Mapping[str, Any], among: Iterable[str] = ()) -> str:
    """Write settings as a label, such as `tapes=14 confidence=0.9`, apart from those `among`."""
    names = short_names([*settings, *among])
    return " ".join(f"{names[key]}={value}" for key, value in settings.items())


def _labels(runs: Sequence["Run"], *, of_one_sweep: bool) -> list[str]:
    """Give each run a label of its own.

    A run goes by its name, and a variant by its swept settings. Runs that would then be alike
    also get the settings and tags in which they differ. True repeats go by their folders.
    """

    def label(run: "Run") -> str:
        sweep = run.summary["sweep"]
        varied = settings_label(sweep["varied"]) if sweep else ""
        return varied if of_one_sweep else f"{run.summary['name']} {varied}".strip()

    labels, alike = list(map(label, runs)), defaultdict(list)
    for index, each in enumerate(labels):
        alike[each].append(index)
    for shared, indices in alike.items():
        if len(indices) > 1:
            telling = _telling_settings([runs[index].config for index in indices])
            for index, settings in zip(indices, telling, strict=True):
                own = settings_label(settings)
                labels[index] = own if own and len(alike) == 1 else f"{shared} {own}".strip()
    for fallback in ([run.folder.name for run in runs], [str(run.folder) for run in runs]):
        counts = Counter(labels)
        labels = [a if counts[a] == 1 else b for a, b in zip(labels, fallback, strict=True)]
    return labels


def _telling_settings(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Pick, for each config, only those of its settings that separate configs not yet apart."""
    flat = [flatten({name: each.get(name) for name in _SECTIONS}) for each in configs]
    for each in flat:  # a user's own policy goes by its label
        for key in [key for key in each if key.endswith(".label") and key[:5] != "tags."]:
            each[key.removesuffix("label") + "policy"] = each.pop(key)
    keys = dict.fromkeys(key for each in flat for key in each)
    chosen: list[str] = []
    groups = 1
    for key in sorted(keys, key=lambda key: _SECTIONS.index(key.partition(".")[0])):
        apart = len({repr([each.get(k) for k in (*chosen, key)]) for each in flat})
        if apart > groups:
            chosen, groups = [*chosen, key], apart
    return [{key: each[key] for key in chosen if key in each} for each in flat]
