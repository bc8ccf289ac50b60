"""Ranks runs, best first, each with the bounds that its gate judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from drop7.rules import Rules
from experiments.gates.condition import Measure
from experiments.gates.gate import digest
from experiments.gates.standard import standard_of
from experiments.kinds.run.labels import run_labels
from experiments.kinds.run.record import Run
from experiments.kinds.run.verdict import Summary, bounds_of, judged_bound, sequential_stop
from experiments.statistics.bounds import CONFIDENCE, student_bounds
from experiments.statistics.summary import Estimate
from experiments.storage.record import slug
from experiments.utils.nested import flatten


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

    run: Run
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
    """Runs in order, as the terminal and the compare page both show them.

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
    def key(self) -> str:
        """A part of a file's name, which is the same for the same runs."""
        names = sorted(entry.run.folder.name for entry in self.entries)
        return f"{slug(self.sweep or names[0])}-{digest([names, self.adjusted])[:6]}"

    @property
    def effects(self) -> list[tuple[RankedRun, Estimate]]:
        """The runs that have an effect, best first, each with it."""
        return [(entry, entry.effect) for entry in self.entries if entry.effect]

    def quantity(self, *, of_effect: bool = True) -> str:
        """Say in words what the effects measure, or else what the arms' scores do."""
        what = "difference from the baseline" if of_effect and self.on_difference else "mean score"
        return f"luck-adjusted {what}" if self.adjusted else f"raw {what}"


def rank_runs(runs: Sequence[Run], *, raw: bool = False) -> Ranking:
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
    labels = run_labels(runs, of_one_sweep=bool(sweep))
    for run, label, own in zip(runs, labels, settings, strict=True):
        summary: Summary = run.summary
        scores = {arm: _estimate(summary, Measure(arm, adjusted=adjusted)) for arm in run.arms}
        measure = Measure("paired" if on_difference else "candidate", adjusted=adjusted)
        effect = _estimate(summary, measure) if summary[measure.block] else None
        entries.append(RankedRun(run, label, own, scores, effect))
    entries.sort(key=lambda entry: -entry.effect.mean if entry.effect else math.inf)
    return Ranking(entries, sweep, adjusted, on_difference)


def allowed_for(summary: Summary) -> int:
    """Count the variants that a run's bounds in a ranking allow for."""
    standard = standard_of(summary)
    in_sweep = (summary.get("sweep") or {}).get("variants", 1)
    return standard.variants if standard.has_allowances else in_sweep


def _estimate(summary: Summary, measure: Measure) -> Estimate:
    figures = flatten({measure.block: summary[measure.block]})
    mean, sd, games = figures[measure.mean], figures[measure.sd], figures[f"{measure.block}.games"]
    lower, upper = bounds_of(summary, measure)
    # Earlier rules judged each variant alone, and left it to the ranking to allow for the sweep.
    if lower is not None and (variants := allowed_for(summary)) > standard_of(summary).variants:
        error = 1 - sequential_stop(summary).get("confidence", CONFIDENCE)
        lower, upper = student_bounds(mean, sd, games, 1 - error / variants)
    return Estimate(mean, sd, lower, upper)


def _differing(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Find the settings in which runs of one candidate policy differ. Unlike policies have none."""
    played = [flatten({name: each[name] for name in ("candidate", "rules")}) for each in configs]
    shared = [key for key in played[0] if all(key in each for each in played)]
    keys = [key for key in shared if any(each[key] != played[0][key] for each in played)]
    keys = [] if "candidate.policy" in keys else keys
    return [{key: each[key] for key in keys} for each in played]
