"""Playing rollouts, and scoring each one.

All rollouts of a batch move in lockstep, so the continuation is asked once for each step.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from drop7.engine import Step, step
from drop7.merging import merge
from drop7.positions import Positions
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator
from policies.evaluators.given_disc import values_given_disc
from policies.policy import Policy
from policies.rollout.setting_groups import OutcomeSettings
from policies.rollout.settings import RolloutSettings
from policies.rollout.tapes import RolloutTapes

_REMEMBERED_STEPS = 3  # later positions seldom come up twice

Outcomes = dict[str, np.ndarray]  # for each of `setting_groups.Measure`, an element a rollout


def simulators(rules: Rules, settings: RolloutSettings) -> Callable[..., "Simulator"]:
    """Build the parts of `settings` once. The result makes a simulator of a horizon and outcome."""
    parts: Any = settings.continuation, settings.tail, settings.second_move
    continuation, tail, second_move = (part and part.build(rules) for part in parts)
    return partial(Simulator, rules, continuation, tail, second_move=second_move)


class Simulator:
    """Plays rollouts. Call `forget` between unrelated batches.

    Args:
        rules: The rules that moves are played under.
        continuation: Chooses every move after the first.
        tail: Values the position at the horizon. None counts points alone.
        horizon: Moves in a rollout, the first included.
        outcome: How a rollout's return is made up. It must be the settings' `outcome_in_use`.
        second_move: Chooses the second move, in the continuation's place.
    """

    def __init__(
        self,
        rules: Rules,
        continuation: Policy,
        tail: Evaluator | None,
        horizon: int,
        outcome: OutcomeSettings,
        second_move: Policy | None = None,
    ) -> None:
        self._rules, self._horizon, self.outcome = rules, horizon, outcome
        self._continuation, self._tail = continuation, tail
        self._second_move = second_move or continuation
        default_death = tail.death_value if tail else 0.0
        self._death = default_death if outcome.death is None else outcome.death
        self._answers: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def forget(self) -> None:
        """Drop the remembered answers of the continuation, which only saves memory and time."""
        self._answers = {}

    def play(
        self,
        positions: Positions,
        columns: np.ndarray,
        tapes: RolloutTapes,
        *,
        only_returns: bool = False,
    ) -> tuple[Outcomes, Step]:
        """Play one rollout from each position.

        Args:
            positions: Where the rollouts start.
            columns: The first move of each.
            tapes: The future of each.
            only_returns: Give only "return" and "moves", which can be quicker.

        Returns:
            The outcomes, and the transition of the first move. The outcomes are "return" in points,
            "moves" with a fatal one included, "survival" to the horizon, "clears" and "reveals".
        """
        total, outcome = len(positions), self.outcome
        moves, clears, reveals = np.zeros((3, total), np.int64)
        played = outcome.played if outcome.expected else self._horizon
        live, returns, weight = np.arange(total), np.zeros(total), 1.0
        for number in range(self._horizon):
            if number:
                columns, values, tails = self._continue(positions, number, number - played)
                if number >= played:
                    returns[live] += weight * (values - tails)
                    weight *= outcome.fade
                    if only_returns and number == self._horizon - 1:
                        break  # its expected value is counted, and fatal or not it is one move
            transition = step(positions, columns, tapes.draws(number), self._rules)
            if not number:
                first_move = transition
            if number < played:
                returns[live] += transition.points
                returns[live[transition.over]] += self._death
            if not only_returns:
                clears[live] += transition.clears
                reveals[live] += transition.reveals
            moves[live[transition.over]] = number + 1
            kept = np.flatnonzero(~transition.over) if transition.over.any() else slice(None)
            live, positions = live[kept], transition.positions[kept]
            tapes = tapes.after(transition, kept)
            if not len(live):
                break
        alive = np.zeros(total, bool)
        moves[live], alive[live] = self._horizon, True
        if outcome.per_move or outcome.per_missed_move:
            returns += outcome.per_move * (moves - ~alive)
            returns += outcome.per_missed_move * (self._horizon - moves)
        if played >= self._horizon:
            returns[live] += outcome.tail_weight * self._tail_values(positions)
        counts = {} if only_returns else {"survival": alive, "clears": clears, "reveals": reveals}
        return {"return": returns, "moves": moves, **counts}, first_move

    def _continue(
        self, positions: Positions, number: int, expected_moves: int
    ) -> tuple[np.ndarray, ...]:
        """Ask the continuation about step `number`. Rollouts that have met ask only once.

        Returns:
            Its columns; its values, if this move counts as expected; and the tail's values, if the
            move before did too and so has counted them already.
        """
        asked, answered = self._answers.get(number, (positions.packed[:0], np.empty((3, 0))))
        different = np.concatenate([asked, positions.packed])
        rows = np.zeros(len(different), np.int32)
        different = different[: merge(different, rows)]
        # Merging keeps the order, so the positions asked before still come first.
        known = int(rows[: len(asked)].max(initial=-1)) + 1
        answers, new = np.empty((3, len(different))), slice(known, None)
        answers[:, slice(known) if known == len(asked) else rows[: len(asked)]] = answered
        if known < len(different):
            fresh = Positions(different[new])
            policy = self._second_move if number == 1 else self._continuation
            if expected_moves >= 0:
                answers[0, new], answers[1, new] = policy._best_moves(fresh)
                answers[2, new] = self._tail_values(fresh) if expected_moves else 0
            else:
                answers[0, new] = policy.choose(fresh)
        if number <= _REMEMBERED_STEPS:
            self._answers[number] = different, answers
        columns, values, tails = answers.take(rows[len(asked) :], axis=1)
        return columns.astype(np.int64), values, tails

    def _tail_values(self, positions: Positions) -> np.ndarray:
        if not self._tail:
            return np.zeros(len(positions))
        # What is taken off must be what the search had counted, even if mirror images differ.
        turned = self.outcome.expected == "auto" and self.outcome.played < self._horizon
        return values_given_disc(self._tail, positions, turned=turned)
