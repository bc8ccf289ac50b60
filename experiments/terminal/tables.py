"""A run's summary, and a sweep's ranking, for a person to read."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from experiments.config.load import Variant, policy_label
from experiments.run_folder import Run
from experiments.statistics import COUNTER_GROUPS
from experiments.terminal.console import make_table
from experiments.terminal.text import figure, number, printable

Summary = Mapping[str, Any]

VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}

_ARM_FIGURES = (  # label, statistic, decimals
    ("mean score", "mean_score", 1),
    ("median score", "median_score", 1),
    ("lower quartile", "lower_quartile_score", 1),
    ("mean moves", "mean_moves", 2),
    ("clears a move", "clears_per_move", 4),
    ("reveals a move", "reveals_per_move", 4),
    ("censored games", "censored", 0),
    ("CPU ms a move", "ms_per_move", 3),
)


def run_report(variant: Variant, run: Run) -> RenderableType:
    summary = run.summary
    seeds = summary["seeds"]
    scope = (
        f": {_count(seeds['games'], 'seed')} from {seeds['start']}; "
        f"{_count(summary['games_played'], 'game')} played, {summary['games_reused']:,} reused"
    )
    parts: list[RenderableType] = [Text.assemble((printable(summary["name"]), "bold"), scope), ""]
    parts += [_arms(variant, summary), ""]
    if summary["paired"]:
        parts += [_paired(summary["paired"]), ""]
    if summary["gate"]:
        parts += [_conditions(summary["gate"]), "", _verdict(summary), ""]
    return Group(*parts)


def ranking(runs: list[tuple[Variant, Run]], swept: list[str]) -> Table:
    """Best first by the difference from the baseline; then variants with none, by mean score."""
    paired = any(run.summary["paired"] for _, run in runs)
    headers = [printable(setting).removeprefix("candidate.") for setting in swept]
    figures = ["difference", "lower", "upper", "W-T-L"] if paired else ["lower", "upper"]
    adjusted = all("adjusted" in run.summary["candidate"] for _, run in runs)
    scores = ["score", "adjusted"] if adjusted else ["score"]
    table = make_table(*headers, *scores, *figures, "ms/move", "verdict", labels=len(swept))
    for variant, run in sorted(runs, key=lambda each: _rank(*_ranked_on(each[1], adjusted))):
        candidate, pairs = _ranked_on(run, adjusted)
        cells = [printable(str(value)) for value in variant.varied.values()]
        cells += [number(run.summary["candidate"]["mean_score"])]
        cells += [number(candidate["mean_score"])] if adjusted else []
        if pairs:
            cells += [number(pairs[key], signed=True) for key in ("score_diff", "lower", "upper")]
            cells += [_record(pairs)]
        else:
            cells += ["-" if paired else number(candidate[key]) for key in figures]
        table.add_row(*cells, number(candidate["ms_per_move"], 3), _short_verdict(run.summary))
    notes = ["lower and upper are one-sided 95% bounds, with no allowance for picking the best."]
    if adjusted:
        notes.append("The order, the differences and the bounds are of luck-adjusted scores.")
    if any(_caveats(run.summary) for _, run in runs):
        notes.append("* underpowered, or not preregistered: see that run's summary.json.")
    table.caption, table.caption_justify, table.caption_style = "\n".join(notes), "left", "dim"
    return table


def _ranked_on(run: Run, adjusted: bool) -> tuple[Summary, Summary]:
    """The candidate's block and the paired one, with adjusted figures in place of raw if asked."""
    blocks = (run.summary["candidate"], run.summary["paired"] or {})
    candidate, paired = (each | each.get("adjusted", {}) if adjusted else each for each in blocks)
    return candidate, paired


def _rank(candidate: Summary, paired: Summary) -> tuple[bool, float]:
    return not paired, -(paired["score_diff"] if paired else candidate["mean_score"])


def _arms(variant: Variant, summary: Summary) -> Table:
    arms = list(variant.config.arms)
    table = make_table("", *(f"{arm}\n{policy_label(variant.written[arm])}" for arm in arms))
    for label, statistic, decimals in _ARM_FIGURES:
        table.add_row(label, *(number(summary[arm][statistic], decimals) for arm in arms))
    if not summary["paired"]:
        table.add_row("95% bounds on the mean", _bounds(summary["candidate"], signed=False))
    if "adjusted" in summary["candidate"]:
        adjusted = [summary[arm]["adjusted"] for arm in arms]
        table.add_row("luck-adjusted mean", *(number(each["mean_score"], 1) for each in adjusted))
        table.add_row("  95% bounds", *(_bounds(each, signed=False) for each in adjusted))
        table.add_row(
            "  share of the variance", *(number(e["variance_ratio"], 3) for e in adjusted)
        )
    for group in COUNTER_GROUPS:
        counters = [summary[arm].get(group, {}) for arm in arms]
        for name in dict.fromkeys(name for each in counters for name in each):
            if name.startswith("failed_") and not any(each.get(name) for each in counters):
                continue  # most often a test that this policy does not apply
            label = f"rollout {name}" if group == "rollout" else printable(name)
            cells = (figure(each[name]) if name in each else "" for each in counters)
            table.add_row(label.replace("_", " "), *cells)
    return table


def _paired(paired: Summary) -> Table:
    table = make_table("candidate - baseline", "")
    for label, value in _paired_lines(paired):
        table.add_row(label, value)
    return table


def _paired_lines(paired: Summary) -> Iterator[tuple[str, str]]:
    yield "score difference", number(paired["score_diff"], 1, signed=True)
    if paired["lower"] is not None:
        yield "  one-sided 95% t bounds", _bounds(paired)
    if paired["bootstrap_lower"] is not None:
        yield "  by the bootstrap", _bounds(paired, "bootstrap_")
    if paired["detectable_diff"] is not None:
        yield "  smallest detectable", number(paired["detectable_diff"])
    if adjusted := paired.get("adjusted"):
        yield "luck-adjusted difference", number(adjusted["score_diff"], 1, signed=True)
        yield "  one-sided 95% t bounds", _bounds(adjusted)
    yield "moves difference", number(paired["moves_diff"], 2, signed=True)
    ratios = (number(paired[f"{name}_ratio"], 4) for name in ("score", "moves"))
    yield "ratio of score, of moves", ", ".join(ratios)
    yield "wins-ties-losses", _record(paired)


def _conditions(gate: Summary) -> Table:
    table = make_table(f"gate {printable(gate['name'])}", "needed", "seen", "")
    marks = {True: ("holds", "pass"), False: ("fails", "fail"), None: ("-", "inconclusive")}
    for each in gate["conditions"]:
        word, verdict = marks[each["holds"]]
        needed = f"{each['comparison']} {figure(each['needed'])}"
        mark = Text(word, VERDICT_STYLES[verdict])
        table.add_row(each["condition"], needed, figure(each["seen"]), mark)
    return table


def _verdict(summary: Summary) -> Text:
    verdict = summary["verdict"]
    notes = ["preregistered"] if summary["preregistered"] else []
    if original := summary.get("reproduction_of"):
        notes += [f"a reproduction of {printable(original)}", *_caveats(summary)]
    else:
        notes += [*_caveats(summary), f"attempt {summary['attempt']}"]
    return Text.assemble(
        "Verdict: ", (verdict.upper(), VERDICT_STYLES[verdict]), f" ({'; '.join(notes)})"
    )


def _short_verdict(summary: Summary) -> Text:
    verdict = summary["verdict"]
    return Text(verdict + ("*" if _caveats(summary) else ""), VERDICT_STYLES.get(verdict, ""))


def _caveats(summary: Summary) -> list[str]:
    looked = not summary["preregistered"] and not summary.get("reproduction_of")
    caveats = {
        "not preregistered: the candidate had played these seeds": looked,
        "underpowered: too few games to resolve this gate": summary["underpowered"],
    }
    return [caveat for caveat, applies in caveats.items() if applies and summary["gate"]]


def _bounds(block: Summary, prefix: str = "", *, signed: bool = True) -> str:
    lower, upper = (block[prefix + side] for side in ("lower", "upper"))
    if lower is None:
        return "-"
    return f"{number(lower, signed=signed)} to {number(upper, signed=signed)}"


def _record(paired: Summary) -> str:
    return f"{paired['wins']}-{paired['ties']}-{paired['losses']}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
