"""The rollout policy, which joins the steps that the package's docstring lists."""

from functools import partial

import numpy as np

from drop7.merging import to_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.simulating import check_playable
from policies.columns import best_few, first_best
from policies.policy import Decision, ReasoningPolicy
from policies.rollout.candidates import (
    DecisionContext,
    check_gives_values,
    outside_band,
    propose,
    trigger,
)
from policies.rollout.gains import paired_gains
from policies.rollout.outcomes import simulators
from policies.rollout.setting_groups import GUARDS
from policies.rollout.settings import RolloutSettings
from policies.rollout.stage import StageResult, build_stage, unfailed
from policies.rollout.user_rules import python_trigger
from policies.user.adapters import UserPolicy

_ROLLOUTS_AT_ONCE = 1 << 17  # if every column met every tape
_FIGURES = "values", "gains", "errors", "bounds", "tapes"  # the reasons that a stage gives


class Rollout(ReasoningPolicy):
    """Plays the base policy's column, unless rollouts show that another column is better.

    `RolloutSettings.build` makes one, and so does `experiments.load_policy("rollout")`.

    Args:
        rules: The rules that rollouts are played under.
        settings: The base policy, the tapes, the switch rule and the rest.
    """

    def __init__(self, rules: Rules, settings: RolloutSettings) -> None:
        self._settings, rule = settings, python_trigger(settings, rules)
        self._trigger = partial(trigger, height=settings.trigger, rule=rule)
        self._base = settings.base.build(rules) if settings.base else None
        self._shortlist = settings.shortlist.build(rules) if settings.shortlist else None
        self._check_column_values()
        simulator = simulators(rules, settings)
        by_stage = [*map(settings.in_stage, settings.stages), settings]
        names = *(f"stages.{number}.switch" for number in range(len(settings.stages))), "switch"
        self._stages = [
            build_stage(
                rules, each, simulator(each.horizon, each.outcome_in_use), elimination, name
            )
            for each, elimination, name in zip(
                by_stage, (*settings.stages, None), names, strict=True
            )
        ]
        self._at_once = max(1, _ROLLOUTS_AT_ONCE // SIZE // max(each.tapes for each in by_stage))
        of_rules = (test for stage in self._stages for test in stage.switch_rule.tests)
        tests = *GUARDS, "return", "band", *of_rules, *(["rank"] if settings.stages else [])
        failures = [f"failed_{test}" for test in dict.fromkeys(tests)]
        self._reasons = *_FIGURES, "base_values", *failures
        verdicts = "challengers", "passing", "switches", *failures
        self.counters = "triggers", *verdicts, "moves", "continuations"

    def _check_column_values(self) -> None:
        """Settings cannot tell whether a user's policy values its columns, so ask the policy."""
        settings = self._settings
        if isinstance(self._base, UserPolicy) and settings.needs_base_values:
            check_gives_values(self._base, "candidates" if settings.band is None else "band")
        if isinstance(self._shortlist, UserPolicy):
            check_gives_values(self._shortlist, "shortlist")

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Roll out the `positions` that meet the trigger, and leave the rest to the base policy.

        The counters are `triggers` (decisions rolled out), `challengers`, `passing` (challengers
        that failed no test), `switches`, `failed_TEST` (one challenger may fail several), `moves`
        (made in rollouts) and `continuations` (those of them that the continuation chose).

        With `reasons`, each column has its `values`, `bounds`, `base_values`, `tapes` (how many it
        played) and `failed_TEST`. Its `gains` are on the base's column, or without a base on the
        chosen one, over the tapes that both played. `errors` are their standard errors.
        """
        total, triggered = len(positions), self._trigger(positions)
        columns = np.zeros(total, np.int8)
        counters = {name: np.zeros(total, np.int64) for name in self.counters}
        explained = {name: np.full((total, SIZE), np.nan) for name in self._reasons if reasons}
        if self._base and not triggered.all():
            columns[~triggered] = self._base.choose(positions[~triggered])

        rows = np.flatnonzero(triggered)
        for start in range(0, len(rows), self._at_once):
            part = rows[start : start + self._at_once]
            decision = self._roll_out(positions[part], reasons)
            columns[part] = decision.columns
            for name, counts in decision.counters.items():
                counters[name][part] = counts
            for name, table in decision.reasons.items():
                explained[name][part] = table
        return Decision(columns, counters, explained)

    def returns(self, positions: Positions) -> np.ndarray:
        """Roll out every legal column of the `positions` on every tape, and choose none.

        The tapes and the returns are those of a decision's last stage, but no trigger, shortlist,
        earlier stage or race leaves any out.

        Returns:
            float64[position, column, tape], in points. A full column has NaN.

        Raises:
            IllegalMove: A game is over.
            SettingError: The `positions` are no batch, or one has no disc to drop.
        """
        check_playable(positions)
        table = np.empty((len(positions), SIZE, self._settings.tapes))
        for start in range(0, len(positions), self._at_once):
            rows = slice(start, start + self._at_once)
            context = self._context(positions[rows], np.zeros_like(positions[rows].legal))
            table[rows] = self._stages[-1].returns(context)
        return table

    def _context(self, positions: Positions, is_base: np.ndarray) -> DecisionContext:
        roots, mirrored = to_canonical(positions.packed)
        tie_order = self._stages[-1].quirks.tie_order(mirrored)
        return DecisionContext(positions, Positions(roots), mirrored, tie_order, is_base)

    def _roll_out(self, positions: Positions, reasons: bool) -> Decision:
        settings, quirks = self._settings, self._stages[-1].quirks

        # The candidates: the base's column and its challengers.
        is_base, base_values = propose(self._base, positions, settings.needs_base_values)
        context = self._context(positions, is_base)
        challengers, failures = positions.legal & ~is_base, {}
        if settings.candidates < SIZE:
            ranks = np.where(challengers, self._shortlist_values(positions, base_values), np.nan)
            challengers = best_few(ranks, settings.candidates - 1, context.tie_order)
        if settings.band is not None:
            failures["band"] = challengers & outside_band(base_values, is_base, settings.band)

        # Each stage rolls out the challengers that are left, and tests them against the base's.
        left = challengers if quirks.rolls_out_everything else unfailed(challengers, failures)
        results = []
        for stage in self._stages:
            results.append(result := stage.play(context, left))
            for test, failed in result.verdict.failures.items():
                failures[test] = failures.get(test, False) | failed
            left = unfailed(left, failures)

        # The switch: to the best challenger that passed every test, if there is one.
        passing = left & ~np.isnan(gains := result.verdict.gains)
        winners = first_best(np.where(passing, gains, np.nan), context.tie_order)
        columns = np.where(passing.any(axis=1), winners, is_base.argmax(axis=1))

        counters = _work(results)
        counters |= {f"failed_{test}": failed.sum(axis=1) for test, failed in failures.items()}
        if self._base:
            counters |= {"challengers": challengers.sum(axis=1), "passing": passing.sum(axis=1)}
            counters["switches"] = passing.any(axis=1)
        if not reasons:
            return Decision(columns, counters)
        references = is_base.argmax(axis=1) if self._base else columns
        explained = {"base_values": base_values, **self._explain(results, is_base, references)}
        for test, failed in failures.items():
            explained[f"failed_{test}"] = np.where(challengers, failed, np.nan)
        return Decision(columns, counters, explained)

    def _shortlist_values(self, positions: Positions, base_values: np.ndarray) -> np.ndarray:
        return propose(self._shortlist, positions, True)[1] if self._shortlist else base_values

    def _explain(
        self, results: list[StageResult], is_base: np.ndarray, references: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Report the last stage that each position reached, since stages do not compare."""
        tables = np.full((len(_FIGURES), *is_base.shape), np.nan)
        for stage, (race, values, verdict) in zip(self._stages, results, strict=True):
            gains, errors = paired_gains(
                race, references, stage.block_size, stage.simulator.outcome
            )
            bounds = np.where(~is_base & (race.tapes > 0), verdict.bounds, np.nan)
            figures = values, gains, errors, bounds, np.where(race.tapes, race.tapes, np.nan)
            tables = np.where(race.tapes.any(axis=1, keepdims=True), figures, tables)
        return dict(zip(_FIGURES, tables, strict=True))


def _work(results: list[StageResult]) -> dict[str, np.ndarray]:
    moves = np.sum([result.race.moves for result in results], axis=0)
    rollouts = sum(result.race.tapes.sum(axis=1) for result in results)
    return {"triggers": np.ones_like(moves), "moves": moves, "continuations": moves - rollouts}
