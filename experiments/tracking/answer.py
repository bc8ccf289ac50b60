"""Picks a run's *answer*: the few figures that the table shows, on the scale that was judged.

Every run has them under the same names, whether it is raw, luck-adjusted or without a baseline.
The names sort before all others, so MLflow's chart and compare views begin with them.
"""

from collections.abc import Mapping
from typing import Any

from experiments.gates.condition import parse_condition
from experiments.gates.measure import Measure, bounded_by, measure_of
from experiments.statistics.summary import bounds_among
from experiments.utils.nested import flatten

DIFFERENCE, LOWER, UPPER = "answer/difference", "answer/lower", "answer/upper"
MEAN_SCORE = "answer/score"  # the candidate's mean
BOUNDS_TAG = "answer/bounds"  # says what LOWER and UPPER are bounds on


def answer_of(summary: Mapping[str, Any]) -> tuple[dict[str, float], dict[str, str]]:
    """Return the metrics and the tag of a run's answer. An undefined figure is left out."""
    figures = flatten(summary)
    measure, method = _judged(summary)
    lower, upper = (figures.get(measure.spread(method + side)) for side in ("lower", "upper"))
    confidence = figures.get("gate.sequential.confidence")
    if confidence and (sd := figures.get(measure.sd)) is not None:
        games, method = figures["candidate.games"], "sequential"
        lower, upper = bounds_among(figures[measure.mean], sd, games, confidence=confidence)
    metrics = {
        DIFFERENCE: figures.get(measure._replace(block="paired").mean),
        LOWER: lower,
        UPPER: upper,
        MEAN_SCORE: figures.get(Measure("candidate", adjusted=measure.adjusted).mean),
    }
    words = [
        "adjusted" if measure.adjusted else "raw",
        "baseline" if measure.block == "baseline" else "",
        "difference" if measure.paired else "mean",
        "in moves" if measure.quantity == "moves" else "",
        f"({method.rstrip('_')})" if method else "",
    ]
    rounded = {key: _rounded(value) for key, value in metrics.items() if value is not None}
    return rounded, {BOUNDS_TAG: " ".join(filter(None, words))}


def _judged(summary: Mapping[str, Any]) -> tuple[Measure, str]:
    """Return the mean that the gate judged, and the prefix of its bounds, such as `bootstrap_`.

    The gate's first bound decides, or else its first mean. If it names neither, this is the most
    precise measure that the run has.
    """
    conditions = summary["gate"]["conditions"] if summary.get("gate") else []
    named = [name for each in conditions for name in parse_condition(each["condition"]).statistics]
    for name in named:
        if measure := bounded_by(name):
            return measure, name.removeprefix(measure.spread(""))[: -len("lower")]
    block = "paired" if summary.get("paired") else "candidate"
    usual = Measure(block, adjusted="adjusted" in summary[block])
    return next(filter(None, map(measure_of, named)), usual), ""


def _rounded(value: float) -> float:
    """Round for a narrow column, which shows every digit. A figure near zero keeps its sign."""
    return round(value) if abs(value) >= 100 else float(f"{value:.3g}")
