"""Valuing the new leaves of a tree: by playouts to the horizon, and then by an evaluator."""

from dataclasses import dataclass

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.engine import step
from drop7.positions import Positions
from drop7.rules import Rules
from drop7.streams import NEXT_DISC_TAG, REVEAL_TAG
from policies.bounds import tape_mean
from policies.evaluators.evaluator import Evaluator
from policies.evaluators.given_disc import values_given_disc
from policies.policy import Policy


def imagined_draws(keys: np.ndarray, scenarios: np.ndarray, strata: int, move: int) -> Draws:
    """Return the draws of one `move` under nodes' `keys`, in these `scenarios` of `strata`.

    Move 0 is the tree's own, and the later ones belong to playouts.
    """
    return stratified_draws(keys ^ REVEAL_TAG, keys ^ NEXT_DISC_TAG, scenarios, strata, move)


@dataclass(frozen=True)
class Playouts:
    """Values new leaves.

    Attributes:
        rules: The rules that moves are played under.
        evaluator: Values the position where a playout stops. None counts points alone.
        policy: Plays to the horizon. None values the leaf itself.
        count: Playouts from each leaf. They are the strata of one draw.
        death: What a finished game is worth. None takes the evaluator's death value, or 0.
    """

    rules: Rules
    evaluator: Evaluator | None
    policy: Policy | None
    count: int
    death: float | None

    def values(
        self, leaves: Positions, over: np.ndarray, keys: np.ndarray, moves_left: np.ndarray
    ) -> np.ndarray:
        """Return float64[leaf]: the mean return of each leaf's playouts.

        Args:
            leaves: The new positions.
            over: bool[leaf]: whether the game has ended there.
            keys: uint32[leaf]: the random key of its playouts.
            moves_left: The moves from each leaf to the horizon.
        """
        if self.policy is None:
            return self._final_values(leaves, over)
        owners, scenarios = np.divmod(np.arange(len(leaves) * self.count), self.count)
        ends, over, points = leaves[owners], over[owners], np.zeros(len(owners))
        keys, moves_left, move = keys[owners], moves_left[owners], 1
        while len(live := np.flatnonzero(~over & (moves_left >= move))):
            positions = ends[live]
            draws = imagined_draws(keys[live], scenarios[live], self.count, move)
            transition = step(positions, self.policy.choose(positions), draws, self.rules)
            ends.packed[live], over[live] = transition.positions.packed, transition.over
            points[live] += transition.points
            move += 1
        return tape_mean((points + self._final_values(ends, over)).reshape(-1, self.count))

    def _final_values(self, positions: Positions, over: np.ndarray) -> np.ndarray:
        own_death = self.evaluator.death_value if self.evaluator else 0.0
        values = np.where(over, float(own_death if self.death is None else self.death), 0.0)
        if self.evaluator:
            values[~over] = values_given_disc(self.evaluator, positions[~over])
        return values
