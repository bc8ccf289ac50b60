"""Playing rollouts: a loop over steps, each asking the continuation about the whole batch."""

from dataclasses import dataclass

import numpy as np

from drop7.engine import Step, step
from drop7.merging import distinct
from drop7.positions import Positions
from drop7.rules import Rules
from policies.evaluators.dealt import dealt_values
from policies.evaluators.evaluator import Evaluator
from policies.policy import Policy
from policies.rollout.parts import OutcomeSettings
from policies.rollout.tapes import Tapes

_REMEMBERED_STEPS = 3  # later positions seldom come up twice


@dataclass(frozen=True, eq=False)
class Outcomes:
    """An element of each array for each rollout."""

    returns: np.ndarray
    moves: np.ndarray  # the fatal one included
    clears: np.ndarray
    reveals: np.ndarray
    alive: np.ndarray  # at the horizon
    first_move: Step


class Simulator:
    """The parts of a rollout policy that play. Call `forget` between unrelated batches."""

    def __init__(
        self,
        rules: Rules,
        continuation: Policy,
        tail: Evaluator | None,
        horizon: int,
        outcome: OutcomeSettings,
    ) -> None:
        self._rules, self._horizon, self._outcome = rules, horizon, outcome
        self._continuation, self._tail = continuation, tail
        default_death = tail.death_value if tail else 0.0
        self._death = default_death if self._outcome.death is None else self._outcome.death
        self._answers: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def forget(self) -> None:
        self._answers = {}

    def play(self, positions: Positions, columns: np.ndarray, tapes: Tapes) -> Outcomes:
        """Play each position's column on its tape, and let the continuation play on."""
        total, outcome = len(positions), self._outcome
        moves, clears, reveals = np.zeros((3, total), np.int64)
        played = outcome.played if outcome.expected else self._horizon
        live, returns, weight = np.arange(total), np.zeros(total), 1.0
        for number in range(self._horizon):
            if number:
                columns, values, tails = self._continue(positions, number, number - played)
                if number >= played:
                    returns[live] += weight * (values - tails)
                    weight *= outcome.fade
            made = step(positions, columns, tapes.draws(number), self._rules)
            if not number:
                first_move = made
            if number < played:
                returns[live] += made.points
                returns[live[made.over]] += self._death
            clears[live] += made.clears
            reveals[live] += made.reveals
            moves[live[made.over]] = number + 1
            kept = np.flatnonzero(~made.over) if made.over.any() else slice(None)
            live, positions, tapes = live[kept], made.positions[kept], tapes.after(made, kept)
            if not len(live):
                break
        alive = np.zeros(total, bool)
        moves[live], alive[live] = self._horizon, True
        if outcome.per_move or outcome.per_missed_move:
            returns += outcome.per_move * (moves - ~alive)
            returns += outcome.per_missed_move * (self._horizon - moves)
        if played >= self._horizon:
            returns[live] += outcome.tail_weight * self._tail_values(positions)
        return Outcomes(returns, moves, clears, reveals, alive, first_move)

    def _continue(
        self, positions: Positions, number: int, expected_moves: int
    ) -> tuple[np.ndarray, ...]:
        """The continuation's columns; its values, if this move counts as expected; and the tail's
        values, if the move before did too and so has counted them already.

        A policy is a pure function of the position, so rollouts that meet ask once.
        """
        asked, answered = self._answers.get(number, (positions.packed[:0], np.empty((3, 0))))
        different, rows = distinct(np.concatenate([asked, positions.packed]))
        answers = np.full((3, len(different)), np.nan)
        answers[:, rows[: len(asked)]] = answered
        if len(new := np.flatnonzero(np.isnan(answers[0]))):
            fresh = Positions(different)[new]
            if expected_moves >= 0:
                decision = self._continuation.decide(fresh, reasons=True)
                answers[0, new] = decision.columns
                answers[1, new] = decision.reasons["values"][np.arange(len(new)), decision.columns]
                answers[2, new] = self._tail_values(fresh) if expected_moves else 0
            else:
                answers[0, new] = self._continuation.choose(fresh)
        if number <= _REMEMBERED_STEPS:
            self._answers[number] = different, answers
        columns, values, tails = answers.take(rows[len(asked) :], axis=1)
        return columns.astype(np.int64), values, tails

    def _tail_values(self, positions: Positions) -> np.ndarray:
        return dealt_values(self._tail, positions) if self._tail else np.zeros(len(positions))
