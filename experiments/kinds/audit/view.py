"""The sentences, tables and charts of audited variants."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from experiments.reports.chart import Axis, Chart, forest
from experiments.reports.effects import effects_chart, effects_table
from experiments.reports.view import Block, Code, Section, Table, Text
from experiments.statistics.bounds import FEWEST_SWITCHES, Estimate
from experiments.statistics.effects import Effect
from experiments.utils.text import count, number

Summary = dict[str, Any]  # of an audit, or a part of one
ByName = Mapping[str, Summary]  # variants in the order in which they are shown, by their labels

TABLE = "the table "  # before its name, where a player's would stand
_MOST_DRAWN = 6  # variants with a colour each
_MOST_LISTED = 24  # variants whose worst decisions are shown
_QUANTITY = "points a move"
_ENDS = "", "_error", "_lower", "_upper"  # of the names of an estimate's figures
_BY = {"countdown": "countdown", "height": "height", "moves_left": "moves left"}
_HINDSIGHT = (
    "These positions were picked for the end that followed them, which a bad move makes likelier. "
    "So they overstate the regret on such boards, which a policy meets without knowing the end."
)
_NO_GAMES = (
    "Each position counts as a game of its own. If some come from one game, the bounds are too "
    "narrow; give the table a column seed."
)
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
    """Describe a variant by its swept settings, or else by its candidate."""
    words = (f"{key.removeprefix('candidate.')}={x}" for key, x in variant["varied"].items())
    return " ".join(words) or variant["policies"]["candidate"]


def name_of(variant: Summary) -> str:
    """Return a variant's label. In a sweep, the number of its config file comes first."""
    return f"#{variant['number']} {label(variant)}" if variant["varied"] else label(variant)


def named(summary: Summary) -> ByName:
    """Return an audit's variants by name, best first."""
    return {name_of(variant): variant for variant in ranked(summary)}


def method(variants: Sequence[Summary]) -> list[str]:
    """Say in a sentence what was judged, and how. A sweep may need several."""
    sentences = (
        f"An audit over {each['policies']['baseline']}, on {_drawn(each)}, judged on "
        f"{judge['tapes']} tapes of {count(judge['horizon'], 'move')} by {judge['continuation']}."
        for each in variants
        for judge in [each["judge"]]
    )
    return list(dict.fromkeys(sentences))


def _drawn(variant: Summary) -> str:
    """Say which positions were judged. An earlier release saved less about them."""
    positions, games = variant["audit"]["positions"], count(variant["audit"]["games"], "game")
    offered, last = variant.get("offered", positions), variant.get("last")
    some = f"{positions:,} of " * (positions < offered) + count(offered, "position")
    end = f"the last {count(last, 'move')} of " if last else ""
    return f"{some}, from {end}{games} of {variant['policies']['player']}"


def effects_in(summary: Summary) -> list[Effect]:
    """Return the effects of an audit's swept settings."""
    saved = (Effect(**each) for each in summary.get("effects", ()))
    return [each._replace(estimate=Estimate(*each.estimate)) for each in saved]


def tables(summary: Summary) -> Iterator[Table]:
    """Yield the tables that every place shows. A sweep's breakdowns are only on its page."""
    variants = named(summary)
    yield gains_table(variants)
    if effects := effects_in(summary):
        yield effects_table(effects, _QUANTITY, _short_names(summary))
    yield switches_table(variants)
    if not summary["swept"] and summary["variants"][0].get("breakdown"):
        yield _breakdown_table(summary["variants"][0])


def _short_names(summary: Summary) -> dict[str, str]:
    return {key: key.removeprefix("candidate.") for key in summary["swept"]}


def conclusion(summary: Summary) -> list[Text]:
    """Say what the best variant gains, and how many of its rivals are shown to be behind it."""
    best, *others = ranked(summary)
    rivals = [each for each in others if each["group"] == best["group"]]
    # The bounds of a gain do not allow for its having been picked as the best.
    figures = best["audit"]
    gain = number(figures["gain"], signed=True) if rivals else with_bounds(figures, "gain")
    text = f"{name_of(best)} gains {gain} points a move over {best['policies']['baseline']}."
    if rivals:
        behind = sum((each["audit"]["gap_upper"] or 0) < 0 for each in rivals)
        text += f" It leads, and is shown to beat {behind} of {count(len(rivals), 'rival')}."
    if not others and figures["regret"] is not None:
        text += f" Its regret is {with_bounds(figures, 'regret', signed=False)}."
    is_table = best["policies"]["player"].startswith(TABLE)
    apart = "Variants with other positions or another judge are ranked apart, further down."
    return [
        Text(text, id="conclusion"),
        *[Text(apart, "note")] * (len(rivals) < len(others)),
        *[Text(_HINDSIGHT, "caveat")] * any(each.get("last") for each in summary["variants"]),
        *[Text(_NO_GAMES, "caveat")] * (is_table and figures["games"] == figures["positions"] > 1),
    ]


def bounds_caveats(figures: Summary) -> list[str]:
    """Say so, if one of a variant's `figures` has no bounds."""
    names = (name for name in ("gain", "gap", "regret") if figures.get(name) is not None)
    return [_NO_BOUNDS] * any(figures[f"{name}_lower"] is None for name in names)


def gains_table(variants: ByName) -> Table:
    """Tabulate each variant's gain, regret and cost."""
    everyones = [each["audit"] for each in variants.values()]
    has_gaps = any("gap" in each for each in everyones)
    has_baselines = len({each["policies"]["baseline"] for each in variants.values()}) > 1
    factors, names = _by_factor(variants)
    rows = [
        [
            *name,
            *[variant["policies"]["baseline"]] * has_baselines,
            with_bounds(figures, "gain"),
            *[_gap(figures)] * has_gaps,
            with_bounds(figures, "regret", signed=False),
            f"{figures['ms_per_move']:.3g}" if figures["ms_per_move"] else "-",
        ]
        for name, variant, figures in zip(names, variants.values(), everyones, strict=True)
    ]
    headers = [*factors, *["over"] * has_baselines, "gain", *["gap to best"] * has_gaps, "regret"]
    notes = [
        "Points a move, with one-sided 95% bounds in brackets. The game is their unit.",
        *["A negative regret means that the policy beats a player with half of the judge's tapes."]
        * any((each["regret"] or 0) < 0 for each in everyones),
        *["The gaps are paired, and their bounds hold all at once. #N is config-N.yaml."]
        * has_gaps,
        *[_NO_BOUNDS] * any(map(bounds_caveats, everyones)),
    ]
    return Table([*headers, "ms a move"], rows, len(factors) + has_baselines, notes, "gains")


def _by_factor(variants: ByName) -> tuple[list[str], list[list[str]]]:
    """Return the headers and cells that name the `variants`: a column for each shared factor."""
    varied = [list(each["varied"]) for each in variants.values()]
    factors = max(varied, key=len)
    if not all(own and set(own) <= set(factors) for own in varied):
        return [""], [[name] for name in variants]
    cells = [
        [name.removesuffix(f" {label(each)}"), *(str(each["varied"].get(x, "-")) for x in factors)]
        for name, each in variants.items()
    ]
    return ["", *(key.removeprefix("candidate.") for key in factors)], cells


def switches_table(variants: ByName) -> Table:
    """Tabulate how often each variant switched, what it expected, and whether its bounds held."""
    rows = [
        [
            _short(name),
            *(_percent(figures[f"{kind}switch_rate"]) for kind in ("", "wrong_", "missed_")),
            number(figures["predicted_per_switch"], signed=True),
            number(figures["gain_per_switch"], signed=True),
            number(figures["judge_error"]),
            _percent(figures["confidence"]),
            _held(figures, "switch"),
            _held(figures, "challenger"),
        ]
        for name, variant in variants.items()
        for figures in [variant["audit"]]
    ]
    headers = [
        "",
        "switches",
        "wrong",
        "missed",
        "predicted",
        "judged",
        "judge's error",
        "confidence",
    ]
    notes = [
        "A switch is a decision that differs from the baseline's. Wrong is a share of the "
        "switches, and missed a share of the other decisions.",
        "Gains are in points a switch, as predicted by the policy's own values and as judged.",
        "A bound held if the judged gain reached it. In brackets is the share that a true bound "
        "would show, given the judge's own error.",
    ]
    return Table([*headers, "held in switches", "in all challengers"], rows, 1, notes, "switches")


def _breakdown_table(variant: Summary, id_: str = "breakdown") -> Table:
    rows = [
        [
            _BY[each["by"]],
            each["group"],
            number(each["positions"]),
            with_bounds(each, "gain"),
            with_bounds(each, "regret", signed=False),
            number(each["regret_ceiling"]),
            _percent(each["share"]),
        ]
        for each in variant["breakdown"]
    ]
    notes = [
        "Height is that of the tallest column. Moves left are counted to the game's end, the last "
        "as 1. Each bound holds alone.",
        "Noise lowers the regret and raises the ceiling, so on average the truth lies between. "
        "Shares have no bounds, and are given if the whole regret is shown to be above 0.",
    ]
    headers = ["by", "", "positions", "gain", "regret", "ceiling", "share of regret"]
    return Table(headers, rows, 2, notes, id_)


def _breakdown_charts(variant: Summary) -> Iterator[Chart]:
    name = "gain" if variant["audit"]["regret"] is None else "regret"
    for by, words in _BY.items():
        rows = [
            (each["group"], Estimate(*(each[name + end] for end in _ENDS)), "candidate")
            for each in variant["breakdown"]
            if each["by"] == by
        ]
        if rows:
            chart = forest(f"{name.title()} by {words}", Axis(f"{name}, in {_QUANTITY}"), rows, by)
            chart.rule(x=0)
            yield chart


def with_bounds(figures: Summary, name: str, *, signed: bool = True) -> str:
    """Write the figure of this `name`, followed by its bounds if it has any."""
    mean, lower, upper = (
        number(figures[name + end], signed=signed) for end in ("", "_lower", "_upper")
    )
    return mean if figures[f"{name}_lower"] is None else f"{mean} ({lower} to {upper})"


def _gap(figures: Summary) -> str:
    if "gap" not in figures:
        return "-"
    return with_bounds(figures, "gap") if figures["differs_from_best"] else "best"


def _held(figures: Summary, name: str) -> str:
    held, expected = figures[f"{name}_bound_held"], figures[f"{name}_bound_expected"]
    return "-" if held is None else f"{_percent(held)} ({_percent(expected)})"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def sections(summary: Summary) -> Iterator[Section]:
    """Yield an audit's effects, its charts, its breakdowns and its worst decisions."""
    variants, listed = named(summary), list(named(summary).items())[:_MOST_LISTED]
    if effects := effects_in(summary):
        shown = effects, _QUANTITY, _short_names(summary)
        yield Section("Effects", [effects_table(*shown), effects_chart(*shown)])
    if drawn := charts(variants):
        yield Section("Charts", drawn)
    if (best := listed[0][1]).get("breakdown"):
        parts: list[Block] = [_breakdown_table(best), *_breakdown_charts(best)]
        parts[:0] = [Text(f"Of the leader, {listed[0][0]}:")] * bool(summary["swept"])
        parts += [Section(name, [_breakdown_table(x, "")], folded=True) for name, x in listed[1:]]
        yield Section("Where the regret lies", parts)
    how = "These losses are the largest of many noisy ones, and so are overstated."
    if not summary.get("outdated"):
        how = (
            "The decisions that looked worst were judged again on new tapes. These are the ones "
            "that still lose, with that second judgement's loss."
        )
    lists = [
        Section(name, [*_worst(variant)] or [Text("No decision was shown to lose.")], folded=True)
        for name, variant in listed
    ]
    blocks = lists if len(lists) > 1 else lists[0].blocks
    yield Section("The worst decisions", [Text(f"{how} Columns count from 0.", "note"), *blocks])


def _worst(variant: Summary) -> Iterator[Block]:
    for each in variant["worst"]:
        place = f"Seed {each['seed']}, move {each['move']}" if each["move"] else each["position"]
        yield Text(
            f"{place}: column {each['column']} loses "
            f"{number(each['loss'])} points to column {each['better_column']}. The baseline plays "
            f"column {each['baseline_column']}."
        )
        whose = {"command": "The judge's values:", "candidate_command": "The candidate's values:"}
        yield from (Code(purpose, each[key]) for key, purpose in whose.items() if each[key])


def charts(variants: ByName) -> list[Chart]:
    """Draw gain against cost; and, where they are known, calibration and the bounds' coverage."""
    drawn = _cost_chart(variants), _calibration_chart(variants), _coverage_chart(variants)
    return [chart for chart in drawn if chart]


def _short(name: str) -> str:
    """A variant of a sweep is known by its number."""
    return name.partition(" ")[0] if name.startswith("#") else name


def _cost_chart(variants: ByName) -> Chart | None:
    axes = Axis("CPU ms a move", log=True), Axis("gain, in points a move")
    chart = Chart("Gain against cost", *axes, "One-sided 95% bounds.", name="cost")
    chart.rule(y=0)
    for name, variant in variants.items():
        if cost := variant["audit"]["ms_per_move"]:  # which moves on record do not have
            _whiskered(chart, cost, variant["audit"], "gain", "candidate", name, _short(name))
    return chart if chart.marks[1:] else None


def _calibration_chart(variants: ByName) -> Chart | None:
    drawn = [(name, each["calibration"]) for name, each in variants.items() if each["calibration"]]
    if not drawn:
        return None
    note = "Switches in groups of equal size. On the dashed line, a policy gains what it predicts."
    if len(drawn) > _MOST_DRAWN:  # from the best to the worst, since the ends differ most
        step = (len(drawn) - 1) / (_MOST_DRAWN - 1)
        drawn = [drawn[round(count * step)] for count in range(_MOST_DRAWN)]
        note += f" {_MOST_DRAWN} of the variants are drawn."
    axes = Axis("predicted gain, in points"), Axis("judged gain, in points")
    chart = Chart("Predicted against judged gain", *axes, note, name="calibration")
    predicted = [0, *(group["predicted"] for _, groups in drawn for group in groups)]
    ends = [min(predicted), max(predicted)]
    chart.line(ends, ends, "zero dashed")
    chart.rule(y=0)
    for index, (name, groups) in enumerate(drawn):
        colour = f"series{index}"
        if len(variants) > 1:
            chart.legend[_short(name)] = colour
        chart.line([g["predicted"] for g in groups], [g["judged"] for g in groups], colour)
        for group in groups:
            tip = f"{name}, {group['switches']} switches"
            _whiskered(chart, group["predicted"], group, "judged", colour, tip)
    return chart


def _coverage_chart(variants: ByName) -> Chart | None:
    axes = Axis("% that a true bound would show"), Axis("% of bounds that held")
    note = "Below the dashed line, a bound holds less often than its confidence says."
    chart = Chart("Does the stated confidence hold?", *axes, note, name="coverage")
    kinds = ("switch", "switches", "candidate"), ("challenger", "all challengers", "baseline")
    for name, variant in variants.items():
        figures = variant["audit"]
        for kind, meaning, colour in kinds:
            if (held := figures[f"{kind}_bound_held"]) is not None:
                chart.legend[meaning] = colour
                tip = f"{name}: {_percent(held)} at {_percent(figures['confidence'])}"
                text = _short(name) if len(variants) > 1 else ""
                chart.dot(100 * figures[f"{kind}_bound_expected"], 100 * held, colour, tip, text)
    chart.line([50, 100], [50, 100], "zero dashed")
    return chart if chart.legend else None


def _whiskered(
    chart: Chart, x: float, figures: Summary, name: str, colour: str, tip: str, text: str = ""
) -> None:
    if figures[f"{name}_lower"] is not None:
        chart.line([x, x], [figures[f"{name}_lower"], figures[f"{name}_upper"]], f"{colour} thin")
    chart.dot(x, figures[name], colour, f"{tip}: {number(figures[name], signed=True)}", text)
