"""Builds the tables of one run's report."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from experiments.config.schema import seed_text
from experiments.kinds.run.charts import GamesByArm, outcome
from experiments.kinds.run.verdict import Summary, bounds_note
from experiments.reports.view import Table
from experiments.statistics.summary import COUNTER_GROUPS
from experiments.storage.record import shell_path
from experiments.utils.text import number

_EXTREMES = 5  # games listed at either end
_ARM_METRICS = (  # label, statistic, decimals
    ("mean score", "mean_score", 0),
    ("lower bound", "lower", 0),
    ("upper bound", "upper", 0),
    ("standard deviation", "sd", 0),
    ("lower quartile", "lower_quartile_score", 0),
    ("median score", "median_score", 0),
    ("best score", "max_score", 0),
    ("mean moves", "mean_moves", 1),
    ("clears a move", "clears_per_move", 3),
    ("reveals a move", "reveals_per_move", 3),
    ("censored games", "censored", 0),
    ("CPU ms a move", "ms_per_move", 4),
)
_ADJUSTED_METRICS = (
    ("luck-adjusted mean", "mean_score", 0),
    ("its lower bound", "lower", 0),
    ("its upper bound", "upper", 0),
    ("its share of the raw variance", "variance_ratio", 3),
)


def estimates_table(summary: Summary, *, brief: bool = False) -> Table:
    """Tabulate the mean difference, or one arm's mean, with its bounds.

    A `brief` table has only the raw and the luck-adjusted score.
    """
    paired = summary["paired"]
    block = paired or summary["candidate"]
    score, moves = ("score_diff", "moves_diff") if paired else ("mean_score", "mean_moves")
    lines = [("raw score", block, score, "", 0)]
    if block.get("bootstrap_lower") is not None:
        lines.append(("by the bootstrap", block, score, "bootstrap_", 0))
    if adjusted := block.get("adjusted"):
        lines.append(("luck-adjusted score", adjusted, score, "", 0))
        lines.append(("luck removed", adjusted, "luck", "luck_", 0))
    lines.append(("moves", block, moves, "moves_", 1))
    rows = [
        [label, *(number(metrics[key], decimals, signed=bool(paired)) for key in keys)]
        for label, metrics, mean, prefix, decimals in lines
        for keys in [(mean, f"{prefix}lower", f"{prefix}upper")]
        if not (brief and prefix)
    ]
    notes = [bounds_note(summary)]
    if paired:
        ratios = [number(paired[f"{name}_ratio"], 4) for name in ("score", "moves")]
        notes.append("The ratio of mean scores is {}, and of mean moves {}.".format(*ratios))
    if block["detectable_diff"]:
        gap = number(block["detectable_diff"])
        notes.append(f"These games would show a true gap of {gap} raw points four times in five.")
    if adjusted and adjusted["variance_ratio"] is not None:
        notes.append(f"Luck adjustment leaves {adjusted['variance_ratio']:.0%} of the variance.")
    heading = "candidate - baseline" if paired else "candidate"
    return Table([heading, "mean", "lower", "upper"], rows, notes=notes)


def arms_table(summary: Summary, arms: list[str]) -> Table:
    """Tabulate each arm's scores, moves and cost, side by side."""
    blocks = [summary[arm] for arm in arms]
    rows = [
        [label, *(number(block[statistic], decimals) for block in blocks)]
        for label, statistic, decimals in _ARM_METRICS
    ]
    if "adjusted" in blocks[0]:
        rows[3:3] = [
            [label, *(number(block["adjusted"][statistic], decimals) for block in blocks)]
            for label, statistic, decimals in _ADJUSTED_METRICS
        ]
    return Table(["", *arms], rows)


def counter_tables(summary: Summary, arms: list[str]) -> list[Table]:
    """Tabulate what each arm's policy counted, such as its rollouts and switches."""
    tables = []
    for arm in arms:
        block = summary[arm]
        for group in filter(block.__contains__, COUNTER_GROUPS):
            totals = dict(block[group])
            rate = totals.pop("switch_rate", None)
            rows = [
                [name.replace("_", " "), number(total), number(each, 1), number(a_move, 3)]
                for name, total in totals.items()
                if total or not name.startswith("failed_")  # most often a test not applied
                for each in [total / block["games"]]
                for a_move in [each / block["mean_moves"]]
            ]
            notes = [] if rate is None else [f"It switched on {rate:.1%} of its triggers."]
            heading = f"{arm}'s rollouts" if group == "rollout" else arm
            tables.append(Table([heading, "total", "a game", "a move"], rows, notes=notes))
    return tables


def extremes_table(games: GamesByArm, arms: list[str], folder: Path) -> Table:
    """List the largest wins and losses, or one arm's best and worst games, to be replayed."""
    values, paired = outcome(games), len(arms) > 1
    order = np.argsort(-values, kind="stable")
    if paired:
        wins, losses = order[values[order] > 0], order[values[order] < 0]
        chosen = [*wins[:_EXTREMES], *losses[-_EXTREMES:]]
    else:
        chosen = list(dict.fromkeys([*order[:_EXTREMES], *order[-_EXTREMES:]]))
    rows = []
    for at in chosen:
        seed = seed_text(int(games["candidate"]["seed"][at]))
        cells = [f"drop7 replay {shell_path(folder)} {seed}"]
        cells += [number(values[at], signed=True)] if paired else []
        rows.append(cells + [_game(games[arm], at) for arm in arms])
    return Table(["to watch it", *["raw difference"] * paired, *arms], rows)


def _game(rows: Mapping[str, np.ndarray], at: int) -> str:
    censored = ", censored" if rows["censored"][at] else ""
    return f"{rows['score'][at]:,} in {rows['moves'][at]:,} moves{censored}"
