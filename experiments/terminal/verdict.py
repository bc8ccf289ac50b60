"""A gate's conditions and its verdict, with all that qualifies it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from experiments.gates import Gate
from experiments.gates.caveats import caveats_of
from experiments.gates.power import PILOT_GAMES, games_to_resolve, seen_targets
from experiments.nested import flatten
from experiments.terminal.console import make_table
from experiments.terminal.text import figure, printable

Summary = Mapping[str, Any]

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}


def gate_report(gate: Gate, summary: Summary) -> Iterator[RenderableType]:
    yield from (_conditions(summary["gate"]), "", _verdict(summary))
    yield from caveat_lines(summary)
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


def caveat_lines(summary: Summary) -> list[Text]:
    return [Text(f"Caveat: {printable(each.text)}.", "yellow") for each in caveats_of(summary)]


def short_verdict(summary: Summary) -> Text:
    verdict = summary["verdict"]
    return Text(verdict + ("*" if caveats_of(summary) else ""), VERDICT_STYLES.get(verdict, ""))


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


def _conditions(gate: Summary) -> Table:
    table = make_table(f"gate {printable(gate['name'])}", "needed", "seen", "")
    marks = {True: ("holds", "pass"), False: ("fails", "fail"), None: ("undecided", "inconclusive")}
    for each in gate["conditions"]:
        word, verdict = marks[each["holds"]]
        needed = f"{each['comparison']} {figure(each['needed'])}"
        mark = Text(word, VERDICT_STYLES[verdict])
        table.add_row(each["condition"], needed, figure(each["seen"]), mark)
    return table


def _verdict(summary: Summary) -> Text:
    verdict = summary["verdict"]
    notes = ["preregistered"] if summary["preregistered"] else []
    if original := summary.get("reproduction_of"):
        notes += [f"a reproduction of {printable(original)}"]
    else:
        notes += [f"attempt {summary['attempt']}"]
    return Text.assemble(
        "Verdict: ", (verdict.upper(), VERDICT_STYLES[verdict]), f" ({'; '.join(notes)})"
    )
