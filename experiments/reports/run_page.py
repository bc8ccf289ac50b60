"""A run's report.html."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from experiments.config.load import policy_label
from experiments.config.schema import seed_text
from experiments.gates import parse_gate
from experiments.gates.caveats import caveats_of
from experiments.reports import run_charts
from experiments.reports.render import render
from experiments.reports.run_charts import Games
from experiments.reports.table import DataTable
from experiments.reports.verdict import Summary, remarks
from experiments.statistics.summary import COUNTER_GROUPS
from experiments.storage.run_folder import config_text, repeat_command, shell_path
from experiments.utils.text import figure, number

_EXTREMES = 5  # games listed at either end
_ARM_FIGURES = (  # label, statistic, decimals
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
_ADJUSTED_FIGURES = (
    ("luck-adjusted mean", "mean_score", 0),
    ("its lower bound", "lower", 0),
    ("its upper bound", "upper", 0),
    ("its share of the raw variance", "variance_ratio", 3),
)


def run_page(folder: Path, config: Mapping[str, Any], games: Games, summary: Summary) -> str:
    """`folder` is where the run is, or is about to be. The page's commands name it."""
    paired, arms = summary["paired"], [arm for arm in ("candidate", "baseline") if arm in games]
    return render(
        "report.html",
        title=summary["name"],
        summary=summary,
        about=list(_about(config, summary, arms)),
        settings=config_text(config),
        conditions=list(_conditions(summary["gate"])) if summary["gate"] else [],
        qualifiers=list(_qualifiers(config, summary)),
        caveats=caveats_of(summary),
        headline=_headline(summary),
        estimates=_estimates(summary),
        bounds=run_charts.bounds_chart(summary),
        differences=run_charts.differences_chart(games) if paired else None,
        scores=run_charts.scores_chart(games),
        survival=run_charts.survival_chart(games),
        accumulation=run_charts.accumulation_chart(games),
        arms=_arms(summary, arms),
        counters=_counters(summary, arms),
        extremes=_extremes(games, arms, folder),
        reproduce=f"drop7 reproduce {shell_path(folder)}",
        repeat=repeat_command(folder),
        origin=_origin(summary),
    )


def _about(config: Mapping[str, Any], summary: Summary, arms: list[str]) -> Iterator[str]:
    players = " against ".join(f"{policy_label(config[arm])} ({arm})" for arm in arms)
    played, start = summary["candidate"]["games"], summary["seeds"]["start"]
    seeds = f"{played:,} seeds from {start}" if played > 1 else f"seed {start}"
    yield f"{players}, on {seeds}. Rules: {_listed(summary['rules'])}."
    if summary.get("tape", "seeded") != "seeded":
        rounds = ", ".join(config["tape"]["rounds"])
        yield f"Seeds number the rounds {rounds}." if rounds else "The tapes have hidden values."
    if sweep := summary.get("sweep"):
        yield f"The variant {_listed(sweep['varied'])} of the sweep {sweep['id']}."
    if config.get("notes"):
        yield config["notes"]
    if config.get("tags"):
        yield f"Tags: {_listed(config['tags'])}"


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def _origin(summary: Summary) -> str:
    code = summary["provenance"]
    commit = f" at commit {code['commit'][:10]}" if code.get("commit") else ""
    edits = ", with local changes" if code.get("modified") else ""
    started = f"Run {summary['id']}, started {summary['started']}"
    return f"{started} by drop7 {code['version']}{commit}{edits}."


def _conditions(gate: Summary) -> Iterator[tuple[str, ...]]:
    marks = {True: ("holds", "pass"), False: ("fails", "fail"), None: ("undecided", "inconclusive")}
    for each in gate["conditions"]:
        needed = f"{each['comparison']} {figure(each['needed'])}"
        yield each["condition"], needed, figure(each["seen"]), *marks[each["holds"]]


def _qualifiers(config: Mapping[str, Any], summary: Summary) -> Iterator[str]:
    if original := summary.get("reproduction_of"):
        yield f"A reproduction of {original}, and no new test."
    elif summary["gate"]:
        opening = "Preregistered; attempt" if summary["preregistered"] else "Attempt"
        yield f"{opening} {summary['attempt']} at this gate."
    if summary["gate"]:
        yield from remarks(parse_gate(config["gate"]), summary)
    if added := summary.get("adjusted_afterwards"):
        yield (
            f"Luck adjustment was added afterwards, on {added['time'][:10]}, "
            "with the games already seen. No verdict rests on it."
        )


def _headline(summary: Summary) -> str:
    paired, candidate = summary["paired"], summary["candidate"]
    if not paired:
        score, moves = number(candidate["mean_score"]), number(candidate["mean_moves"], 1)
        return f"The candidate averaged {score} raw points in {moves} moves."
    gain, ratio = paired["score_diff"], paired["score_ratio"]
    gap = f"{number(abs(gain))} {'more' if gain > 0 else 'fewer'} raw points a game than"
    share = f" ({ratio - 1:+.1%})" if gain and ratio is not None else ""
    return (
        f"The candidate averaged {gap if gain else 'the same score as'} the baseline{share}. "
        f"It won {paired['wins']:,}, tied {paired['ties']:,} and lost {paired['losses']:,}."
    )


def _estimates(summary: Summary) -> DataTable:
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
        [label, *(number(figures[key], decimals, signed=bool(paired)) for key in keys)]
        for label, figures, mean, prefix, decimals in lines
        for keys in [(mean, f"{prefix}lower", f"{prefix}upper")]
    ]
    notes = []
    if paired:
        ratios = [number(paired[f"{name}_ratio"], 4) for name in ("score", "moves")]
        notes.append("The ratio of mean scores is {}, and of mean moves {}.".format(*ratios))
    if block["detectable_diff"]:
        gap = number(block["detectable_diff"])
        notes.append(f"These games would show a true gap of {gap} raw points four times in five.")
    if adjusted and adjusted["variance_ratio"] is not None:
        notes.append(f"Luck adjustment leaves {adjusted['variance_ratio']:.0%} of the variance.")
    heading = "candidate - baseline" if paired else "candidate"
    return DataTable([heading, "mean", "lower", "upper"], rows, notes=notes)


def _arms(summary: Summary, arms: list[str]) -> DataTable:
    blocks = [summary[arm] for arm in arms]
    rows = [
        [label, *(number(block[statistic], decimals) for block in blocks)]
        for label, statistic, decimals in _ARM_FIGURES
    ]
    if "adjusted" in blocks[0]:
        rows[3:3] = [
            [label, *(number(block["adjusted"][statistic], decimals) for block in blocks)]
            for label, statistic, decimals in _ADJUSTED_FIGURES
        ]
    return DataTable(["", *arms], rows)


def _counters(summary: Summary, arms: list[str]) -> list[DataTable]:
    sheets = []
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
            sheets.append(DataTable([heading, "total", "a game", "a move"], rows, notes=notes))
    return sheets


def _extremes(games: Games, arms: list[str], folder: Path) -> DataTable:
    """The largest wins and losses; with one arm, the best and worst games."""
    values, paired = run_charts.outcome(games), len(arms) > 1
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
    return DataTable(["to watch it", *["raw difference"] * paired, *arms], rows)


def _game(rows: Mapping[str, np.ndarray], at: int) -> str:
    censored = ", censored" if rows["censored"][at] else ""
    return f"{rows['score'][at]:,} in {rows['moves'][at]:,} moves{censored}"
