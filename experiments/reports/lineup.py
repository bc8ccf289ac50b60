"""Runs to be compared: what sets them apart, and their order."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from drop7.rules import Rules
from experiments.config.load import policy_label
from experiments.gates.gate import digest
from experiments.reports.verdict import Summary
from experiments.statistics.summary import CONFIDENCE, Estimate, bounds_among
from experiments.storage.run_folder import Run, slug
from experiments.storage.saved import reading
from experiments.utils.nested import flatten


@dataclass(frozen=True)
class Entry:
    """A run. Its estimates are of luck-adjusted scores if the lineup's are."""

    run: Run
    label: str
    settings: dict[str, Any]  # those that differ within the lineup
    policies: dict[str, str]  # by arm, as are the strengths
    strengths: dict[str, Estimate]
    effect: Estimate  # what it is ranked on, with bounds that allow for picking the best
    seeds: range
    rules: tuple[Rules, str]  # with the key of its tapes


@dataclass(frozen=True)
class Lineup:
    entries: list[Entry]  # best first
    sweep: str | None  # its id, if the runs are all of one
    adjusted: bool
    on_difference: bool  # an effect is the difference from the baseline, or else the mean score

    @property
    def key(self) -> str:
        """For a file's name: the same for the same runs."""
        names = sorted(entry.run.folder.name for entry in self.entries)
        return f"{slug(self.sweep or names[0])}-{digest([names, self.adjusted])[:6]}"


def line_up(runs: list[Run], *, raw: bool = False) -> Lineup:
    configs = [run.config for run in runs]
    sweeps, adjusted, baselines = set(), not raw, []
    for run, config in zip(runs, configs, strict=True):
        with reading(run):
            sweeps.add((run.summary.get("sweep") or {}).get("id"))
            adjusted &= "adjusted" in run.summary["candidate"]
            baselines.append(run.summary["paired"] and config["baseline"])
    sweep = sweeps.pop() if len(sweeps) == 1 else None
    # Gains over different baselines rank nothing, unless a sweep set out to vary the baseline.
    on_difference = all(baselines) and (bool(sweep) or baselines.count(baselines[0]) == len(runs))
    settings = [run.summary["sweep"]["varied"] for run in runs] if sweep else _differing(configs)

    entries = []
    for run, config, own, label in zip(runs, configs, settings, _labels(runs, sweep), strict=True):
        with reading(run):
            summary = run.summary
            arms = [arm for arm in ("candidate", "baseline") if summary[arm]]
            ranked_on = summary["paired" if on_difference else "candidate"]
            stop = early_stop(summary)
            first = int(summary["seeds"]["start"], 16)
            entry = Entry(
                run,
                label,
                own,
                {arm: policy_label(config[arm]) for arm in arms},
                {arm: _estimate(summary[arm], adjusted) for arm in arms},
                _estimate(ranked_on, adjusted, len(runs), stop.get("confidence", CONFIDENCE)),
                range(first, first + summary["candidate"]["games"]),
                (Rules(**summary["rules"]), summary.get("tape", "seeded")),
            )
        entries.append(entry)
    entries.sort(key=lambda entry: -entry.effect.mean)
    return Lineup(entries, sweep, adjusted, on_difference)


def short(setting: str) -> str:
    return setting.removeprefix("candidate.")


def settings_label(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{short(key)}={value}" for key, value in settings.items())


def early_stop(summary: Summary) -> Summary:
    """Where a sequential gate stopped the run. Empty for any other run."""
    return (summary["gate"] or {}).get("sequential", {})


def _estimate(
    block: Summary, adjusted: bool, among: int = 1, confidence: float = CONFIDENCE
) -> Estimate:
    figures = block["adjusted"] if adjusted else block
    mean, sd = figures["score_diff" if "score_diff" in figures else "mean_score"], figures["sd"]
    if sd is None:
        return Estimate(mean)
    return Estimate(mean, sd, *bounds_among(mean, sd, block["games"], among, confidence))


def _differing(configs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The settings in which runs of one candidate policy differ. Unlike policies have none."""
    played = [
        flatten({name: each.get(name) for name in ("candidate", "rules")}) for each in configs
    ]
    shared = [key for key in played[0] if all(key in each for each in played)]
    keys = [key for key in shared if any(each[key] != played[0][key] for each in played)]
    keys = [] if "candidate.policy" in keys else keys
    return [{key: each[key] for key in keys} for each in played]


def _labels(runs: list[Run], sweep: str | None) -> list[str]:
    """A variant's settings, or a run's name. Where those repeat, the folder's name or path."""

    def label(run: Run) -> str:
        name, own = str(run.summary.get("name")), run.summary.get("sweep")
        varied = settings_label(own["varied"]) if own else ""
        return varied if sweep else f"{name} {varied}".strip()

    labels = list(map(label, runs))
    for fallback in ([run.folder.name for run in runs], [str(run.folder) for run in runs]):
        counts = Counter(labels)
        labels = [a if counts[a] == 1 else b for a, b in zip(labels, fallback, strict=True)]
    return labels
