"""The switch rule: whether a challenger has done well enough to replace the base's column."""

from typing import NamedTuple

import numpy as np

from policies.bounds import lower_bound, tape_mean, wilson_upper
from policies.rollout.candidates import DecisionContext
from policies.rollout.quirks import Quirks
from policies.rollout.racing import Race
from policies.rollout.settings import RolloutSettings


class Verdict(NamedTuple):
    """What a switch rule found. Every table is indexed [position, column].

    Attributes:
        gains: Each column's gain on the base's. NaN rules a column out.
        bounds: The lower confidence bounds that the reasons report, or NaN.
        failures: For each test, flags of the columns that fail it.
    """

    gains: np.ndarray
    bounds: np.ndarray | float
    failures: dict[str, np.ndarray]


class SwitchRule:
    """Judges the challengers of a stage. Subclasses override `judge`.

    Of the challengers that fail no test, the one with the largest gain is played. If all fail, the
    base's column is. This class is the rule that has no tests, so the best value wins.

    Attributes:
        tests: The names of the tests that `judge` applies. Each has a counter, `failed_NAME`.
        measures: The outcomes that `judge` reads from the race.
        protects_base: Whether the base's column must play every round of the race.
    """

    tests: tuple[str, ...] = ()
    measures: tuple[str, ...] = ("return",)
    protects_base = False

    def judge(
        self, race: Race, values: np.ndarray, context: DecisionContext, challengers: np.ndarray
    ) -> Verdict:
        """Return each column's gain, and the columns that fail each test.

        Args:
            race: The outcome of each rollout.
            values: float64[position, column]: each column's value; NaN if it was not rolled out.
            context: The positions, and the base's column in each.
            challengers: bool[position, column]: the columns that were rolled out against it.
        """
        return Verdict(np.where(race.finalists, values, np.nan), np.nan, {})


class PairedRule(SwitchRule):
    """Compares each challenger with the base's column, tape by tape.

    A challenger's gain is the mean of its paired differences in return, or a lower bound on that
    mean. It must exceed the threshold, and the challenger must pass any further tests.

    Args:
        settings: One stage's settings. `SwitchSettings` describes the tests.
        quirks: How means are rounded.
    """

    def __init__(self, settings: RolloutSettings, quirks: Quirks) -> None:
        self._switch = switch = settings.switch
        self._quirks, self._block_size = quirks, settings.block_size
        self._by_values = bool(settings.outcome.worst_weight)  # a worst share cannot be paired
        self.tests = *switch.guards, "return", *switch.further_tests
        lifetimes = ("moves", "survival") if switch.further_tests else ()
        self.measures = "return", *switch.guards, *lifetimes
        self.protects_base = switch.favours_base

    def judge(
        self, race: Race, values: np.ndarray, context: DecisionContext, challengers: np.ndarray
    ) -> Verdict:
        """Apply the threshold and the further tests. The arguments are those of `SwitchRule`."""

        def of_base(table: np.ndarray) -> np.ndarray:
            return table[context.is_base][:, None]

        switch, rivals = self._switch, challengers.sum(axis=1)
        failures: dict[str, np.ndarray] = {}
        points = race.outcomes["return"] - of_base(race.outcomes["return"])
        gains = values - of_base(values) if self._by_values else self._gains(points, rivals)
        enough = (gains > switch.threshold) | ~of_base(race.finalists)
        for guard in switch.guards:
            means = self._quirks.mean(race.outcomes[guard], guard)
            failures[guard] = means < of_base(means)
        if switch.further_tests:
            moves = race.outcomes["moves"] - of_base(race.outcomes["moves"])
        if switch.moves_threshold is not None:
            failures["moves"] = self._gains(moves, rivals) < switch.moves_threshold
        if downside := switch.downside:
            bad = (points < -downside.points) | (moves < -downside.moves)
            failures["downside"] = wilson_upper(bad, switch.confidence) > downside.limit
        if switch.finished:
            cut_short = race.outcomes["survival"].sum(axis=2) > 0
            failures["finished"] = cut_short | of_base(cut_short)
        failures = {test: race.finalists & failed for test, failed in failures.items()}
        bounds = np.where(race.finalists, gains, np.nan) if switch.rule == "bound" else np.nan
        return Verdict(gains, bounds, failures | {"return": ~(race.finalists & enough)})

    def _gains(self, paired: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        """Reduce paired differences over tapes: to their mean, or to a lower bound on it."""
        if self._switch.rule == "mean":
            return self._quirks.mean(paired)
        # The tapes of a block depend on each other, so the bound's samples are the blocks' means.
        blocks = tape_mean(paired.reshape(*paired.shape[:2], -1, self._block_size))
        if not self._switch.best_of_several:
            return self._quirks.lower_bound(blocks, self._switch.confidence)
        bounds = np.empty(paired.shape[:2])
        for count in np.unique(rivals).tolist():  # Bonferroni: the rivals share the error rate
            confidence = 1 - (1 - self._switch.confidence) / max(count, 1)
            bounds[rivals == count] = lower_bound(blocks[rivals == count], confidence)
        return bounds
