"""Judges a run's statistics by a gate, and words the caveats of a verdict.

A *caveat* is a reason to trust a verdict less than its word suggests. Caveats are plain data in
summary.json, so the terminal, the report and MLflow show the same ones.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

from experiments.gates.condition import (
    Condition,
    ConditionResult,
    bounded_by,
    measure_of,
    parse_condition,
)
from experiments.gates.elimination import race_looks
from experiments.gates.gate import Gate
from experiments.gates.power import is_underpowered
from experiments.gates.standard import (
    ALONE,
    BoundsRecord,
    Standard,
    too_few_differ,
    with_judged_bounds,
)
from experiments.statistics.bounds import CONFIDENCE, student_bounds
from experiments.statistics.summary import Blocks
from experiments.utils.nested import flatten

Verdict = Literal["pass", "fail", "inconclusive", "none"]


class GateResult(TypedDict):
    """A gate as a run met it. `sequential` has its `looks`, `stopped_at` and `confidence`."""

    name: str
    hash: str
    rules_version: NotRequired[int]
    conditions: list[ConditionResult]
    sequential: NotRequired[dict[str, Any]]


class Judgement(Blocks):
    """The part of a run's summary that its gate decides, and the statistics that it judged."""

    verdict: Verdict
    underpowered: bool
    gate: GateResult | None
    bounds: NotRequired[BoundsRecord]


def judge(
    gate: Gate | None,
    plain: Mapping[str, Any],
    planned: int | None = None,
    standard: Standard = ALONE,
    *,
    repeatable: bool = True,
) -> Judgement:
    """Work out a run's bounds, test each condition of its `gate`, and give the verdict.

    Args:
        gate: The gate. Without one, the verdict is "none".
        plain: The blocks of `statistics.summarise`, and `rules` as a mapping.
        planned: The run's `seeds.games`, if it may have stopped short of that.
        standard: What the run is held to. If it was dropped, no condition is decided.
        repeatable: Whether the policies repeat their games. If not, the games show nothing.
    """
    games = plain["candidate"]["games"]
    planned = planned or games
    looks = gate.looks(planned) if gate else {games: CONFIDENCE}
    looks = {count: standard.tightened(confidence) for count, confidence in looks.items()}
    if standard.dropped_at:  # where it stops depends on its games, so its bounds hold at every look
        looks = race_looks(planned)
    bounds = BoundsRecord(
        rules_version=standard.rules_version, variants=standard.variants, confidence=looks[games]
    )
    if standard.dropped_at:
        bounds["dropped_at"] = standard.dropped_at
    elif standard.earlier_games:
        bounds["earlier_games"] = list(standard.earlier_games)
    blocks = with_judged_bounds(plain, bounds)
    if gate is None:
        return {"verdict": "none", "underpowered": False, "gate": None, "bounds": bounds, **blocks}
    figures, plain_figures = flatten({**plain, **blocks}), flatten(plain)
    results = []
    for condition in gate.conditions:
        if gate.sequential:
            last = games == planned
            result = _result_at_look(condition, figures, standard, looks[games], last=last)
        else:
            result = condition.test(figures)
            if result["holds"] != condition.test(plain_figures)["holds"]:
                result["holds"] = None  # the allowances alone would decide it
        too_few = standard.rules_version >= 2 and rests_on_few_pairs(condition, figures)
        if too_few or standard.dropped_at:
            result["holds"] = None
        results.append(result)
    record = GateResult(
        name=gate.name, hash=gate.hash, rules_version=standard.rules_version, conditions=results
    )
    if gate.sequential:
        stop = {"looks": list(looks), "stopped_at": games, "confidence": looks[games]}
        record["sequential"] = stop
    outcomes = {result["holds"] for result in results}
    if standard.has_allowances and not repeatable:
        outcomes = {None}
    # One failed condition settles it, whatever the undefined ones might have been.
    verdict: Verdict = (
        "fail" if False in outcomes else "inconclusive" if None in outcomes else "pass"
    )
    return {
        "verdict": verdict,
        "underpowered": not standard.dropped_at
        and is_underpowered(gate, figures, planned, standard),
        "gate": record,
        "bounds": bounds,
        **blocks,
    }


def rests_on_few_pairs(condition: Condition, figures: Mapping[str, Any]) -> bool:
    """Whether the condition tests a paired bound, though too few pairs differ for one."""
    paired = any(each and each.paired for each in map(bounded_by, condition.statistics))
    return paired and too_few_differ(figures["paired.games"], figures["paired.ties"])


def _result_at_look(
    condition: Condition,
    figures: Mapping[str, Any],
    standard: Standard,
    confidence: float,
    *,
    last: bool,
) -> ConditionResult:
    """As `Condition.test`, but `holds` is None while the bar lies between the two bounds."""
    measure = measure_of(condition.statistic)
    if measure is None:
        return condition.test(figures)
    sd, games = figures[measure.sd], figures["candidate.games"]
    bounds = figures[measure.spread("lower")], figures[measure.spread("upper")]
    if not standard.has_allowances:  # then a summary's bounds took no account of the looks
        bounds = student_bounds(figures[measure.mean], sd, games, confidence)
    near, far = bounds if condition.statistic.endswith("lower") else reversed(bounds)
    result, at_best = (condition.test({condition.statistic: bound}) for bound in (near, far))
    # Policies that seldom differ can tie every game so far, and then show no spread at all.
    decided = result["holds"] == at_best["holds"] and (sd > 0 or last)
    return result if decided else result | {"holds": None}


CANDIDATE_SEEN = "the candidate had played these seeds"
MANY_CENSORED = 0.05  # of an arm's games


class Caveat(NamedTuple):
    """One qualification of a verdict: a name for scripts and filters, and words for people."""

    kind: str
    text: str


SEEDS_PLAYED = Caveat("seeds_played", "these seeds had been played before, by other policies")


def not_preregistered(reason: str) -> Caveat:
    """Make the caveat of a run that is not preregistered, for this `reason`."""
    return Caveat("not_preregistered", f"not preregistered: {reason}")


def impure(arm: str) -> Caveat:
    """Say why a run has no verdict: the policy of this `arm` does not repeat its choices."""
    problem = "choices depend on earlier calls, so its games do not repeat"
    return Caveat("impure", f"the {arm}'s {problem}")


def caveats_of(summary: Mapping[str, Any]) -> list[Caveat]:
    """Return a saved run's caveats."""
    return [Caveat(each["kind"], each["text"]) for each in summary["caveats"]]


def statistical_caveats(summary: Mapping[str, Any]) -> Iterator[Caveat]:
    """The caveats that follow from a judged summary's figures alone."""
    bounds = summary["bounds"]
    if games := bounds.get("dropped_at"):
        reason = "since another variant was shown to be better; its mean is likely too low"
        yield Caveat("dropped", f"dropped after {games:,} seeds, {reason}")
    if earlier := bounds.get("earlier_games"):
        sizes = " and ".join(f"{games:,}" for games in earlier)
        yield Caveat("grown", f"the result on {sizes} seeds had been seen, so the bounds are wider")
    if not summary["gate"]:
        return
    figures = flatten(summary)
    conditions = [parse_condition(each["condition"]) for each in summary["gate"]["conditions"]]
    games = figures["candidate.games"]
    if summary["underpowered"]:
        yield Caveat("underpowered", "underpowered: too few games to resolve this gate")
    arms = [arm for arm in ("candidate", "baseline") if summary[arm]]
    censored = {arm: summary[arm]["censored"] / summary[arm]["games"] for arm in arms}
    if max(censored.values()) > MANY_CENSORED:
        shares = (f"{share:.0%} of the {arm}'s" for arm, share in censored.items() if share)
        yield Caveat("censored", f"censored: {' and '.join(shares)} games hit rules.max_moves")
    if any(rests_on_few_pairs(each, figures) for each in conditions):
        differ = games - figures["paired.ties"]
        problem = f"{differ} of {games:,} pairs differ, too few for a bound"
        yield Caveat("few_differences", problem)
