"""Frozen gates: what a run must show, written down before its first game.

A `Gate` holds conditions on a run's statistics. The ledger freezes it with the run's plan,
and `judge` gives the verdict, at each look if the gate is sequential.
"""

from experiments.gates.gate import Gate, parse_gate, shipped_gate
from experiments.gates.verdict import judge

__all__ = ["Gate", "judge", "parse_gate", "shipped_gate"]
