"""Judge a run's summary by a gate, and decide when a sequential gate has seen enough."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from types import MappingProxyType
from typing import Any

import numpy as np

from drop7 import Rules
from experiments.bootstrap import Bootstrap
from experiments.gates.gate import Gate
from experiments.gates.power import is_underpowered
from experiments.gates.sequential import result_at_look
from experiments.nested import flatten
from experiments.statistics import summarise

UNGATED: Mapping[str, Any] = MappingProxyType(
    {"verdict": "none", "underpowered": False, "gate": None, "preregistered": False, "attempt": 0}
)
_Arms = dict[str, dict[str, np.ndarray]]


def judge(gate: Gate, summary: Mapping[str, Any], planned: int | None = None) -> dict[str, Any]:
    """The summary's `verdict`, `underpowered` and `gate` (name, hash and each condition's result).

    `summary` holds the blocks of `statistics.summarise`, and `rules` as a mapping. `planned` is
    the run's `seeds.games`, if a sequential gate may have stopped short of it.
    """
    figures = flatten(summary)
    games = figures["candidate.games"]
    planned = planned or games
    record: dict[str, Any] = {"name": gate.name, "hash": gate.hash}
    if gate.sequential:
        looks = gate.looks(planned)
        results = [
            result_at_look(condition, figures, looks[games], last=games == planned)
            for condition in gate.conditions
        ]
        stop = {"looks": list(looks), "stopped_at": games, "confidence": looks[games]}
        record |= {"conditions": results, "sequential": stop}
    else:
        record["conditions"] = [condition.test(figures) for condition in gate.conditions]
    outcomes = {result["holds"] for result in record["conditions"]}
    # One failed condition settles it, whatever the undefined ones might have been.
    verdict = "fail" if False in outcomes else "inconclusive" if None in outcomes else "pass"
    underpowered = is_underpowered(gate, figures, planned)
    return {"verdict": verdict, "underpowered": underpowered, "gate": record}


def take_looks(
    gate: Gate | None, planned: int, rules: Rules, first_games: Callable[[int], _Arms]
) -> _Arms:
    """The games to judge: those of the first look that decides the gate, or else all.

    `first_games(count)` gives each arm's games on the first `count` seeds. A look sees exactly
    those, so neither the order in which games end nor the store can move the stop.
    """
    if gate:
        for count in list(gate.looks(planned))[:-1]:
            games = first_games(count)
            blocks = summarise(games["candidate"], games.get("baseline"), Bootstrap(resamples=0))
            if (
                judge(gate, {**blocks, "rules": asdict(rules)}, planned)["verdict"]
                != "inconclusive"
            ):
                return games
    return first_games(planned)
