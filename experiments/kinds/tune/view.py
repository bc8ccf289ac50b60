"""Shows a tuning's summary: as a table for the terminal, and as one self-contained page."""

from collections.abc import Mapping
from typing import Any

from experiments.kinds.audit.tables import with_bounds
from experiments.reports.chart import Axis, Chart
from experiments.reports.page import render
from experiments.reports.view import Table
from experiments.utils.text import count, number

Summary = Mapping[str, Any]

_STYLES = {"raced": "candidate hollow", "too costly": "none hollow", "winner": "pass"}


def _finalists(summary: Summary) -> list[Summary]:
    """The winner, and then the others by how far they came."""
    finalists = (each for each in summary["trials"] if "gap" in each)
    return sorted(finalists, key=lambda x: (x["fate"] != "winner", -x["units"], -x["gap"]))


def outcome(summary: Summary) -> str:
    """Say what the tuning did, and what it found."""
    figures = summary["tune"]
    dropped = {"too costly": figures["too_costly"], "invalid": figures["invalid"]}
    aside = ", ".join(f"{amount:,} {fate}" for fate, amount in dropped.items() if amount)
    return (
        f"{count(figures['trials'], 'trial')}{aside and f' ({aside})'} took "
        f"{figures['cpu_seconds']:,.0f} of {figures['budget']:,.0f} CPU seconds. The winner's "
        f"{summary['quantity']} is {number(figures['strength'])} points, at "
        f"{figures['ms_per_move']:.3g} ms a move. {_against_untuned(summary)}"
    ).rstrip()


def _against_untuned(summary: Summary) -> str:
    untuned = summary["trials"][0]
    if not untuned["untuned"]:
        return ""
    if untuned["fate"] == "winner":
        return "No trial clearly beat the untuned settings, so they win."
    if untuned["fate"] == "raced":
        return f"It beat the untuned settings by {number(-untuned['gap'])} points."
    return f"The untuned settings are {untuned['fate']}."


def trials_table(summary: Summary) -> Table:
    """Tabulate the finalists."""
    rows = [
        [
            str(trial["number"]) + " (untuned)" * trial["untuned"],
            _gap(trial),
            number(trial["units"]),
            f"{trial['ms_per_move']:.3g}" + " (over)" * (trial["fate"] == "too costly"),
            *map(str, trial["settings"].values()),
        ]
        for trial in _finalists(summary)
    ]
    settings = (key.removeprefix("candidate.") for key in summary["best"])
    headers = ["trial", "gap to winner", f"{summary['unit']}s", "ms a move", *settings]
    note = "The finalists. Gaps are paired, and their one-sided 95% bounds hold all at once."
    return Table(headers, rows, 0, [note])


def tuning_page(summary: Summary) -> str:
    """Render the outcome, the charts and the best trials of the tuning that has `summary`."""
    return render(
        "tune.html",
        title=f"{summary['name']}: a tuning",
        outcome=outcome(summary),
        best=" ".join(f"{key}={value}" for key, value in summary["best"].items()),
        cost=_cost_chart(summary),
        settings=[_setting_chart(summary, key) for key in summary["best"]],
        trials=trials_table(summary),
    )


def _cost_chart(summary: Summary) -> Chart:
    note = (
        "Strengths rest on paired gaps: a finalist's to the winner, and any other's to the leader "
        "of the search, which understates it. The costliest trials never raced."
    )
    axes = Axis("CPU ms a move", log=True), Axis(summary["quantity"])
    chart = Chart("Strength against cost", *axes, note)
    if limit := summary["tune"]["max_ms_per_move"]:
        chart.rule(x=limit, style="fail dashed")
        chart.legend["limit"] = "fail"
    for trial in _drawn(summary):
        _dot(chart, max(trial["ms_per_move"], 1e-6), trial)
        chart.legend[trial["fate"]] = _STYLES[trial["fate"]].split()[0]
    return chart


def _setting_chart(summary: Summary, key: str) -> Chart:
    trials = _drawn(summary)
    places = [trial["settings"][key] for trial in trials]
    if all(type(value) in (int, float) for value in places):
        is_wide = min(places) > 0 and max(places) >= 16 * min(places)
        axis = Axis(key, log=is_wide, whole=all(type(value) is int for value in places))
    else:
        names = sorted(set(map(str, places)))
        axis, places = Axis(key, names=names), [names.index(str(value)) for value in places]
    chart = Chart(key.removeprefix("candidate."), axis, Axis(summary["quantity"]), height=220)
    for place, trial in zip(places, trials, strict=True):
        _dot(chart, place, trial)
    return chart


def _drawn(summary: Summary) -> list[Summary]:
    """The trials that have a strength, with the winner last so that it lies on top."""
    valued = (trial for trial in summary["trials"] if "strength" in trial)
    return sorted(valued, key=lambda trial: trial["fate"] == "winner")


def _dot(chart: Chart, x: float, trial: Summary) -> None:
    settings = " ".join(f"{key}={value}" for key, value in trial["settings"].items())
    tip = f"trial {trial['number']}: {number(trial['strength'])} with {settings}"
    chart.dot(x, trial["strength"], _STYLES[trial["fate"]], tip)


def _gap(trial: Summary) -> str:
    return "winner" if trial["fate"] == "winner" else with_bounds(trial, "gap")
