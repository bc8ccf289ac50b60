"""The spread to expect before a run's games exist: from stored games, or else from a prior."""

import math
from collections.abc import Mapping
from typing import Any

from experiments.config.schema import Config, Seeds
from experiments.gates.condition import Measure
from experiments.gates.power import (
    EffectTarget,
    Question,
    fewest_games,
    games_to_resolve,
    questions,
    smallest_effect,
)
from experiments.kinds.run.registration import fingerprints_of
from experiments.playing.workspace import Workspace
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import summarise
from experiments.storage.fingerprint import Fingerprint
from experiments.storage.game_store import ArmRows, GameStore, Rows, select
from experiments.utils.nested import flatten

# The prior, rounded from the runs under results/findings/. docs/statistics.md gives their range.
PRIOR_MOVES = 90
PRIOR_RISES, PRIOR_POINTS = 17, 11_000  # in so many moves; the points are those without the bonus
PRIOR_SPREAD = 0.6  # one game's standard deviation over the mean; the arms are independent
ADJUSTED_SPREAD = 0.45  # the share of that standard deviation that luck adjustment leaves

MIN_PILOT = 16  # fewer games say less about the spread than the prior does
_MOST_STORED = 1024
_BLOCKS_SEARCHED = 16

Pilot = dict[str, Rows]  # the games that a forecast goes by: each arm's, on the same seeds


def power_warning(config: Config) -> str | None:
    """Warn of a run that has too few games for its gate, whatever their results."""
    gate, planned = config.gate, config.seeds.games
    if gate and planned < (fewest := fewest_games(gate)):
        return f"gate {gate.name} cannot pass with seeds.games={planned}: it needs {fewest:,}"
    return None


def power_forecast(config: Config, workspace: Workspace, variants: int = 1) -> str | None:
    """Say how large an effect one of a job's `variants` can detect, if its gate asks for less."""
    gate, planned = config.gate, config.seeds.games
    if gate is None or planned < 2:
        return None
    figures = pilot_figures(stored_pilot(config, workspace), config.baseline_factor)
    asked = questions(gate, paired=config.baseline is not None)
    targets = [expected_target(question, figures, config) for question in asked]
    if not targets or planned >= (needed := games_to_resolve(gate, targets, variants)):
        return None
    hardest = max(targets, key=lambda target: games_to_resolve(gate, [target], variants))
    smallest = smallest_effect(hardest.sd, planned, gate, variants=variants)
    share = smallest / (hardest.scale or math.inf)
    each = f" for each of {variants:,} variants" if variants > 1 else ""
    return (
        f"Going by {'stored games' if figures else 'a typical spread'}, {planned:,} games can "
        f"detect an effect of {share:.0%} or more. For a smaller one, gate {gate.name} needs "
        f"about {needed:,} games{each}; see drop7 plan."
    )


def stored_pilot(config: Config, workspace: Workspace) -> Pilot:
    """Return stored games of both arms on the same seeds, or else of one arm, or else none."""
    fingerprints, store, ledger = (
        fingerprints_of(config, workspace),
        workspace.store,
        workspace.ledger,
    )
    latest = [use.block for use in ledger.seed_uses() if use.played][-_BLOCKS_SEARCHED:]
    own = config.seeds.block
    blocks = dict.fromkeys((each.start, each.games) for each in (own, *latest))
    pilots = [
        _stored_on(Seeds(start, min(games, _MOST_STORED)), fingerprints, store)
        for start, games in blocks
    ]
    return max(pilots, key=lambda pilot: (len(pilot), pilot_size(pilot)))


def pilot_size(pilot: Pilot) -> int:
    """Count the seeds that every arm of a `pilot` has played."""
    return min((len(rows["score"]) for rows in pilot.values()), default=0)


def pilot_figures(pilot: Pilot, factor: int) -> dict[str, Any]:
    """Summarise a `pilot` by dotted path, for a run whose `baseline_factor` is `factor`.

    Empty if the games are too few to go by.
    """
    games, plain = pilot_size(pilot), Bootstrap(resamples=0)
    if games < MIN_PILOT:
        return {}
    if len(pilot) == 1:
        return flatten({arm: summarise(pilot[arm], None, plain)["candidate"] for arm in pilot})
    candidate, baseline = pilot["candidate"], pilot["baseline"]
    if len(baseline["score"]) == factor * games:
        return flatten(summarise(candidate, baseline, plain))
    figures = flatten(summarise(candidate, select(baseline, slice(games)), plain))
    score = Measure("paired")
    for measure in (score, score._replace(adjusted=True), score._replace(quantity="moves")):
        if measure.sd in figures:
            own = figures[measure._replace(block="candidate").sd]
            figures[measure.sd] = _sd_with_factor(figures[measure.sd], own, factor)
    return figures


def expected_target(question: Question, figures: Mapping[str, Any], config: Config) -> EffectTarget:
    """Work out how hard a `question` is, with the prior for whatever the `figures` lack."""
    measure = question.measure
    if measure.sd in figures:
        return question.target(figures)
    raw = measure._replace(adjusted=False)
    known = dict(figures) if raw.sd in figures else _prior(raw, question.bar, figures, config)
    share = _left_by_adjustment(figures) if measure.adjusted else 1
    return question.target(
        known | {measure.mean: known[raw.mean], measure.sd: share * known[raw.sd]}
    )


def _left_by_adjustment(figures: Mapping[str, Any]) -> float:
    """Return the share of a standard deviation that is left: as in an adjusted arm, if any."""
    ratios = (figures.get(f"{arm}.adjusted.variance_ratio") for arm in ("candidate", "baseline"))
    return next(map(math.sqrt, filter(None, ratios)), ADJUSTED_SPREAD)


def _prior(
    measure: Measure, bar: float, figures: Mapping[str, Any], config: Config
) -> dict[str, Any]:
    moves = min(PRIOR_MOVES, config.rules.max_moves)
    score = (PRIOR_POINTS + PRIOR_RISES * config.rules.level_bonus) * moves / PRIOR_MOVES
    typical = score if measure.quantity == "score" else moves
    if not measure.paired:  # a bar is set where the mean may be
        return {measure.mean: bar or typical, measure.sd: PRIOR_SPREAD * abs(bar or typical)}
    baseline = measure._replace(block="baseline")
    known = baseline if baseline.sd in figures else measure._replace(block="candidate")
    mean = figures.get(known.mean, typical)
    own = figures.get(known.sd, PRIOR_SPREAD * mean)
    sd = _sd_with_factor(math.sqrt(2) * own, own, config.baseline_factor)
    return {baseline.mean: mean, measure.mean: None, measure.sd: sd}


def _sd_with_factor(pair: float, candidate: float, factor: int) -> float:
    """Return a difference's standard deviation, from a plain `pair`'s and the `candidate`'s.

    The `factor` divides the baseline's variance, and also its covariance with the candidate.
    """
    return math.sqrt(candidate**2 + (pair**2 - candidate**2) / factor)


def _stored_on(seeds: Seeds, fingerprints: Mapping[str, Fingerprint], store: GameStore) -> Pilot:
    arms = {arm: ArmRows(seeds) for arm in fingerprints}
    for arm, games in arms.items():
        for rows in store.read(fingerprints[arm], seeds):
            games.add(rows)
    # Only up to the first gap, since the games that an interrupted run finished are the short ones.
    enough = {arm: games for arm, games in arms.items() if games.unbroken() >= MIN_PILOT}
    count = min((games.unbroken() for games in enough.values()), default=0)
    return {arm: select(games.rows, slice(count)) for arm, games in enough.items()}
