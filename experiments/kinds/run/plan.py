"""The games and the time that an experiment needs, to find an effect of a given size."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from joblib import cpu_count

from drop7 import SettingError
from experiments.config.schema import Config
from experiments.gates import Gate
from experiments.gates.condition import Measure
from experiments.gates.power import (
    DEFAULT_EFFECT,
    EffectTarget,
    Question,
    fewest_games,
    games_needed,
    questions,
)
from experiments.gates.sequential import MIN_FIRST_LOOK
from experiments.gates.standard import MIN_DIFFERING_PAIRS
from experiments.kinds.run.forecast import expected_target, sample_figures, sample_size
from experiments.kinds.run.pilot import Sample, adjust_for_luck
from experiments.statistics.bounds import CONFIDENCE, POWER, mean_bounds

OTHER_EFFECTS = (0.02, 0.05, 0.1, 0.2, 0.5)
_FACTORS, _WORTH_SAVING = (1, 2, 3, 4, 6, 8, 12, 16), 0.1
# Scores have a long tail (a kurtosis near 7), so a spread is as uncertain as one from a normal
# sample of a third the size: 2 / (kurtosis - 1).
_FREEDOM_A_GAME = 1 / 3


class Effect(NamedTuple):
    """The size of the difference that an experiment should find."""

    size: float
    is_share: bool  # of the baseline's mean or of the bar, and not in points


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user has fixed of a plan."""

    effect: Effect | None = None  # default: what the gate asks for, or more if the pilot shows it
    sd: float | None = None
    power: float = POWER
    variants: int = 1  # of the sweep, which share the 5% of error


class _Goal(NamedTuple):
    question: Question
    target: EffectTarget
    effect: float
    source: Literal["given", "pilot", "asked"]  # of the effect


def planned_games(
    sd: float,
    effect: float,
    gate: Gate | None,
    power: float = POWER,
    pilot: int = 0,
    variants: int = 1,
    skewness: float = 0.0,
) -> int:
    """Return the games that find an `effect`: more if `sd` is from only a few `pilot` games.

    A negative `skewness`, a long tail on the side of the bound, widens that and so needs more too.
    """
    if pilot:
        from scipy.special import nctdtrit, ndtri

        # Averaged over pilots, the chance of finding the effect follows a noncentral t.
        bound, freedom = -float(ndtri((1 - CONFIDENCE) / variants)), _FREEDOM_A_GAME * (pilot - 1)
        sd *= float(nctdtrit(freedom, bound, power) / (bound + ndtri(power)))
    games = max(_fewest_planned(gate), games_needed(sd, effect, gate, power, variants))
    if skewness < 0:
        plain, skewed = (mean_bounds(0, sd, each, games, variants)[0] for each in (0, skewness))
        left = max(effect - (plain - skewed), effect / 2)  # the widening falls as games are added
        games = max(games, games_needed(sd, left, gate, power, variants))
    return games


def make_plan(config: Config, sample: Sample, request: Request) -> dict[str, Any]:
    """Make the plan that `drop7 plan --json` prints. Times need a `sample` of every arm."""
    luck_seconds = 0.0
    if config.luck_adjust and sample:
        sample, luck_seconds = adjust_for_luck(sample, config)
    whole, factor = sample.keys() == config.arms.keys(), config.baseline_factor
    figures, workers = sample_figures(sample, factor), config.workers or cpu_count()
    pilot = sample_size(sample) if figures else 0

    goals = [_goal(each, figures, pilot, config, request) for each in _questions(config, request)]
    goal = max(goals, key=lambda each: each.target.sd / each.effect)
    target, measure = goal.target, goal.target.measure
    kinds = {measure.adjusted: target.sd}
    if config.luck_adjust and measure.quantity == "score" and request.sd is None:
        twin = goal.question._replace(measure=measure._replace(adjusted=not measure.adjusted))
        kinds[not measure.adjusted] = expected_target(twin, figures, config).sd

    fewest = _fewest_planned(config.gate)
    if measure.paired and "paired.ties" in figures:
        fewest = max(fewest, _games_to_differ(pilot, figures["paired.ties"], request.power))

    def game_seconds(adjusted: bool) -> dict[str, float]:
        return {
            arm: float((rows["seconds"] + adjusted * luck_seconds * rows["moves"]).mean())
            for arm, rows in sample.items()
        }

    def cost(effect: float, adjusted: bool) -> dict[str, Any]:
        sd, measured_on, skewness = kinds[adjusted], 0, 0.0
        if request.sd is None:
            tested = measure._replace(adjusted=adjusted)
            measured_on, skewness = pilot, _skewness(tested, figures, config.gate)
        games = planned_games(
            sd, effect, config.gate, request.power, measured_on, request.variants, skewness
        )
        games, seconds = max(games, fewest), game_seconds(adjusted)
        each = seconds.get("candidate", 0) + factor * seconds.get("baseline", 0)
        return {"games": games, "seconds": games * each / workers if whole else None}

    others = (share * target.scale for share in OTHER_EFFECTS)
    effects = [goal.effect, *(each for each in others if not math.isclose(each, goal.effect))]
    can_vary = not (config.gate and config.gate.sequential) and request.sd is None
    advice = None
    if whole and figures and measure.paired and can_vary:
        advice = _baseline_advice(measure, figures, game_seconds(measure.adjusted), factor)
    spread_from = "prior" if not pilot else "games" if whole else "one arm"
    return {
        "statistic": measure.mean,
        "effect": goal.effect,
        "effect_from": goal.source,
        **cost(goal.effect, measure.adjusted),
        "fewest_games": fewest,
        "power": request.power,
        "variants": request.variants,
        "workers": workers,
        "sd": target.sd,
        "spread_from": spread_from if request.sd is None else "given",
        "pilot_games": pilot,
        "seen": figures.get(measure.mean),
        "scale": target.scale,
        "baseline_advice": advice,
        "effects": [
            {"effect": effect}
            | {"adjusted" if kind else "raw": cost(effect, kind) for kind in sorted(kinds)}
            for effect in sorted(effects)
        ],
    }


def _baseline_advice(
    measure: Measure, figures: dict[str, Any], costs: dict[str, float], current: int
) -> dict[str, float] | None:
    """Find the `baseline_factor` that needs least time, if that is clearly less than now.

    Args:
        measure: The difference that is tested.
        figures: The pilot's statistics.
        costs: The CPU seconds of one game of each arm.
        current: The config's factor, which the figures are for.
    """
    own, other = (figures[measure._replace(block=arm).sd] ** 2 for arm in ("candidate", "baseline"))
    # More games shrink only the baseline's part of the variance. Arms that play alike have none.
    shrinking = max(0, min(other, current * (figures[measure.sd] ** 2 - own)))

    def variance(factor: int) -> float:
        return own + shrinking / factor

    def time(factor: int) -> float:
        return variance(factor) * (costs["candidate"] + factor * costs["baseline"])

    best = min(_FACTORS, key=time)
    if time(best) >= (1 - _WORTH_SAVING) * time(current):
        return None
    shares = {"games": variance(best) / variance(current), "time": time(best) / time(current)}
    return {"baseline_factor": best, **shares}


def _fewest_planned(gate: Gate | None) -> int:
    return max(MIN_FIRST_LOOK, fewest_games(gate) if gate else 0)


def _skewness(measure: Measure, figures: dict[str, Any], gate: Gate | None) -> float:
    """Return a pilot's skewness, mirrored if the `gate` tests an upper bound."""
    skewness = figures.get(measure.spread("skewness"), 0.0)
    tested = (each.statistic for each in gate.conditions) if gate else ()
    is_upper = any(name.endswith("upper") and name in measure.bounds for name in tested)
    return -skewness if is_upper else skewness


def _games_to_differ(pilot: int, ties: int, power: float) -> int:
    """Return the games in which enough pairs differ for a bound, if most of a pilot's tied."""
    from scipy.special import gammaincinv

    if 2 * ties <= pilot:
        return 0
    share = max(pilot - ties, 1) / pilot
    return math.ceil(gammaincinv(MIN_DIFFERING_PAIRS, power) / share)  # as a Poisson count


def _questions(config: Config, request: Request) -> list[Question]:
    """The gate's. An effect or a spread is of the score, unless the gate asks only of lifetime."""
    paired = config.baseline is not None
    asked = questions(config.gate, paired=paired) if config.gate else []
    if request.effect or request.sd is not None:
        asked = [each for each in asked if each.measure.quantity == "score"] or asked
    ungated = Measure("paired" if paired else "candidate", adjusted=config.luck_adjust)
    return asked or [Question(ungated)]


def _goal(
    question: Question, figures: dict[str, Any], pilot: int, config: Config, request: Request
) -> _Goal:
    target = expected_target(question, figures, config)
    if not target.scale:
        raise SettingError("plan", "the pilot's mean is 0, so there is no effect to plan for")
    # A pilot's own gap is partly luck, so only its bound is counted on.
    has_bar = question.measure.paired or question.bar
    shown = 0
    if pilot and has_bar:
        skewness = figures.get(question.measure.spread("skewness"), 0)
        lower, upper = mean_bounds(target.gap, target.sd, skewness, pilot)
        shown = max(lower, -upper)
    if request.sd is not None:
        target = target._replace(sd=request.sd)
    if effect := request.effect:
        size = effect.size * (target.scale if effect.is_share else 1)
        return _Goal(question, target, size, "given")
    asked = target.asked or DEFAULT_EFFECT * target.scale
    return _Goal(question, target, max(asked, shown), "pilot" if shown > asked else "asked")
