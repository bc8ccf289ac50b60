"""What every policy is: a pure function from a batch of positions to a column for each."""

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
    """A policy's answer for a batch, with the work it did and, on request, its reasons."""

    columns: np.ndarray  # int8[position]
    counters: dict[str, np.ndarray] = field(default_factory=dict)  # int64[position] each
    # float64[position, column] each, NaN where there is none. "values" ranks the columns.
    reasons: dict[str, np.ndarray] = field(default_factory=dict)


class Policy(ABC):
    """Subclasses write `choose`, and `decide` too if they have counters or reasons to give.

    A policy may keep scratch memory between calls, so each thread needs its own.
    """

    counters: tuple[str, ...] = ()  # the keys of `Decision.counters`

    @abstractmethod
    def choose(self, positions: Positions) -> np.ndarray:
        """A legal column for each position."""

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        return Decision(self.choose(positions))


@dataclass(kw_only=True)
class PolicySettings(ABC):
    """Everything that determines a policy's choices, apart from the rules."""

    values_columns: ClassVar[bool] = False  # whether its reasons include "values"

    @property
    def greedy_on(self) -> EvaluatorSettings | None:
        """The evaluator that this policy searches one move deep, if that is all it does."""
        return None

    @abstractmethod
    def build(self, rules: Rules) -> Policy: ...


class OutsideCode:
    """Marks the settings of a part that drop7 does not ship, and so cannot vouch for."""

    @property
    def reusable(self) -> bool:
        """Whether these settings tell one version of that code from another."""
        return True
