"""Picks a run's *answer*: the few figures that the table shows, on the scale that was judged.

Every run has them under the same names, whether it is raw, luck-adjusted or without a baseline.
The names sort before all others, so MLflow's chart and compare views begin with them.
"""

from collections.abc import Mapping
from typing import Any

from experiments.gates.condition import Measure
from experiments.kinds.run.verdict import bounds_of, judged_bound, main_measure, sequential_stop
from experiments.utils.nested import flatten

DIFFERENCE, LOWER, UPPER = "answer/difference", "answer/lower", "answer/upper"
MEAN_SCORE = "answer/score"  # the candidate's mean
BOUNDS_TAG = "answer/bounds"  # says what LOWER and UPPER are bounds on


def answer_of(summary: Mapping[str, Any]) -> tuple[dict[str, float], dict[str, str]]:
    """Return the metrics and the tag of a run's answer. An undefined figure is left out."""
    figures = flatten(summary)
    measure, method = judged_bound(summary) or (main_measure(summary), "")
    lower, upper = bounds_of(summary, measure)
    method = "sequential" if sequential_stop(summary) else method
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


def _rounded(value: float) -> float:
    """Round for a narrow column, which shows every digit. A figure near zero keeps its sign."""
    return round(value) if abs(value) >= 100 else float(f"{value:.3g}")
