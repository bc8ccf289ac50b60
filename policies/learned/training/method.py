"""What every way of making targets is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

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
    """Its methods are called on several threads at once, so they build their own policies."""

    def __init__(self, rules: Rules, settings: Settings) -> None:
        self.rules, self.settings = rules, settings

    @abstractmethod
    def harvest(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Move the games on, and say what was learned on the way. Laps count from 0."""

    def lap_samples(self, lap: int, laps: int) -> int:
        """A lap ends with the round that brings it this many samples."""
        return -(-self.settings.samples // laps)

    def player(self, networks: Networks) -> Policy:
        """The policy whose games decide whether these networks are better."""
        return search_over(networks, self.rules)

    def examine(self, networks: Networks, random: np.random.Generator) -> dict[str, float]:
        """Figures of its own, after each lap."""
        return {}
