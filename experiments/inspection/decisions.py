"""Asking a policy about positions: its column, its reasons, and the column of its base."""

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
from experiments.inspection.settings import Player
from policies import Decision, Policy


@dataclass(frozen=True)
class Opinion:
    player: Player
    position: Position
    column: int
    reasons: dict[str, dict[int, float]]  # by name and column, only where there is a figure
    base: "Opinion | None"

    def reason(self, name: str) -> dict[int, float]:
        return self.reasons.get(name, {})


class Adviser:
    """Builds its policy when it is first asked."""

    def __init__(self, player: Player) -> None:
        self.player = player
        self.base = Adviser(player.base) if player.base else None

    @cached_property
    def policy(self) -> Policy:
        return self.player.settings.build(self.player.rules)

    def choose(self, position: Position) -> int:
        return int(self._decide([position], reasons=False).columns[0])

    def ask(self, positions: Sequence[Position]) -> list[Opinion]:
        proposals = self.base.ask(positions) if self.base else None
        decision = self._decide(positions, reasons=True)
        return [
            Opinion(
                self.player,
                position,
                int(decision.columns[row]),
                _reasons_at(decision, row),
                proposals[row] if proposals else None,
            )
            for row, position in enumerate(positions)
        ]

    def _decide(self, positions: Sequence[Position], *, reasons: bool) -> Decision:
        label, policy = self.player.label, self.policy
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
