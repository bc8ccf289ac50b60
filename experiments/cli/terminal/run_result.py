"""Prints the short result of one run. Its report.html has every other figure and counter."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from experiments.cli.terminal.console import make_table
from experiments.cli.terminal.verdict import caveat_lines, gate_report
from experiments.config.load import Variant, policy_label
from experiments.reports.verdict import Summary
from experiments.utils.text import count, number, printable


def run_result(variant: Variant, summary: Summary) -> Iterator[RenderableType]:
    """Yield the lines and tables that say how each policy did, and what the gate made of it."""
    seeds = summary["seeds"]
    scope = (
        f": {count(seeds['games'], 'seed')} from {seeds['start']}; "
        f"{count(summary['games_played'], 'game')} played, {summary['games_reused']:,} reused"
    )
    yield from (Text.assemble((printable(summary["name"]), "bold"), scope), "")
    yield from (_policies(variant, summary), "", _estimates(summary))
    yield from (Text("\n".join(_notes(summary)), "dim"), "")
    if variant.config.gate:
        yield from (*gate_report(variant.config.gate, summary), "")
    elif caveats := caveat_lines(summary):
        yield from caveats
        yield ""


def _policies(variant: Variant, summary: Summary) -> Table:
    table = make_table("", "policy", "mean score", "mean moves", "CPU ms a move", labels=2)
    for arm in variant.config.arms:
        block = summary[arm]
        table.add_row(
            arm,
            printable(policy_label(variant.written[arm])),
            number(block["mean_score"]),
            number(block["mean_moves"], 1),
            number(block["ms_per_move"], 3),
        )
    return table


def _estimates(summary: Summary) -> Table:
    paired = summary["paired"]
    block, mean = (paired, "score_diff") if paired else (summary["candidate"], "mean_score")
    table = make_table("candidate - baseline" if paired else "candidate", "mean", "lower", "upper")
    for label, metrics in (("raw score", block), ("luck-adjusted score", block.get("adjusted"))):
        if metrics:
            cells = (number(metrics[key], signed=bool(paired)) for key in (mean, "lower", "upper"))
            table.add_row(label, *cells)
    return table


def _notes(summary: Summary) -> Iterator[str]:
    yield "Lower and upper are one-sided 95% confidence bounds on the mean."
    if "adjusted" in summary["candidate"]:
        yield "Luck-adjusted scores estimate the same mean with less noise."
    if paired := summary["paired"]:
        won = count(paired["wins"], "game")
        yield f"The candidate won {won}, tied {paired['ties']:,} and lost {paired['losses']:,}."
    censored = sum(summary[arm]["censored"] for arm in ("candidate", "baseline") if summary[arm])
    if censored:
        yield f"{count(censored, 'game')} stopped unfinished at rules.max_moves (censored)."
