"""Whether a run had enough games to resolve what its gate asks about mean score and lifetime."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from experiments.gates.condition import Condition

PILOT_GAMES = 8  # so few games do not even tell their own spread
DEFAULT_EFFECT = 0.1  # a gate that names no size of effect is taken to care about 10%


class _Quantity(NamedTuple):
    name: str  # as in `mean_score` and `score_diff`
    prefix: str  # of its bounds, as in `moves_lower`


_QUANTITIES = (_Quantity("score", ""), _Quantity("moves", "moves_"))
_ARMS = ("candidate", "baseline")
_BOUNDS = ("lower", "upper", "bootstrap_lower", "bootstrap_upper")


def is_underpowered(conditions: Iterable[Condition], figures: Mapping[str, Any]) -> bool:
    """True if the games can detect neither an effect asked for nor the result's gap to its bar."""
    if figures["candidate.games"] <= PILOT_GAMES:
        return True
    answers = [
        resolved
        for condition in conditions
        for quantity in _QUANTITIES
        if (resolved := _is_resolved(condition, quantity, figures)) is not None
    ]
    if not answers and "paired.games" in figures:  # a gate on wins, say: ask about the score
        return not _is_resolved(Condition("paired.score_diff", ">", 0.0), _QUANTITIES[0], figures)
    return not all(answers)


def _is_resolved(
    condition: Condition, quantity: _Quantity, figures: Mapping[str, Any]
) -> bool | None:
    """None if the condition is not about this quantity's mean."""
    name, prefix = quantity
    block, _, statistic = condition.statistic.partition(".")
    adjusted = "adjusted." if statistic.startswith("adjusted.") else ""
    statistic = statistic.removeprefix(adjusted)
    about_mean = (f"mean_{name}", f"{name}_diff", *(prefix + bound for bound in _BOUNDS))

    if set(condition.statistics) == {f"{arm}.{adjusted}mean_{name}" for arm in _ARMS}:
        block, bar = "paired", 0.0
    elif isinstance(condition.bar, str):
        return None
    elif statistic == f"{name}_ratio":
        bar = (condition.bar - 1) * figures[f"baseline.mean_{name}"]
    elif statistic in about_mean:
        bar = condition.bar
    else:
        return None

    if block == "paired":
        seen = figures[f"paired.{adjusted}{name}_diff"]
        asked = abs(bar) or DEFAULT_EFFECT * figures[f"baseline.mean_{name}"]
    else:
        seen = figures[f"{block}.{adjusted}mean_{name}"]
        asked = DEFAULT_EFFECT * abs(bar)
    return figures[f"{block}.{adjusted}{prefix}detectable_diff"] <= max(asked, abs(seen - bar))
