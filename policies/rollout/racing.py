"""Rolling candidates out in rounds, so that most tapes go to the close calls."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from drop7.positions import Positions
from drop7.rules import SIZE
from policies.rollout.settings import RolloutSettings
from policies.rollout.simulation import Simulator
from policies.rollout.switching import best_few, first_best, lower_bound, tape_mean
from policies.rollout.tapes import make_tapes


class Race(NamedTuple):
    """Arrays are [position, column] or [position, column, tape], by real column."""

    outcomes: dict[str, np.ndarray]  # some of the MEASURES, by tape; 0 where none was played
    tapes: np.ndarray  # played by each column: the first so many
    finalists: np.ndarray  # never dropped; those of one position have played the same tapes
    moves: np.ndarray  # [position]


def run_race(
    simulator: Simulator,
    roots: Positions,
    mirrored: np.ndarray,
    entrants: np.ndarray,
    protected: np.ndarray,
    tie_order: np.ndarray,
    settings: RolloutSettings,
    measured: Iterable[str],
) -> Race:
    """`roots` are canonical. `protected` columns are never dropped."""
    shape = (*entrants.shape, settings.tapes)
    outcomes = {name: np.zeros(shape) for name in measured}
    tapes, moves = np.zeros(entrants.shape, np.int64), np.zeros(len(roots), np.int64)
    finalists, running, begin = entrants.copy(), entrants.copy(), 0
    simulator.forget()
    for end in settings.round_ends:
        if begin:
            open_rows = np.flatnonzero(running.any(axis=1))
            returns = outcomes["return"][open_rows, :, :begin]
            kept = _survivors(returns, running[open_rows], tie_order[open_rows], settings)
            finalists[open_rows] = kept | (protected & entrants)[open_rows]
            running = finalists & (finalists.sum(axis=1, keepdims=True) > 1)
        rows, columns = np.nonzero(running)
        if not len(rows):
            break
        count = end - begin
        played = simulator.play(
            roots[rows.repeat(count)],
            np.where(mirrored[rows], SIZE - 1 - columns, columns).repeat(count),
            make_tapes(roots[rows], range(begin, end), settings),
        )
        measures = {
            "return": played.returns,
            "moves": played.moves,
            "survival": played.alive,
            "clears": played.clears,
            "reveals": played.reveals,
        }
        for name, table in outcomes.items():
            table[rows, columns, begin:end] = measures[name].reshape(-1, count)
        np.add.at(moves, rows, played.moves.reshape(-1, count).sum(axis=1))
        tapes[rows, columns], begin = end, end
    return Race(outcomes, tapes, finalists, moves)


def _survivors(
    returns: np.ndarray, running: np.ndarray, tie_order: np.ndarray, settings: RolloutSettings
) -> np.ndarray:
    means, rows = np.where(running, tape_mean(returns), np.nan), np.arange(len(running))
    leaders = first_best(means, tie_order)
    kept = running.copy()
    if settings.race.halving:
        places = np.maximum(2, (running.sum(axis=1) + 1) // 2)
        kept = best_few(means, places, tie_order)
    if settings.race.confidence is not None and returns.shape[2] > 1:
        # Tapes count as independent here. Blocks only lessen the error, so this is cautious.
        at, columns = np.nonzero(kept)
        leads = returns[at, leaders[at]] - returns[at, columns]
        kept[at, columns] = lower_bound(leads, settings.race.confidence) < -settings.race.margin
        kept[rows, leaders] = True
    return kept
