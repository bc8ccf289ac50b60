"""The words around a verdict, which the terminal and the pages share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from experiments.gates import Gate
from experiments.gates.caveats import caveats_of
from experiments.gates.power import PILOT_GAMES, games_to_resolve, seen_targets
from experiments.utils.nested import flatten

Summary = Mapping[str, Any]


def remarks(gate: Gate, summary: Summary) -> Iterator[str]:
    """Where a sequential run stopped, and how many games an underpowered one needs."""
    if stop := summary["gate"].get("sequential"):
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


def starred_verdict(summary: Summary) -> str:
    """The verdict for a table's cell, with a star if it has caveats."""
    return summary["verdict"] + ("*" if caveats_of(summary) else "")


def caveat_notes(summaries: Sequence[Summary]) -> list[str]:
    """The footnotes of a table of runs: each kind of caveat behind a starred verdict."""
    texts: dict[str, list[str]] = {}
    for summary in summaries:
        for kind, text in caveats_of(summary):
            texts.setdefault(kind, []).append(text)
    return [
        f"* In {len(each):,} of {len(summaries):,}{', such as' * (len(set(each)) > 1)}: {each[0]}."
        for each in texts.values()
    ]
