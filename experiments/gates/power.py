"""What a gate asks about mean score and lifetime, and how many games can resolve that."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from experiments.gates.condition import Condition, Measure, measure_of
from experiments.gates.gate import Gate
from experiments.gates.standard import ALONE, Standard
from experiments.statistics.bounds import CONFIDENCE, POWER, detectable, t_margin

PILOT_GAMES = 8  # so few games do not even tell their own spread
DEFAULT_EFFECT = 0.1  # a gate that names no size of effect is taken to care about 10%
# None of these can exceed the games.
_COUNTS = ("games", "wins", "joint_wins", "leave_one_out_wins", "leave_one_out_clears_wins")
_GAMES = range(2, 10**15)


class EffectTarget(NamedTuple):
    """A question, with the figures that say how hard it is. All are in points, or in moves."""

    measure: Measure
    sd: float
    scale: float  # what an effect is a share of: the baseline's mean, or the bar on one arm
    asked: float
    gap: float  # from the bar to the result

    @property
    def effect(self) -> float:
        """The effect to be resolved: the one asked for, or the gap to the bar if that is larger."""
        return max(self.asked, abs(self.gap))


class Question(NamedTuple):
    """What a condition asks: on which side of a bar a mean lies."""

    measure: Measure
    bar: float = 0.0
    is_ratio: bool = False  # the bar is the candidate's mean over the baseline's

    def target(self, figures: Mapping[str, Any]) -> EffectTarget:
        """Work out from `figures`, by dotted path, how hard the question is."""
        measure, bar = self.measure, self.bar
        seen = figures[measure.mean]
        if measure.paired:
            scale = figures[f"baseline.mean_{measure.quantity}"]
            bar = (bar - 1) * scale if self.is_ratio else bar
            asked = abs(bar) or DEFAULT_EFFECT * scale
        else:
            scale, asked = abs(bar or seen), DEFAULT_EFFECT * abs(bar)
        return EffectTarget(
            measure, figures[measure.sd], scale, asked, 0 if seen is None else seen - bar
        )


def questions(gate: Gate, *, paired: bool) -> list[Question]:
    """List what a gate asks about means. A paired gate that names none asks about the score."""
    found = list(filter(None, map(_question, gate.conditions)))
    return found or ([Question(Measure("paired"))] if paired else [])


def seen_targets(gate: Gate, figures: Mapping[str, Any]) -> list[EffectTarget]:
    """Work out how hard each of a gate's questions is, from a run's `figures`."""
    return [each.target(figures) for each in questions(gate, paired="paired.games" in figures)]


def is_underpowered(
    gate: Gate, figures: Mapping[str, Any], planned: int, standard: Standard = ALONE
) -> bool:
    """True if the games can detect neither an effect asked for nor the result's gap to its bar."""
    if planned <= PILOT_GAMES:
        return True
    if standard.has_allowances:
        confidence = standard.tightened(gate.looks(planned)[planned])
        sds = detectable(1, planned, confidence, variants=standard.variants)
    else:
        sds = t_margin(1, planned, gate.looks(planned)[planned]) + t_margin(1, planned, POWER)
    return any(sds * target.sd > target.effect for target in seen_targets(gate, figures))


def smallest_effect(
    sd: float, games: int, gate: Gate | None, power: float = POWER, variants: int = 1
) -> float:
    """Return the least effect that `games` find, in one of a sweep's `variants`.

    Only the last look of a gate is counted on.
    """
    return detectable(sd, games, gate.looks(games)[games] if gate else CONFIDENCE, power, variants)


def games_needed(
    sd: float, effect: float, gate: Gate | None, power: float = POWER, variants: int = 1
) -> int:
    """Return the games that find a true effect with probability `power`, among `variants`."""
    return _GAMES.start + bisect_left(
        _GAMES, True, key=lambda games: smallest_effect(sd, games, gate, power, variants) <= effect
    )


def games_to_resolve(gate: Gate, targets: Iterable[EffectTarget], variants: int = 1) -> int:
    """Return the games that a `gate` needs for the hardest of its `targets`, among `variants`."""
    needs = (games_needed(each.sd, each.effect, gate, variants=variants) for each in targets)
    return max([PILOT_GAMES + 1, fewest_games(gate), *needs])


def fewest_games(gate: Gate) -> int:
    """Return the fewest games with which a `gate` can pass."""
    needs = [gate.sequential.first_look if gate.sequential else 1]
    for condition in gate.conditions:
        bar, comparison = condition.bar, condition.comparison
        counts = condition.statistic.partition(".")[2] in _COUNTS
        if counts and not isinstance(bar, str) and not comparison.startswith("<"):
            needs.append(math.floor(bar) + 1 if comparison == ">" else math.ceil(bar))
    return max(needs)


def most_games(gate: Gate) -> int | None:
    """Return the most games with which a `gate` can pass, or None if it sets no limit."""
    limits = [
        math.ceil(each.bar) - 1 if each.comparison == "<" else math.floor(each.bar)
        for each in gate.conditions
        if each.statistic.partition(".")[2] == "games"
        and not isinstance(each.bar, str)
        and not each.comparison.startswith(">")
    ]
    return min(limits, default=None)


def _question(condition: Condition) -> Question | None:
    measure = measure_of(condition.statistic)
    if measure is None:
        return None
    if not isinstance(condition.bar, str):
        return Question(measure, condition.bar, condition.statistic == measure.ratio)
    means = {measure._replace(block=arm).mean for arm in ("candidate", "baseline")}
    between_arms = set(condition.statistics) == means
    return Question(measure._replace(block="paired")) if between_arms else None
