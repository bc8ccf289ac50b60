"""The one rollout algorithm: base, trigger, candidates, shared tapes, outcome, switch rule."""

import numpy as np

from drop7.errors import IllegalMove
from drop7.merging import made_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.rollout.racing import Race, run_race
from policies.rollout.settings import GUARDS, RolloutSettings
from policies.rollout.simulation import Simulator
from policies.rollout.switching import best_few, first_best, lower_bound, tape_mean

_ROLLOUTS_AT_ONCE = 1 << 17  # if every column met every tape
_BAND_SLACK = 1e-9
_CENTRE_FIRST = np.array(CENTRE_FIRST)


class Rollout(Policy):
    """Arrays here are [position, column] or [position, column, tape], by real column."""

    counters = (
        "triggers",  # decisions that were rolled out
        "challengers",  # candidates other than the base policy's column
        "passing",
        "switches",
        *(f"failed_{test}" for test in (*GUARDS, "return", "band")),  # one may fail several
        "moves",  # made in rollouts
        "continuations",  # of those, chosen by the continuation
    )

    def __init__(self, rules: Rules, settings: RolloutSettings) -> None:
        self._settings = settings
        self._base = settings.base.build(rules) if settings.base else None
        tail = settings.tail.build(rules) if settings.tail else None
        continuation = settings.continuation.build(rules)
        self._simulator = Simulator(
            rules, continuation, tail, settings.horizon, settings.outcome_in_use
        )
        self._termwise = settings.replay is not None

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        total, settings = len(positions), self._settings
        columns = np.zeros(total, np.int8)
        counters = {name: np.zeros(total, np.int64) for name in self.counters}
        names = ("values", "bounds", "base_values") if reasons else ()
        explained = {name: np.full((total, SIZE), np.nan) for name in names}
        triggered = np.ones(total, bool)
        if settings.trigger:
            triggered = positions.heights.max(axis=1) >= settings.trigger
        if self._base and not triggered.all():
            columns[~triggered] = self._base.choose(positions[~triggered])

        rows, at_once = (
            np.flatnonzero(triggered),
            max(1, _ROLLOUTS_AT_ONCE // SIZE // settings.tapes),
        )
        for start in range(0, len(rows), at_once):
            part = rows[start : start + at_once]
            decision = self._decide_triggered(positions[part])
            columns[part] = decision.columns
            for name, counts in decision.counters.items():
                counters[name][part] = counts
            for name in explained.keys() & decision.reasons.keys():
                explained[name][part] = decision.reasons[name]
        return Decision(columns, counters, explained)

    def _decide_triggered(self, positions: Positions) -> Decision:
        settings, legal = self._settings, positions.legal
        turned, mirrored = made_canonical(positions.packed)
        tie_order = np.where(mirrored[:, None], SIZE - 1 - _CENTRE_FIRST, _CENTRE_FIRST)
        if settings.replay and settings.replay.tie_frame == "real":
            tie_order[:] = _CENTRE_FIRST
        contest = self._simulator, Positions(turned), mirrored
        if self._base is None:
            race = run_race(*contest, legal, np.zeros_like(legal), tie_order, settings)
            means = self._means(race)
            columns = first_best(np.where(race.finalists, means, np.nan), tie_order)
            return Decision(columns, _work(race), {"values": means})

        proposal = self._base.decide(positions, reasons=settings.needs_base_values)
        is_base = np.arange(SIZE) == np.asarray(proposal.columns)[:, None]
        if (illegal := np.flatnonzero(~(is_base & legal).any(axis=1))).size:
            column, position = proposal.columns[illegal[0]], positions[int(illegal[0])]
            raise IllegalMove(f"the base policy chose column {column} on {position}")
        base_values = proposal.reasons.get("values", np.full(legal.shape, np.nan))
        challengers, outside_band = self._challengers(
            legal & ~is_base, is_base, base_values, tie_order
        )
        tried = challengers if settings.replay else challengers & ~outside_band
        rolled = tried | is_base & (tried.any(axis=1, keepdims=True) | self._termwise)
        protected = is_base & settings.switch.favours_base
        race = run_race(*contest, rolled, protected, tie_order, settings)

        gains, failures = self._judge(race, is_base, tried.sum(axis=1))
        failures = {test: failed & tried for test, failed in failures.items()} | {
            "band": outside_band
        }
        passing = tried & ~np.any(list(failures.values()), axis=0)
        switches = passing.any(axis=1)
        winners = first_best(np.where(passing, gains, np.nan), tie_order)
        counters = _work(race)
        counters |= {f"failed_{test}": failed.sum(axis=1) for test, failed in failures.items()}
        counters |= {"challengers": challengers.sum(axis=1), "passing": passing.sum(axis=1)}
        reasons = {"values": self._means(race), "base_values": base_values}
        if settings.switch.rule == "bound":
            reasons["bounds"] = np.where(tried & race.finalists, gains, np.nan)
        columns = np.where(switches, winners, proposal.columns)
        return Decision(columns, counters | {"switches": switches}, reasons)

    def _challengers(
        self, others: np.ndarray, is_base: np.ndarray, values: np.ndarray, tie_order: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns that challenge the base's, and those of them that are outside the band."""
        settings = self._settings
        if settings.candidates < SIZE:
            others = best_few(np.where(others, values, np.nan), settings.candidates - 1, tie_order)
        if settings.band is None:
            return others, np.zeros_like(others)
        return others, others & (values[is_base][:, None] - values > settings.band + _BAND_SLACK)

    def _means(self, race: Race) -> np.ndarray:
        """Each column's mean return, over the tapes that it played."""
        means = tape_mean(race.outcomes["return"], termwise=self._termwise)
        return means * (self._settings.tapes / np.where(race.tapes, race.tapes, np.nan))

    def _judge(
        self, race: Race, is_base: np.ndarray, rivals: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each column's gain on the base's, as the switch rule counts it, and what it fails."""
        switch, returns = self._settings.switch, race.outcomes["return"]
        paired = returns - returns[is_base][:, None]
        if switch.rule == "bound":
            gains = self._bounds(paired, rivals)
        else:
            gains = tape_mean(paired, termwise=self._termwise)
        base_is_out = ~race.finalists[is_base][:, None]
        failures = {"return": ~(race.finalists & ((gains > switch.threshold) | base_is_out))}
        for guard in switch.guards:
            # The published programs counted survivors, but compared the rest as rounded means.
            termwise = self._termwise and guard != "survival"
            means = tape_mean(race.outcomes[guard], termwise=termwise)
            failures[guard] = race.finalists & (means < means[is_base][:, None])
        return gains, failures

    def _bounds(self, paired: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        switch, size = self._settings.switch, self._settings.block_size
        blocks = tape_mean(paired.reshape(*paired.shape[:2], -1, size))
        if not switch.best_of_several:
            return lower_bound(blocks, switch.confidence, termwise=self._termwise)
        bounds = np.empty(paired.shape[:2])
        for count in np.unique(rivals).tolist():  # Bonferroni: the rivals share the error rate
            confidence = 1 - (1 - switch.confidence) / max(count, 1)
            bounds[rivals == count] = lower_bound(blocks[rivals == count], confidence)
        return bounds


def _work(race: Race) -> dict[str, np.ndarray]:
    return {
        "triggers": np.ones_like(race.moves),
        "moves": race.moves,
        "continuations": race.moves - race.tapes.sum(axis=1),
    }
