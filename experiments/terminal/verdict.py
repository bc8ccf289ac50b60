"""A gate's conditions and its verdict, with all that qualifies it."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from experiments.gates import Gate
from experiments.gates.power import PILOT_GAMES, games_to_resolve, seen_targets
from experiments.nested import flatten
from experiments.terminal.console import make_table
from experiments.terminal.text import figure, printable

Summary = Mapping[str, Any]

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}


def gate_report(gate: Gate, summary: Summary) -> Iterator[RenderableType]:
    yield from (_conditions(summary["gate"]), "", _verdict(summary))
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


def short_verdict(summary: Summary) -> Text:
    verdict = summary["verdict"]
    return Text(verdict + ("*" if caveats(summary) else ""), VERDICT_STYLES.get(verdict, ""))


def caveats(summary: Summary) -> list[str]:
    looked = not summary["preregistered"] and not summary.get("reproduction_of")
    possible = {
        "not preregistered: the candidate had played these seeds": looked,
        "underpowered: too few games to resolve this gate": summary["underpowered"],
    }
    return [caveat for caveat, applies in possible.items() if applies and summary["gate"]]


def _conditions(gate: Summary) -> Table:
    table = make_table(f"gate {printable(gate['name'])}", "needed", "seen", "")
    neither = "undecided" if "sequential" in gate else "-"
    marks = {True: ("holds", "pass"), False: ("fails", "fail"), None: (neither, "inconclusive")}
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
        notes += [f"a reproduction of {printable(original)}", *caveats(summary)]
    else:
        notes += [*caveats(summary), f"attempt {summary['attempt']}"]
    return Text.assemble(
        "Verdict: ", (verdict.upper(), VERDICT_STYLES[verdict]), f" ({'; '.join(notes)})"
    )
