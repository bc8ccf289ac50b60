"""One stage of a decision: roll the columns out on their tapes, and judge the challengers."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from drop7.rules import Rules
from policies.bounds import tape_mean, worst_mean
from policies.columns import best_few
from policies.rollout.candidates import DecisionContext
from policies.rollout.outcomes import Simulator
from policies.rollout.quirks import Quirks
from policies.rollout.racing import Race, RaceSpec, run_race, survivors
from policies.rollout.setting_groups import StageSettings
from policies.rollout.settings import RolloutSettings
from policies.rollout.switching import PairedRule, SwitchRule, Verdict
from policies.rollout.tapes import TapeSpec, make_tapes
from policies.rollout.user_rules import PythonRule, python_survivors


class StageResult(NamedTuple):
    """What a stage found.

    Attributes:
        race: The outcome of each rollout.
        values: float64[position, column]: each column's value; NaN if it was not rolled out.
        verdict: What the switch rule found. Its failures include those of the elimination.
    """

    race: Race
    values: np.ndarray
    verdict: Verdict


@dataclass(frozen=True)
class Stage:
    """The parts that play and judge one stage. `build_stage` makes them from settings.

    Attributes:
        simulator: Plays the rollouts.
        race: The tapes, and how they are shared out.
        block_size: Tapes that are stratified together.
        switch_rule: Tests the challengers against the base's column.
        elimination: How many columns go on to the next stage. None in the last stage.
        quirks: What a published program did differently, if one is being replayed.
    """

    simulator: Simulator
    race: RaceSpec
    block_size: int
    switch_rule: SwitchRule
    elimination: StageSettings | None
    quirks: Quirks

    def play(self, context: DecisionContext, challengers: np.ndarray) -> StageResult:
        """Roll out and judge the `challengers`, bool[position, column], of the `context`."""
        is_base, rule, elimination = context.is_base, self.switch_rule, self.elimination
        is_open = challengers.any(axis=1, keepdims=True) | self.quirks.rolls_out_everything
        entrants = challengers | is_base & is_open
        race = run_race(self.simulator, self.race, context, entrants, is_base & rule.protects_base)
        values = self._values(race)
        gains, bounds, failures = rule.judge(race, values, context, challengers)
        if elimination and elimination.keep < challengers.shape[1]:
            standing = is_base | unfailed(challengers, failures)
            means = {name: tape_mean(table) for name, table in race.outcomes.items()}
            first, *later = ((means | {"return": values})[name] for name in elimination.rank)
            first = np.where(standing, first, np.nan)
            kept = best_few(first, elimination.keep, context.tie_order, *later)
            failures["rank"] = standing & ~kept
        failures = {test: failed & challengers for test, failed in failures.items()}
        return StageResult(race, values, Verdict(gains, bounds, failures))

    def returns(self, context: DecisionContext) -> np.ndarray:
        """Play every legal column of the `context` on every tape. A full column has NaN."""
        whole = self.race._replace(round_ends=self.race.round_ends[-1:], measures=["return"])
        legal = context.positions.legal
        race = run_race(self.simulator, whole, context, legal, legal)
        return race.played_returns(np.arange(len(legal)))

    def _values(self, race: Race) -> np.ndarray:
        """Average each column's returns over the tapes that it played."""
        outcome, returns = self.simulator.outcome, race.outcomes["return"]
        means = self.quirks.mean(returns)
        if weight := outcome.worst_weight:
            means = (1 - weight) * means + weight * worst_mean(returns, outcome.worst_share)
        return means * (returns.shape[2] / np.where(race.tapes, race.tapes, np.nan))


def build_stage(
    rules: Rules,
    settings: RolloutSettings,
    simulator: Simulator,
    elimination: StageSettings | None,
    name: str,
) -> Stage:
    """Choose a stage's tapes, rounds and switch rule.

    Args:
        rules: The rules of the game, which a user's function may ask for.
        settings: The policy's settings, as they apply in this stage.
        simulator: Plays the stage's rollouts.
        elimination: The stage's own entry in `stages`. None for the last stage.
        name: What errors call the stage's switch settings, such as "stages.0.switch".
    """
    is_users = settings.switch.in_use
    quirks = Quirks(
        settings.replay, only_stage=settings.counts_everything and not (elimination or is_users)
    )
    rule = SwitchRule()
    if is_users:
        rule = PythonRule(settings, rules, name)
    elif settings.base and (elimination is None or elimination.switch):
        rule = PairedRule(settings, quirks)
    built_in = partial(survivors, settings=settings.race)
    keep = python_survivors(settings, rules) if settings.race.in_use else built_in
    hidden, shared = settings.reveals == "hidden", settings.common_random_numbers
    spec = TapeSpec(settings.tapes, settings.block_size, settings.salt, hidden, shared)
    tapes = partial(quirks.panel_tapes if settings.replay else make_tapes, spec=spec)
    measures = {*rule.measures, *(elimination.rank if elimination else ())}
    race = RaceSpec(tapes, settings.round_ends, keep, measures)
    return Stage(simulator, race, spec.block_size, rule, elimination, quirks)


def unfailed(columns: np.ndarray, failures: dict[str, np.ndarray]) -> np.ndarray:
    """Flag those of the flagged `columns` that are in none of the `failures`."""
    return columns & ~np.any(list(failures.values()), axis=0)
