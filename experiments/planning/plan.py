"""The games and the time that an experiment needs, to find an effect of a given size."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from joblib import cpu_count

from drop7 import SettingError
from experiments.config.schema import Config
from experiments.gates import Gate
from experiments.gates.measure import Measure
from experiments.gates.power import (
    DEFAULT_EFFECT,
    EffectTarget,
    Question,
    fewest_games,
    games_needed,
    questions,
)
from experiments.gates.sequential import MIN_FIRST_LOOK
from experiments.planning.forecast import expected_target, sample_figures, sample_size
from experiments.planning.pilot import Sample, adjust_for_luck
from experiments.statistics.summary import CONFIDENCE, POWER, bounds_among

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
    """What the user has fixed of a plan: the effect, the standard deviation and the power."""

    effect: Effect | None = None  # default: what the gate asks for, or more if the pilot shows it
    sd: float | None = None
    power: float = POWER


class _Goal(NamedTuple):
    question: Question
    target: EffectTarget
    effect: float
    source: Literal["given", "pilot", "asked"]  # of the effect


def planned_games(
    sd: float, effect: float, gate: Gate | None, power: float = POWER, pilot: int = 0
) -> int:
    """Return the games that find an `effect`: more if `sd` is from only a few `pilot` games."""
    if pilot:
        from scipy.special import nctdtrit, ndtri

        # Averaged over pilots, the chance of finding the effect follows a noncentral t.
        bound, freedom = float(ndtri(CONFIDENCE)), _FREEDOM_A_GAME * (pilot - 1)
        sd *= float(nctdtrit(freedom, bound, power) / (bound + ndtri(power)))
    return max(_fewest_planned(gate), games_needed(sd, effect, gate, power))


def make_plan(config: Config, sample: Sample, request: Request) -> dict[str, Any]:
    """Make the plan that `drop7 plan --json` prints. Times need a `sample` of every arm."""
    luck_seconds = 0.0
    if config.luck_adjust and sample:
        sample, luck_seconds = adjust_for_luck(sample, config)
    seconds = {arm: float(rows["seconds"].mean()) for arm, rows in sample.items()}
    game_seconds = seconds.get("candidate", 0) + config.baseline_factor * seconds.get("baseline", 0)
    whole = sample.keys() == config.arms.keys()
    figures, workers = sample_figures(sample), config.workers or cpu_count()
    pilot = sample_size(sample) if figures else 0

    goals = [_goal(each, figures, pilot, request) for each in _questions(config, request)]
    goal = max(goals, key=lambda each: each.target.sd / each.effect)
    target, measure = goal.target, goal.target.measure
    kinds = {measure.adjusted: target.sd}
    if config.luck_adjust and measure.quantity == "score" and request.sd is None:
        twin = goal.question._replace(measure=measure._replace(adjusted=not measure.adjusted))
        kinds[not measure.adjusted] = expected_target(twin, figures).sd

    def cost(effect: float, adjusted: bool) -> dict[str, Any]:
        measured_on = pilot if request.sd is None else 0
        games = planned_games(kinds[adjusted], effect, config.gate, request.power, measured_on)
        each = game_seconds + adjusted * luck_seconds
        return {"games": games, "seconds": games * each / workers if whole else None}

    others = (share * target.scale for share in OTHER_EFFECTS)
    effects = [goal.effect, *(each for each in others if not math.isclose(each, goal.effect))]
    can_vary = not (config.gate and config.gate.sequential) and request.sd is None
    advice = None
    if whole and figures and measure.paired and can_vary:
        luck_share = measure.adjusted * luck_seconds / sum(_moves_by_arm(sample).values())
        costs = {
            arm: seconds[arm] + luck_share * float(rows["moves"].mean())
            for arm, rows in sample.items()
        }
        played = len(sample["baseline"]["score"]) // pilot
        advice = _baseline_advice(measure, figures, costs, played, config.baseline_factor)
    spread_from = "prior" if not pilot else "games" if whole else "one arm"
    return {
        "statistic": measure.mean,
        "effect": goal.effect,
        "effect_from": goal.source,
        **cost(goal.effect, measure.adjusted),
        "fewest_games": _fewest_planned(config.gate),
        "power": request.power,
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


def _moves_by_arm(sample: Sample) -> dict[str, float]:
    """Count each arm's moves, for one seed of the candidate's."""
    return {arm: float(rows["moves"].sum()) / sample_size(sample) for arm, rows in sample.items()}


def _baseline_advice(
    measure: Measure, figures: dict[str, Any], costs: dict[str, float], played: int, current: int
) -> dict[str, float] | None:
    """Find the `baseline_factor` that needs least time, if that is clearly less than now.

    Args:
        measure: The difference that is tested.
        figures: The pilot's statistics.
        costs: The CPU seconds of one game of each arm.
        played: The factor that the pilot was played with.
        current: The config's factor.
    """
    own, other = (figures[measure._replace(block=arm).sd] ** 2 for arm in ("candidate", "baseline"))
    # More games shrink only the baseline's part of the variance. Arms that play alike have none.
    shrinking = max(0, min(other, played * (figures[measure.sd] ** 2 - own)))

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


def _questions(config: Config, request: Request) -> list[Question]:
    """The gate's. An effect or a spread is of the score, unless the gate asks only of lifetime."""
    paired = config.baseline is not None
    asked = questions(config.gate, paired=paired) if config.gate else []
    if request.effect or request.sd is not None:
        asked = [each for each in asked if each.measure.quantity == "score"] or asked
    ungated = Measure("paired" if paired else "candidate", adjusted=config.luck_adjust)
    return asked or [Question(ungated)]


def _goal(question: Question, figures: dict[str, Any], pilot: int, request: Request) -> _Goal:
    target = expected_target(question, figures)
    if not target.scale:
        raise SettingError("plan", "the pilot's mean is 0, so there is no effect to plan for")
    # A pilot's own gap is partly luck, so only its bound is counted on.
    has_bar = question.measure.paired or question.bar
    shown = bounds_among(abs(target.gap), target.sd, pilot)[0] if pilot and has_bar else 0
    if request.sd is not None:
        target = target._replace(sd=request.sd)
    if effect := request.effect:
        size = effect.size * (target.scale if effect.is_share else 1)
        return _Goal(question, target, size, "given")
    asked = target.asked or DEFAULT_EFFECT * target.scale
    return _Goal(question, target, max(asked, shown), "pilot" if shown > asked else "asked")
