"""The spread to expect before a run's games exist: from stored games, or else from a prior."""

import math
from collections.abc import Mapping
from typing import Any

from experiments.config.schema import Config, Seeds
from experiments.gates import Ledger
from experiments.gates.measure import Measure
from experiments.gates.power import (
    EffectTarget,
    Question,
    fewest_games,
    games_to_resolve,
    questions,
    smallest_effect,
)
from experiments.statistics.bootstrap import Bootstrap
from experiments.statistics.summary import summarise
from experiments.storage.fingerprint import Fingerprint
from experiments.storage.game_store import GameStore
from experiments.storage.rows import ArmRows, Rows, select
from experiments.utils.nested import flatten

# The prior, rounded from the runs under results/findings/. docs/statistics.md gives their range.
PRIOR_MEANS = {"score": 300_000, "moves": 90}
PRIOR_SPREAD = 0.6  # one game's standard deviation over the mean; the arms are independent
ADJUSTED_SPREAD = 0.45  # the share of that standard deviation that luck adjustment leaves

MIN_SAMPLE = 16  # fewer games say less about the spread than the prior does
_MAX_SAMPLE = 1024
_BLOCKS_SEARCHED = 16


def power_warning(config: Config) -> str | None:
    """Warn of a run that has too few games for its gate, whatever their results."""
    gate, planned = config.gate, config.seeds.games
    if gate and planned < (fewest := fewest_games(gate)):
        return f"gate {gate.name} cannot pass with seeds.games={planned}: it needs {fewest:,}"
    return None


def power_forecast(
    config: Config, fingerprints: Mapping[str, Fingerprint], store: GameStore, ledger: Ledger
) -> str | None:
    """Say how large an effect a run can detect, if its gate asks about a smaller one."""
    gate, planned = config.gate, config.seeds.games
    if gate is None or planned < 2:
        return None
    figures = sample_figures(stored_sample(config, fingerprints, store, ledger))
    asked = questions(gate, paired=config.baseline is not None)
    targets = [expected_target(question, figures) for question in asked]
    if not targets or planned >= (needed := games_to_resolve(gate, targets)):
        return None
    hardest = max(targets, key=lambda target: games_to_resolve(gate, [target]))
    share = smallest_effect(hardest.sd, planned, gate) / (hardest.scale or math.inf)
    return (
        f"Going by {'stored games' if figures else 'a typical spread'}, {planned:,} games can "
        f"detect an effect of {share:.0%} or more. For a smaller one, gate {gate.name} needs "
        f"about {needed:,} games; see drop7 plan."
    )


def stored_sample(
    config: Config, fingerprints: Mapping[str, Fingerprint], store: GameStore, ledger: Ledger
) -> dict[str, Rows]:
    """Stored games of both arms on the same seeds, or else of one arm, or else none."""
    latest = [use.block for use in ledger.seed_uses() if use.played][-_BLOCKS_SEARCHED:]
    own = config.seeds.block
    blocks = dict.fromkeys((each.start, each.games) for each in (own, *latest))
    samples = [
        _sample(Seeds(start, min(games, _MAX_SAMPLE)), fingerprints, store)
        for start, games in blocks
    ]
    return max(samples, key=lambda sample: (len(sample), sample_size(sample)))


def sample_size(sample: Mapping[str, Rows]) -> int:
    """Count the seeds that every arm of a `sample` has played."""
    return min((len(rows["score"]) for rows in sample.values()), default=0)


def sample_figures(sample: Mapping[str, Rows]) -> dict[str, Any]:
    """Summarise a `sample` by dotted path. Empty if the games are too few to go by."""
    if sample_size(sample) < MIN_SAMPLE:
        return {}
    arm = "candidate" if "candidate" in sample else "baseline"
    other = sample.get("baseline") if arm == "candidate" else None
    blocks = summarise(sample[arm], other, Bootstrap(resamples=0))
    return flatten(blocks if other else {arm: blocks["candidate"]})


def expected_target(question: Question, figures: Mapping[str, Any]) -> EffectTarget:
    """Work out how hard a `question` is, with the prior for whatever the `figures` lack."""
    measure = question.measure
    if measure.sd in figures:
        return question.target(figures)
    raw = measure._replace(adjusted=False)
    known = dict(figures) if raw.sd in figures else _prior(raw, question.bar, figures)
    share = ADJUSTED_SPREAD if measure.adjusted else 1
    return question.target(
        known | {measure.mean: known[raw.mean], measure.sd: share * known[raw.sd]}
    )


def _prior(measure: Measure, bar: float, figures: Mapping[str, Any]) -> dict[str, Any]:
    typical = PRIOR_MEANS[measure.quantity]
    if not measure.paired:  # a bar is set where the mean may be
        return {measure.mean: bar or typical, measure.sd: PRIOR_SPREAD * abs(bar or typical)}
    baseline = measure._replace(block="baseline")
    known = baseline if baseline.sd in figures else measure._replace(block="candidate")
    mean = figures.get(known.mean, typical)
    sd = figures.get(known.sd, PRIOR_SPREAD * mean)
    return {baseline.mean: mean, measure.mean: None, measure.sd: math.sqrt(2) * sd}


def _sample(
    seeds: Seeds, fingerprints: Mapping[str, Fingerprint], store: GameStore
) -> dict[str, Rows]:
    arms = {arm: ArmRows(seeds) for arm in fingerprints}
    for arm, games in arms.items():
        for rows in store.read(fingerprints[arm], seeds):
            games.add(rows)
    # Only up to the first gap, since the games that an interrupted run finished are the short ones.
    enough = {arm: games for arm, games in arms.items() if games.unbroken() >= MIN_SAMPLE}
    count = min((games.unbroken() for games in enough.values()), default=0)
    return {arm: select(games.rows, slice(count)) for arm, games in enough.items()}
