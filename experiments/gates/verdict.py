"""Judge a run's summary by a gate, and decide when a sequential gate has seen enough."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from drop7 import Rules
from experiments.gates.condition import Condition, ConditionResult
from experiments.gates.gate import Gate
from experiments.gates.measure import bounded_by
from experiments.gates.power import is_underpowered
from experiments.gates.sequential import result_at_look
from experiments.statistics.bootstrap import Bootstrap
from experiments.statistics.summary import summarise
from experiments.utils.nested import flatten

# Of the rules that turn figures into a verdict. A saved run is reproduced under its own version.
# 2 added that a paired bound decides nothing if it rests on a few pairs.
RULES_VERSION = 2
MIN_DIFFERING_PAIRS = 10
_Arms = dict[str, dict[str, np.ndarray]]

Verdict = Literal["pass", "fail", "inconclusive", "none"]


class GateResult(TypedDict):
    """A gate as a run met it. `sequential` has its `looks`, `stopped_at` and `confidence`."""

    name: str
    hash: str
    rules_version: NotRequired[int]
    conditions: list[ConditionResult]
    sequential: NotRequired[dict[str, Any]]


class Judgement(TypedDict):
    """The part of a run's summary that its gate decides."""

    verdict: Verdict
    underpowered: bool
    gate: GateResult | None


def judge(
    gate: Gate | None,
    summary: Mapping[str, Any],
    planned: int | None = None,
    rules_version: int = RULES_VERSION,
) -> Judgement:
    """Test each condition of a `gate`, and give the verdict; without a gate it is "none".

    `summary` holds the blocks of `statistics.summarise`, and `rules` as a mapping. `planned` is
    the run's `seeds.games`, if a sequential gate may have stopped short of it.
    """
    if gate is None:
        return {"verdict": "none", "underpowered": False, "gate": None}
    figures = flatten(summary)
    games = figures["candidate.games"]
    planned = planned or games
    looks = gate.looks(planned)
    results = [
        result_at_look(condition, figures, looks[games], last=games == planned)
        if gate.sequential
        else condition.test(figures)
        for condition in gate.conditions
    ]
    for condition, result in zip(gate.conditions, results, strict=True):
        if rules_version >= 2 and rests_on_few_pairs(condition, figures):
            result["holds"] = None
    record = GateResult(
        name=gate.name, hash=gate.hash, rules_version=rules_version, conditions=results
    )
    if gate.sequential:
        stop = {"looks": list(looks), "stopped_at": games, "confidence": looks[games]}
        record["sequential"] = stop
    outcomes = {result["holds"] for result in results}
    # One failed condition settles it, whatever the undefined ones might have been.
    verdict: Verdict = (
        "fail" if False in outcomes else "inconclusive" if None in outcomes else "pass"
    )
    underpowered = is_underpowered(gate, figures, planned)
    return {"verdict": verdict, "underpowered": underpowered, "gate": record}


def rests_on_few_pairs(condition: Condition, figures: Mapping[str, Any]) -> bool:
    """Whether the condition tests a paired bound, though most pairs tie and under ten differ.

    Such a sample often lacks the rare pairs that decide the mean, and so its bounds are too narrow.
    """
    if not any(each and each.paired for each in map(bounded_by, condition.statistics)):
        return False
    ties = figures["paired.ties"]
    return figures["paired.games"] - ties < min(ties, MIN_DIFFERING_PAIRS)


def take_looks(
    gate: Gate | None,
    planned: int,
    rules: Rules,
    first_games: Callable[[int], _Arms],
    rules_version: int = RULES_VERSION,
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
            if judge(gate, figures, planned, rules_version)["verdict"] != "inconclusive":
                return games
    return first_games(planned)
