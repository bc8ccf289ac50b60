"""A one-move search that values each board as it lies, without mirroring it to canonical form.

One published program did so. The fair leaf's last bits depend on the side from which it reads a
board, and they decide near ties, so its games cannot be replayed by the usual search.
"""

import numpy as np

from drop7.draws import stratified_draws
from drop7.engine import step
from drop7.merging import to_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.streams import REVEAL_TAG
from policies.columns import real_decision
from policies.evaluators.evaluator import Evaluator
from policies.evaluators.given_disc import values_given_disc
from policies.keys import DISC_TAG, node_keys
from policies.policy import Decision, ReasoningPolicy


class Unmirrored(ReasoningPolicy):
    """Searches one move deep, and values the boards that it reaches without mirroring them.

    Args:
        rules: The rules that moves are played under.
        evaluator: Values the boards after the move.
        strata: Samples of the reveals and the next disc.
    """

    def __init__(self, rules: Rules, evaluator: Evaluator, strata: int) -> None:
        self._rules, self._evaluator, self._strata = rules, evaluator, strata

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Choose for the `positions`. With `reasons`, give every column's "values" too."""
        oriented, mirrored = to_canonical(positions.packed)
        roots, evaluator = Positions(oriented), self._evaluator
        rows, columns = np.nonzero(roots.legal)
        keys, totals = node_keys(oriented, 1)[rows], np.zeros(len(rows))
        for scenario in range(self._strata):
            scenarios = np.full(len(rows), scenario)
            draws = stratified_draws(keys ^ REVEAL_TAG, keys ^ DISC_TAG, scenarios, self._strata, 0)
            transition = step(roots[rows], columns, draws, self._rules)
            futures, live = np.full(len(rows), float(evaluator.death_value)), ~transition.over
            futures[live] = values_given_disc(evaluator, transition.positions[live])
            totals += transition.points + futures
        values = np.full((len(roots), SIZE), np.nan)
        values[rows, columns] = totals / self._strata
        return real_decision(values, mirrored, {}, **({"values": values} if reasons else {}))
