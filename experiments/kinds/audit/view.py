"""Renders an audit's summary as one self-contained page."""

from experiments.kinds.audit.tables import (
    Summary,
    gains_table,
    label,
    method,
    percent,
    ranked,
    switches_table,
)
from experiments.reports.chart import Axis, Chart
from experiments.reports.page import render
from experiments.utils.text import number

_MOST_DRAWN = 6  # variants with a colour each
_MOST_LISTED = 24  # variants whose worst decisions are shown


def audit_page(summary: Summary) -> str:
    """Render the tables, the charts and the worst decisions of the audit that has `summary`."""
    variants = ranked(summary)
    return render(
        "audit.html",
        title=f"{summary['name']}: an audit",
        method=method(summary),
        gains=gains_table(summary),
        switches=switches_table(summary),
        cost=_cost_chart(variants),
        calibration=_calibration_chart(variants),
        coverage=_coverage_chart(variants),
        worst=[(label(each), each["worst"]) for each in variants[:_MOST_LISTED]],
        number=number,
    )


def _cost_chart(variants: list[Summary]) -> Chart:
    axes = Axis("CPU ms a move", log=True), Axis("gain, in points a move")
    chart = Chart("Gain against cost", *axes, "One-sided 95% bounds.")
    chart.rule(y=0)
    for place, variant in enumerate(variants, 1):
        figures = variant["audit"]
        cost = max(figures["ms_per_move"], 1e-6)
        text = f"#{place}" if len(variants) > 1 else label(variant)
        _whiskered(chart, cost, figures, "gain", "candidate", label(variant), text)
    return chart


def _calibration_chart(variants: list[Summary]) -> Chart | None:
    drawn = [(at, each) for at, each in enumerate(variants, 1) if each["calibration"]]
    if not drawn:
        return None
    note = "Switches in groups of equal size. On the dashed line, a policy gains what it predicts."
    if len(drawn) > _MOST_DRAWN:  # from the best to the worst, since the ends differ most
        step = (len(drawn) - 1) / (_MOST_DRAWN - 1)
        drawn = [drawn[round(count * step)] for count in range(_MOST_DRAWN)]
        note += f" {_MOST_DRAWN} of the variants are drawn."
    axes = Axis("predicted gain, in points"), Axis("judged gain, in points")
    chart = Chart("Predicted against judged gain", *axes, note)
    predicted = [0, *(group["predicted"] for _, each in drawn for group in each["calibration"])]
    ends = [min(predicted), max(predicted)]
    chart.line(ends, ends, "zero dashed")
    chart.rule(y=0)
    for index, (place, variant) in enumerate(drawn):
        colour, groups = f"series{index}", variant["calibration"]
        if len(variants) > 1:
            chart.legend[f"#{place}"] = colour
        chart.line([g["predicted"] for g in groups], [g["judged"] for g in groups], colour)
        for group in groups:
            name = f"{label(variant)}, {group['switches']} switches"
            _whiskered(chart, group["predicted"], group, "judged", colour, name)
    return chart


def _coverage_chart(variants: list[Summary]) -> Chart | None:
    axes = Axis("% that a true bound would show"), Axis("% of bounds that held")
    note = "Below the dashed line, a bound holds less often than its confidence says."
    chart = Chart("Does the stated confidence hold?", *axes, note)
    kinds = ("switch", "switches", "candidate"), ("challenger", "all challengers", "baseline")
    for place, variant in enumerate(variants, 1):
        figures = variant["audit"]
        for kind, meaning, colour in kinds:
            if (held := figures[f"{kind}_bound_held"]) is not None:
                chart.legend[meaning] = colour
                tip = f"{label(variant)}: {percent(held)} at {percent(figures['confidence'])}"
                text = f"#{place}" if len(variants) > 1 else ""
                chart.dot(100 * figures[f"{kind}_bound_expected"], 100 * held, colour, tip, text)
    chart.line([50, 100], [50, 100], "zero dashed")
    return chart if chart.legend else None


def _whiskered(
    chart: Chart, x: float, figures: Summary, name: str, colour: str, tip: str, text: str = ""
) -> None:
    if figures[f"{name}_lower"] is not None:
        chart.line([x, x], [figures[f"{name}_lower"], figures[f"{name}_upper"]], f"{colour} thin")
    chart.dot(x, figures[name], colour, f"{tip}: {number(figures[name], signed=True)}", text)
