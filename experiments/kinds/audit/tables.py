"""The tables of an audit's summary, which both its page and the terminal show."""

from collections.abc import Mapping
from typing import Any

from experiments.reports.view import Table
from experiments.statistics.clustered import FEWEST_SWITCHES
from experiments.utils.text import count, number

Summary = Mapping[str, Any]

_NO_BOUNDS = (
    f"Bounds need two games and {FEWEST_SWITCHES} positions that gain or lose; "
    "raise audit.positions."
)


def ranked(summary: Summary) -> list[Summary]:
    """Return the variants, best first among those that share their positions and judge."""
    return sorted(
        summary["variants"], key=lambda each: (each["group"], -each["audit"].get("gap", 0))
    )


def label(variant: Summary) -> str:
    """Name a variant by its swept settings, or else by its candidate."""
    words = (f"{key.removeprefix('candidate.')}={x}" for key, x in variant["varied"].items())
    return " ".join(words) or variant["policies"]["candidate"]


def method(summary: Summary) -> list[str]:
    """Say in a sentence what was judged, and how. A sweep may need several."""
    sentences = (
        f"Over {each['policies']['baseline']}, on {count(each['audit']['positions'], 'position')} "
        f"from {count(each['audit']['games'], 'game')} of {each['policies']['player']}, judged on "
        f"{judge['tapes']} tapes of {count(judge['horizon'], 'move')} by {judge['continuation']}."
        for each in summary["variants"]
        for judge in [each["judge"]]
    )
    return list(dict.fromkeys(sentences))


def gains_table(summary: Summary) -> Table:
    """Tabulate each variant's gain, regret, switches and cost."""
    variants = ranked(summary)
    has_gaps = any("gap" in each["audit"] for each in variants)
    has_baselines = len({each["policies"]["baseline"] for each in variants}) > 1
    rows = [
        [
            _name(summary, place, each),
            *[each["policies"]["baseline"]] * has_baselines,
            with_bounds(figures, "gain"),
            *[_gap(figures)] * has_gaps,
            with_bounds(figures, "regret", signed=False),
            *(percent(figures[f"{kind}switch_rate"]) for kind in ("", "wrong_", "missed_")),
            f"{figures['ms_per_move']:.3g}",
        ]
        for place, each in enumerate(variants, 1)
        for figures in [each["audit"]]
    ]
    headers = ["", *["over"] * has_baselines, "gain", *["gap to best"] * has_gaps, "regret"]
    notes = [
        "Points a move, with one-sided 95% bounds in brackets. The game is their unit.",
        "Wrong is a share of the switches, and missed a share of the other decisions.",
        *["A negative regret means that the policy beats a player with half of the judge's tapes."]
        * any((each["audit"]["regret"] or 0) < 0 for each in variants),
        *["The gaps are paired, and their bounds hold all at once."] * has_gaps,
        *[_NO_BOUNDS] * any(_lacks_bounds(each["audit"]) for each in variants),
    ]
    headers += ["switches", "wrong", "missed", "ms a move"]
    return Table(headers, rows, 1 + has_baselines, notes)


def switches_table(summary: Summary) -> Table:
    """Tabulate what each variant expected of its switches, and whether its bounds held."""
    rows = [
        [
            _name(summary, place, each),
            number(figures["predicted_per_switch"], signed=True),
            number(figures["gain_per_switch"], signed=True),
            number(figures["judge_error"]),
            percent(figures["confidence"]),
            _held(figures, "switch"),
            _held(figures, "challenger"),
        ]
        for place, each in enumerate(ranked(summary), 1)
        for figures in [each["audit"]]
    ]
    headers = ["", "predicted", "judged", "judge's error", "confidence"]
    notes = [
        "Points a switch. A bound held if the judged gain reached it.",
        "In brackets is the share that a true bound would show, given the judge's own error.",
    ]
    return Table([*headers, "held in switches", "in all challengers"], rows, 1, notes)


def percent(share: float | None) -> str:
    """Write a share as a percentage, or "-" for None."""
    return "-" if share is None else f"{share:.1%}"


def _name(summary: Summary, place: int, variant: Summary) -> str:
    return f"#{place} {label(variant)}" if summary["swept"] else label(variant)


def with_bounds(figures: Summary, name: str, *, signed: bool = True) -> str:
    """Write the figure of this `name`, followed by its bounds if it has any."""
    mean, lower, upper = (
        number(figures[name + end], signed=signed) for end in ("", "_lower", "_upper")
    )
    return mean if figures[f"{name}_lower"] is None else f"{mean} ({lower} to {upper})"


def _lacks_bounds(figures: Summary) -> bool:
    names = (name for name in ("gain", "gap", "regret") if figures.get(name) is not None)
    return any(figures[f"{name}_lower"] is None for name in names)


def _gap(figures: Summary) -> str:
    if "gap" not in figures:
        return "-"
    return with_bounds(figures, "gap") if figures["differs_from_best"] else "best"


def _held(figures: Summary, name: str) -> str:
    held, expected = figures[f"{name}_bound_held"], figures[f"{name}_bound_expected"]
    return "-" if held is None else f"{percent(held)} ({percent(expected)})"
