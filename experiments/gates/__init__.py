"""Frozen gates: what a run must show, written down before its first game.

A `Gate` holds conditions on a run's statistics. The ledger freezes it with the run's plan,
`take_looks` decides when enough games have been played, and `judge` gives the verdict.
"""

from experiments.gates.gate import Gate, parse_gate, shipped_gate
from experiments.gates.verdict import judge, take_looks

__all__ = ["Gate", "judge", "parse_gate", "shipped_gate", "take_looks"]
