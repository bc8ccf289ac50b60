"""The games and the time that an experiment needs, to find an effect of a given size."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from joblib import cpu_count

from drop7 import SettingError
from experiments.config.load import Job
from experiments.config.schema import MAX_GAMES, Config, Seeds
from experiments.gates import Gate
from experiments.gates.condition import Measure
from experiments.gates.elimination import likely_stops
from experiments.gates.gate import MIN_FIRST_LOOK
from experiments.gates.power import (
    DEFAULT_EFFECT,
    EffectTarget,
    Question,
    fewest_games,
    games_needed,
    most_games,
    questions,
)
from experiments.gates.standard import MIN_DIFFERING_PAIRS
from experiments.kinds.run.forecast import (
    MIN_PILOT,
    Pilot,
    expected_target,
    pilot_figures,
    pilot_size,
    stored_pilot,
)
from experiments.kinds.run.playthrough import ProgressLine, play_arms
from experiments.kinds.run.race import is_race, why_no_race
from experiments.kinds.run.ranking import settings_label
from experiments.kinds.run.record import Run
from experiments.kinds.run.registration import check_gate, game_specs
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.reports.view import Row, Table, Text, View
from experiments.seeds import PILOTS, SeedBlock, refuse_reserved
from experiments.statistics.bounds import CONFIDENCE, POWER, mean_bounds
from experiments.statistics.summary import ADJUSTED
from experiments.storage.game_store import Rows, select
from experiments.utils.nested import flatten
from experiments.utils.text import clock, count, figure, number

OTHER_EFFECTS = (0.02, 0.05, 0.1, 0.2, 0.5)
_FACTORS, _WORTH_SAVING = (1, 2, 3, 4, 6, 8, 12, 16), 0.1
# Scores have a long tail (a kurtosis near 7), so a spread is as uncertain as one from a normal
# sample of a third the size: 2 / (kurtosis - 1).
_FREEDOM_A_GAME = 1 / 3
_GAMES_TIMED, _GAMES_ADJUSTED = 16, 256


class Effect(NamedTuple):
    """The size of the difference that an experiment should find."""

    size: float
    is_share: bool  # of the baseline's mean or of the bar, and not in points


@dataclass(frozen=True, kw_only=True)
class PlanSettings:
    """What the user has fixed of a plan."""

    effect: Effect | None = None  # default: what the gate asks for, or more if the pilot shows it
    sd: float | None = None
    power: float = POWER
    variants: int = 1  # of the sweep, which share the 5% of error


@dataclass(frozen=True, kw_only=True)
class Plan(View):
    """The games that an experiment needs. Its table has the games and the time for each effect.

    Attributes:
        games: The value for `seeds.games`. In a sweep, the most that any variant needs.
        variants: Every figure of each variant's plan, as `drop7 plan --json` prints them.
    """

    games: int
    variants: Sequence[Row]


class _Goal(NamedTuple):
    question: Question
    target: EffectTarget
    effect: float
    source: Literal["given", "pilot", "asked"]  # of the effect


def plan_job(
    job: Job[Config], pilot: Run | int, settings: PlanSettings, observer: Observer
) -> Plan:
    """Plan each variant of a `job`, from a saved run or from so many games of a `pilot`.

    With a pilot of 0 games, stored games stand in for it, or else a typical spread.
    """
    settings, line = replace(settings, variants=len(job.variants)), ProgressLine(observer)
    races, planned, pilots = is_race(job), [], []
    with observer, Workspace(job.site, observer) as workspace:
        for config in (variant.config for variant in job.variants):
            refuse_reserved(config.seeds.start, config.all_seeds.games, setting="seeds.start")
            check_gate(config, workspace)
        for index, variant in enumerate(job.variants, 1):
            config, luck_seconds = variant.config, 0.0
            if job.swept:
                line.heading = f"[{index}/{len(job.variants)}] {settings_label(variant.varied)}"
            played = _pilot_games(config, pilot, workspace, line)
            if config.luck_adjust and played:
                # In a workspace of its own, since luck that is remembered would take no time.
                with Workspace(job.site, observer) as timed:
                    played, luck_seconds = adjust_for_luck(played, config, timed)
            figures = make_plan(config, played, settings, luck_seconds)
            figures |= {"varied": variant.varied} if job.swept else {}
            planned.append((line.heading or job.name, config, figures))
            pilots.append(played.get("candidate"))
    if not job.swept:
        return plan_view(*planned[0])
    games = max(figures["games"] for *_, figures in planned)
    advice = [f"For every variant: seeds.games={games}"]
    sound = [rows for rows in pilots if rows and len(rows["score"]) >= MIN_PILOT]
    if len(sound) == len(pilots) > 1 and not why_no_race(job):
        for size in dict.fromkeys([job.common.seeds.games] * races + [games]):
            stops, saving = _saving(sound, size)
            advice.append(saving)
        for (*_, figures), stop in zip(planned, stops, strict=True):
            figures["elimination"] = {"games": stop, "of": games}
    elif races and len(pilots) > 1:
        advice.append(f"To see what eliminate=true is likely to save, add --pilot {2 * MIN_PILOT}.")
    plans = [plan_view(*each) for each in planned]
    return Plan(
        name=job.name,
        rows=[row for plan in plans for row in plan.rows],
        conclusion=list(map(Text, advice)),
        children=plans,
        games=games,
        variants=[figures for plan in plans for figures in plan.variants],
    )


def _saving(pilots: Sequence[Rows], games: int) -> tuple[list[int], str]:
    """Forecast how many of its `games` each candidate would play in a race, and put it in words."""
    stops = likely_stops([rows.get(ADJUSTED, rows["score"]) for rows in pilots], games)
    lead, dropped = f"With seeds.games={games}, eliminate=true is likely to", np.sum(stops < games)
    if not dropped:
        return stops.tolist(), f"{lead} save little, since the pilot's variants are close."
    time = np.average(stops, weights=[rows["seconds"].mean() + 1e-12 for rows in pilots]) / games
    return stops.tolist(), (
        f"{lead} drop {dropped:,} of {len(stops):,} variants, and save about "
        f"{1 - stops.mean() / games:.0%} of the candidates' games and {1 - time:.0%} of their time."
    )


def _pilot_games(
    config: Config, pilot: Run | int, workspace: Workspace, line: ProgressLine
) -> Pilot:
    """A pilot is played on other seeds than the experiment's own, which must stay unseen."""
    if isinstance(pilot, Run):
        return pilot.rows(with_columns=True)
    if not pilot:
        has_store = workspace.site.reuse and workspace.results_dir.exists()
        return stored_pilot(config, workspace) if has_store else {}
    if config.tape.rounds:
        raise SettingError("tape.rounds", "a pilot needs other games than these; use tape=hidden")
    block = SeedBlock(PILOTS.start, pilot * config.baseline_factor)
    if block.overlaps(config.all_seeds.block):
        block = SeedBlock(config.all_seeds.stop, block.games)
    seeds = Seeds(block.start, pilot)
    workspace.refuse_impure(config.arms, config.rules)
    workspace.ledger.record_played(block, f"pilot of {config.name}")
    workspace.check_stored(game_specs(config, seeds))
    return play_arms(config, seeds, workspace, line).games


def adjust_for_luck(pilot: Pilot, config: Config, workspace: Workspace) -> tuple[Pilot, float]:
    """Return a `pilot` with adjusted scores, and the CPU seconds that they take for each move."""
    from experiments.playing.luck import adjust_arms

    is_adjusted = all(ADJUSTED in rows for rows in pilot.values())
    seeds = _GAMES_TIMED if is_adjusted else _GAMES_ADJUSTED
    games, terms, seconds = {}, {}, 0.0
    for arm, rows in pilot.items():
        games[arm] = select(rows, slice(seeds * len(rows["seed"]) // pilot_size(pilot)))
        before = workspace.seconds
        terms[arm] = workspace.luck(games[arm], config.luck, config.rules, config.tape.source)
        seconds = max(seconds, (workspace.seconds - before) / int(games[arm]["moves"].sum()))
    return pilot if is_adjusted else adjust_arms(games, terms, config.luck), seconds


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


def make_plan(
    config: Config, played: Pilot, settings: PlanSettings, luck_seconds: float = 0.0
) -> dict[str, Any]:
    """Work out the figures that `drop7 plan --json` prints.

    Args:
        config: The experiment.
        played: Its pilot. Times need games of every arm.
        settings: What the user has fixed.
        luck_seconds: The CPU time that luck adjustment takes for each move.
    """
    whole, factor = played.keys() == config.arms.keys(), config.baseline_factor
    figures, workers = pilot_figures(played, factor), config.workers or cpu_count()
    pilot = pilot_size(played) if figures else 0

    goals = [_goal(each, figures, pilot, config, settings) for each in _questions(config, settings)]
    goal = max(goals, key=lambda each: each.target.sd / each.effect)
    target, measure = goal.target, goal.target.measure
    kinds = {measure.adjusted: target.sd}
    if config.luck_adjust and measure.quantity == "score" and settings.sd is None:
        twin = goal.question._replace(measure=measure._replace(adjusted=not measure.adjusted))
        kinds[not measure.adjusted] = expected_target(twin, figures, config).sd

    fewest = _fewest_planned(config.gate)
    if measure.paired and "paired.ties" in figures:
        fewest = max(fewest, _games_to_differ(pilot, figures["paired.ties"], settings.power))

    def game_seconds(adjusted: bool) -> dict[str, float]:
        return {
            arm: float((rows["seconds"] + adjusted * luck_seconds * rows["moves"]).mean())
            for arm, rows in played.items()
        }

    def cost(effect: float, adjusted: bool) -> dict[str, Any]:
        sd, measured_on, skewness = kinds[adjusted], 0, 0.0
        if settings.sd is None:
            tested = measure._replace(adjusted=adjusted)
            measured_on, skewness = pilot, _skewness(tested, figures, config.gate)
        games = planned_games(
            sd, effect, config.gate, settings.power, measured_on, settings.variants, skewness
        )
        games, seconds = max(games, fewest), game_seconds(adjusted)
        each = seconds.get("candidate", 0) + factor * seconds.get("baseline", 0)
        return {"games": games, "seconds": games * each / workers if whole else None}

    others = (share * target.scale for share in OTHER_EFFECTS)
    effects = [goal.effect, *(each for each in others if not math.isclose(each, goal.effect))]
    can_vary = not (config.gate and config.gate.sequential) and settings.sd is None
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
        "power": settings.power,
        "variants": settings.variants,
        "workers": workers,
        "sd": target.sd,
        "spread_from": spread_from if settings.sd is None else "given",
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


def _questions(config: Config, settings: PlanSettings) -> list[Question]:
    """The gate's. An effect or a spread is of the score, unless the gate asks only of lifetime."""
    paired = config.baseline is not None
    asked = questions(config.gate, paired=paired) if config.gate else []
    if settings.effect or settings.sd is not None:
        asked = [each for each in asked if each.measure.quantity == "score"] or asked
    ungated = Measure("paired" if paired else "candidate", adjusted=config.luck_adjust)
    return asked or [Question(ungated)]


def _goal(
    question: Question, figures: dict[str, Any], pilot: int, config: Config, settings: PlanSettings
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
    if settings.sd is not None:
        target = target._replace(sd=settings.sd)
    if effect := settings.effect:
        size = effect.size * (target.scale if effect.is_share else 1)
        return _Goal(question, target, size, "given")
    asked = target.asked or DEFAULT_EFFECT * target.scale
    return _Goal(question, target, max(asked, shown), "pilot" if shown > asked else "asked")


def plan_view(name: str, config: Config, plan: Row) -> Plan:
    """Put the figures of `make_plan` into words and a table."""
    return Plan(
        name=name,
        about=list(_about(config, plan)),
        rows=[plan.get("varied", {}) | flatten(row) for row in plan["effects"]],
        tables=[_effects_table(plan)],
        conclusion=list(map(Text, _advice(config, plan))),
        games=plan["games"],
        variants=[plan],
    )


def _about(config: Config, plan: Row) -> Iterator[str]:
    statistic = plan["statistic"]
    sources = {
        "given": "as given",
        "games": f"over {count(plan['pilot_games'], 'seed')}",
        "one arm": f"from {count(plan['pilot_games'], 'stored game')} of one arm",
        "prior": f"a typical figure, which a pilot of {MIN_PILOT} games would replace",
    }
    seen = "" if plan["seen"] is None else f" was {figure(plan['seen'])}, and"
    kind = " (raw)" if "score" in statistic and "adjusted" not in statistic else ""
    unit = "pair" if statistic.startswith("paired.") else "game"
    yield (
        f"{statistic}{kind}{seen} has a standard deviation of {number(plan['sd'])} "
        f"a {unit} ({sources[plan['spread_from']]})."
    )
    if plan["spread_from"] == "given" and (config.baseline_factor > 1 or config.luck_adjust):
        yield "That is taken to include what baseline_factor and luck_adjust do to it."
    if plan["variants"] > 1:
        yield f"The games allow for a bound that holds for all {plan['variants']:,} variants."


def _advice(config: Config, plan: Row) -> Iterator[str]:
    paired, games = plan["statistic"].startswith("paired."), plan["games"]
    if plan["effect_from"] == "pilot":
        yield "Those games show an effect of at least the size below. For a smaller one: --effect."
    whole = f"{'a baseline of ' if paired else ''}{number(plan['scale'])}"
    unit = "moves" if "moves" in plan["statistic"] else "points"
    size = f"{figure(plan['effect'])} {unit} ({_share(plan['effect'], plan)} of {whole})"
    chance = f"{100 * plan['power']:g}%"
    yield f"To find an effect of {size} with a chance of {chance}: seeds.games={games}"
    allowed = most_games(config.gate) if config.gate else None
    if allowed is not None and games > allowed:
        yield f"The gate allows {count(allowed, 'game')} at most, too few for so small an effect."
        return
    if config.tape.rounds and games > (rounds := len(config.tape.scripts)):
        yield f"tape.rounds has only {count(rounds, 'round')}, too few for so small an effect."
        return
    if games > MAX_GAMES:
        yield f"That is over the limit of {MAX_GAMES:,} games in a run."
    elif plan["seconds"] is None:
        yield "The time is unknown until both arms have played: add --pilot 8."
    else:
        at_most = "at most " if config.gate and config.gate.sequential else ""
        workers = count(plan["workers"], "worker")
        yield f"That takes {at_most}about {clock(plan['seconds'])} on {workers}."
        if config.backend.kind == "dask" and not config.workers:
            yield "For the time on your cluster, give its threads as workers=N."
    if advice := plan["baseline_advice"]:
        yield (
            f"With baseline_factor={advice['baseline_factor']}, about {advice['games']:.0%} of "
            f"those seeds would do, in {advice['time']:.0%} of the time."
        )
    if games <= MAX_GAMES:
        yield "For seeds that nothing has played, add seeds.start=fresh."


def _effects_table(plan: Row) -> Table:
    kinds = [kind for kind in ("raw", "adjusted") if kind in plan["effects"][0]]
    headers = (header for kind in kinds for header in (f"games, {kind}", "time"))
    rows = []
    for row in plan["effects"]:
        cells = [_share(row["effect"], plan), number(row["effect"], int(plan["scale"] < 1000))]
        for cost in (row[kind] for kind in kinds):
            seconds = cost["seconds"]
            cells += [number(cost["games"]), "-" if seconds is None else clock(seconds)]
        rows.append(cells)
    fewest = plan["fewest_games"]
    is_reached = any(row[kind]["games"] == fewest for row in plan["effects"] for kind in kinds)
    notes = [f"No plan is under {fewest:,} games."] * is_reached
    return Table(["effect", "", *headers], rows, labels=0, notes=notes)


def _share(effect: float, plan: Row) -> str:
    return f"{100 * effect / plan['scale']:.3g}%"
