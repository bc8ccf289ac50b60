"""One condition of a gate, such as `paired.lower > 0`. It is parsed, never evaluated as Python."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from drop7 import SettingError

_COMPARISONS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
}
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">=", "==": "=="}

_STATISTIC = r"[A-Za-z_]\w*(?:\.\w+)*"
_DIGITS = r"\d+(?:_\d+)*"
_NUMBER = rf"[+-]?(?:{_DIGITS}(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_OPERAND = rf"\s*(?:({_STATISTIC})|({_NUMBER}))\s*"
_CONDITION = re.compile(rf"{_OPERAND}([<>]=?|==){_OPERAND}", re.ASCII)


class ConditionResult(TypedDict):
    """How a condition fared. `holds` is None if a side is undefined, or the games cannot tell."""

    condition: str
    seen: float | None
    comparison: str
    needed: float | None
    holds: bool | None


@dataclass(frozen=True)
class Condition:
    """`statistic comparison bar`, where the bar is a number or another statistic."""

    statistic: str
    comparison: str
    bar: float | str

    def __str__(self) -> str:
        """One spelling for each meaning, since a gate's hash is taken from it."""
        return f"{self.statistic} {self.comparison} {str(self.bar).removesuffix('.0')}"

    @property
    def statistics(self) -> list[str]:
        """The one or two statistics that it names."""
        return [name for name in (self.statistic, self.bar) if isinstance(name, str)]

    def test(self, figures: Mapping[str, Any]) -> ConditionResult:
        """Test the condition on `figures`, which holds statistics by dotted path."""
        seen = figures[self.statistic]
        needed = figures[self.bar] if isinstance(self.bar, str) else self.bar
        defined = seen is not None and needed is not None
        return {
            "condition": str(self),
            "seen": seen,
            "comparison": self.comparison,
            "needed": needed,
            "holds": _COMPARISONS[self.comparison](seen, needed) if defined else None,
        }


def parse_condition(text: object) -> Condition:
    """Read a condition from `text`, or raise `SettingError`."""

    def refusal(problem: str) -> SettingError:
        return SettingError("gate.conditions", f"{text!r} {problem}")

    match = _CONDITION.fullmatch(text) if isinstance(text, str) else None
    if match is None:
        raise refusal(
            "is not a condition; write a statistic, one of > >= < <= ==, and a number "
            "(without commas) or another statistic, as in 'paired.lower > 0'"
        )
    left, left_number, comparison, right, right_number = match.groups()
    if left and right:
        if left == right:
            raise refusal("compares a statistic with itself")
        return Condition(left, comparison, right)
    if not left and not right:
        raise refusal("names no statistic")
    bar = float(left_number or right_number) + 0.0  # the sum turns -0.0 into 0.0
    if not math.isfinite(bar):
        raise refusal("has a number that is too large")
    return Condition(left or right, comparison if left else _MIRRORED[comparison], bar)
