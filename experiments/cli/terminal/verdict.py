"""A gate's conditions and its verdict, with all that qualifies it."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from experiments.cli.terminal.console import make_table
from experiments.gates import Gate
from experiments.gates.caveats import caveats_of
from experiments.reports.verdict import Summary, remarks, starred_verdict
from experiments.utils.text import figure, printable

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}


def gate_report(gate: Gate, summary: Summary) -> Iterator[RenderableType]:
    yield from (_conditions(summary["gate"]), "", _verdict(summary))
    yield from caveat_lines(summary)
    yield from remarks(gate, summary)


def short_verdict(summary: Summary) -> Text:
    return Text(starred_verdict(summary), VERDICT_STYLES.get(summary["verdict"], ""))


def caveat_lines(summary: Summary) -> list[Text]:
    return [Text(f"Caveat: {printable(each.text)}.", "yellow") for each in caveats_of(summary)]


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
