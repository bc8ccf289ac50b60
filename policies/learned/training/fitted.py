"""Conservative fitted policy iteration: an ensemble learns the value of the conservative policy."""

import numpy as np

from policies.learned.conservative import Conservative
from policies.learned.evaluator import search_over
from policies.learned.training.learner import Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay, every_column
from policies.learned.training.settings import FittedSettings
from policies.policy import Policy


class Fitted(Method[FittedSettings]):
    """Labels the board after each column with the ensemble's value of the policy's next move."""

    def policy(self, networks: Networks) -> Policy:
        """Make the conservative policy whose ensemble is these `networks`."""
        settings = self.settings
        base = settings.base.build(self.rules)
        members = [search_over([network], self.rules) for network in networks]
        return Conservative(base, members, settings.confidence, settings.threshold)

    def collect_samples(
        self, games: SelfPlay, networks: Networks, lap: int, random: np.random.Generator
    ) -> Samples:
        """Label every column of the positions met. The arguments are those of `Method`."""
        policy, parts = self.policy(networks), []
        for _ in range(self.settings.moves):
            *_, transition = every_column(games.positions, self.rules, random)
            successors = transition.positions[~transition.over]
            decision = policy.decide(successors, reasons=True)
            values = decision.reasons["values"][np.arange(len(successors)), decision.columns]
            parts.append(Samples(successors.packed, self.settings.discount * values))
            games.play(policy.choose(games.positions), random)
        return Samples.joined(parts)
