"""Puts a verdict into words, for both the terminal and the pages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from experiments.gates import Gate
from experiments.gates.caveats import caveats_of
from experiments.gates.power import PILOT_GAMES, games_to_resolve, seen_targets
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
    """Say where a sequential run stopped, and how many games an underpowered one needs."""
    if stop := sequential_stop(summary):
        looks, games = stop["looks"], stop["stopped_at"]
        yield (
            f"Stopped at look {looks.index(games) + 1} of {len(looks)}, after {games:,} of "
            f"{looks[-1]:,} seeds, where the gate's bounds leave an error of "
            f"{100 * (1 - stop['confidence']):.2g}%."
        )
        if games < looks[-1]:
            yield "A run that stops early tends to overstate its effect."
    if summary["underpowered"] and summary["candidate"]["games"] > PILOT_GAMES:
        needed = games_to_resolve(gate, seen_targets(gate, flatten(summary)))
        yield f"At this spread the gate needs about {needed:,} games; see drop7 plan."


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
