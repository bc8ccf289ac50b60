"""A saved tuning, and how it is shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from experiments.config.overrides import parse_overrides
from experiments.kinds.audit.record import BEST, BOUNDS, effect_files, old_bounds, sound, tracked
from experiments.kinds.audit.view import Summary, with_bounds
from experiments.reports.chart import Axis, Chart
from experiments.reports.effects import effects_chart, effects_table
from experiments.reports.view import Row, Section, Table, Text, Tracked, View
from experiments.statistics.bounds import Estimate
from experiments.statistics.effects import Effect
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
        """Return the strength of every trial that raced, each finalist's gap, and the effects."""
        is_old = self.summary.get("outdated")
        names = [name for name in _ESTIMATES if not (is_old and name.endswith(BOUNDS))]
        return {
            f"trial {trial['number']} {name}": trial[name]
            for trial in self.summary["trials"]
            for name in names
            if name in trial
        } | {
            f"{each['setting']} {name}": each[name]
            for each in self.summary.get("effects", ())
            for name in ("effect", "lower", "upper")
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
            effect_rows=[each.row() for each in _effects(summary)],
            tables=[_finalists_table(summary), *_effects_tables(summary)],
            conclusion=[
                Text(f"The winner is {_words(summary['best'])}", id="best"),
                Text(_outcome(summary), id="conclusion"),
                *_what_mattered(summary),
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
        tuned = tuple(f"{key}." for key in _tuned(summary))  # whose values here did not win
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
            files=partial(effect_files, self),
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


def _tuned(summary: Summary) -> dict[str, str]:
    """Return each tuned setting with its short name. A trial has only those of its choices."""
    keys = (key for trial in summary["trials"] for key in trial["settings"])
    return {key: key.removeprefix("candidate.") for key in keys}


def _effects(summary: Summary) -> list[Effect]:
    return [
        Effect((each["setting"],), (each["level"],), (each["against"],), estimate, each["units"])
        for each in summary.get("effects", ())
        if not each["fault"]
        for estimate in [Estimate(each["effect"], lower=each["lower"], upper=each["upper"])]
    ]


def _effects_tables(summary: Summary) -> Iterator[Table]:
    if not (effects := _effects(summary)):
        return
    table = effects_table(effects, _points(summary), _tuned(summary))
    costs = (each["ms_per_move"] for each in summary["effects"] if not each["fault"])
    rows = [
        [*row[:-1], f"{cost:.3g}", row[-1]] for row, cost in zip(table.rows, costs, strict=True)
    ]
    notes = [
        f"An effect is the {_points(summary)} that the winner would lose if that one setting went "
        f"from its level to the other value, on {count(effects[0].units, summary['unit'])}. "
        "The cost is that of the winner so changed.",
        "The bounds hold together at 95%, whichever trial had won. An effect is shown if they "
        f"leave out 0, and has none if too few {summary['unit']}s differ.",
    ]
    headers = [*table.headers[:-1], "ms a move", ""]
    yield table._replace(headers=headers, rows=rows, notes=notes)


def _what_mattered(summary: Summary) -> Iterator[Text]:
    if effects := _effects(summary):
        shown = ", ".join(each.settings[0] for each in effects if each.is_shown)
        found = f"Shown to matter to the winner: {shown}." if shown else None
        yield Text(found or "No single setting was shown to matter to the winner.", id="mattered")
    for each in (each for each in summary.get("effects", ()) if each["fault"]):
        change = f"{each['setting']}={each['against']}"
        yield Text(f"The winner cannot take {change} alone: {each['fault']}.", "note")


def _finalists_table(summary: Summary) -> Table:
    tuned = _tuned(summary)
    rows = [
        [
            str(trial["number"]) + " (untuned)" * trial["untuned"],
            "winner" if trial["fate"] == "winner" else with_bounds(trial, "gap"),
            number(trial["units"]),
            f"{trial['ms_per_move']:.3g}" + " (over)" * (trial["fate"] == "too costly"),
            *(str(trial["settings"].get(key, "-")) for key in tuned),
        ]
        for trial in _ranked(summary)
        if "gap" in trial
    ]
    headers = ["trial", "gap to winner", f"{summary['unit']}s", "ms a move", *tuned.values()]
    note = (
        f"The finalists. Gaps are in {_points(summary)}. They are paired, and their one-sided 95% "
        "bounds hold all at once."
    )
    return Table(headers, rows, 1, [note], "trials")


def _sections(summary: Summary) -> Iterator[Section]:
    drawn = [trial for trial in reversed(_ranked(summary)) if "strength" in trial]  # best on top
    for table in _effects_tables(summary):
        forest = effects_chart(_effects(summary), _points(summary), _tuned(summary))
        yield Section("Which settings mattered", [table, forest])
    yield Section("The trials", [_cost_chart(summary, drawn)])
    note = Text("The other settings vary too, and later trials crowd around the best ones.", "note")
    having = {key: [each for each in drawn if key in each["settings"]] for key in _tuned(summary)}
    charts = (_setting_chart(summary, trials, key) for key, trials in having.items() if trials)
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
