"""The interface of every policy: a pure function from a batch of positions to their columns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    import numpy as np

    from drop7.positions import Positions
    from drop7.rules import Rules
    from policies.evaluators.evaluator import EvaluatorSettings

CENTRE_FIRST = (3, 2, 4, 1, 5, 0, 6)  # the order in which exact ties are broken


@dataclass(frozen=True)
class Decision:
    """A policy's answer for a batch, with the work that it did and, on request, its reasons.

    Attributes:
        columns: int8[position]: the columns chosen.
        counters: For each of the policy's `counters`, int64[position].
        reasons: Tables of float64[position, column], with NaN where a column has no entry. The one
            named "values" ranks the columns.
    """

    columns: np.ndarray
    counters: dict[str, np.ndarray] = field(default_factory=dict)
    reasons: dict[str, np.ndarray] = field(default_factory=dict)


class Policy(ABC):
    """Picks a column for each position of a batch.

    Subclasses write `choose`, and `decide` too if they have counters or reasons to give. The choice
    must depend on the position alone. A policy may keep scratch memory between calls, so each
    thread needs its own.

    Attributes:
        counters: The names in each `Decision.counters`.
    """

    counters: tuple[str, ...] = ()

    @abstractmethod
    def choose(self, positions: Positions) -> np.ndarray:
        """Return a legal column, from 0 to 6, for each of the `positions`."""

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Choose as `choose` does, and report the work done.

        Args:
            positions: The batch.
            reasons: Whether to explain the choice too. That may cost more time.
        """
        return Decision(self.choose(positions))

    def _best_moves(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """Return the chosen columns and their values. A search does this without a whole table."""
        decision = self.decide(positions, reasons=True)
        return decision.columns, decision.reasons["values"][range(len(positions)), decision.columns]


class ReasoningPolicy(Policy):
    """A policy whose work is all in `decide`, which subclasses must write."""

    def choose(self, positions: Positions) -> np.ndarray:
        """Return the columns that `decide` gives for the `positions`."""
        return self.decide(positions).columns


@dataclass(kw_only=True)
class PolicySettings(ABC):
    """The base of every policy's settings: all that determines its choices, but the rules.

    Attributes:
        values_columns: Whether the policy's reasons include "values". It belongs to the class, and
            is not a setting.
    """

    values_columns: ClassVar[bool] = False

    @property
    def greedy_on(self) -> EvaluatorSettings | None:
        """The evaluator that this policy searches one move deep, if that is all it does."""
        return None

    @abstractmethod
    def build(self, rules: Rules) -> Policy:
        """Make the policy, to play under these `rules`."""


class ExternalCode:
    """Marks the settings of a part that drop7 does not ship, and so cannot vouch for."""

    @property
    def in_use(self) -> bool:
        """Whether these settings name any such code."""
        return True

    @property
    def reusable(self) -> bool:
        """Whether these settings tell one version of that code from another."""
        return True
