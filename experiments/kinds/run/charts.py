"""Describes the charts of a run, whose games are binned or thinned, and those of a ranking."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.config.load import policy_label
from experiments.kinds.run.pooling import Summary
from experiments.kinds.run.ranking import Ranking, settings_label, short_names
from experiments.reports.chart import Axis, Chart, forest, round_step
from experiments.statistics.bounds import CONFIDENCE, Estimate, mean_bounds
from experiments.statistics.summary import ADJUSTED, differences
from experiments.storage.game_store import Rows, select
from experiments.utils.text import number

GamesByArm = Mapping[str, Rows]

_POINTS = 160  # of a curve, at most
_SCORES = {"score": "raw", ADJUSTED: "adjusted"}  # the colour of each column
_LEGEND = {"raw": "raw", "luck-adjusted": "adjusted"}
_COLOURS = 6  # series0 and so on
_MOST_NAMED = 24  # runs, beyond which a chart would be all names


def outcome(games: GamesByArm, column: str = "score") -> np.ndarray:
    """Give each seed's difference between the arms, or the one arm's score."""
    if "baseline" in games:
        return differences(games["candidate"], games["baseline"], column)
    return games["candidate"][column].astype(np.int64)


def on_shared_seeds(games: GamesByArm) -> GamesByArm:
    """Leave out the games that the baseline played alone."""
    count = len(games["candidate"]["score"])
    return {arm: select(rows, slice(count)) for arm, rows in games.items()}


def bounds_chart(summary: Summary) -> Chart:
    """Chart the mean with each kind of bound that the run has."""
    paired = summary["paired"]
    block, mean = (paired, "score_diff") if paired else (summary["candidate"], "mean_score")
    rows = [("raw", block, "", "raw")]
    if block.get("bootstrap_lower") is not None:
        rows.append(("raw, bootstrap", block, "bootstrap_", "raw"))
    if "adjusted" in block:
        rows.append(("luck-adjusted", block["adjusted"], "", "adjusted"))
    rows.reverse()
    chart = Chart(
        "The mean and its bounds",
        Axis(_quantity(bool(paired))),
        Axis(names=[name for name, *_ in rows]),
        "" if block["games"] > 1 else "One game has no bounds.",
        height=80 + 34 * len(rows),
        name="bounds",
    )
    if paired:
        chart.rule(x=0)
    for place, (name, metrics, prefix, colour) in enumerate(rows):
        if (lower := metrics[prefix + "lower"]) is not None:
            chart.line([lower, metrics[prefix + "upper"]], [place, place], f"{colour} thick")
        chart.dot(metrics[mean], place, colour, f"{name}: {number(metrics[mean])}")
    return chart


def differences_chart(games: GamesByArm) -> Chart:
    """Chart a histogram of the paired differences, with wins and losses apart."""
    gaps = outcome(games)
    edges = _edges(gaps)
    chart = Chart(
        "Raw differences, seed by seed",
        Axis("candidate's score less baseline's"),
        Axis("seeds", whole=True),
        legend={"won": "candidate", "lost": "baseline"},
        name="differences",
    )
    for arm, won in (("baseline", gaps < 0), ("candidate", gaps > 0)):
        if won.any():
            _histogram(chart, gaps[won], edges, arm)
    chart.rule(x=0)
    if ties := int(np.sum(gaps == 0)):
        chart.dot(0, ties, "raw", f"{ties:,} tied")
        chart.rule(y=0, style="grid")
        chart.legend["tied"] = "raw"
    return chart


def scores_chart(games: GamesByArm) -> Chart:
    """Chart a histogram of each arm's scores."""
    edges = _edges(np.concatenate([rows["score"] for rows in games.values()]))
    chart = Chart("Scores", Axis("score"), Axis("games", whole=True), name="scores")
    chart.legend, chart.note = _arms(games), "A dashed line marks the mean."
    for arm, rows in reversed(list(games.items())):
        _histogram(chart, rows["score"], edges, arm)
        chart.rule(x=rows["score"].mean(), style=f"{arm} dashed")
    return chart


def survival(moves: np.ndarray, censored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give some numbers of moves, and the share of games not lost after each.

    Games are censored only at the cap on moves, so this is also the Kaplan-Meier estimate.
    """
    lost = np.sort(moves[censored == 0])
    steps = np.unique(np.append(moves, 0))
    if len(steps) > _POINTS:  # even steps for the tail, and quantiles for the steep part
        shares = np.linspace(0, 1, _POINTS // 2)
        steps = np.union1d(shares * steps[-1], np.quantile(moves, shares)).astype(np.int64)
    return steps, 1 - np.searchsorted(lost, steps, side="right") / len(moves)


def survival_chart(games: GamesByArm) -> Chart:
    """Chart the share of each arm's games that are still going after so many moves."""
    axes = Axis("moves", whole=True), Axis("games still going, %")
    chart = Chart("Survival", *axes, legend=_arms(games), name="survival")
    chart.rule(y=0, style="grid")
    for arm, rows in reversed(list(games.items())):
        steps, alive = survival(rows["moves"], rows["censored"])
        chart.line(steps.repeat(2)[1:], 100 * alive.repeat(2)[:-1], arm)
        if stopped := np.count_nonzero(rows["censored"]):
            chart.dot(steps[-1], 100 * alive[-1], f"{arm} hollow", f"{arm}: {stopped:,} censored")
            chart.note = (
                "A ring marks the games stopped at the cap on moves. They are censored, not lost, "
                "and their scores understate what the policy would have made."
            )
    return chart


def running_estimate(
    values: np.ndarray, variants: int = 1, confidence: float = CONFIDENCE
) -> np.ndarray:
    """Estimate the mean from ever more of the values, of which there are two or more.

    Returns:
        `[point, (games, mean, lower, upper)]`. The first few games make no point, since their
        bounds would dwarf the rest.
    """
    first = max(2, min(len(values) // 2, 16), len(values) // 25)
    counts = np.unique(np.linspace(first, len(values), _POINTS).round().astype(np.int64))
    centred = values - values.mean()  # or large squares would swallow a small variance
    mean, square, cube = (np.cumsum(centred**power)[counts - 1] / counts for power in (1, 2, 3))
    variance = np.maximum(square - mean**2, 0)
    skewness = (cube - 3 * mean * square + 2 * mean**3) / np.where(variance, variance, 1) ** 1.5
    means, sds = values.mean() + mean, np.sqrt(variance * counts / (counts - 1))
    bounds = mean_bounds(means, sds, skewness, counts, variants, confidence)
    return np.column_stack([counts, means, *bounds])


def accumulation_chart(games: GamesByArm, summary: Summary) -> Chart | None:
    """Chart the estimate and its bounds as games accumulate. None for under three games."""
    if len(games["candidate"]["score"]) < 3:
        return None
    chart = Chart(
        "The estimate as games accumulate",
        Axis("seeds played, in order", whole=True),
        Axis(_quantity("baseline" in games)),
        "One-sided 95% bounds. Each holds for a number of games fixed beforehand, "
        "so an early crossing proves nothing.",
        legend=dict(_LEGEND) if ADJUSTED in games["candidate"] else {},
        name="estimate",
    )
    if "baseline" in games:
        chart.rule(y=0)
    level = summary["bounds"]["variants"], summary["bounds"]["confidence"]
    for column, colour in _SCORES.items():
        if column in games["candidate"]:
            counts, means, lowers, uppers = running_estimate(outcome(games, column), *level).T
            if (summary["paired"] or summary["candidate"])["lower"] is not None:
                chart.band(counts, lowers, uppers, colour)
            chart.line(counts, means, colour)
    return chart


def _quantity(paired: bool) -> str:
    return "mean score difference" if paired else "mean score"


def _arms(games: GamesByArm) -> dict[str, str]:
    return {arm: arm for arm in games} if len(games) > 1 else {}


def _edges(values: np.ndarray) -> np.ndarray:
    """Multiples of a round width, so that no bin holds both wins and losses."""
    low, high = int(values.min()), int(values.max())
    most = np.clip(4 * len(values) ** 0.5, 16, 100)
    width = round_step((high - low or abs(high)) / most, whole=True)
    return width * np.arange(low // width, high // width + 2)


def _histogram(chart: Chart, values: np.ndarray, edges: np.ndarray, style: str) -> None:
    counts = np.histogram(values, edges)[0]
    first, last = np.flatnonzero(counts)[[0, -1]]
    chart.bins(edges[first : last + 2], counts[first : last + 1], style)


def ranking_chart(ranking: Ranking) -> Chart:
    """Chart the estimate of each of the best runs, with its bounds."""
    shown = ranking.estimates[:_MOST_NAMED]
    rows = [(f"#{at} {x.label}", mean, "candidate") for at, (x, mean) in enumerate(shown, 1)]
    title = "The runs in order" if shown == ranking.estimates else f"The first {len(shown)} runs"
    chart = forest(title, Axis(ranking.quantity()), rows, "ranking")
    if ranking.on_difference:
        chart.rule(x=0)
    return chart


def cost_chart(ranking: Ranking) -> Chart | None:
    """Chart mean score against CPU time, for every candidate and for each baseline once."""
    chart = Chart(
        "Strength against cost",
        Axis("CPU ms a move", log=True),
        Axis(ranking.quantity(of_scores=True)),
        "One-sided 95% bounds. A time is that of the machine that played the games.",
        name="cost",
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


def setting_chart(ranking: Ranking, setting: str) -> Chart:
    """Chart the estimates against one setting, with a series for each value of the others."""
    having = [each for each in ranking.estimates if setting in each[0].settings]
    in_order = sorted(having, key=lambda each: each[0].variant)
    axis, places = _setting_axis(setting, [entry.settings[setting] for entry, _ in in_order])
    series: dict[str, list[tuple[float, str, Estimate]]] = defaultdict(list)
    for place, (entry, effect) in zip(places, in_order, strict=True):
        others = {key: value for key, value in entry.settings.items() if key != setting}
        series[settings_label(others, among=ranking.varied)].append((place, entry.label, effect))

    effect_axis = Axis(ranking.quantity().removesuffix(" from the baseline"))
    title = f"Effect against {short_names(ranking.varied)[setting]}"
    chart = Chart(title, axis, effect_axis, name=setting)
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
    if values and all(type(value) in (int, float) for value in values):
        wide = min(values) > 0 and max(values) >= 16 * min(values)
        return Axis(setting, log=wide, ticks=sorted(set(values))), values
    names = list(dict.fromkeys(map(str, values)))
    return Axis(setting, names=names), [names.index(str(value)) for value in values]


def _whiskered(chart: Chart, x: float, y: Estimate, colour: str, tip: str, text: str = "") -> None:
    if y.lower is not None and y.upper is not None:
        chart.line([x, x], [y.lower, y.upper], f"{colour} thin")
    chart.dot(x, y.mean, colour, tip, text)
