"""Renders a run's report.html."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from experiments.config.load import policy_label
from experiments.gates import parse_gate
from experiments.gates.caveats import caveats_of
from experiments.kinds.run import charts as run_charts
from experiments.kinds.run import tables as run_tables
from experiments.kinds.run.charts import GamesByArm
from experiments.kinds.run.record import config_text, repeat_command
from experiments.kinds.run.verdict import Summary, condition_rows, further_seeds, remarks
from experiments.reports.page import render
from experiments.storage.record import shell_path
from experiments.utils.text import number


def run_page(folder: Path, config: Mapping[str, Any], games: GamesByArm, summary: Summary) -> str:
    """Render a run's report as one self-contained HTML page.

    Args:
        folder: Where the run is, or is about to be saved. The page's commands name it.
        config: The run's config.yaml.
        games: Its games, by arm.
        summary: Its summary.json.
    """
    paired, arms = summary["paired"], [arm for arm in ("candidate", "baseline") if arm in games]
    shared = run_charts.on_shared_seeds(games)
    return render(
        "report.html",
        title=summary["name"],
        summary=summary,
        about=list(_about(config, summary, arms)),
        settings=config_text(config),
        conditions=condition_rows(summary["gate"]) if summary["gate"] else [],
        qualifiers=list(_qualifiers(config, summary)),
        caveats=caveats_of(summary),
        headline=_headline(summary),
        estimates=run_tables.estimates_table(summary),
        bounds=run_charts.bounds_chart(summary),
        differences=run_charts.differences_chart(shared) if paired else None,
        scores=run_charts.scores_chart(shared),
        survival=run_charts.survival_chart(games),
        accumulation=run_charts.accumulation_chart(games, summary),
        arms=run_tables.arms_table(summary, arms),
        counters=run_tables.counter_tables(summary, arms),
        extremes=run_tables.extremes_table(shared, arms, folder),
        reproduce=f"drop7 reproduce {shell_path(folder)}",
        repeat=repeat_command(folder),
        origin=_origin(summary),
    )


def _about(config: Mapping[str, Any], summary: Summary, arms: list[str]) -> Iterator[str]:
    policies = " against ".join(f"{policy_label(config[arm])} ({arm})" for arm in arms)
    played, start = summary["candidate"]["games"], summary["seeds"]["start"]
    seeds = f"{played:,} seeds from {start}" if played > 1 else f"seed {start}"
    yield f"{policies}, on {seeds}. Rules: {_listed(summary['rules'])}."
    if note := further_seeds(summary):
        yield note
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
