"""Temporal differences from self-play, one move deep."""

import numpy as np

from policies.learned.evaluator import LearnedValue, search_over
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay
from policies.learned.training.settings import TemporalSettings


class Temporal(Method[TemporalSettings]):
    """Makes TD(lambda) targets: a board's target is the best column's value for its next disc.

    That value is already a mean over the move's reveals. The trace adds only the errors that later
    moves show, so the luck of the reveals that really came never enters a target.
    """

    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Play greedily, and label the positions met. The arguments are those of `Method`."""
        settings, value = self.settings, LearnedValue(networks)
        policy = search_over(networks, self.rules, strata=settings.strata)
        visited, targets, expected, went_on = [], [], [], []
        for _ in range(settings.moves):
            decision = policy.decide(games.positions, reasons=True)
            visited.append(games.positions.packed)
            targets.append(settings.discount * np.nanmax(decision.reasons["values"], axis=1))
            went_on.append(~games.play(decision.columns, random).over)
            expected.append(value.values(games.positions))
        for move in reversed(range(settings.moves - 1)):
            surprise = went_on[move] * (targets[move + 1] - expected[move])
            targets[move] += settings.trace * settings.discount * surprise
        return Samples(np.concatenate(visited), np.concatenate(targets))
