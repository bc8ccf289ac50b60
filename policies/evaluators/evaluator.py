"""What every evaluator is: a pure function from boards and countdowns to values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from drop7.rules import Rules


class Evaluator(ABC):
    death_value: float  # what a finished game is worth, on the scale of `values`

    @abstractmethod
    def values(self, boards: np.ndarray, countdowns: np.ndarray) -> np.ndarray:
        """float64[board, next disc - 1], in points, for live boards packed as in `drop7.board`.

        An evaluator that cannot tell the next discs apart may give float64[board] instead.
        """


@dataclass(kw_only=True)
class EvaluatorSettings(ABC):
    @abstractmethod
    def build(self, rules: Rules) -> Evaluator: ...
