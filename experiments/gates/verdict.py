"""Judge a run's summary by a gate, and decide when a sequential gate has seen enough."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from drop7 import Rules
from experiments.gates.condition import Condition, ConditionResult, bounded_by
from experiments.gates.gate import Gate
from experiments.gates.power import is_underpowered
from experiments.gates.sequential import result_at_look
from experiments.gates.standard import (
    ALONE,
    BoundsRecord,
    Standard,
    too_few_differ,
    with_judged_bounds,
)
from experiments.statistics.bounds import CONFIDENCE, Bootstrap
from experiments.statistics.summary import Blocks, summarise
from experiments.utils.nested import flatten

_Arms = dict[str, dict[str, np.ndarray]]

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
        planned: The run's `seeds.games`, if a sequential gate may have stopped short of it.
        standard: The version of the rules, and the size of the run's sweep.
        repeatable: Whether the policies repeat their games. If not, the games show nothing.
    """
    games = plain["candidate"]["games"]
    planned = planned or games
    looks = gate.looks(planned) if gate else {games: CONFIDENCE}
    bounds = BoundsRecord(
        rules_version=standard.rules_version, variants=standard.variants, confidence=looks[games]
    )
    blocks = with_judged_bounds(plain, bounds)
    if gate is None:
        return {"verdict": "none", "underpowered": False, "gate": None, "bounds": bounds, **blocks}
    figures, plain_figures = flatten({**plain, **blocks}), flatten(plain)
    results = []
    for condition in gate.conditions:
        if gate.sequential:
            last = games == planned
            result = result_at_look(condition, figures, standard, looks[games], last=last)
        else:
            result = condition.test(figures)
            if result["holds"] != condition.test(plain_figures)["holds"]:
                result["holds"] = None  # the allowances alone would decide it
        if standard.rules_version >= 2 and rests_on_few_pairs(condition, figures):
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
        "underpowered": is_underpowered(gate, figures, planned, standard),
        "gate": record,
        "bounds": bounds,
        **blocks,
    }


def rests_on_few_pairs(condition: Condition, figures: Mapping[str, Any]) -> bool:
    """Whether the condition tests a paired bound, though too few pairs differ for one."""
    paired = any(each and each.paired for each in map(bounded_by, condition.statistics))
    return paired and too_few_differ(figures["paired.games"], figures["paired.ties"])


def take_looks(
    gate: Gate | None,
    planned: int,
    rules: Rules,
    first_games: Callable[[int], _Arms],
    standard: Standard = ALONE,
) -> _Arms:
    """The games to judge: those of the first look that decides the gate, or else all.

    `first_games(count)` gives each arm's games on the first `count` seeds. A look sees exactly
    those, so neither the order in which games end nor the store can move the stop.
    """
    if gate:
        for count in list(gate.looks(planned))[:-1]:
            games = first_games(count)
            blocks = summarise(games["candidate"], games.get("baseline"), Bootstrap(resamples=0))
            figures = {**blocks, "rules": asdict(rules)}
            if judge(gate, figures, planned, standard)["verdict"] != "inconclusive":
                return games
    return first_games(planned)
