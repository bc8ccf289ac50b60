"""A value network as an evaluator, and the search that plays it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import Evaluator
from policies.learned.bands import in_bands
from policies.learned.inference import network_values
from policies.learned.network import NO_DISCS, Network
from policies.search.expectimax import Expectimax


class LearnedValue(Evaluator):
    """Predicts the points still to come from a board, before its next disc is known.

    Args:
        networks: One network, or several whose values are averaged.
    """

    death_value = 0.0

    def __init__(self, networks: Sequence[Network]) -> None:
        self._networks = [in_bands(network) for network in networks]
        self._has_disc_outputs = all(len(network.discs) for network in networks)

    def values(self, boards: Positions) -> np.ndarray:
        """Return the values of `boards`, as float64[board]."""
        packed, networks = boards.packed, self._networks
        return _mean([network_values(packed, *each[:-1], NO_DISCS)[0] for each in networks])

    def _values_by_disc(self, boards: Positions) -> np.ndarray:
        if not self._has_disc_outputs:
            return self.values(boards)
        found = (network_values(boards.packed, *network) for network in self._networks)
        return _mean([values + luck.T for values, luck in found])


def _mean(values: list[np.ndarray]) -> np.ndarray:
    first, *others = values
    return sum(others, first) / len(values) if others else first


def search_over(networks: Sequence[Network], rules: Rules, **settings: Any) -> Expectimax:
    """Make a search whose leaf is the mean of `networks`, to play under these `rules`.

    `settings` are keywords of `Expectimax`. By default it searches one move deep, with 7 strata.
    """
    settings = {"depth": 1, "strata": SIZE} | settings
    return Expectimax(rules, LearnedValue(networks), **settings)
