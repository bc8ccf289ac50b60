"""A model as an evaluator: the points that are still to come."""

from collections.abc import Sequence

import numpy as np

from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import Evaluator
from policies.learned.inference import network_values
from policies.learned.network import Network
from policies.search.expectimax import Expectimax


class LearnedValue(Evaluator):
    """The mean of its networks. It values a board before the next disc is known."""

    death_value = 0.0

    def __init__(self, networks: Sequence[Network]) -> None:
        self._networks = networks

    def values(self, boards: Positions) -> np.ndarray:
        total = network_values(boards.packed, *self._networks[0])
        for network in self._networks[1:]:
            total += network_values(boards.packed, *network)
        return total / len(self._networks)


def search_over(
    networks: Sequence[Network], rules: Rules, *, depth: int = 1, strata: int = SIZE
) -> Expectimax:
    return Expectimax(rules, LearnedValue(networks), depth=depth, strata=strata)
