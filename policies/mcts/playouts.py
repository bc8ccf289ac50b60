"""What new leaves are worth: playouts to the horizon, and then an evaluator."""

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.engine import step
from drop7.positions import Positions
from drop7.rules import Rules
from drop7.streams import NEXT_DISC_TAG, REVEAL_TAG
from policies.evaluators.evaluator import by_next_disc
from policies.mcts.settings import MctsSettings
from policies.rollout.switching import tape_mean


def imagined_draws(keys: np.ndarray, scenarios: np.ndarray, strata: int, move: int) -> Draws:
    """Move 0 under a node's key is the tree's own, and the later ones are its playouts'."""
    return stratified_draws(keys ^ REVEAL_TAG, keys ^ NEXT_DISC_TAG, scenarios, strata, move)


class Playouts:
    def __init__(self, rules: Rules, settings: MctsSettings) -> None:
        self._rules, self._playouts = rules, settings.playouts
        self._policy = settings.playout.build(rules) if settings.playout else None
        self._evaluator = settings.evaluator.build(rules) if settings.evaluator else None
        own_death = self._evaluator.death_value if self._evaluator else 0.0
        self._death = float(own_death if settings.death is None else settings.death)

    def values(
        self, leaves: Positions, over: np.ndarray, keys: np.ndarray, moves_left: np.ndarray
    ) -> np.ndarray:
        """float64[leaf]: the mean return of its playouts, which are the strata of one draw."""
        if self._policy is None:
            return self._final_values(leaves, over)
        owners, scenarios = np.divmod(np.arange(len(leaves) * self._playouts), self._playouts)
        ends, over, points = leaves[owners], over[owners], np.zeros(len(owners))
        keys, moves_left, move = keys[owners], moves_left[owners], 1
        while len(live := np.flatnonzero(~over & (moves_left >= move))):
            positions = ends[live]
            draws = imagined_draws(keys[live], scenarios[live], self._playouts, move)
            made = step(positions, self._policy.choose(positions), draws, self._rules)
            ends.packed[live], over[live] = made.positions.packed, made.over
            points[live] += made.points
            move += 1
        return tape_mean((points + self._final_values(ends, over)).reshape(-1, self._playouts))

    def _final_values(self, positions: Positions, over: np.ndarray) -> np.ndarray:
        values, live = np.where(over, self._death, 0.0), np.flatnonzero(~over)
        if self._evaluator and len(live):
            boards = positions[live]
            boards.discs[:] = 0
            by_disc = by_next_disc(self._evaluator.values(boards), len(live))
            values[live] = by_disc[positions.discs[live] - 1, np.arange(len(live))]
        return values
