"""The one rollout algorithm: base, trigger, candidates, stages on shared tapes, switch rule."""

import numpy as np

from drop7.errors import IllegalMove
from drop7.merging import made_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.rollout.parts import GUARDS
from policies.rollout.settings import RolloutSettings
from policies.rollout.simulation import Simulator
from policies.rollout.stage import Contest, Result, Stage
from policies.rollout.switching import best_few, first_best

_ROLLOUTS_AT_ONCE = 1 << 17  # if every column met every tape
_BAND_SLACK = 1e-9
_CENTRE_FIRST = np.array(CENTRE_FIRST)


class Rollout(Policy):
    """Tables here are [position, column], by real column."""

    def __init__(self, rules: Rules, settings: RolloutSettings) -> None:
        self._settings = settings
        self._base = settings.base.build(rules) if settings.base else None
        self._shortlist = settings.shortlist.build(rules) if settings.shortlist else None
        tail = settings.tail.build(rules) if settings.tail else None
        parts = settings.continuation.build(rules), tail
        passes = [*map(settings.in_stage, settings.stages), settings]
        self._stages = [
            Stage(each, Simulator(rules, *parts, each.horizon, each.outcome_in_use), sieve)
            for each, sieve in zip(passes, (*settings.stages, None), strict=True)
        ]
        self._at_once = max(1, _ROLLOUTS_AT_ONCE // SIZE // max(each.tapes for each in passes))
        further = dict.fromkeys(test for each in passes for test in each.switch.further_tests)
        tests = *GUARDS, "return", "band", *further, *(["rank"] if settings.stages else [])
        failures = [f"failed_{test}" for test in tests]
        self._reasons = "values", "bounds", "base_values", "tapes", *failures
        self.counters = (
            "triggers",  # decisions that were rolled out
            "challengers",  # candidates other than the base policy's column
            "passing",
            "switches",
            *failures,  # one may fail several
            "moves",  # made in rollouts
            "continuations",  # of those, chosen by the continuation
        )

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        total, settings = len(positions), self._settings
        columns = np.zeros(total, np.int8)
        counters = {name: np.zeros(total, np.int64) for name in self.counters}
        explained = {name: np.full((total, SIZE), np.nan) for name in self._reasons if reasons}
        triggered = np.ones(total, bool)
        if settings.trigger:
            triggered = positions.heights.max(axis=1) >= settings.trigger
        if self._base and not triggered.all():
            columns[~triggered] = self._base.choose(positions[~triggered])

        rows = np.flatnonzero(triggered)
        for start in range(0, len(rows), self._at_once):
            part = rows[start : start + self._at_once]
            decision = self._decide_triggered(positions[part], reasons)
            columns[part] = decision.columns
            for name, counts in decision.counters.items():
                counters[name][part] = counts
            for name, table in decision.reasons.items():
                explained[name][part] = table
        return Decision(columns, counters, explained)

    def _decide_triggered(self, positions: Positions, reasons: bool) -> Decision:
        settings = self._settings
        turned, mirrored = made_canonical(positions.packed)
        tie_order = np.where(mirrored[:, None], SIZE - 1 - _CENTRE_FIRST, _CENTRE_FIRST)
        if settings.replay and settings.replay.tie_frame == "real":
            tie_order[:] = _CENTRE_FIRST
        is_base, base_values = self._propose(positions)
        contest = Contest(Positions(turned), mirrored, tie_order, is_base)
        challengers = self._challengers(positions, contest, base_values)
        failures = {}
        if settings.band is not None:
            behind = base_values[is_base][:, None] - base_values
            failures["band"] = challengers & (behind > settings.band + _BAND_SLACK)

        tried = challengers if settings.counts_everything else _without(challengers, failures)
        results = []
        for stage in self._stages:
            results.append(result := stage.play(contest, tried))
            for test, failed in result.failures.items():
                failures[test] = failures.get(test, False) | failed
            tried = _without(tried, failures)
        passing = tried & result.race.finalists
        winners = first_best(np.where(passing, result.gains, np.nan), tie_order)
        columns = np.where(passing.any(axis=1), winners, is_base.argmax(axis=1))

        counters = _work(results)
        counters |= {f"failed_{test}": failed.sum(axis=1) for test, failed in failures.items()}
        if self._base:
            counters |= {"challengers": challengers.sum(axis=1), "passing": passing.sum(axis=1)}
            counters["switches"] = passing.any(axis=1)
        if not reasons:
            return Decision(columns, counters)
        explained = {"base_values": base_values, **self._last_figures(results, is_base)}
        for test, failed in failures.items():
            explained[f"failed_{test}"] = np.where(challengers, failed, np.nan)
        return Decision(columns, counters, explained)

    def _propose(self, positions: Positions) -> tuple[np.ndarray, np.ndarray]:
        """Flags the base's column, and gives its values where they are needed."""
        legal = positions.legal
        no_values = np.full(legal.shape, np.nan)
        if self._base is None:
            return np.zeros_like(legal), no_values
        proposal = self._base.decide(positions, reasons=self._settings.needs_base_values)
        is_base = np.arange(SIZE) == np.asarray(proposal.columns)[:, None]
        if (illegal := np.flatnonzero(~(is_base & legal).any(axis=1))).size:
            column, position = proposal.columns[illegal[0]], positions[int(illegal[0])]
            raise IllegalMove(f"the base policy chose column {column} on {position}")
        return is_base, proposal.reasons.get("values", no_values)

    def _challengers(
        self, positions: Positions, contest: Contest, values: np.ndarray
    ) -> np.ndarray:
        others, places = positions.legal & ~contest.is_base, self._settings.candidates - 1
        if places == SIZE - 1:
            return others
        if self._shortlist:
            values = self._shortlist.decide(positions, reasons=True).reasons["values"]
        return best_few(np.where(others, values, np.nan), places, contest.tie_order)

    def _last_figures(self, results: list[Result], is_base: np.ndarray) -> dict[str, np.ndarray]:
        """Of the last stage that each position reached: other stages' would not compare."""
        settings = self._settings
        switches = (*(stage.switch for stage in settings.stages), settings.switch)
        values, bounds, tapes = np.full((3, *is_base.shape), np.nan)
        for result, switch in zip(results, switches, strict=True):
            race, is_bound = result.race, switch is not None and switch.rule == "bound"
            reached = race.tapes.any(axis=1)
            values[reached] = result.values[reached]
            bounded = race.finalists & ~is_base & is_bound
            bounds[reached] = np.where(bounded, result.gains, np.nan)[reached]
            tapes[reached] = np.where(race.tapes, race.tapes, np.nan)[reached]
        return {"values": values, "bounds": bounds, "tapes": tapes}


def _without(columns: np.ndarray, failures: dict[str, np.ndarray]) -> np.ndarray:
    return columns & ~np.any(list(failures.values()), axis=0)


def _work(results: list[Result]) -> dict[str, np.ndarray]:
    moves = np.sum([result.race.moves for result in results], axis=0)
    rollouts = sum(result.race.tapes.sum(axis=1) for result in results)
    return {"triggers": np.ones_like(moves), "moves": moves, "continuations": moves - rollouts}
