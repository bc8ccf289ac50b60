"""The errors that callers are expected to catch, and the checks that raise them."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real


class SettingError(ValueError):
    """Raised for bad input, such as a setting that is out of range.

    Args:
        setting: The dotted name at fault, relative to the object that raised the error.
        problem: What is wrong with it.
    """

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting = setting
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.setting}: {self.problem}"


class IllegalMove(ValueError):
    """Raised when a disc is dropped in a column that is full or off the board.

    Args:
        message: Names the column and the position.
        row: The position's place in its batch, if one move is to blame.
    """

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row  # of the batch, if one move is to blame


def check_whole(setting: str, value: object, low: int, high: int) -> None:
    """Raise `SettingError` for `setting` unless `value` is an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        problem = f"must be a whole number from {low:,} to {high:,}, not {value!r}"
        raise SettingError(setting, problem)


def check_finite(setting: str, value: object, low: float = -math.inf) -> None:
    """Raise `SettingError` for `setting` unless `value` is a finite number, at least `low`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise SettingError(setting, f"must be a finite number, not {value!r}")
    if value < low:
        raise SettingError(setting, f"must be at least {low:g}, not {value!r}")


def check_share(setting: str, value: float) -> None:
    """Raise `SettingError` for `setting` unless `value` is from 0 to 1."""
    check_finite(setting, value)
    if not 0 <= value <= 1:
        raise SettingError(setting, f"must be from 0 to 1, not {value!r}")


def check_confidence(confidence: float) -> None:
    """Raise `SettingError` unless `confidence` is at least 0.5 and below 1."""
    check_finite("confidence", confidence)
    if not 0.5 <= confidence < 1:
        raise SettingError("confidence", f"must be at least 0.5 and below 1, not {confidence!r}")


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    """Raise `SettingError` for `setting` unless `value` is one of `choices`."""
    if value not in choices:
        near = get_close_matches(str(value), choices, n=1)
        hint = f" (did you mean {near[0]}?)" if near else ""
        raise SettingError(setting, f"must be one of {', '.join(choices)}, not {value!r}{hint}")


def refuse_newer(setting: str, file: object, found: int, known: int) -> None:
    """Raise `SettingError` for a stored file that a newer drop7 wrote.

    Args:
        setting: The setting to blame.
        file: The file, for the message.
        found: The format version in the file.
        known: The newest format version that this code reads.
    """
    if found > known:
        problem = f"{file} has format {found}, and this drop7 reads {known}; upgrade drop7"
        raise SettingError(setting, problem)
