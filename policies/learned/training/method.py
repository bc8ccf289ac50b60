"""The interface of a training method: a way of making targets for the network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from drop7.rules import Rules
from policies.learned.evaluator import search_over
from policies.learned.network import Network
from policies.learned.training.learner import Samples
from policies.learned.training.self_play import SelfPlay
from policies.learned.training.settings import MethodSettings
from policies.policy import Policy

Networks = Sequence[Network]
Settings = TypeVar("Settings", bound=MethodSettings)


class Method(ABC, Generic[Settings]):
    """Makes the samples that a network learns from.

    It is copied to each worker, and may be called on several threads at once. So it keeps nothing
    from one call to the next, and each call builds its own policies.

    Args:
        rules: The rules of the training games.
        settings: The method's own settings.

    Attributes:
        travels: Whether it is worth sending to workers. If not, it works beside the learners.
    """

    travels: ClassVar[bool] = True

    def __init__(self, rules: Rules, settings: Settings) -> None:
        self.rules, self.settings = rules, settings

    @abstractmethod
    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Play some moves in each game, and return the samples that they give.

        Args:
            games: One shard of games, which this call moves on.
            networks: The networks as they stood at the start of the round.
            lap: The lap in progress, counted from 0.
            random: The source of all chance in this call.
        """

    def describe(self) -> str:
        """Say what the user should know of the data before training starts, if anything."""
        return ""

    def lap_samples(self, lap: int, laps: int) -> int:
        """Say how many samples `lap` of `laps` needs. It ends with the round that has them."""
        return -(-self.settings.samples // laps)

    def policy(self, networks: Networks) -> Policy:
        """Make the policy whose games decide whether these `networks` beat the incumbent."""
        return search_over(networks, self.rules)

    def evaluate(self, networks: Networks, random: np.random.Generator) -> dict[str, float]:
        """Return the method's own metrics of `networks` after a lap, with chance from `random`."""
        return {}
