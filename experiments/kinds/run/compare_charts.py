"""Describes the charts that compare several runs."""

from collections import defaultdict
from typing import Any

from experiments.config.load import policy_label
from experiments.kinds.run.labels import settings_label, short_name
from experiments.kinds.run.ranking import Ranking
from experiments.reports.chart import Axis, Chart
from experiments.statistics.summary import Estimate
from experiments.utils.text import number

_COLOURS = 6  # series0 and so on, in report.css
_MOST_NAMED = 24  # runs, beyond which names would cover one another
_MOST_SETTINGS = 4  # runs that are no sweep and differ in more are no study of any of them


def all_charts(ranking: Ranking) -> dict[str, Chart]:
    """Return a ranking's charts by name: `ranking`, `cost`, and each setting that varies."""
    settings = list(ranking.entries[0].settings)
    if not ranking.sweep and len(settings) > _MOST_SETTINGS:
        settings = []
    charts = {"ranking": _ranking_chart(ranking), "cost": _cost_chart(ranking)}
    charts |= {setting: _setting_chart(ranking, setting) for setting in settings}
    return {name: chart for name, chart in charts.items() if chart}


def _ranking_chart(ranking: Ranking) -> Chart:
    """Chart the effect of each of the best runs, with its bounds."""
    shown = ranking.effects[:_MOST_NAMED]
    names = [f"#{place} {entry.label}" for place, (entry, _) in enumerate(shown, 1)]
    chart = Chart(
        "The runs in order" if shown == ranking.effects else f"The first {len(shown)} runs",
        Axis(ranking.quantity()),
        Axis(names=names[::-1]),
        "With the bounds of the table above.",
        height=max(150, 60 + 24 * len(shown)),
    )
    if ranking.on_difference:
        chart.rule(x=0)
    for height, (entry, effect) in enumerate(reversed(shown)):
        if effect.lower is not None and effect.upper is not None:
            chart.line([effect.lower, effect.upper], [height, height], "candidate")
        chart.dot(effect.mean, height, "candidate", f"{entry.label}: {number(effect.mean)}")
    return chart


def _cost_chart(ranking: Ranking) -> Chart | None:
    """Chart mean score against CPU time, for every candidate and for each baseline once."""
    chart = Chart(
        "Strength against cost",
        Axis("CPU ms a move", log=True),
        Axis(ranking.quantity(of_effect=False)),
        "One-sided 95% bounds. A time is that of the machine that played the games.",
    )
    baselines = set()
    for place, entry in enumerate(ranking.entries, 1):
        for arm, strength in entry.scores.items():
            cost = entry.run.arms[arm]["ms_per_move"]
            if not cost or (arm == "baseline" and strength.mean in baselines):
                continue
            name, text = entry.label, f"#{place}"
            if arm == "baseline":
                baselines.add(strength.mean)
                name = text = policy_label(entry.run.config[arm])
            tip = f"{name}: {number(strength.mean)} at {cost:.3g} ms"
            _whiskered(chart, cost, strength, arm, tip, text if place <= _MOST_NAMED else "")
            chart.legend[arm] = arm
    return chart if chart.legend else None


def _setting_chart(ranking: Ranking, setting: str) -> Chart:
    in_order = sorted(ranking.effects, key=lambda each: each[0].run.folder.name)
    axis, places = _setting_axis(setting, [entry.settings[setting] for entry, _ in in_order])
    series: dict[str, list[tuple[float, str, Estimate]]] = defaultdict(list)
    for place, (entry, effect) in zip(places, in_order, strict=True):
        others = {key: value for key, value in entry.settings.items() if key != setting}
        series[settings_label(others, among=entry.settings)].append((place, entry.label, effect))

    effect_axis = Axis(ranking.quantity().removesuffix(" from the baseline"))
    chart = Chart(f"Effect against {short_name(setting)}", axis, effect_axis)
    if ranking.on_difference:
        chart.rule(y=0)
    for index, (label, points) in enumerate(series.items()):
        colour = f"series{index % _COLOURS}"
        if 1 < len(series) <= _COLOURS:
            chart.legend[label] = colour
        points.sort(key=lambda point: point[0])
        if not axis.names:
            chart.line([x for x, *_ in points], [effect.mean for *_, effect in points], colour)
        for x, name, effect in points:
            _whiskered(chart, x, effect, colour, f"{name}: {number(effect.mean)}")
    return chart


def _setting_axis(setting: str, values: list[Any]) -> tuple[Axis, list[float]]:
    """Make the axis for a setting, and say where each of its values stands on it."""
    if all(type(value) in (int, float) for value in values):
        wide = min(values) > 0 and max(values) >= 16 * min(values)
        return Axis(setting, log=wide, ticks=sorted(set(values))), values
    names = list(dict.fromkeys(map(str, values)))
    return Axis(setting, names=names), [names.index(str(value)) for value in values]


def _whiskered(chart: Chart, x: float, y: Estimate, colour: str, tip: str, text: str = "") -> None:
    if y.lower is not None and y.upper is not None:
        chart.line([x, x], [y.lower, y.upper], f"{colour} thin")
    chart.dot(x, y.mean, colour, tip, text)
