"""Ranks runs, each with one label and the bounds that its gate judged."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any

from drop7.rules import Rules
from experiments.gates.condition import Measure, bounded_by, parse_condition
from experiments.gates.standard import standard_of, too_few_differ
from experiments.gates.verdict import caveats_of
from experiments.kinds.run.pooling import Pool, Summary, dropped_at, pools_of
from experiments.reports.view import Row
from experiments.statistics.bounds import CONFIDENCE, Estimate, student_bounds
from experiments.utils.nested import flatten

if TYPE_CHECKING:
    from experiments.kinds.run.record import Run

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
    """One row of a ranking. Its estimates are of luck-adjusted scores if the ranking's are.

    Attributes:
        pool: Its run, with any others that differ from that only in their seeds.
        label: What tells it from the other rows.
        settings: Its value of each setting that differs among the rows, if it has that setting.
        variant: The id of its run in the ranking's sweep. These sort in the order of the grid.
        scores: The mean score of each arm, with its bounds.
        estimate: What it is ranked on, with bounds that hold for all of its sweep at once. None
            for a variant without a baseline, among variants that have one.
    """

    pool: Pool
    label: str
    settings: dict[str, Any]
    variant: str
    scores: dict[str, Estimate]
    estimate: Estimate | None

    @property
    def run(self) -> "Run":
        """Its longest run."""
        return self.pool.run

    @property
    def summary(self) -> Summary:
        """The statistics and the verdict of all its games."""
        return self.pool.summary

    @property
    def rules(self) -> tuple[Rules, str]:
        """The rules and the kind of tape. Runs that share them play the same game on a seed."""
        return Rules(**self.run.summary["rules"]), self.run.summary.get("tape", "seeded")

    @property
    def own_settings(self) -> dict[str, Any]:
        """Its `settings` but for those of the baseline."""
        return {key: x for key, x in self.settings.items() if not _is_of("baseline", key)}

    @property
    def opponent(self) -> str:
        """The `settings` of its baseline as a label, such as `fair depth=2`."""
        own = {key: x for key, x in self.settings.items() if _is_of("baseline", key)}
        names = {key: key.removesuffix(".policy").partition(".")[2] for key in own}
        return " ".join(f"{names[key]}={x}" if names[key] else str(x) for key, x in own.items())


@dataclass(frozen=True)
class Ranking:
    """Runs in order, as the terminal, the page, MLflow and Python all show them.

    Attributes:
        entries: The rows, best first.
        sweep: The sweep's id, if every row has a run of one.
        adjusted: Whether the scores are luck-adjusted.
        on_difference: Whether an estimate is the difference from the baseline, or the mean score.
        by_opponent: Whether the sweep is over baselines. Then the rows of the strongest come first.
    """

    entries: list[RankedRun]
    sweep: str | None
    adjusted: bool
    on_difference: bool
    by_opponent: bool

    @property
    def estimates(self) -> list[tuple[RankedRun, Estimate]]:
        """The rows that have an estimate, best first, each with it."""
        return [(entry, entry.estimate) for entry in self.entries if entry.estimate]

    @cached_property
    def varied(self) -> list[str]:
        """The settings that differ among the rows."""
        in_order = sorted(self.entries, key=lambda entry: entry.variant)
        return list(dict.fromkeys(key for entry in in_order for key in entry.settings))

    @cached_property
    def candidates(self) -> dict[int, RankedRun]:
        """The rows by place. A candidate that met several opponents is given only at its first."""
        first: dict[object, tuple[int, RankedRun]] = {}
        for place, entry in enumerate(self.entries, 1):
            key = repr(entry.own_settings) if self.by_opponent else place
            first.setdefault(key, (place, entry))
        return dict(first.values())

    def quantity(self, *, of_scores: bool = False) -> str:
        """Say in words what the estimates measure, or else what the arms' scores do."""
        is_gap = self.on_difference and not of_scores
        what = "difference from the baseline" if is_gap else "mean score"
        return f"luck-adjusted {what}" if self.adjusted else f"raw {what}"

    def rows(self) -> list[Row]:
        """Return the `row` of each entry, best first, with its place."""
        return [{"place": at} | self.row(entry) for at, entry in enumerate(self.entries, 1)]

    def row(self, entry: RankedRun) -> Row:
        """Return an entry's figures, unrounded. One that is undefined is None."""
        summary, estimate, opponent = entry.summary, entry.estimate, entry.scores.get("baseline")
        return {
            "label": entry.label,
            "run": entry.run.folder.name,
            **{key: entry.settings.get(key) for key in self.varied},
            "runs": len(entry.pool.runs),
            "games": len(entry.pool.seeds),
            "adjusted": self.adjusted,
            "score": entry.scores["candidate"].mean,
            **({"opponent_score": opponent and opponent.mean} if self.by_opponent else {}),
            "difference": estimate.mean if estimate and self.on_difference else None,
            "lower": estimate and estimate.lower,
            "upper": estimate and estimate.upper,
            "ms_per_move": summary["candidate"]["ms_per_move"],
            "verdict": summary["verdict"],
            "dropped_at": dropped_at(summary),
            "preregistered": summary["preregistered"],
            "caveats": " ".join(dict.fromkeys(each.kind for each in caveats_of(summary))),
        }


def rank_runs(runs: Sequence["Run"], *, raw: bool = False, pooled: bool = False) -> Ranking:
    """Rank runs by their difference from the baseline, or by mean score if they share none.

    Args:
        runs: One run or more. For the variants of one sweep, only the summaries are read.
        raw: Use raw scores even if every run has luck-adjusted ones. So it is too if a gate judged
            a raw bound, since no other bound may stand beside its verdict.
        pooled: Give one row to runs that differ only in their seeds. That reads their files.
    """
    pools = pools_of(runs) if pooled else [Pool([run]) for run in runs]
    judged = filter(None, (judged_bound(run.summary) for run in runs))
    raw |= any(each.quantity == "score" and not each.adjusted for each, _ in judged)
    adjusted = not raw and all("adjusted" in run.summary["candidate"] for run in runs)
    sweep, runs = _common_sweep(pools)
    on_difference = (any if sweep else all)(run.summary["paired"] for run in runs)
    varied = [(run.summary["sweep"] or {}).get("varied", {}) for run in runs]
    if pooled:
        varied = [{k: x for k, x in each.items() if not _is_of("seeds", k)} for each in varied]
    settings = varied
    if not sweep:
        configs = [run.config for run in runs]
        settings = _differing(configs)
        # Gains over different baselines rank nothing.
        on_difference &= all(each.get("baseline") == configs[0].get("baseline") for each in configs)

    entries = []
    measure = Measure("paired" if on_difference else "candidate", adjusted=adjusted)
    labels = _labels(runs, varied, of_one_sweep=bool(sweep))
    for pool, run, label, own in zip(pools, runs, labels, settings, strict=True):
        summary = pool.summary
        scores = {arm: _mean(summary, Measure(arm, adjusted=adjusted)) for arm in run.arms}
        estimate = _mean(summary, measure) if summary[measure.block] else None
        entries.append(RankedRun(pool, label, own, run.folder.name, scores, estimate))
    by_opponent = on_difference and any(entry.opponent for entry in entries)
    return Ranking(_in_order(entries), sweep, adjusted, on_difference, by_opponent)


def _common_sweep(pools: Sequence[Pool]) -> tuple[str | None, list["Run"]]:
    """Find a sweep that has a run in every pool, and those runs; or else each pool's longest."""
    by_sweep = [
        {run.summary["sweep"]["id"]: run for run in reversed(pool.runs) if run.summary["sweep"]}
        for pool in pools
    ]
    for sweep in reversed(by_sweep[0]):
        if all(sweep in each for each in by_sweep):
            return sweep, [each[sweep] for each in by_sweep]
    return None, [pool.run for pool in pools]


def _in_order(entries: list[RankedRun]) -> list[RankedRun]:
    """Sort rows by their estimates, but never so that a weak opponent or a short run flatters one.

    So the strongest opponent comes first, and a variant comes after those that outlasted it.
    """
    opponents = defaultdict(list)
    for entry in entries:
        if entry.opponent and "baseline" in entry.scores:
            opponents[entry.opponent].append(entry.scores["baseline"].mean)
    strength = {name: fmean(scores) for name, scores in opponents.items()}

    def merit(entry: RankedRun) -> tuple[Any, ...]:
        if not entry.estimate:
            return (-math.inf,)
        lasted = dropped_at(entry.summary) or math.inf
        return strength.get(entry.opponent, 0), entry.opponent, lasted, entry.estimate.mean

    return sorted(entries, key=merit, reverse=True)


def _is_of(section: str, setting: str) -> bool:
    return setting.partition(".")[0] == section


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
    figures, judged = flatten({measure.block: summary[measure.block]}), judged_bound(summary)
    if measure.paired and too_few_differ(figures["paired.games"], figures["paired.ties"]):
        return None, None
    if (stop := sequential_stop(summary)) and not standard_of(summary).has_allowances:
        games, confidence = figures[f"{measure.block}.games"], stop["confidence"]
        return student_bounds(figures[measure.mean], figures[measure.sd], games, confidence)
    method = judged[1] if judged and judged[0] == measure else ""
    lower, upper = (figures.get(measure.spread(method + side)) for side in ("lower", "upper"))
    return lower, upper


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


def _labels(
    runs: Sequence["Run"], varied: list[dict[str, Any]], *, of_one_sweep: bool
) -> list[str]:
    """Give each run a label of its own.

    A run goes by its name, and a variant by its `varied` settings. Runs that would then be alike
    also get the settings and tags in which they differ, or else go by their folders.
    """
    swept = {key for each in varied for key in each} if of_one_sweep else ()

    def label(run: "Run", settings: dict[str, Any]) -> str:
        own = settings_label(settings, among=swept)
        return own if own and of_one_sweep else f"{run.summary['name']} {own}".strip()

    labels, alike = list(map(label, runs, varied)), defaultdict(list)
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
