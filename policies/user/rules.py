"""Wraps a user's trigger, race rule or switch rule, and checks every answer.

Each is a function of a whole batch. It sees real boards and real columns, never mirrored ones.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from drop7.errors import SettingError
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.policy import Decision
from policies.user.adapters import Adapter, UserCodeError, copy_of, reported_as


class _Rule(Adapter):
    def __init__(self, target: Callable[..., Any], args: dict[str, Any], rules: Rules) -> None:
        if isinstance(target, type):
            raise SettingError("target", f"{target.__name__} must be a function, not a class")
        super().__init__(target, args, rules)

    def _ask(self, *arrays: Any, **offered: Any) -> Any:
        with reported_as(UserCodeError, self._source):
            return self._inner(*arrays, **{name: offered[name] for name in self._wanted})

    def _array(self, answer: Any, shape: tuple[int, ...], kinds: str, wanted: str) -> np.ndarray:
        """Return the `answer` as an array, if it has this `shape` and one of NumPy's `kinds`."""
        try:
            array = np.asarray(answer)
        except ValueError:  # rows of unequal lengths
            array = np.asarray(None)
        if array.shape == shape and array.dtype.kind in kinds:
            return array
        wanted = f"{wanted}, of shape {shape}"
        if not array.ndim:
            raise self._wrong(answer, wanted)
        given = f"{array.dtype} of shape {array.shape}"
        raise UserCodeError(f"{self._label} returned {given}, not {wanted}")


class UserTrigger(_Rule):
    """Asks `NAME(positions)` which decisions to roll out."""

    takes = ("positions",)

    def __call__(self, positions: Positions) -> np.ndarray:
        """Return bool[position]."""
        answer = self._ask(copy_of(positions))
        return self._array(answer, (len(positions),), "b", "True or False for each position")


class _ReturnsRule(_Rule):
    takes = ("returns", "base")
    offers = ("positions", "tie_order", "block_size")

    def _ask_about(
        self,
        returns: np.ndarray,
        is_base: np.ndarray,
        positions: Positions,
        tie_order: np.ndarray,
        block_size: int,
    ) -> Any:
        base = np.where(is_base.any(axis=1), is_base.argmax(axis=1), -1)
        shown = {"positions": copy_of(positions), "tie_order": tie_order.copy()}
        return self._ask(returns, base, **shown, block_size=block_size)


class UserRaceRule(_ReturnsRule):
    """Asks `NAME(returns, base)` which columns play the next round of tapes."""

    def __call__(
        self, returns: np.ndarray, is_base: np.ndarray, positions: Positions, *context: Any
    ) -> np.ndarray:
        """Return bool[position, column]. A column that has left the race cannot come back."""
        running = ~np.isnan(returns[:, :, -1])
        answer = self._ask_about(returns, is_base, positions, *context)
        kept = running & self._array(answer, running.shape, "b", "True or False for each column")
        if (empty := np.flatnonzero(~kept.any(axis=1))).size:
            row = int(empty[0])
            columns = f"the columns {np.flatnonzero(running[row]).tolist()}"
            raise UserCodeError(f"{self._label} kept none of {columns} of {positions[row]}")
        return kept


class UserSwitchRule(_ReturnsRule):
    """Asks `NAME(returns, base)` which column to play."""

    def __call__(
        self, returns: np.ndarray, is_base: np.ndarray, positions: Positions, *context: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return int[position], the columns; and float64[position, column], any bounds or NaN."""
        played = ~np.isnan(returns[:, :, 0])
        answer = self._ask_about(returns, is_base, positions, *context)
        bounds = np.full(played.shape, np.nan)
        if isinstance(answer, Decision):
            bounds = answer.reasons.get("bounds", bounds)
            answer = answer.columns
        columns = self._array(answer, (len(played),), "iu", "a whole column for each position")
        is_played = (played & (np.arange(SIZE) == columns[:, None])).any(axis=1)
        if (wrong := np.flatnonzero(~is_played)).size:
            row = int(wrong[0])
            allowed = f"one of the columns {np.flatnonzero(played[row]).tolist()}"
            raise self._wrong(int(columns[row]), f"{allowed} rolled out for {positions[row]}")
        return columns, self._array(bounds, played.shape, "iuf", "a bound for each column")
