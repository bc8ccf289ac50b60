"""Puts a verdict into words, for both the terminal and the pages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from experiments.gates import Gate
from experiments.gates.caveats import caveats_of
from experiments.gates.condition import Measure, bounded_by, measure_of, parse_condition
from experiments.gates.power import PILOT_GAMES, games_to_resolve, seen_targets
from experiments.gates.standard import standard_of, too_few_differ
from experiments.statistics.bounds import student_bounds
from experiments.utils.nested import flatten
from experiments.utils.text import figure

Summary = Mapping[str, Any]

_MARKS = {True: ("holds", "pass"), False: ("fails", "fail"), None: ("undecided", "inconclusive")}


def condition_rows(gate: Summary) -> Iterator[tuple[str, ...]]:
    """Yield each condition, what it needed and saw, a word for the result, and that verdict."""
    for each in gate["conditions"]:
        needed = f"{each['comparison']} {figure(each['needed'])}"
        yield each["condition"], needed, figure(each["seen"]), *_MARKS[each["holds"]]


def sequential_stop(summary: Summary) -> Summary:
    """Give the record of where a sequential gate stopped a run. It is empty for other runs."""
    return (summary["gate"] or {}).get("sequential", {})


def remarks(gate: Gate, summary: Summary) -> Iterator[str]:
    """Say why a run is undecided or where it stopped, and how many games it would need."""
    variants = standard_of(summary).variants
    if stop := sequential_stop(summary):
        looks, games = stop["looks"], stop["stopped_at"]
        yield (
            f"Stopped at look {looks.index(games) + 1} of {len(looks)}, after {games:,} of "
            f"{looks[-1]:,} seeds, where the gate's bounds leave an error of "
            f"{100 * (1 - stop['confidence']) / variants:.2g}%."
        )
        if games < looks[-1]:
            yield "A run that stops early tends to overstate its effect."
    elif standard_of(summary).has_allowances:
        for each in summary["gate"]["conditions"]:
            if each["holds"] is None and None not in (each["seen"], each["needed"]):
                yield (
                    f"{each['condition']} is undecided: it comes out the other way if the bound "
                    f"does not allow for {_allowances(variants)}."
                )
    if summary["underpowered"] and summary["candidate"]["games"] > PILOT_GAMES:
        needed = games_to_resolve(gate, seen_targets(gate, flatten(summary)), variants)
        yield f"At this spread the gate needs about {needed:,} games; see drop7 plan."


def bounds_note(summary: Summary) -> str:
    """Say what a run's bounds allow for, and why any are missing."""
    standard, paired = standard_of(summary), summary["paired"]
    note = "Lower and upper are one-sided 95% confidence bounds on the mean."
    if not standard.has_allowances:
        return note
    if paired and too_few_differ(paired["games"], paired["ties"]):
        return "Too few pairs differ for a bound on the difference."
    looks = ", at every look of the gate" if sequential_stop(summary) else ""
    return f"{note} They allow for {_allowances(standard.variants)}{looks}."


def _allowances(variants: int) -> str:
    return "skew" + (f" and for a sweep of {variants:,} variants" if variants > 1 else "")


def judged_bound(summary: Summary) -> tuple[Measure, str] | None:
    """Return the mean of the gate's first bound, and that bound's prefix, such as `bootstrap_`."""
    for name in _gate_statistics(summary):
        if measure := bounded_by(name):
            return measure, name.removeprefix(measure.spread(""))[: -len("lower")]
    return None


def main_measure(summary: Summary) -> Measure:
    """Return the first mean that the gate names, or else the most precise one that the run has."""
    block = "paired" if summary.get("paired") else "candidate"
    usual = Measure(block, adjusted="adjusted" in summary[block])
    return next(filter(None, map(measure_of, _gate_statistics(summary))), usual)


def _gate_statistics(summary: Summary) -> list[str]:
    conditions = summary["gate"]["conditions"] if summary.get("gate") else []
    return [name for each in conditions for name in parse_condition(each["condition"]).statistics]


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


def further_seeds(summary: Summary) -> str:
    """Say how a baseline's further games count, if it played more than the candidate."""
    games = summary["baseline"]["games"] if summary["baseline"] else 0
    if (factor := games // summary["candidate"]["games"]) < 2:
        return ""
    return f"The baseline played {games:,} seeds, so each difference uses {factor} of its games."


def starred_verdict(summary: Summary) -> str:
    """Give the verdict for a table's cell, with a star if it has caveats."""
    return summary["verdict"] + ("*" if caveats_of(summary) else "")


def caveat_notes(summaries: Sequence[Summary]) -> list[str]:
    """Write the footnotes of a table of runs: one for each kind of caveat behind a star."""
    texts: dict[str, list[str]] = {}
    for summary in summaries:
        for kind, text in caveats_of(summary):
            texts.setdefault(kind, []).append(text)
    return [
        f"* In {len(each):,} of {len(summaries):,}{', such as' * (len(set(each)) > 1)}: {each[0]}."
        for each in texts.values()
    ]
