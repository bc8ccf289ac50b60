"""Prints the short result of one run. Its report.html has every other metric and counter."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from experiments.config.load import Variant, policy_label
from experiments.gates.caveats import caveats_of
from experiments.kinds.run.tables import estimates_table
from experiments.kinds.run.verdict import (
    Summary,
    bounds_note,
    condition_rows,
    further_seeds,
    remarks,
)
from experiments.reports.console import VERDICT_STYLES, make_table, rich_table
from experiments.utils.text import count, number, printable


def run_result(variant: Variant, summary: Summary) -> Iterator[RenderableType]:
    """Yield the lines and tables that say how each policy did, and what the gate made of it."""
    seeds, gate = summary["seeds"], variant.config.gate
    scope = (
        f": {count(seeds['games'], 'seed')} from {seeds['start']}; "
        f"{count(summary['games_played'], 'game')} played, {summary['games_reused']:,} reused"
    )
    yield from (Text.assemble((printable(summary["name"]), "bold"), scope), "")
    yield from (_policies(variant, summary), "", rich_table(estimates_table(summary, brief=True)))
    yield from (Text("\n".join(_notes(summary)), "dim"), "")
    if gate:
        yield from (_conditions(summary["gate"]), "", _verdict(summary))
    caveats = caveats_of(summary)
    yield from (Text(f"Caveat: {printable(each.text)}.", "yellow") for each in caveats)
    yield from remarks(gate, summary) if gate else ()
    if gate or caveats:
        yield ""


def _policies(variant: Variant, summary: Summary) -> Table:
    table = make_table("", "policy", "mean score", "mean moves", "CPU ms a move", labels=2)
    decimals = {"mean_score": 0, "mean_moves": 1, "ms_per_move": 3}
    for arm in variant.config.arms:
        cells = (number(summary[arm][metric], places) for metric, places in decimals.items())
        table.add_row(arm, printable(policy_label(variant.resolved[arm])), *cells)
    return table


def _notes(summary: Summary) -> Iterator[str]:
    yield bounds_note(summary)
    if "adjusted" in summary["candidate"]:
        yield "Luck-adjusted scores estimate the same mean, with each game's luck taken out."
    yield from filter(None, [further_seeds(summary)])
    if paired := summary["paired"]:
        won = count(paired["wins"], "game")
        yield f"The candidate won {won}, tied {paired['ties']:,} and lost {paired['losses']:,}."
    censored = sum(summary[arm]["censored"] for arm in ("candidate", "baseline") if summary[arm])
    if censored:
        yield f"{count(censored, 'game')} stopped unfinished at rules.max_moves (censored)."


def _conditions(gate: Summary) -> Table:
    table = make_table(f"gate {printable(gate['name'])}", "needed", "seen", "")
    for *cells, word, verdict in condition_rows(gate):
        table.add_row(*cells, Text(word, VERDICT_STYLES[verdict]))
    return table


def _verdict(summary: Summary) -> Text:
    verdict, original = summary["verdict"], summary.get("reproduction_of")
    note = f"a reproduction of {original}" if original else f"attempt {summary['attempt']}"
    note = f"preregistered; {note}" if summary["preregistered"] else note
    word = verdict.upper(), VERDICT_STYLES[verdict]
    return Text.assemble("Verdict: ", word, f" ({printable(note)})")
