"""Races trials against each other on shared units, and spends the budget.

The *search* has generations. In each, Optuna proposes a few trials, the costly ones are dropped
after a few moves, and the others race the leader. In the *final*, the best trials race on other
units, where their luck so far is no help, and are halved until one is left. The untuned
settings race from the first generation to the last round, and win unless they are clearly beaten.
The *ablation* then changes each of the winner's settings alone. Every comparison is of means.
"""

import os
from collections.abc import Callable
from math import ceil, inf, log2
from time import thread_time

from drop7.errors import SettingError
from experiments.kinds.audit.queries import ColumnQuery
from experiments.kinds.tune.measures import Measure
from experiments.kinds.tune.settings import Space, TuneSettings
from experiments.kinds.tune.space import Proposer
from experiments.kinds.tune.trials import Ablation, Standings, State, Trial

GENERATION, FINALISTS, MAX_TRIALS = 8, 8, 2000
SEARCH_SHARE, GENERATION_SHARE, ABLATION_SHARE = 0.6, 0.025, 0.1  # of the budget
_ERRORS, _VETERAN_ERRORS = 2, 3  # a trial drops out when it is so many standard errors behind
_SCREENS = (2, 16)  # positions on which a new trial's cost is tried
_OVERHEAD_MS = 20  # of a policy's first few batches, however small they are
_COSTLY, _INVALID = -1e12, -1e24  # scores that put such trials last


class Study(Standings):
    """Advances a `state` until it has a winner, and calls `save` after every step."""

    def __init__(
        self,
        state: State,
        measure: Measure,
        build: Callable[[Trial], ColumnQuery],
        space: Space,
        settings: TuneSettings,
        save: Callable[[], None],
    ) -> None:
        super().__init__(state, measure, build)
        self._save, self._budget, self._limit = save, settings.seconds, settings.max_ms_per_move
        self._space = space
        if not state.trials and space.untuned is not None:
            state.trials.append(Trial(1, space.untuned, untuned=True))
        earlier = ((trial.draws, trial.score) for trial in state.trials)
        self._proposer = Proposer(space.dimensions, space.lacking, settings.seed, earlier)
        self._began, self._counted = (thread_time(), _own_seconds()), 0.0

    def run(self) -> Trial | None:
        """Search, hold the final, and return the winner. None if no trial was within the limit."""
        state = self._state
        if len(state.trials) == 1:  # the untuned settings join the first generation
            self._propose()
        while not state.search_leader:
            until = self._budget * (SEARCH_SHARE if state.leader else 1)
            if state.having("racing") or (state.spent < until and self._propose()):
                self._generation()
            elif self._leader:
                self._end_search(self._leader)
            else:
                return None
        self._turn_round()
        while state.leader and not state.having("winner"):
            self._final()
        return next(iter(state.having("winner")), None)

    def ablate(self, winner: Trial) -> list[Ablation]:
        """Value the `winner` with each of its settings changed alone, on the final's units."""
        state, measure = self._state, self._measure
        found: list[Ablation] = []
        for key in self._space.values(winner.draws):
            if other := self._other_for(key, winner):
                # Untuned settings that lie outside the space have no draws.
                draws = {name: draw for name, draw in winner.draws.items() if name != key}
                taken = {key, *self._space.lacking(winner.draws)}  # another choice may have more
                draws |= {name: draw for name, draw in other.draws.items() if name in taken}
                found.append(Ablation(key, other, Trial(len(state.trials) + len(found) + 1, draws)))
        until = min(self._budget, state.spent + ABLATION_SHARE * self._budget)
        valid, units = self._valid([each.trial for each in found]), 0
        more = min(measure.first, measure.most)
        while valid and more > units // 16:
            units += more
            [own] = measure.measure([self._policy(winner)], units)
            self._value(valid, units)
            rate = sum(self._measured[trial.number].unit_seconds for trial in valid) + 1e-9
            rate += own.unit_seconds * (2 * units > winner.units)
            more = min(units, measure.most - units, int((until - state.spent) / rate))
        return found

    def _other_for(self, key: str, winner: Trial) -> Trial | None:
        """Pick the trial whose value of a setting is set against the `winner`'s.

        It is the untuned one if that differs. Otherwise it is the one with the furthest number, or
        the best with another choice, among those that raced within the limit.
        """
        own, dimension = self._space.values(winner.draws)[key], self._space.dimensions[key]
        others = [
            trial
            for trial in self._state.trials
            if trial.fate == "raced" or (trial.untuned and trial.fate == "too costly")
            if self._space.values(trial.draws).get(key, own) != own
        ]

        def merit(trial: Trial) -> tuple[bool, float]:
            if dimension.is_ordered and type(own) in (int, float) and not trial.untuned:
                return False, abs(dimension.value(trial.draws[key]) - own)
            return trial.untuned, trial.score or 0

        return max(others, key=merit, default=None)

    @property
    def _untuned(self) -> Trial | None:
        """The trial of the untuned settings, unless they cannot win."""
        able = self._state.having("raced", "finalist")
        return next((trial for trial in able if trial.untuned and self._is_affordable(trial)), None)

    def _propose(self) -> bool:
        """Add a generation of trials, and return whether the space had any left."""
        trials = self._state.trials
        room = GENERATION - len(self._state.having("racing"))
        for _ in range(min(room, MAX_TRIALS - len(trials))):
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
        left = self._race(rivals, 0, until) if entrants else []

        best = next((trial for trial in left if self._is_affordable(trial)), None)
        if best and leader and best is not leader:
            is_ahead = self._gap(best, leader).mean > 0
            is_tested = self._clearly_beats(best, leader) or 2 * best.units >= leader.units
            if self._is_affordable(leader) and not (is_ahead and is_tested):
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

    def _valid(self, trials: list[Trial]) -> list[Trial]:
        """Return the `trials` whose policies can be built, and mark the others."""
        for trial in trials:
            try:
                self._policy(trial)
            except SettingError as fault:
                trial.fate, trial.fault, trial.score = "invalid", str(fault), _INVALID
        return [trial for trial in trials if not trial.fault]

    def _screen(self, trials: list[Trial]) -> list[Trial]:
        """Return the valid `trials` that are not plainly too costly."""
        left = self._valid(trials)
        # A trial must also be able to race within the budget, unless there is no cheaper one
        # or it is the untuned one.
        fits = 1000 * self._budget / 4 / (self._measure.least * self._measure.moves_a_unit)
        for positions in _SCREENS:
            costs = self._measure.costs([*map(self._policy, left)], positions)
            for trial, cost in zip(left, costs, strict=True):
                trial.ms_per_move = cost
            limit = fits if self._leader else max([fits, min(costs, default=0)])
            left = [
                trial
                for trial in left
                if (trial.untuned or _may_be_within(trial, limit, positions))
                and _may_be_within(trial, self._limit or inf, positions)
            ]
        self._step_done()
        return left

    def _end_search(self, leader: Trial) -> None:
        """Pick the finalists: the leader, the untuned settings, and those most surely close."""
        state, caution = self._state, {}
        for trial in (each for each in state.trials if each.units):
            gap = self._gap(trial, leader)
            trial.score, caution[trial.number] = gap.mean, gap.mean - (gap.error or 0)
        raced = sorted(
            state.having("raced"),
            key=lambda trial: (trial is not leader, not trial.untuned, -caution[trial.number]),
        )
        for trial in raced[:FINALISTS]:
            trial.enter_final()
        state.search_leader = leader.number
        self._step_done()

    def _final(self) -> None:
        """Hold one round of the final, which halves the finalists or names the winner."""
        state = self._state
        if not state.having("finalist"):  # all have proved too costly
            for trial in filter(None, (self._leader, self._untuned)):
                trial.enter_final()
        finalists = state.having("finalist")
        rounds = max(1, ceil(log2(len(finalists))))
        until = state.spent + ((1 - ABLATION_SHARE) * self._budget - state.spent) / rounds
        left = self._race(finalists, min(trial.units for trial in finalists), until)
        left = [*filter(self._is_affordable, left)]
        kept, untuned = left[: ceil(len(finalists) / 2)], self._untuned
        is_open = untuned and untuned in finalists and untuned not in kept
        if untuned and is_open and not (len(kept) == 1 and self._clearly_beats(kept[0], untuned)):
            kept[-1:] = [untuned]
        for trial in (each for each in finalists if each not in kept):
            trial.fate = "raced" if self._is_affordable(trial) else "too costly"
        if len(kept) == 1:
            kept[0].fate = "winner"
        state.leader = (kept or finalists)[0].number
        self._depose_if_costly()
        self._step_done()

    def _depose_if_costly(self) -> None:
        """Replace a leader that has proved, on more moves, to be over the limit."""
        if (leader := self._leader) and not self._is_affordable(leader):
            leader.fate = "too costly"
            best = max(self._state.having("raced"), key=lambda x: x.score or 0, default=None)
            self._state.leader = best.number if best else None

    def _race(self, left: list[Trial], units: int, until: float) -> list[Trial]:
        """Value trials on more and more units, and return those that are left, best first.

        Args:
            left: The trials.
            units: How many units they have all been valued on.
            until: The CPU seconds at which to stop. A trial's first few units may go past it.
        """
        measure = self._measure
        units = min(units or measure.first, measure.most)
        while True:
            self._value(left, units)
            if self._limit:
                moves = units * measure.moves_a_unit
                left = [trial for trial in left if _may_be_within(trial, self._limit, moves)]
            left = sorted(left, key=lambda trial: -self._measured_of(trial).values[:units].mean())
            if units >= measure.least:
                left = self._not_behind(left, units)
            if not left or (len(left) == 1 and units >= measure.least):
                return left
            end = self._budget if units < measure.least else min(until, self._budget)
            rate = sum(self._measured[trial.number].unit_seconds for trial in left)
            more = min(units, measure.most - units, int((end - self._state.spent) / (rate + 1e-9)))
            if more < max(1, min(units // 16, measure.most - units)):
                return left
            units += more

    def _not_behind(self, trials: list[Trial], units: int) -> list[Trial]:
        """Return those of the `trials`, which are in order, that are still close to the best.

        The leader was picked for doing well on these very units, so they flatter it. Until the
        race nears all that it was valued on, it stays, and puts out only those far behind it.
        In the final, the untuned settings stay for as long as they have two rivals.
        """

        def is_close(trial: Trial, other: Trial | None, allowed: float) -> bool:
            gap = other and self._gap(trial, other, units)
            return not gap or gap.mean + allowed * (gap.error or 0) >= 0

        leader = self._leader
        veteran = leader if leader and leader in trials and 2 * units < leader.units else None
        best = next((x for x in trials if x is not veteran and self._is_affordable(x)), None)
        close = [
            trial
            for trial in trials
            if trial is veteran
            or (is_close(trial, best, _ERRORS) and is_close(trial, veteran, _VETERAN_ERRORS))
        ]
        stays = self._untuned if self._state.search_leader and len(close) > 1 else None
        return [trial for trial in trials if trial in close or trial is stays]

    def _value(self, trials: list[Trial], units: int) -> None:
        """Value the `trials` on at least this many `units`."""
        short = [trial for trial in trials if trial.units < units]
        found = self._measure.measure([*map(self._policy, short)], units) if short else []
        for trial, measured in zip(short, found, strict=True):
            self._measured[trial.number] = measured
            trial.units = units
            if units >= (trial.search_units or 0):  # the cost on the most moves is the surest
                trial.ms_per_move = measured.ms_per_move
        self._step_done()

    def _clearly_beats(self, trial: Trial, other: Trial) -> bool:
        gap = self._gap(trial, other)
        return gap.error is not None and gap.mean > _ERRORS * gap.error

    def _is_affordable(self, trial: Trial) -> bool:
        return self._limit is None or (trial.ms_per_move or 0) <= self._limit

    def _step_done(self) -> None:
        # Workers' own times leave out starting them, and this machine's leave out a cluster.
        reported = thread_time() - self._began[0] + self._measure.seconds
        before, self._counted = self._counted, max(reported, _own_seconds() - self._began[1])
        self._state.spent += self._counted - before
        self._save()


def _own_seconds() -> float:
    """Return the CPU time of this process, and of its workers that have ended."""
    return sum(os.times()[:4])


def _may_be_within(trial: Trial, limit: float, moves: int) -> bool:
    """Allow for the noise and the overhead of a cost that was measured on few `moves`."""
    return (trial.ms_per_move or 0) <= limit * (1 + 3 / moves**0.5) + _OVERHEAD_MS / moves
