"""One condition of a gate, such as `paired.lower > 0`. It is parsed, never evaluated as Python."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

from drop7 import SettingError

_PREFIXES = {"score": "", "moves": "moves_"}  # of a quantity's spread, as in `moves_lower`
_BOUNDS = [kind + side for kind in ("", "bootstrap_", "hall_") for side in ("lower", "upper")]


class Measure(NamedTuple):
    """An arm's mean score or lifetime, or the mean difference in it."""

    block: str  # candidate, baseline or paired
    quantity: str = "score"
    adjusted: bool = False

    @property
    def paired(self) -> bool:
        """Whether it is a difference between the arms."""
        return self.block == "paired"

    @property
    def mean(self) -> str:
        """The path of the mean."""
        return self._path(f"{self.quantity}_diff" if self.paired else f"mean_{self.quantity}")

    @property
    def ratio(self) -> str:
        """The path of the candidate's mean over the baseline's."""
        return self._path(f"{self.quantity}_ratio")

    @property
    def sd(self) -> str:
        """The path of the standard deviation."""
        return self.spread("sd")

    def spread(self, name: str) -> str:
        """Return the path of the figure called `name` about this mean, such as "lower"."""
        return self._path(_PREFIXES[self.quantity] + name)

    @property
    def bounds(self) -> list[str]:
        """The paths of all its bounds."""
        return list(map(self.spread, _BOUNDS))

    def _path(self, name: str) -> str:
        return f"{self.block}.{'adjusted.' if self.adjusted else ''}{name}"


def measure_of(statistic: str) -> Measure | None:
    """Return the mean that a `statistic` is, bounds, or is a ratio of; or else None."""
    for quantity in _PREFIXES:
        measure = Measure(statistic.partition(".")[0], quantity, ".adjusted." in statistic)
        if statistic in (measure.mean, measure.ratio, *measure.bounds):
            return measure
    return None


def bounded_by(statistic: str) -> Measure | None:
    """The mean that this statistic is a bound on, or None if it is no bound."""
    measure = measure_of(statistic)
    return measure if measure and statistic in measure.bounds else None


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
