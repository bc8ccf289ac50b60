"""Early stopping: fixed looks that share out a gate's 5% of error."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from drop7 import SettingError
from experiments.gates.condition import Condition, ConditionResult, measure_of
from experiments.gates.standard import Standard
from experiments.statistics.bounds import CONFIDENCE, student_bounds

MIN_FIRST_LOOK = 32  # fewer games tell too little of their own skew


@dataclass(frozen=True, kw_only=True)
class Sequential:
    """The schedule of looks. Frozen verdicts rest on it, so another must be a new setting."""

    first_look: int = MIN_FIRST_LOOK

    def looks(self, planned: int) -> dict[int, float]:
        """The confidence of the bounds at each look, by its games: all, half, a quarter, ...

        The error spent so far grows as the square of the games. The looks' errors add up to the
        gate's, so it is not exceeded however they are correlated.
        """
        games = [planned]
        while (half := -(-games[0] // 2)) >= self.first_look:
            games.insert(0, half)
        spent = [(1 - CONFIDENCE) / 4**left for left in reversed(range(len(games)))]
        errors = (after - before for before, after in pairwise([0, *spent]))
        return {count: 1 - error for count, error in zip(games, errors, strict=True)}


def check_repeatable(conditions: Iterable[Condition]) -> None:
    """Refuse a condition that each look would give another chance to hold by luck."""
    for condition in conditions:
        of_rules = all(name.startswith("rules.") for name in condition.statistics)
        if not (of_rules or _is_bound_on_bar(condition)):
            raise SettingError(
                "gate.conditions",
                f"'{condition}' is not valid under repeated looks; a sequential gate takes only "
                "rules, and bounds such as 'paired.lower > 0' or 'paired.moves_upper < 0'",
            )


def result_at_look(
    condition: Condition,
    figures: Mapping[str, Any],
    standard: Standard,
    confidence: float,
    *,
    last: bool,
) -> ConditionResult:
    """As `Condition.test`, but `holds` is None while the bar lies between the two bounds."""
    measure = measure_of(condition.statistic)
    if measure is None:
        return condition.test(figures)
    sd, games = figures[measure.sd], figures["candidate.games"]
    bounds = figures[measure.spread("lower")], figures[measure.spread("upper")]
    if not standard.has_allowances:  # then a summary's bounds took no account of the looks
        bounds = student_bounds(figures[measure.mean], sd, games, confidence)
    near, far = bounds if condition.statistic.endswith("lower") else reversed(bounds)
    result, at_best = (condition.test({condition.statistic: bound}) for bound in (near, far))
    # Policies that seldom differ can tie every game so far, and then show no spread at all.
    decided = result["holds"] == at_best["holds"] and (sd > 0 or last)
    return result if decided else result | {"holds": None}


def _is_bound_on_bar(condition: Condition) -> bool:
    measure = measure_of(condition.statistic)
    side = {">": "lower", "<": "upper"}.get(condition.comparison[0])
    if measure is None or side is None or isinstance(condition.bar, str):
        return False
    return condition.statistic == measure.spread(side)
