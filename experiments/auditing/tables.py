"""The tables of an audit's summary, which both its page and the terminal show."""

from collections.abc import Mapping
from typing import Any

from experiments.reports.table import DataTable
from experiments.utils.text import count, number

Summary = Mapping[str, Any]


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


def gains_table(summary: Summary) -> DataTable:
    """Tabulate each variant's gain, regret, switches and cost."""
    variants = ranked(summary)
    has_gaps = any("gap" in each["audit"] for each in variants)
    has_baselines = len({each["policies"]["baseline"] for each in variants}) > 1
    rows = [
        [
            _name(summary, place, each),
            *[each["policies"]["baseline"]] * has_baselines,
            _with_margin(figures, "gain"),
            *[_gap(figures)] * has_gaps,
            _with_margin(figures, "regret", signed=False),
            *(percent(figures[f"{kind}switch_rate"]) for kind in ("", "wrong_", "missed_")),
            f"{figures['ms_per_move']:.3g}",
        ]
        for place, each in enumerate(variants, 1)
        for figures in [each["audit"]]
    ]
    headers = ["", *["over"] * has_baselines, "gain", *["gap to best"] * has_gaps, "regret"]
    notes = [
        "Points a move; ± is the distance to a one-sided 95% bound, with the game as the unit.",
        "Wrong is a share of the switches, and missed a share of the other decisions.",
        *["A negative regret means that the policy beats a player with half of the judge's tapes."]
        * any((each["audit"]["regret"] or 0) < 0 for each in variants),
        *["The gaps are paired, and their bounds hold all at once."] * has_gaps,
        *(f"Caveat for {label(each)}: {text}." for each in variants for text in each["caveats"]),
    ]
    headers += ["switches", "wrong", "missed", "ms a move"]
    return DataTable(headers, rows, 1 + has_baselines, notes)


def switches_table(summary: Summary) -> DataTable:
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
    return DataTable([*headers, "held in switches", "in all challengers"], rows, 1, notes)


def percent(share: float | None) -> str:
    """Write a share as a percentage, or "-" for None."""
    return "-" if share is None else f"{share:.1%}"


def _name(summary: Summary, place: int, variant: Summary) -> str:
    return f"#{place} {label(variant)}" if summary["swept"] else label(variant)


def _with_margin(figures: Summary, name: str, *, signed: bool = True) -> str:
    mean, upper = figures[name], figures[f"{name}_upper"]
    return number(mean, signed=signed) + ("" if upper is None else f" ± {number(upper - mean)}")


def _gap(figures: Summary) -> str:
    if "gap" not in figures:
        return "-"
    return _with_margin(figures, "gap") if figures["differs_from_best"] else "best"


def _held(figures: Summary, name: str) -> str:
    held, expected = figures[f"{name}_bound_held"], figures[f"{name}_bound_expected"]
    return "-" if held is None else f"{percent(held)} ({percent(expected)})"
