"""The `candidate`, `baseline` and `paired` blocks of summary.json, from per-game rows.

A statistic that these games do not define is None, never NaN. The bounds are plain ones, one-sided
at 95%: `gates.judge` replaces them with those that allow for skew and for a sweep.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypedDict

import numpy as np

from experiments.statistics.bounds import (
    CONFIDENCE,
    POWER,
    Bootstrap,
    bootstrap_bounds,
    hall_margin,
    skewness_of,
    student_bounds,
    t_margin,
)
from experiments.utils.nested import flatten

# One arm's games: a column of games.csv by name, one entry a game, in seed order.
Columns = Mapping[str, np.ndarray]
# A block of statistics by name. Which it has depends on the policy's counters and on luck
# adjustment; `statistic_names` lists them.
Statistics = dict[str, Any]

REQUIRED_COLUMNS = ("score", "moves", "censored", "clears", "reveals", "max_chain", "seconds")
ADJUSTED = "adjusted_score"  # the column that luck adjustment adds
COUNTER_PREFIX = "rollout_"  # the column `rollout_switches` is totalled as `rollout.switches`
# Where an arm's counters are totalled, and the prefix of their columns.
COUNTER_GROUPS = {"rollout": COUNTER_PREFIX, "counters": "counter_"}

BOOTSTRAP_MAX_GAMES = 5_000


class Blocks(TypedDict):
    """The statistics of each arm and of their differences. Two are None without a baseline."""

    candidate: Statistics
    baseline: Statistics | None
    paired: Statistics | None


def spread(values: np.ndarray, prefix: str = "") -> Statistics:
    """Return the spread of `values` and the plain bounds on their mean. All need two games.

    `lower` and `upper` are Student's bounds, and `hall_lower` and `hall_upper` are those corrected
    for the `skewness`. `detectable_diff` is the true gap that a bound shows with probability POWER.
    """
    names = ("sd", "lower", "upper", "detectable_diff", "skewness", "hall_lower", "hall_upper")
    if (count := len(values)) < 2:
        return dict.fromkeys(prefix + name for name in names)
    mean, sd = _mean(values), float(np.std(values, ddof=1))
    skewness, student = skewness_of(values), t_margin(1, count, CONFIDENCE)
    below, above = (sd * hall_margin(student, skew, count) for skew in (skewness, -skewness))
    detectable = t_margin(sd, count, CONFIDENCE) + t_margin(sd, count, POWER)
    found = sd, *student_bounds(mean, sd, count), detectable, skewness, mean - below, mean + above
    return {prefix + name: value for name, value in zip(names, found, strict=True)}


def counter_group(counters: Collection[str]) -> str:
    """Return where a summary totals these `counters`. Only rollouts have triggers or switches."""
    return "rollout" if "triggers" in counters or "switches" in counters else "counters"


def counter_column(name: str, counters: Collection[str]) -> str:
    """The column of games.csv for one of a policy's `counters`."""
    return COUNTER_GROUPS[counter_group(counters)] + name


def is_counter(column: str) -> bool:
    """Whether a `column` of games.csv holds one of a policy's counters."""
    return column.startswith(tuple(COUNTER_GROUPS.values()))


def summarise(
    candidate: Columns, baseline: Columns | None = None, bootstrap: Bootstrap | None = None
) -> Blocks:
    """Compute the statistics of each arm's games, and of their differences seed by seed.

    Both arms begin with the same seeds in the same order. The baseline may have a whole number of
    times the candidate's games: see `differences`. Pass the gate's `bootstrap`, if it has one.
    """
    games = len(candidate["score"])
    if games == 0 or (baseline is not None and len(baseline["score"]) % games):
        raise ValueError("each arm needs the same seeds, and at least one")
    blocks = {"candidate": _arm_block(candidate)}
    scores = {"candidate": _integers(candidate["score"])}
    moves = {}
    if baseline is not None:
        blocks |= {"baseline": _arm_block(baseline), "paired": _paired_block(candidate, baseline)}
        scores |= {"baseline": _per_seed(baseline["score"], games)}
        scores |= {"paired": differences(candidate, baseline, "score")}
        moves = {"paired": differences(candidate, baseline, "moves")}

    bootstrap = bootstrap or _default_bootstrap(games)
    resamples = bootstrap.resamples if games > 1 else 0
    for prefix, samples, seed in (
        ("bootstrap", scores, bootstrap.score_seed),
        ("moves_bootstrap", moves, bootstrap.moves_seed),
    ):
        bounds: Iterable[tuple[float | None, float | None]] = [(None, None)] * len(samples)
        if samples and resamples:
            bounds = bootstrap_bounds(list(samples.values()), resamples, seed, 1 - CONFIDENCE)
        for name, (lower, upper) in zip(samples, bounds, strict=True):
            blocks[name] |= {f"{prefix}_lower": lower, f"{prefix}_upper": upper}
    for block in blocks.values():
        block["bootstrap_resamples"] = resamples
    other, paired = blocks.get("baseline"), blocks.get("paired")
    return Blocks(candidate=blocks["candidate"], baseline=other, paired=paired)


def statistic_names(
    candidate_counters: Collection[str] = (),
    baseline_counters: Collection[str] | None = (),
    *,
    adjusted: bool = False,
) -> list[str]:
    """The dotted paths that `summarise` gives for such policies; None means no baseline."""

    def one_game(counters: Collection[str]) -> Columns:
        columns = [*REQUIRED_COLUMNS, *(counter_column(name, counters) for name in counters)]
        columns += [ADJUSTED] if adjusted else []
        return dict.fromkeys(columns, np.ones(1, np.int64))

    baseline = None if baseline_counters is None else one_game(baseline_counters)
    blocks = summarise(one_game(candidate_counters), baseline)
    return list(flatten({name: block for name, block in blocks.items() if block}))


def _default_bootstrap(games: int) -> Bootstrap:
    """Resampling must not cost more than cheap games do, so large runs get less of it."""
    if games > BOOTSTRAP_MAX_GAMES:
        return Bootstrap(resamples=0)
    return Bootstrap() if games <= 256 else Bootstrap(resamples=2_000)


def _arm_block(games: Columns) -> Statistics:
    scores, moves = games["score"], games["moves"]
    total_moves = int(moves.sum())
    block: Statistics = {
        "games": len(scores),
        "mean_score": _mean(scores),
        "median_score": float(np.median(scores)),
        "lower_quartile_score": float(np.quantile(scores, 0.25)),
        "worse_half_score": _worse_half(scores),
        "min_score": int(scores.min()),
        "max_score": int(scores.max()),
        **spread(scores),
        "mean_moves": _mean(moves),
        "median_moves": float(np.median(moves)),
        "lower_quartile_moves": float(np.quantile(moves, 0.25)),
        "worse_half_moves": _worse_half(moves),
        **spread(moves, "moves_"),
        "clears_per_move": _ratio(games["clears"].sum(), total_moves),
        "reveals_per_move": _ratio(games["reveals"].sum(), total_moves),
        "max_chain": int(games["max_chain"].max()),
        "censored": int(np.count_nonzero(games["censored"])),
        "ms_per_move": _ratio(1000 * games["seconds"].sum(), total_moves),
    }
    if ADJUSTED in games:
        block["adjusted"] = _adjusted_block("mean_score", games[ADJUSTED], scores)
    counters: Statistics = {
        name.partition("_")[2]: int(column.sum())
        for name, column in games.items()
        if is_counter(name)
    }
    if {"switches", "triggers"} <= counters.keys():
        counters["switch_rate"] = _ratio(counters["switches"], counters["triggers"])
    return block | ({counter_group(counters): counters} if counters else {})


def _paired_block(candidate: Columns, baseline: Columns) -> Statistics:
    scores = differences(candidate, baseline, "score")
    moves = differences(candidate, baseline, "moves")
    games, factor = len(scores), len(baseline["score"]) // len(scores)
    same_seeds = {name: baseline[name][:games] for name in ("score", "moves")}
    lead, longer = (differences(candidate, same_seeds, name) for name in same_seeds)
    totals = {name: baseline[name].reshape(-1, games).sum(axis=0) for name in ("moves", "clears")}
    ahead_without = _without_each(scores) > 0
    longer_without = _without_each(moves) > 0
    clears_without = _without_each(candidate["clears"]) * _without_each(totals["moves"]) > (
        _without_each(totals["clears"]) * _without_each(candidate["moves"])
    )
    adjusted = {}
    if ADJUSTED in candidate:
        block = _adjusted_block("score_diff", differences(candidate, baseline, ADJUSTED), scores)
        ratio = _ratio(factor * candidate[ADJUSTED].sum(), baseline[ADJUSTED].sum())
        adjusted = {"adjusted": block | {"score_ratio": ratio}}
    return {
        "games": len(scores),
        "score_diff": _mean(scores),
        **spread(scores),
        "score_ratio": _ratio(factor * candidate["score"].sum(), baseline["score"].sum()),
        "wins": int(np.sum(lead > 0)),
        "ties": int(np.sum(lead == 0)),
        "losses": int(np.sum(lead < 0)),
        "moves_diff": _mean(moves),
        **spread(moves, "moves_"),
        "moves_ratio": _ratio(factor * candidate["moves"].sum(), baseline["moves"].sum()),
        "joint_wins": int(np.sum((lead > 0) & (longer > 0))),
        "leave_one_out_wins": _count_of_several(ahead_without & longer_without),
        "clears_ratio": _ratio(
            float(candidate["clears"].sum()) * baseline["moves"].sum(),
            float(baseline["clears"].sum()) * candidate["moves"].sum(),
        ),
        "leave_one_out_clears_wins": _count_of_several(ahead_without & clears_without),
        **{
            f"worse_half_{name}_ratio": _ratio(
                _worse_half(candidate[name]), _worse_half(baseline[name])
            )
            for name in ("score", "moves")
        },
        **adjusted,
    }


def _adjusted_block(mean: str, adjusted: np.ndarray, raw: np.ndarray) -> Statistics:
    """`luck` is raw less adjusted. Its true mean is 0, so its bounds check the adjustment."""
    luck = spread(raw - adjusted)
    return {
        mean: _mean(adjusted),
        **spread(adjusted),
        "variance_ratio": _ratio(float(np.var(adjusted)), float(np.var(raw))),
        "luck": _mean(raw - adjusted),
        "luck_lower": luck["lower"],
        "luck_upper": luck["upper"],
    }


def _mean(values: np.ndarray) -> float:
    return float(np.mean(values))


def _integers(column: np.ndarray) -> np.ndarray:
    """Signed and wide, so that differences and resampled totals are exact."""
    return np.asarray(column, np.int64)


def differences(candidate: Columns, baseline: Columns, name: str) -> np.ndarray:
    """Subtract from each of the candidate's games the baseline's games that belong to it.

    Game j of the baseline belongs to game j modulo n of the candidate's n. No two differences share
    a seed, so they are independent, and every bound on their mean holds as it does for pairs.
    """
    return _integers(candidate[name]) - _per_seed(baseline[name], len(candidate[name]))


def _per_seed(values: np.ndarray, seeds: int) -> np.ndarray:
    return _integers(np.rint(values.reshape(-1, seeds).mean(axis=0)))


def _without_each(values: np.ndarray) -> np.ndarray:
    """The total of all games but one, for each game."""
    return float(values.sum()) - values


def _count_of_several(flags: np.ndarray) -> int | None:
    return int(flags.sum()) if len(flags) > 1 else None


def _worse_half(values: np.ndarray) -> float:
    """The mean of the lowest half; the middle game of an odd number belongs to it."""
    return float(np.sort(values)[: (len(values) + 1) // 2].mean())


def _ratio(numerator: float, denominator: float) -> float | None:
    return float(numerator / denominator) if denominator else None
