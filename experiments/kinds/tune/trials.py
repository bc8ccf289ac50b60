"""The trials of a tuning: what is known of each, and how strong it is estimated to be."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import ceil, log2
from typing import Any, Literal, NamedTuple

from experiments.kinds.audit.queries import ColumnQuery
from experiments.kinds.tune.measures import Measure, Measured
from experiments.kinds.tune.space import Draws
from experiments.statistics.bounds import Estimate, ordered_pairs

Fate = Literal["racing", "raced", "too costly", "invalid", "finalist", "winner"]


@dataclass
class Trial:
    """One point of the space, and what is known of it.

    Attributes:
        number: Counted from 1.
        draws: The point.
        fate: How far it came.
        units: How many positions or games it has been valued on; for a finalist, in the final.
        search_units: How many a finalist had in the search. None for other trials.
        ms_per_move: Its cost, once it has been tried.
        score: What Optuna was told; after the search, its gap to that search's leader.
        fault: Why it is invalid.
        untuned: Whether it has the settings where the tuning started.
        key: The hash of its policy, once that has been built.
        changes: Where that policy's saved settings differ from those in config.yaml.
    """

    number: int
    draws: Draws
    fate: Fate = "racing"
    units: int = 0
    search_units: int | None = None
    ms_per_move: float | None = None
    score: float | None = None
    fault: str | None = None
    untuned: bool = False
    key: str | None = None
    changes: dict[str, Any] = field(default_factory=dict)

    def enter_final(self) -> None:
        """Make it a finalist, which starts again on new units."""
        self.fate = "finalist"
        if self.search_units is None:
            self.search_units, self.units = self.units, 0


class Ablation(NamedTuple):
    """The winner with one `setting` as an `other` trial has it, as a `trial` of its own."""

    setting: str
    other: Trial
    trial: Trial


@dataclass
class State:
    """All that a study needs to carry on, beside the stored choices, values and games.

    Attributes:
        trials: In the order of their numbers.
        leader: The number of the best trial so far.
        spent: CPU seconds.
        search_leader: The leader at the end of the search. None until then.
    """

    trials: list[Trial] = field(default_factory=list)
    leader: int | None = None
    spent: float = 0.0
    search_leader: int | None = None

    def having(self, *fates: Fate) -> list[Trial]:
        """List the trials with any of these `fates`."""
        return [trial for trial in self.trials if trial.fate in fates]


class Standings:
    """Values trials, and estimates their strengths.

    Args:
        state: The trials.
        measure: What they are compared on.
        build: Returns a trial's policy, or raises `SettingError` if it is invalid.
    """

    def __init__(
        self, state: State, measure: Measure, build: Callable[[Trial], ColumnQuery]
    ) -> None:
        self._state, self._measure, self._build = state, measure, build
        self._policies: dict[int, ColumnQuery] = {}
        self._measured: dict[int, Measured] = {}

    def figures(self, trial: Trial) -> dict[str, Any]:
        """Estimate a trial's strength, from its paired gap to the winner or the search's leader."""
        state, winner = self._state, self._leader
        if not (trial.units and winner):
            return {}
        if trial.search_units is None and state.search_leader:
            level = self.figures(state.trials[state.search_leader - 1])["strength"]
            return {"strength": level + trial.score}
        # The winner was picked for looking good, and a race stops at the look where it does.
        measure, finalists = self._measure, sum(x.search_units is not None for x in state.trials)
        looks = 1 + max(0, ceil(log2(measure.most / measure.least)))
        mean = measure.mean(self._measured_of(winner).values, looks * self._rivals(winner.units))
        gap = self._gap(trial, winner, comparisons=looks * ordered_pairs(finalists))
        bounds = {"gap_lower": gap.lower, "gap_upper": gap.upper}
        if trial is winner:
            bounds = {"strength_lower": mean.lower, "strength_upper": mean.upper}
        return {"strength": mean.mean + gap.mean, "gap": gap.mean, **bounds}

    def effects(self, winner: Trial, ablated: Sequence[Trial]) -> list[dict[str, float | None]]:
        """Estimate how far the `winner` is ahead of each of its `ablated` forms, with joint bounds.

        It was picked on these very units, so the bounds allow for any rival's having won.
        """
        measure, found = self._measure, []
        for trial in ablated:
            figures: Sequence[float | None] = None, None, None
            if trial.units:
                [own] = measure.measure([self._policy(winner)], trial.units)
                gaps = measure.gaps(own, self._measured_of(trial), trial.units)
                mean, _, *bounds = measure.mean(gaps, 2 * len(ablated) * self._rivals(trial.units))
                figures = mean, *bounds
            found.append(dict(zip(("effect", "lower", "upper"), figures, strict=True)))
        return found

    def value_again(self, saved: Mapping[int, float]) -> None:
        """Value the trials of a finished study on the units that they had, for `figures`.

        If the search's leader is not known, it is the finalist that fits the `saved` strengths.
        """
        state = self._state
        finalists = [trial for trial in state.trials if trial.search_units]
        others = [trial for trial in state.trials if trial.units and trial.search_units is None]

        def in_search(trial: Trial) -> Trial:
            return replace(trial, units=trial.search_units or 0)

        def misfit(leader: Trial) -> float:
            probe = min(others, key=lambda trial: trial.units)
            gap = self._gap(probe, in_search(leader)).mean
            return abs(saved[leader.number] + gap - saved[probe.number])

        if others:
            state.search_leader = state.search_leader or min(finalists, key=misfit).number
            leader = in_search(state.trials[state.search_leader - 1])
            for trial in others:
                trial.score = self._gap(trial, leader).mean
        self._turn_round()

    @property
    def _leader(self) -> Trial | None:
        return self._state.trials[self._state.leader - 1] if self._state.leader else None

    def _rivals(self, units: int) -> int:
        """Count the trials that the winner was picked from, on so many `units` of the final.

        They are the finalists, or all that raced if the search has used some of those units too.
        """
        raced = [each for each in self._state.trials if each.units or each.search_units]
        if units + max(each.search_units or each.units for each in raced) > self._measure.most:
            return len(raced)
        return sum(each.search_units is not None for each in raced)

    def _turn_round(self) -> None:
        self._measure.turn_round()
        self._measured.clear()

    def _policy(self, trial: Trial) -> ColumnQuery:
        if trial.number not in self._policies:
            self._policies[trial.number] = self._build(trial)
        return self._policies[trial.number]

    def _measured_of(self, trial: Trial) -> Measured:
        if trial.number not in self._measured:  # but by an earlier command
            [self._measured[trial.number]] = self._measure.measure(
                [self._policy(trial)], trial.units
            )
        return self._measured[trial.number]

    def _gap(
        self, trial: Trial, other: Trial, units: int | None = None, comparisons: int = 1
    ) -> Estimate:
        units = units or min(trial.units, other.units)
        gaps = self._measure.gaps(self._measured_of(trial), self._measured_of(other), units)
        return self._measure.mean(gaps, comparisons)
