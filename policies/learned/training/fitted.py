"""Conservative fitted policy iteration: an ensemble values the policy that trusts its bound."""

import numpy as np

from policies.learned.conservative import Conservative
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay, every_column
from policies.learned.training.settings import FittedSettings
from policies.policy import Policy


class Fitted(Method[FittedSettings]):
    """Each column's successor is worth the ensemble's mean for what that policy plays next."""

    def player(self, networks: Networks) -> Policy:
        settings = self.settings
        base = settings.base.build(self.rules)
        return Conservative(self.rules, base, networks, settings.confidence, settings.threshold)

    def harvest(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        policy, parts = self.player(networks), []
        for _ in range(self.settings.moves):
            *_, made = every_column(games.positions, self.rules, random)
            successors = made.positions[~made.over]
            decision = policy.decide(successors, reasons=True)
            values = decision.reasons["values"][np.arange(len(successors)), decision.columns]
            parts.append(Samples(successors.packed, self.settings.discount * values))
            games.play(policy.choose(games.positions), random)
        return Samples.joined(parts)
