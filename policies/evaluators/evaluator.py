"""What every evaluator is: a pure function from boards and countdowns to values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from drop7.rules import SIZE, Rules

if TYPE_CHECKING:
    from drop7.positions import Positions


class Evaluator(ABC):
    """It may keep scratch memory between calls, so each thread needs its own."""

    death_value: float  # what a finished game is worth, on the scale of `values`
    tolerance: float = 0.0  # `estimates` is never further than this from `values`

    @abstractmethod
    def values(self, boards: Positions) -> np.ndarray:
        """float64[next disc - 1, board], in points, for live boards whose disc is yet to come.

        An evaluator that cannot tell the next discs apart may give float64[board] instead.
        """

    def estimates(self, boards: Positions) -> np.ndarray:
        """A cheaper `values`, for search to find the few boards that need the real thing.

        It may be float32, and may have spare columns at the end.
        """
        return self.values(boards)


def by_next_disc(values: np.ndarray, boards: int) -> np.ndarray:
    """An evaluator's answer as [next disc - 1, board], checked, since kernels check no bounds."""
    values = np.asarray(values)
    if values.shape == (boards,):
        values = np.tile(values, (SIZE, 1))
    if values.ndim != 2 or len(values) != SIZE or values.shape[1] < boards:
        raise ValueError(f"an evaluator gave values of shape {values.shape} for {boards} boards")
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)


@dataclass(kw_only=True)
class EvaluatorSettings(ABC):
    estimates_score: ClassVar[bool] = False  # whether its values are the points still to come

    @abstractmethod
    def build(self, rules: Rules) -> Evaluator: ...
