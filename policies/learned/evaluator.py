"""A value network as an evaluator, and the search that plays it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drop7.positions import Positions
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import Evaluator
from policies.learned.bands import in_bands
from policies.learned.inference import network_values
from policies.learned.network import Network
from policies.search.expectimax import Expectimax


class LearnedValue(Evaluator):
    """Predicts the points still to come from a board, before its next disc is known.

    Args:
        networks: One network, or several whose values are averaged.
    """

    death_value = 0.0

    def __init__(self, networks: Sequence[Network]) -> None:
        self._networks = [in_bands(network) for network in networks]

    def values(self, boards: Positions) -> np.ndarray:
        """Return the values of `boards`, as float64[board]."""
        first, *others = (network_values(boards.packed, *network) for network in self._networks)
        return sum(others, first) / len(self._networks) if others else first


def search_over(networks: Sequence[Network], rules: Rules, **settings: Any) -> Expectimax:
    """Make a search whose leaf is the mean of `networks`, to play under these `rules`.

    `settings` are keywords of `Expectimax`. By default it searches one move deep, with 7 strata.
    """
    settings = {"depth": 1, "strata": SIZE} | settings
    return Expectimax(rules, LearnedValue(networks), **settings)
