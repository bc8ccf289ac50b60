"""Playing rollouts: a loop over steps, each asking the continuation about the whole batch."""

from dataclasses import dataclass

import numpy as np

from drop7.engine import step
from drop7.merging import distinct
from drop7.positions import Positions
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, by_next_disc
from policies.policy import Policy
from policies.rollout.tapes import Tapes


@dataclass(frozen=True, eq=False)
class Outcomes:
    """An element of each array for each rollout."""

    points: np.ndarray
    moves: np.ndarray  # the fatal one included
    clears: np.ndarray
    reveals: np.ndarray
    alive: np.ndarray  # at the horizon
    tail: np.ndarray  # the value of the last position if alive, else 0


def simulate(
    positions: Positions,
    columns: np.ndarray,
    tapes: Tapes,
    *,
    continuation: Policy,
    tail: Evaluator | None,
    horizon: int,
    rules: Rules,
) -> Outcomes:
    """Play each position's column on its tape, and let the continuation play on."""
    total = len(positions)
    points, moves, clears, reveals = np.zeros((4, total), np.int64)
    live = np.arange(total)
    for number in range(horizon):
        if number:
            # A policy is a pure function of the position, so rollouts that meet ask once.
            different, rows = distinct(positions.packed)
            columns = np.asarray(continuation.choose(Positions(different)))[rows]
        made = step(positions, columns, tapes.draws(number), rules)
        points[live] += made.points
        clears[live] += made.clears
        reveals[live] += made.reveals
        positions = made.positions
        if made.over.any():
            moves[live[made.over]] = number + 1
            kept = np.flatnonzero(~made.over)
            live, positions, tapes = live[kept], positions[kept], tapes[kept]
            if not len(live):
                break
    alive, tails = np.zeros(total, bool), np.zeros(total)
    moves[live], alive[live] = horizon, True
    if tail is not None and len(live):
        tails[live] = _values_as_they_stand(tail, positions)
    return Outcomes(points, moves, clears, reveals, alive, tails)


def _values_as_they_stand(evaluator: Evaluator, positions: Positions) -> np.ndarray:
    boards = Positions(positions.packed.copy())
    boards.discs[:] = 0
    different, rows = distinct(boards.packed)
    values = by_next_disc(evaluator.values(Positions(different)), len(different))
    return values[positions.discs - 1, rows]
