"""The one rollout algorithm: base, trigger, candidates, shared tapes, outcome, switch rule."""

import numpy as np

from drop7.errors import IllegalMove
from drop7.merging import made_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.policy import CENTRE_FIRST, Decision, Policy
from policies.rollout.settings import GUARDS, RolloutSettings
from policies.rollout.simulation import Outcomes, simulate
from policies.rollout.switching import lower_bound, tape_mean
from policies.rollout.tapes import make_tapes

_ROLLOUTS_AT_ONCE = 1 << 14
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
        self._rules, self._settings = rules, settings
        self._base = settings.base.build(rules) if settings.base else None
        self._continuation = settings.continuation.build(rules)
        self._tail = settings.tail.build(rules) if settings.tail else None
        self._termwise = settings.replay is not None
        default_death = self._tail.death_value if self._tail else 0.0
        self._death = default_death if settings.outcome.death is None else settings.outcome.death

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
        if self._base is None:
            outcomes, counters = self._roll_out(Positions(turned), mirrored, legal)
            means = np.where(legal, tape_mean(outcomes["return"], termwise=self._termwise), np.nan)
            return Decision(_first_best(means, tie_order), counters, {"values": means})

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
        outcomes, counters = self._roll_out(Positions(turned), mirrored, rolled)

        gains, failures = self._judge(outcomes, is_base)
        failures = {test: failed & tried for test, failed in failures.items()} | {
            "band": outside_band
        }
        passing = tried & ~np.any(list(failures.values()), axis=0)
        switches = passing.any(axis=1)
        winners = _first_best(np.where(passing, gains, np.nan), tie_order)
        counters |= {f"failed_{test}": failed.sum(axis=1) for test, failed in failures.items()}
        counters |= {"challengers": challengers.sum(axis=1), "passing": passing.sum(axis=1)}
        means = np.where(rolled, tape_mean(outcomes["return"], termwise=self._termwise), np.nan)
        reasons = {"values": means, "base_values": base_values}
        if settings.switch.rule == "bound":
            reasons["bounds"] = np.where(tried, gains, np.nan)
        columns = np.where(switches, winners, proposal.columns)
        return Decision(columns, counters | {"switches": switches}, reasons)

    def _challengers(
        self, others: np.ndarray, is_base: np.ndarray, values: np.ndarray, tie_order: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The columns that challenge the base's, and those of them that are outside the band."""
        settings = self._settings
        if settings.candidates < SIZE:
            remaining, rows = np.where(others, values, np.nan), np.arange(len(values))
            for _ in range(settings.candidates - 1):
                remaining[rows, _first_best(remaining, tie_order)] = np.nan
            others = others & np.isnan(remaining)
        if settings.band is None:
            return others, np.zeros_like(others)
        return others, others & (values[is_base][:, None] - values > settings.band + _BAND_SLACK)

    def _roll_out(
        self, roots: Positions, mirrored: np.ndarray, rolled: np.ndarray
    ) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Outcomes by tape, 0 for columns that are not rolled out; and counters of the work."""
        settings, (rows, columns) = self._settings, np.nonzero(rolled)
        tape_rows = (rows[:, None] * settings.tapes + np.arange(settings.tapes)).ravel()
        played = simulate(
            roots[rows.repeat(settings.tapes)],
            np.where(mirrored[rows], SIZE - 1 - columns, columns).repeat(settings.tapes),
            make_tapes(roots, settings)[tape_rows],
            continuation=self._continuation,
            tail=self._tail,
            horizon=settings.horizon,
            rules=self._rules,
        )
        outcomes = {}
        for name, values in self._measures(played).items():
            outcomes[name] = np.zeros((*rolled.shape, settings.tapes), values.dtype)
            outcomes[name][rows, columns] = values.reshape(len(rows), settings.tapes)
        moves = outcomes["moves"].sum(axis=(1, 2))
        continuations = moves - rolled.sum(axis=1) * settings.tapes
        return outcomes, {
            "triggers": np.ones_like(moves),
            "moves": moves,
            "continuations": continuations,
        }

    def _measures(self, played: Outcomes) -> dict[str, np.ndarray]:
        ending = np.where(
            played.alive, self._settings.outcome.tail_weight * played.tail, self._death
        )
        return {
            "return": played.points + ending,
            "moves": played.moves,
            "survival": played.alive.astype(np.int64),
            "clears": played.clears,
            "reveals": played.reveals,
        }

    def _judge(
        self, outcomes: dict[str, np.ndarray], is_base: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each column's gain on the base's, as the switch rule counts it, and what it fails."""
        switch, returns = self._settings.switch, outcomes["return"]
        paired = returns - returns[is_base][:, None]
        if switch.rule == "bound":
            gains = lower_bound(paired, switch.confidence, termwise=self._termwise)
        else:
            gains = tape_mean(paired, termwise=self._termwise)
        failures = {"return": ~(gains > switch.threshold)}
        for guard in switch.guards:
            # The published programs counted survivors, but compared the rest as rounded means.
            means = tape_mean(outcomes[guard], termwise=self._termwise and guard != "survival")
            failures[guard] = means < means[is_base][:, None]
        return gains, failures


def _first_best(values: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """The column of each row's largest value, the earliest in its tie order; NaN never wins."""
    rows = np.arange(len(values))
    ordered = values[rows[:, None], tie_order]
    return tie_order[rows, np.where(np.isnan(ordered), -np.inf, ordered).argmax(axis=1)]
