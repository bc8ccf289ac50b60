"""Judge a run's summary by a gate."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from experiments.gates.gate import Gate
from experiments.gates.power import is_underpowered
from experiments.nested import flatten

UNGATED: Mapping[str, Any] = MappingProxyType(
    {"verdict": "none", "underpowered": False, "gate": None, "preregistered": False, "attempt": 0}
)


def judge(gate: Gate, summary: Mapping[str, Any]) -> dict[str, Any]:
    """The summary's `verdict`, `underpowered` and `gate` (name, hash and each condition's result).

    `summary` holds the blocks of `statistics.summarise`, and `rules` as a mapping.
    """
    figures = flatten(summary)
    results = [condition.test(figures) for condition in gate.conditions]
    outcomes = {result["holds"] for result in results}
    # One failed condition settles it, whatever the undefined ones might have been.
    verdict = "fail" if False in outcomes else "inconclusive" if None in outcomes else "pass"
    return {
        "verdict": verdict,
        "underpowered": is_underpowered(gate.conditions, figures),
        "gate": {"name": gate.name, "hash": gate.hash, "conditions": results},
    }
