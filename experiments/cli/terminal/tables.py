"""A run's summary, for a person to read."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from experiments.cli.terminal.console import make_table
from experiments.cli.terminal.verdict import caveat_lines, gate_report
from experiments.config.load import Variant, policy_label
from experiments.reports.verdict import Summary
from experiments.statistics.summary import COUNTER_GROUPS
from experiments.storage.run_folder import Run
from experiments.utils.text import count, figure, number, printable

_ARM_FIGURES = (  # label, statistic, decimals
    ("mean score", "mean_score", 1),
    ("median score", "median_score", 1),
    ("lower quartile", "lower_quartile_score", 1),
    ("mean moves", "mean_moves", 2),
    ("clears a move", "clears_per_move", 4),
    ("reveals a move", "reveals_per_move", 4),
    ("censored games", "censored", 0),
    ("CPU ms a move", "ms_per_move", 3),
)


def run_report(variant: Variant, run: Run) -> RenderableType:
    summary = run.summary
    seeds = summary["seeds"]
    scope = (
        f": {count(seeds['games'], 'seed')} from {seeds['start']}; "
        f"{count(summary['games_played'], 'game')} played, {summary['games_reused']:,} reused"
    )
    parts: list[RenderableType] = [Text.assemble((printable(summary["name"]), "bold"), scope), ""]
    parts += [_arms(variant, summary), ""]
    if summary["paired"]:
        parts += [_paired(summary["paired"]), ""]
    if variant.config.gate:
        parts += [*gate_report(variant.config.gate, summary), ""]
    elif caveats := caveat_lines(summary):
        parts += [*caveats, ""]
    return Group(*parts)


def _arms(variant: Variant, summary: Summary) -> Table:
    arms = list(variant.config.arms)
    table = make_table("", *(f"{arm}\n{policy_label(variant.written[arm])}" for arm in arms))
    for label, statistic, decimals in _ARM_FIGURES:
        table.add_row(label, *(number(summary[arm][statistic], decimals) for arm in arms))
    if not summary["paired"]:
        table.add_row("95% bounds on the mean", _bounds(summary["candidate"], signed=False))
    if "adjusted" in summary["candidate"]:
        adjusted = [summary[arm]["adjusted"] for arm in arms]
        table.add_row("luck-adjusted mean", *(number(each["mean_score"], 1) for each in adjusted))
        table.add_row("  95% bounds", *(_bounds(each, signed=False) for each in adjusted))
        table.add_row(
            "  share of the variance", *(number(e["variance_ratio"], 3) for e in adjusted)
        )
    for group in COUNTER_GROUPS:
        counters = [summary[arm].get(group, {}) for arm in arms]
        for name in dict.fromkeys(name for each in counters for name in each):
            if name.startswith("failed_") and not any(each.get(name) for each in counters):
                continue  # most often a test that this policy does not apply
            label = f"rollout {name}" if group == "rollout" else printable(name)
            cells = (figure(each[name]) if name in each else "" for each in counters)
            table.add_row(label.replace("_", " "), *cells)
    return table


def _paired(paired: Summary) -> Table:
    table = make_table("candidate - baseline", "")
    for label, value in _paired_lines(paired):
        table.add_row(label, value)
    return table


def _paired_lines(paired: Summary) -> Iterator[tuple[str, str]]:
    yield "raw score difference", number(paired["score_diff"], 1, signed=True)
    if paired["lower"] is not None:
        yield "  one-sided 95% t bounds", _bounds(paired)
    if paired["bootstrap_lower"] is not None:
        yield "  by the bootstrap", _bounds(paired, "bootstrap_")
    if paired["detectable_diff"] is not None:
        yield "  smallest detectable", number(paired["detectable_diff"])
    if adjusted := paired.get("adjusted"):
        yield "luck-adjusted difference", number(adjusted["score_diff"], 1, signed=True)
        yield "  one-sided 95% t bounds", _bounds(adjusted)
    yield "moves difference", number(paired["moves_diff"], 2, signed=True)
    ratios = (number(paired[f"{name}_ratio"], 4) for name in ("score", "moves"))
    yield "ratio of score, of moves", ", ".join(ratios)
    yield "wins-ties-losses", wins_ties_losses(paired)


def _bounds(block: Summary, prefix: str = "", *, signed: bool = True) -> str:
    lower, upper = (block[prefix + side] for side in ("lower", "upper"))
    if lower is None:
        return "-"
    return f"{number(lower, signed=signed)} to {number(upper, signed=signed)}"


def wins_ties_losses(paired: Summary) -> str:
    return f"{paired['wins']}-{paired['ties']}-{paired['losses']}"
