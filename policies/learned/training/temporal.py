"""Temporal differences from self-play, one move deep."""

import numpy as np

from policies.learned.evaluator import LearnedValue
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay, td_targets
from policies.learned.training.settings import TemporalSettings


class Temporal(Method[TemporalSettings]):
    """Learns from `td_targets`, with the networks as the evaluator."""

    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Play greedily, and label the positions met. The arguments are those of `Method`."""
        settings = self.settings
        found = td_targets(
            LearnedValue(networks),
            games.positions,
            random,
            moves=settings.moves,
            trace=settings.trace,
            discount=settings.discount,
            strata=settings.strata,
            rules=self.rules,
        )
        games.positions = found.games
        return Samples(found.positions.packed, found.targets)
