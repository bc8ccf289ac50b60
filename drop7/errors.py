"""The errors that callers are expected to catch, and the checks that raise them."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real


class SettingError(ValueError):
    """Bad input. `setting` is a dotted name, relative to the object that raised it."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting = setting
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.setting}: {self.problem}"


class IllegalMove(ValueError):
    """A disc was dropped in a column that is full or off the board."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row  # of the batch, if one move is to blame


def check_whole(setting: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise SettingError(
            setting, f"must be a whole number from {low:,} to {high:,}, not {value!r}"
        )


def check_finite(setting: str, value: object, low: float = -math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise SettingError(setting, f"must be a finite number, not {value!r}")
    if value < low:
        raise SettingError(setting, f"must be at least {low:g}, not {value!r}")


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        near = get_close_matches(str(value), choices, n=1)
        hint = f" (did you mean {near[0]}?)" if near else ""
        raise SettingError(setting, f"must be one of {', '.join(choices)}, not {value!r}{hint}")


def refuse_newer(setting: str, file: object, found: int, known: int) -> None:
    """Stored files carry a format version. Older ones must open; a newer one is refused."""
    if found > known:
        problem = f"{file} has format {found}, and this drop7 reads {known}; upgrade drop7"
        raise SettingError(setting, problem)
