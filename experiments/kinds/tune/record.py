"""A saved tuning, and how it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from experiments.config.overrides import parse_overrides
from experiments.kinds.audit.record import BEST, BOUNDS, old_bounds, sound, tracked
from experiments.kinds.audit.view import Summary, with_bounds
from experiments.reports.chart import Axis, Chart
from experiments.reports.view import Row, Section, Table, Text, Tracked, View
from experiments.storage.record import Record, Warn, command_on, confirming_command
from experiments.utils.nested import flatten
from experiments.utils.text import count, number

_MOST_NESTED = 24  # trials that get MLflow runs of their own
_ESTIMATES = tuple(name + end for name in ("strength", "gap") for end in ("", *BOUNDS))
_STYLES = {"raced": "candidate hollow", "too costly": "none hollow", "winner": "pass"}


class Tuning(Record):
    """A saved search for a policy's best settings."""

    PLACE, SUMMARY = "tunings", "tune.json"

    @classmethod
    def upgrade(cls, summary: dict[str, Any], folder: Path) -> Summary:
        """Format 1 has other bounds, raced no untuned settings, and names no search's leader."""
        if summary["format"] > 1:
            return summary
        space = cls(folder, summary).config["tune"]["space"]  # which has some fixed settings too
        for trial in summary["trials"]:
            words = [f"{key}={value}" for key, value in (space | trial["settings"]).items()]
            trial |= {"untuned": False, "changes": parse_overrides(words, multirun=False)[0]}
        return summary | {"confirm_against": "baseline", "search_leader": None, "outdated": True}

    @property
    def winner(self) -> Summary:
        """The summary of the trial that won."""
        return _ranked(self.summary)[0]

    def figures(self) -> dict[str, Any]:
        """Return the strength of every trial that raced, and each finalist's gap."""
        is_old = self.summary.get("outdated")
        names = [name for name in _ESTIMATES if not (is_old and name.endswith(BOUNDS))]
        return {
            f"trial {trial['number']} {name}": trial[name]
            for trial in self.summary["trials"]
            for name in names
            if name in trial
        }

    def json_lines(self) -> list[Row]:
        """Return the summary as one line, with the folder and the confirming command."""
        return [self.summary | {"tune_dir": str(self.folder), "confirm": self._confirm()}]

    def view(self) -> View:
        """Describe the trials, best first."""
        summary, trials, whole = self.summary, _ranked(self.summary), self._tracked()
        rival = "untuned settings" if summary["confirm_against"] == "untuned" else "baseline"
        nested = [trial for trial in trials if trial["fate"] in ("raced", "winner")][:_MOST_NESTED]
        return View(
            name=summary["name"],
            about=[_effort(summary)],
            rows=list(map(_row, trials)),
            tables=[_finalists_table(summary)],
            conclusion=[
                Text(f"The winner is {_words(summary['best'])}", id="best"),
                Text(_outcome(summary), id="conclusion"),
                *old_bounds([self]),
                Text(f"The command below plays it against the {rival}.", "note"),
            ],
            confirm=self._confirm(),
            reproduce=command_on(self, "reproduce"),
            sections=lambda: _sections(summary),
            folder=self.folder,
            tracked=whole,
            children=[View(name=f"trial {x['number']}", tracked=_nested(x, whole)) for x in nested],
        )

    def _confirm(self) -> str:
        return confirming_command(self, BEST, self.read_config(BEST))

    def _tracked(self) -> Tracked:
        summary, figures = self.summary, self.summary["tune"]
        whole = tracked(self, self.config, "tuning", (self.folder.name, summary["started"]))
        tuned = tuple(f"{key}." for key in summary["best"])  # whose values here did not win
        params = {key: x for key, x in whole.params.items() if not f"{key}.".startswith(tuned)}
        best = flatten(summary["best"], "best.")
        leading = {"answer/strength": figures["strength"]}
        leading |= {f"answer/{end[1:]}": figures[f"strength{end}"] for end in BOUNDS}
        leading |= {f"answer/{name}": figures[name] for name in ("ms_per_move", "cpu_seconds")}
        return replace(
            whole,
            params=params | best,
            varied=list(best),
            metrics=leading | flatten(figures, "tune/"),
            leading=[*leading, "tune/trials"],
        )


def _nested(trial: Summary, whole: Tracked) -> Tracked:
    leading = {f"answer/{name}": trial[name] for name in ("strength", "ms_per_move")}
    figures = {f"tune/{name}": trial[name] for name in ("strength", "ms_per_move", "units")}
    return replace(
        whole,
        kind="trial",
        key=(*whole.key, trial["number"]),
        params=trial["settings"],
        varied=list(trial["settings"]),
        metrics=leading | figures,
        leading=["fate", *leading, "tune/units"],
        tags={"fate": trial["fate"]},
    )


def compare_tunings(tunings: Sequence[Tuning], _raw: bool, warn: Warn) -> View:
    """Set the winners of several `tunings` in one table, strongest first."""
    if len(tunings := sound(tunings, warn)) == 1:
        return tunings[0].view()
    tunings.sort(key=lambda each: -each.winner["strength"])
    chart = Chart("The winners", Axis("CPU ms a move", log=True), Axis("strength"), name="cost")
    rows, cells = [], []
    for tuning in tunings:
        name, summary, figures = tuning.folder.name, tuning.summary, tuning.summary["tune"]
        rows.append({"tuning": name, "quantity": summary["quantity"]} | summary["best"] | figures)
        words = [name, _words(summary["best"]), _quantity(summary)]
        cost, spent = figures["ms_per_move"], number(figures["cpu_seconds"])
        cells.append([*words, _strength(summary), f"{cost:.3g}", number(figures["trials"]), spent])
        chart.dot(max(cost, 1e-6), figures["strength"], "candidate", words[1], name)
    headers = ["tuning", "winner", "measure", "strength", "ms a move", "trials", "CPU seconds"]
    note = "One-sided 95% bounds in brackets. Each strength rests on its own tuning's final."
    unlike = Text("These have different measures, so they are not on one scale.", "caveat")
    return View(
        name=f"Comparison of {len(tunings)} tunings",
        rows=rows,
        tables=[Table(headers, cells, 3, [note], "tunings")],
        conclusion=[*[unlike] * (len({row["quantity"] for row in rows}) > 1), *old_bounds(tunings)],
        sections=lambda: [Section("Charts", [chart])],
    )


def _ranked(summary: Summary) -> list[Summary]:
    """The winner, the other finalists by how far they came, and then the rest by strength."""

    def place(trial: Summary) -> tuple[bool, int, float]:
        units = trial["units"] if "gap" in trial else 0
        return trial["fate"] != "winner", -units, -trial.get("strength", -inf)

    return sorted(summary["trials"], key=place)


def _row(trial: Summary) -> Row:
    names = ("fate", "untuned", *_ESTIMATES, "units", "ms_per_move", "fault")
    return {"trial": trial["number"]} | trial["settings"] | {x: trial.get(x) for x in names}


def _words(settings: Summary) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())


def _points(summary: Summary) -> str:
    return "points a move" if summary["unit"] == "position" else "points a game"


def _quantity(summary: Summary) -> str:
    return f"{summary['quantity']}, in {_points(summary)}"


def _strength(summary: Summary) -> str:
    return with_bounds(summary["tune"], "strength", signed=summary["unit"] == "position")


def _effort(summary: Summary) -> str:
    figures = summary["tune"]
    dropped = {"too costly": figures["too_costly"], "invalid": figures["invalid"]}
    aside = ", ".join(f"{amount:,} {fate}" for fate, amount in dropped.items() if amount)
    return (
        f"A tuning of {count(figures['trials'], 'trial')}{aside and f' ({aside})'}, which took "
        f"{figures['cpu_seconds']:,.0f} of {figures['budget']:,.0f} CPU seconds."
    )


def _outcome(summary: Summary) -> str:
    first, cost = summary["trials"][0], f"{summary['tune']['ms_per_move']:.3g} ms a move"
    found = f"Its {summary['quantity']} is {_strength(summary)} {_points(summary)}, at {cost}."
    if not first["untuned"]:
        return found
    if first["fate"] == "winner":
        return f"{found} No trial clearly beat the untuned settings, so they win."
    if first["fate"] == "raced":
        lead = f"{number(-first['gap'])} {_points(summary)}"
        return f"{found} It beat the untuned settings by {lead}."
    return f"{found} The untuned settings are {first['fate']}."


def _finalists_table(summary: Summary) -> Table:
    rows = [
        [
            str(trial["number"]) + " (untuned)" * trial["untuned"],
            "winner" if trial["fate"] == "winner" else with_bounds(trial, "gap"),
            number(trial["units"]),
            f"{trial['ms_per_move']:.3g}" + " (over)" * (trial["fate"] == "too costly"),
            *map(str, trial["settings"].values()),
        ]
        for trial in _ranked(summary)
        if "gap" in trial
    ]
    settings = (key.removeprefix("candidate.") for key in summary["best"])
    headers = ["trial", "gap to winner", f"{summary['unit']}s", "ms a move", *settings]
    note = (
        f"The finalists. Gaps are in {_points(summary)}. They are paired, and their one-sided 95% "
        "bounds hold all at once."
    )
    return Table(headers, rows, 1, [note], "trials")


def _sections(summary: Summary) -> Iterator[Section]:
    drawn = [trial for trial in reversed(_ranked(summary)) if "strength" in trial]  # best on top
    yield Section("The trials", [_cost_chart(summary, drawn)])
    note = Text("The other settings vary too, and later trials crowd around the best ones.", "note")
    charts = (_setting_chart(summary, drawn, key) for key in summary["best"])
    yield Section("Strength against each setting", [note, *charts])


def _cost_chart(summary: Summary, trials: list[Summary]) -> Chart:
    note = (
        f"Strength is the {summary['quantity']}. It rests on a paired gap: a finalist's to the "
        "winner, and any other's to the leader of the search, which understates it. The costliest "
        "trials never raced."
    )
    axes = Axis("CPU ms a move", log=True), Axis(f"strength, in {_points(summary)}")
    chart = Chart("Strength against cost", *axes, note, name="cost")
    if limit := summary["tune"]["max_ms_per_move"]:
        chart.rule(x=limit, style="fail dashed")
        chart.legend["limit"] = "fail"
    for trial in trials:
        _dot(chart, max(trial["ms_per_move"], 1e-6), trial)
        chart.legend[trial["fate"]] = _STYLES[trial["fate"]].split()[0]
    return chart


def _setting_chart(summary: Summary, trials: list[Summary], key: str) -> Chart:
    places = [trial["settings"][key] for trial in trials]
    if all(type(value) in (int, float) for value in places):
        is_wide = min(places) > 0 and max(places) >= 16 * min(places)
        axis = Axis(key, log=is_wide, whole=all(type(value) is int for value in places))
    else:
        names = sorted(set(map(str, places)))
        axis, places = Axis(key, names=names), [names.index(str(value)) for value in places]
    strength = Axis(f"strength, in {_points(summary)}")
    chart = Chart(key.removeprefix("candidate."), axis, strength, height=220, name=key)
    for place, trial in zip(places, trials, strict=True):
        _dot(chart, place, trial)
    return chart


def _dot(chart: Chart, x: float, trial: Summary) -> None:
    tip = f"trial {trial['number']}: {number(trial['strength'])} with {_words(trial['settings'])}"
    chart.dot(x, trial["strength"], _STYLES[trial["fate"]], tip)
