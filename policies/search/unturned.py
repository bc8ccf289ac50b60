"""A one-move search that values each board as it lies, without turning it to canonical form.

One published program did so. The fair leaf's last bits depend on the side from which it reads a
board, and they decide near ties, so its games cannot be replayed by the usual search.
"""

import numpy as np

from drop7.draws import stratified_draws
from drop7.engine import step
from drop7.merging import made_canonical
from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from drop7.streams import REVEAL_TAG
from policies.evaluators.dealt import dealt_values
from policies.evaluators.evaluator import Evaluator
from policies.keys import DISC_TAG, node_keys
from policies.policy import CENTRE_FIRST, Decision, Policy


class Unturned(Policy):
    def __init__(self, rules: Rules, evaluator: Evaluator, strata: int) -> None:
        self._rules, self._evaluator, self._strata = rules, evaluator, strata

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        turned, mirrored = made_canonical(positions.packed)
        roots, evaluator = Positions(turned), self._evaluator
        rows, columns = np.nonzero(roots.legal)
        keys, totals = node_keys(turned, 1)[rows], np.zeros(len(rows))
        for scenario in range(self._strata):
            scenarios = np.full(len(rows), scenario)
            draws = stratified_draws(keys ^ REVEAL_TAG, keys ^ DISC_TAG, scenarios, self._strata, 0)
            made = step(roots[rows], columns, draws, self._rules)
            futures = np.full(len(rows), float(evaluator.death_value))
            futures[~made.over] = dealt_values(evaluator, made.positions[~made.over])
            totals += made.points + futures
        values = np.full((len(roots), SIZE), np.nan)
        values[rows, columns] = totals / self._strata
        best = np.take(CENTRE_FIRST, np.nanargmax(values[:, CENTRE_FIRST], axis=1))
        explained = {"values": np.where(mirrored[:, None], values[:, ::-1], values)}
        best = np.where(mirrored, SIZE - 1 - best, best).astype(np.int8)
        return Decision(best, reasons=explained if reasons else {})
