"""Frozen gates: what a run must show, written down before its first game.

gate = parse_gate(mapping)                     # or shipped_gate(name)
gate.check_statistics(candidate_counters, baseline_counters)
check_names(gates), ledger.check(gate)         # write nothing: validate a whole sweep first
frozen = ledger.freeze(gate, plan, candidate_has_games=...)
games = take_looks(gate, planned, rules, ...)  # summarise(..., gate.bootstrap); add `rules`
summary |= judge(gate, summary, planned) | ledger.record_verdict(frozen)
"""

from experiments.gates.gate import Gate, parse_gate
from experiments.gates.ledger import Frozen, Ledger, RunPlan, check_names
from experiments.gates.shipped import shipped_gate
from experiments.gates.verdict import judge, take_looks

__all__ = [
    "Frozen",
    "Gate",
    "Ledger",
    "RunPlan",
    "check_names",
    "judge",
    "parse_gate",
    "shipped_gate",
    "take_looks",
]
