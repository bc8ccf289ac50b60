"""One pass of a rollout policy: play the columns out, and test each against the base's."""

from typing import NamedTuple

import numpy as np

from drop7.positions import Positions
from policies.rollout.parts import StageSettings
from policies.rollout.racing import Race, run_race
from policies.rollout.settings import RolloutSettings
from policies.rollout.simulation import Simulator
from policies.rollout.switching import best_few, lower_bound, tape_mean, wilson_upper, worst_mean


class Contest(NamedTuple):
    """What all the stages of a decision share. Tables are [position, column], by real column."""

    roots: Positions  # canonical
    mirrored: np.ndarray  # [position]
    tie_order: np.ndarray
    is_base: np.ndarray  # all False without a base


class Result(NamedTuple):
    race: Race
    values: np.ndarray  # NaN for a column that was not rolled out
    gains: np.ndarray  # on the base's column, as the switch rule counts them
    failures: dict[str, np.ndarray]  # by test


class Stage:
    def __init__(
        self, settings: RolloutSettings, simulator: Simulator, sieve: StageSettings | None = None
    ) -> None:
        """`sieve` says who goes on, for any stage but the last."""
        self._settings, self._simulator, self._sieve = settings, simulator, sieve
        self._termwise = settings.replay is not None and settings.replay.termwise
        self._rolls_forced = settings.counts_everything and not sieve
        self._measured = {"return", *settings.switch.guards, *(sieve.rank if sieve else ())}
        if settings.switch.further_tests:
            self._measured |= {"moves", "survival"}

    def play(self, contest: Contest, tried: np.ndarray) -> Result:
        settings, is_base, sieve = self._settings, contest.is_base, self._sieve
        rolled = tried | is_base & (tried.any(axis=1, keepdims=True) | self._rolls_forced)
        race = run_race(
            self._simulator,
            contest.roots,
            contest.mirrored,
            rolled,
            is_base & settings.switch.favours_base,
            contest.tie_order,
            settings,
            self._measured,
        )
        gains = values = self._values(race)
        failures: dict[str, np.ndarray] = {}
        if settings.base and not (sieve and sieve.switch is None):
            gains, failures = self._judge(race, values, is_base, tried.sum(axis=1))
        if sieve and sieve.keep < tried.shape[1]:
            standing = is_base | tried & ~np.any(list(failures.values()), axis=0)
            first, *later = (
                values if name == "return" else tape_mean(race.outcomes[name])
                for name in sieve.rank
            )
            first = np.where(standing, first, np.nan)
            failures["rank"] = standing & ~best_few(first, sieve.keep, contest.tie_order, *later)
        failures = {test: failed & tried for test, failed in failures.items()}
        return Result(race, values, gains, failures)

    def _values(self, race: Race) -> np.ndarray:
        """Each column's worth, over the tapes that it played."""
        outcome, returns = self._settings.outcome, race.outcomes["return"]
        means = tape_mean(returns, termwise=self._termwise)
        if weight := outcome.worst_weight:
            means = (1 - weight) * means + weight * worst_mean(returns, outcome.worst_share)
        return means * (self._settings.tapes / np.where(race.tapes, race.tapes, np.nan))

    def _judge(
        self, race: Race, values: np.ndarray, is_base: np.ndarray, rivals: np.ndarray
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        def of_base(table: np.ndarray) -> np.ndarray:
            return table[is_base][:, None]

        switch = self._settings.switch
        points = race.outcomes["return"] - of_base(race.outcomes["return"])
        by_risk = self._settings.outcome.worst_weight
        gains = values - of_base(values) if by_risk else self._gains(points, rivals)
        enough = (gains > switch.threshold) | ~of_base(race.finalists)
        failures = {}
        for guard in switch.guards:
            # The published programs counted survivors, but compared the rest as rounded means.
            termwise = self._termwise and guard != "survival"
            means = tape_mean(race.outcomes[guard], termwise=termwise)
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
        return gains, failures | {"return": ~(race.finalists & enough)}

    def _gains(self, paired: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        switch, size = self._settings.switch, self._settings.block_size
        if switch.rule == "mean":
            return tape_mean(paired, termwise=self._termwise)
        blocks = tape_mean(paired.reshape(*paired.shape[:2], -1, size))
        if not switch.best_of_several:
            return lower_bound(blocks, switch.confidence, termwise=self._termwise)
        bounds = np.empty(paired.shape[:2])
        for count in np.unique(rivals).tolist():  # Bonferroni: the rivals share the error rate
            confidence = 1 - (1 - switch.confidence) / max(count, 1)
            bounds[rivals == count] = lower_bound(blocks[rivals == count], confidence)
        return bounds
