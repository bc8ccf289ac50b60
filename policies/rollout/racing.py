"""Racing: playing a stage's tapes in rounds, so that most of them go to the close calls."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from drop7.positions import Positions
from policies.bounds import lower_bound, tape_mean
from policies.columns import best_few, first_best, mirror_columns
from policies.rollout.candidates import DecisionContext
from policies.rollout.outcomes import Simulator
from policies.rollout.setting_groups import RaceSettings
from policies.rollout.tapes import RolloutTapes


class RaceSpec(NamedTuple):
    """How a stage makes its tapes, and shares them out among the columns.

    Attributes:
        make_tapes: Makes the tapes with the given numbers, for each root and canonical column.
        round_ends: The tapes played by the end of each round. The last is all of them.
        survivors: Flags the columns that play another round, as this module's `survivors` does.
        measures: The outcomes to record, of `setting_groups.Measure`.
    """

    make_tapes: Callable[[Positions, np.ndarray, range], RolloutTapes]
    round_ends: list[int]
    survivors: Callable[["Race", DecisionContext, np.ndarray], np.ndarray]
    measures: Collection[str]


class Race(NamedTuple):
    """What a stage's rollouts gave.

    Attributes:
        outcomes: For each measure, float64[position, column, tape]; 0 where no tape was played.
        tapes: int64[position, column]: each column played the first so many tapes.
        finalists: bool[position, column]: never dropped. A position's finalists have all played
            the same tapes.
        moves: int64[position]: the moves made in its rollouts.
    """

    outcomes: dict[str, np.ndarray]
    tapes: np.ndarray
    finalists: np.ndarray
    moves: np.ndarray

    def played_returns(self, rows: np.ndarray) -> np.ndarray:
        """Copy the returns of these `rows`, with NaN where a tape was not played."""
        returns = self.outcomes["return"][rows]
        return np.where(np.arange(returns.shape[2]) < self.tapes[rows, :, None], returns, np.nan)


def run_race(
    simulator: Simulator,
    spec: RaceSpec,
    context: DecisionContext,
    entrants: np.ndarray,
    protected: np.ndarray,
) -> Race:
    """Roll columns out round by round, until the tapes are spent or one column is left.

    Args:
        simulator: Plays the rollouts.
        spec: The tapes and the rounds.
        context: The positions.
        entrants: bool[position, column]: the columns that start.
        protected: bool[position, column]: columns that are never dropped.
    """
    roots, shape = context.roots, (*entrants.shape, spec.round_ends[-1])
    outcomes = {name: np.zeros(shape) for name in spec.measures}
    tapes, moves = np.zeros(entrants.shape, np.int64), np.zeros(len(roots), np.int64)
    finalists, running, begin = entrants.copy(), entrants.copy(), 0
    simulator.forget()
    for end in spec.round_ends:
        if begin:
            rows = np.flatnonzero(running.any(axis=1))
            so_far = Race({"return": outcomes["return"][:, :, :begin]}, tapes, running, moves)
            kept = spec.survivors(so_far, context, rows)
            finalists[rows] = kept | (protected & entrants)[rows]
            running = finalists & (finalists.sum(axis=1, keepdims=True) > 1)
        rows, columns = np.nonzero(running)
        if not len(rows):
            break
        count, first_moves = end - begin, mirror_columns(columns, context.mirrored[rows])
        futures = spec.make_tapes(roots[rows], first_moves, range(begin, end))
        starts = roots[rows.repeat(count)], first_moves.repeat(count), futures
        played, _ = simulator.play(*starts, only_returns=outcomes.keys() <= {"return", "moves"})
        for name, table in outcomes.items():
            table[rows, columns, begin:end] = played[name].reshape(-1, count)
        np.add.at(moves, rows, played["moves"].reshape(-1, count).sum(axis=1))
        tapes[rows, columns], begin = end, end
    return Race(outcomes, tapes, finalists, moves)


def survivors(
    race: Race, context: DecisionContext, rows: np.ndarray, settings: RaceSettings
) -> np.ndarray:
    """Flag the columns that play another round: the better half, or those not clearly behind.

    Args:
        race: The tapes played so far. Its finalists are the columns that played the last round.
        context: The positions.
        rows: The positions that are still racing. The answer has a row for each.
        settings: Which of the two tests apply.
    """
    returns, running = race.outcomes["return"][rows], race.finalists[rows]
    tie_order = context.tie_order[rows]
    means, kept = np.where(running, tape_mean(returns), np.nan), running.copy()
    if settings.halving:
        kept = best_few(means, np.maximum(2, (running.sum(axis=1) + 1) // 2), tie_order)
    if settings.confidence is not None and returns.shape[2] > 1:
        # Tapes count as independent here. Blocks only lessen the error, so this is cautious.
        leaders, (rows, columns) = first_best(means, tie_order), np.nonzero(kept)
        leads = returns[rows, leaders[rows]] - returns[rows, columns]
        kept[rows, columns] = lower_bound(leads, settings.confidence) < -settings.margin
        kept[np.arange(len(kept)), leaders] = True
    return kept
