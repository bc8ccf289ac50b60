"""The interface of every evaluator: a pure function from boards and countdowns to values."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from drop7.rules import SIZE, Rules

if TYPE_CHECKING:
    from drop7.positions import Positions


class Evaluator(ABC):
    """Says what boards are worth, in points. Searches and rollouts use one where they stop.

    Subclasses set `death_value` and write `values`. An evaluator may keep scratch memory between
    calls, so each thread needs its own.

    Attributes:
        death_value: What a finished game is worth, on the scale of `values`.
        tolerance: The most that `estimates` may differ from `values`.
        has_ceilings: Whether `ceilings` is so much cheaper than `estimates` that search should
            start with it. It needs a `tolerance`.
    """

    death_value: float
    tolerance: float = 0.0
    has_ceilings: bool = False

    @abstractmethod
    def values(self, boards: Positions) -> np.ndarray:
        """Value live `boards` whose next disc is not yet known.

        Returns:
            float64[next disc - 1, board], in points. An evaluator that cannot tell the next discs
            apart may return float64[board] instead.
        """

    def estimates(self, boards: Positions) -> np.ndarray:
        """Approximate the `values` of `boards` cheaply, so that search needs few exact ones.

        It may be float32, and may have spare columns at the end.
        """
        return self.values(boards)

    def ceilings(self, boards: Positions) -> np.ndarray:
        """Return [board]: values that `boards` cannot exceed, mirrored or not, with any next disc.

        The boards' memory is reused, and the boards of lost games are among them.
        """
        raise NotImplementedError


def by_next_disc(values: np.ndarray, boards: int) -> np.ndarray:
    """Return an evaluator's `values` for this many `boards` as [next disc - 1, board].

    Values that are the same for every disc have a single row.

    Raises:
        ValueError: The shape is wrong. Kernels check no bounds, so it is checked here.
    """
    values = np.asarray(values)
    if values.shape == (boards,):
        values = values[None]
    elif values.ndim != 2 or len(values) != SIZE or values.shape[1] < boards:
        raise ValueError(f"an evaluator gave values of shape {values.shape} for {boards} boards")
    return np.ascontiguousarray(values, np.float32 if values.dtype == np.float32 else np.float64)


@dataclass(kw_only=True)
class EvaluatorSettings(ABC):
    """The base of every evaluator's settings.

    Attributes:
        estimates_score: Whether the values are the points still to come. It belongs to the class,
            and is not a setting.
    """

    estimates_score: ClassVar[bool] = False

    @abstractmethod
    def build(self, rules: Rules) -> Evaluator:
        """Make the evaluator, for games under these `rules`."""
