"""Asks a policy about single positions, and checks its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from drop7.errors import SettingError
from drop7.position import Position
from drop7.positions import Positions
from drop7.rules import SIZE
from experiments.errors import RunError
from experiments.viewer.settings import PolicySpec
from policies import Decision, Policy


@dataclass(frozen=True)
class Choice:
    """What a policy decided in one position: a row of a `Decision`, with its context.

    Attributes:
        spec: The policy.
        position: The position.
        column: The column chosen.
        reasons: The policy's figures, by name and then by column. A column without one is absent.
        base: What the base policy chose in the same position, if there is a base.
    """

    spec: PolicySpec
    position: Position
    column: int
    reasons: dict[str, dict[int, float]]
    base: "Choice | None"

    @property
    def reference_column(self) -> int:
        """The column that gains are measured from: the base's, or else the chosen one."""
        return (self.base or self).column

    def reason(self, name: str) -> dict[int, float]:
        """Return the figures called `name`, by column. A reason that is not given is empty."""
        return self.reasons.get(name, {})


class InspectedPolicy:
    """A policy and its base, built on first use. A fault in either becomes a `RunError`.

    Args:
        spec: The policy to build.
    """

    def __init__(self, spec: PolicySpec) -> None:
        self.spec = spec
        self.base = InspectedPolicy(spec.base) if spec.base else None

    @cached_property
    def policy(self) -> Policy:
        """The built policy."""
        return self.spec.settings.build(self.spec.rules)

    def choose(self, position: Position) -> int:
        """Return the policy's column in `position`, without the cost of its reasons."""
        return int(self._decide([position], reasons=False).columns[0])

    def ask(self, positions: Sequence[Position]) -> list[Choice]:
        """Return the policy's choice in each of the `positions`, with reasons and the base's."""
        base_choices = self.base.ask(positions) if self.base else [None] * len(positions)
        decision = self._decide(positions, reasons=True)
        rows = enumerate(zip(positions, decision.columns, base_choices, strict=True))
        return [
            Choice(self.spec, position, int(column), _reasons_at(decision, row), base)
            for row, (position, column, base) in rows
        ]

    def _decide(self, positions: Sequence[Position], *, reasons: bool) -> Decision:
        label, policy = self.spec.label, self.policy
        try:
            decision = policy.decide(Positions.of(positions), reasons=reasons)
        except (RunError, SettingError):
            raise
        except Exception as error:
            raise RunError(f"{label} raised {type(error).__name__}: {error}") from error
        if np.shape(decision.columns) != (len(positions),):
            raise RunError(f"{label} did not give one column for each position")
        for position, column in zip(positions, decision.columns, strict=True):
            if column not in position.legal_columns:
                raise RunError(f"{label} chose column {column}, which is illegal on {position}")
        for name, table in decision.reasons.items():
            if np.shape(table) != (len(positions), SIZE):
                raise RunError(f"the reason {name!r} of {label} is not a table [position, column]")
        return decision


def _reasons_at(decision: Decision, row: int) -> dict[str, dict[int, float]]:
    reasons = {
        name: {column: float(each) for column, each in enumerate(table[row]) if not isnan(each)}
        for name, table in decision.reasons.items()
    }
    return {name: figures for name, figures in reasons.items() if figures}
