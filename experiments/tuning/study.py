"""Races trials against each other on shared units, and spends the budget.

The *search* has generations. In each, Optuna proposes a few trials, the costly ones are dropped
after a few moves, and the others race the leader. In the *final*, the best trials race on with the
rest of the budget, and their number is halved until one is left. Every comparison is of means.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import ceil, log2
from time import thread_time
from typing import Any, Literal

import numpy as np

from drop7.errors import SettingError
from experiments.auditing.oracles import Chooser
from experiments.statistics.clustered import ClusteredMean
from experiments.tuning.measures import Measure, Measured
from experiments.tuning.proposals import Proposer
from experiments.tuning.settings import Draws, Space, TuneConfig

GENERATION, FINALISTS, MAX_TRIALS = 8, 8, 2000
SEARCH_SHARE, GENERATION_SHARE = 0.6, 0.025  # of the budget
# A trial drops out when it is this many standard errors behind. The search can afford mistakes,
# since Optuna proposes the neighbours of good trials again.
_SEARCH_ERRORS, _FINAL_ERRORS = 1.0, 2.0
_SCREENS = (2, 16)  # positions on which a new trial's cost is tried
_OVERHEAD_MS = 20  # of a policy's first few batches, however small they are
_COSTLY, _INVALID = -1e12, -1e24  # scores that put such trials last

Fate = Literal["racing", "raced", "too costly", "invalid", "finalist", "winner"]


@dataclass
class Trial:
    """One point of the space, and what is known of it.

    Attributes:
        number: Counted from 1.
        draws: The point.
        fate: How far it came.
        units: How many positions or games it has been valued on.
        ms_per_move: Its cost, once it has been tried.
        score: What Optuna was told.
        fault: Why it is invalid.
    """

    number: int
    draws: Draws
    fate: Fate = "racing"
    units: int = 0
    ms_per_move: float | None = None
    score: float | None = None
    fault: str | None = None


@dataclass
class State:
    """All that a study needs to carry on, beside the stored answers and games.

    Attributes:
        trials: In the order of their numbers.
        leader: The number of the best trial so far.
        spent: CPU seconds.
    """

    trials: list[Trial] = field(default_factory=list)
    leader: int | None = None
    spent: float = 0.0

    def having(self, *fates: Fate) -> list[Trial]:
        """List the trials with any of these `fates`."""
        return [trial for trial in self.trials if trial.fate in fates]


class Study:
    """Advances a `state` until it has a winner, and calls `save` after every step."""

    def __init__(
        self,
        space: Space,
        config: TuneConfig,
        measure: Measure,
        state: State,
        save: Callable[[], None],
    ) -> None:
        self._space, self._config, self._measure = space, config, measure
        self._state, self._save = state, save
        self._budget, self._limit = config.tune.seconds, config.tune.max_ms_per_move
        self._policies: dict[int, Chooser] = {}
        self._measured: dict[int, Measured] = {}
        earlier = ((trial.draws, trial.score) for trial in state.trials)
        self._proposer = Proposer(space, config.tune.seed, earlier)
        self._clock = thread_time()  # the command's own work counts too

    def run(self) -> Trial | None:
        """Search, hold the final, and return the winner. None if no trial was within the limit."""
        state = self._state
        while not state.having("finalist", "winner"):
            until = self._budget * (SEARCH_SHARE if state.leader else 1)
            if not state.having("racing") and (state.spent >= until or not self._propose()):
                break
            self._generation()
        while state.leader and not state.having("winner"):
            self._final()
        return next(iter(state.having("winner")), None)

    def figures(self, trial: Trial) -> dict[str, Any]:
        """Estimate a trial's strength: the leader's, plus their paired gap on the shared units."""
        if not (trial.units and self._leader):
            return {}
        level, gap = self._measure.mean(self._values(self._leader)), self._gap(trial, self._leader)
        bounds = {"gap_lower": gap.lower, "gap_upper": gap.upper}
        if trial is self._leader:
            bounds = {"strength_lower": level.lower, "strength_upper": level.upper}
        return {"strength": level.mean + gap.mean, "gap": gap.mean, **bounds}

    @property
    def _leader(self) -> Trial | None:
        return self._state.trials[self._state.leader - 1] if self._state.leader else None

    def _propose(self) -> bool:
        """Add a generation of trials, and return whether the space had any left."""
        trials = self._state.trials
        for _ in range(min(GENERATION, MAX_TRIALS - len(trials))):
            if (draws := self._proposer.ask()) is None:
                break
            trials.append(Trial(len(trials) + 1, draws))
        return bool(self._state.having("racing"))

    def _generation(self) -> None:
        state, leader = self._state, self._leader
        new = state.having("racing")
        entrants = self._screen(new)
        until = state.spent + GENERATION_SHARE * self._budget
        rivals = [leader, *entrants] if leader else entrants
        left = self._race(rivals, 0, until, _SEARCH_ERRORS) if entrants else []

        best = next((trial for trial in left if self._is_affordable(trial)), None)
        if best and leader and best is not leader:
            gap = self._gap(best, leader)
            is_tested = 2 * best.units >= leader.units or gap.mean > (gap.error or 0)
            if self._is_affordable(leader) and not (gap.mean > 0 and is_tested):
                best = leader
        reference = leader or best
        for trial in (each for each in new if each.fate != "invalid"):
            if reference and trial.units and self._is_affordable(trial):
                trial.score = (reference.score or 0) + self._gap(trial, reference).mean
                trial.fate = "raced"
            else:
                trial.fate, trial.score = "too costly", _COSTLY * (1 + (trial.ms_per_move or 0))
        for trial in new:
            self._proposer.tell(trial.draws, _INVALID if trial.score is None else trial.score)
        if leader and not self._is_affordable(leader):
            leader.fate = "too costly"
        state.leader = best.number if best else state.leader
        self._depose_if_costly()
        self._step_done()

    def _screen(self, trials: list[Trial]) -> list[Trial]:
        """Return the valid `trials` that are not plainly too costly."""
        left = []
        for trial in trials:
            try:
                self._policy(trial)
                left.append(trial)
            except SettingError as fault:
                trial.fate, trial.fault, trial.score = "invalid", str(fault), _INVALID
        # A trial must also be able to race within the budget, unless there is no cheaper one.
        fits = 1000 * self._budget / 4 / (self._measure.least * self._measure.moves_a_unit)
        for positions in _SCREENS:
            costs = self._measure.costs([*map(self._policy, left)], positions)
            for trial, cost in zip(left, costs, strict=True):
                trial.ms_per_move = cost
            limit = fits if self._leader else max([fits, min(costs, default=0)])
            limit = min(limit, self._limit or limit)
            left = [trial for trial in left if _may_be_within(trial, limit, positions)]
        self._step_done()
        return left

    def _final(self) -> None:
        state, leader = self._state, self._leader
        assert leader is not None
        if not state.having("finalist"):
            gaps = [(self._gap(trial, leader), trial) for trial in state.having("raced")]
            gaps.sort(key=lambda pair: (pair[1] is not leader, (pair[0].error or 0) - pair[0].mean))
            for _, trial in gaps[:FINALISTS]:
                trial.fate = "finalist"
        while len(finalists := state.having("finalist")) > 1:
            until = state.spent + (self._budget - state.spent) / ceil(log2(len(finalists)))
            shared = min(trial.units for trial in finalists)
            left = self._race(finalists, shared, until, _FINAL_ERRORS)
            self._keep(finalists, [*filter(self._is_affordable, left)][: ceil(len(finalists) / 2)])
        if self._is_affordable(finalists[0]):
            finalists[0].fate = "winner"
        self._depose_if_costly()
        self._step_done()

    def _depose_if_costly(self) -> None:
        """Replace a leader that has proved, on more moves, to be over the limit."""
        if (leader := self._leader) and not self._is_affordable(leader):
            leader.fate = "too costly"
            best = max(self._state.having("raced"), key=lambda x: x.score or 0, default=None)
            self._state.leader = best.number if best else None

    def _keep(self, finalists: list[Trial], kept: list[Trial]) -> None:
        """End the final of all but the `kept`, or of all but the cheapest if none is kept."""
        kept = kept or [min(finalists, key=lambda trial: trial.ms_per_move or 0)]
        for trial in (each for each in finalists if each not in kept):
            trial.fate = "raced" if self._is_affordable(trial) else "too costly"
        self._state.leader = kept[0].number
        self._step_done()

    def _race(self, left: list[Trial], units: int, until: float, errors: float) -> list[Trial]:
        """Value trials on more and more units, and return those that are left, best first.

        Args:
            left: The trials.
            units: How many units they have all been valued on.
            until: The CPU seconds at which to stop. A trial's first few units may go past it.
            errors: How many standard errors behind the best a trial may be, and stay.
        """
        measure = self._measure
        units = min(units or measure.first, measure.most)
        while True:
            self._value(left, units)
            if self._limit:
                moves = units * measure.moves_a_unit
                left = [trial for trial in left if _may_be_within(trial, self._limit, moves)]
            left = sorted(left, key=lambda trial: -self._values(trial)[:units].mean())
            best = next(filter(self._is_affordable, left), None)
            if best and units >= measure.least:
                gaps = [self._gap(trial, best, units) for trial in left]
                close = (gap.mean + errors * (gap.error or 0) >= 0 for gap in gaps)
                left = [trial for trial, stays in zip(left, close, strict=True) if stays]
            if not left or (len(left) == 1 and units >= measure.least):
                return left
            end = self._budget if units < measure.least else min(until, self._budget)
            rate = sum(self._measured[trial.number].unit_seconds for trial in left)
            more = min(units, measure.most - units, int((end - self._state.spent) / (rate + 1e-9)))
            if more < max(1, min(units // 16, measure.most - units)):
                return left
            units += more

    def _value(self, trials: list[Trial], units: int) -> None:
        """Value the `trials` on at least this many `units`."""
        short = [trial for trial in trials if trial.units < units]
        found = self._measure.measure([*map(self._policy, short)], units) if short else []
        for trial, measured in zip(short, found, strict=True):
            self._measured[trial.number] = measured
            trial.units, trial.ms_per_move = units, measured.ms_per_move
        self._step_done()

    def _values(self, trial: Trial) -> np.ndarray:
        if trial.number not in self._measured:  # by a command that was stopped, which stored them
            [self._measured[trial.number]] = self._measure.measure(
                [self._policy(trial)], trial.units
            )
        return self._measured[trial.number].values

    def _gap(self, trial: Trial, other: Trial, units: int | None = None) -> ClusteredMean:
        units = units or min(trial.units, other.units)
        return self._measure.mean(self._values(trial)[:units] - self._values(other)[:units])

    def _policy(self, trial: Trial) -> Chooser:
        if trial.number not in self._policies:
            config = self._space.load(trial.draws).common
            config.candidate.build(config.rules)  # which may refuse it too
            role = f"candidate of trial {trial.number}"
            self._policies[trial.number] = Chooser(role, config.candidate, config.rules)
        return self._policies[trial.number]

    def _is_affordable(self, trial: Trial) -> bool:
        return self._limit is None or (trial.ms_per_move or 0) <= self._limit

    def _step_done(self) -> None:
        before, self._clock = self._clock, thread_time() + self._measure.seconds
        self._state.spent += self._clock - before
        self._save()


def _may_be_within(trial: Trial, limit: float, moves: int) -> bool:
    """Allow for the noise and the overhead of a cost that was measured on few `moves`."""
    return (trial.ms_per_move or 0) <= limit * (1 + 3 / moves**0.5) + _OVERHEAD_MS / moves
