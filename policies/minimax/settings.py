"""Settings of minimax and expectiminimax."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from drop7.errors import check_choice
from drop7.rules import Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.policy import Policy, PolicySettings
from policies.search.settings import check_search

Adversary = Literal["scenario", "disc"]


@dataclass(kw_only=True)
class MinimaxSettings(PolicySettings):
    """A search that assumes the worst: an adversary picks the next disc, or the reveals too.

    Attributes:
        adversary: "scenario" picks a next disc with its reveals, from the sampled ones. "disc"
            picks any next disc, once chance has made the reveals (expectiminimax).
        depth: Drops searched, the first included. From 1 to 5.
        strata: Sampled scenarios at every node.
        evaluator: Values the boards at the end of the search.
        prune: Whether to prune by alpha-beta, which changes the work and never the choice.
    """

    values_columns = True

    adversary: Adversary = "scenario"
    depth: int = 3
    strata: int = 5
    evaluator: EvaluatorSettings = field(default_factory=FairLeafSettings)
    prune: bool = True

    def __post_init__(self) -> None:
        check_choice("adversary", self.adversary, get_args(Adversary))
        check_search(self.depth, self.strata, reveal_samples=1)

    def build(self, rules: Rules) -> Policy:
        """Make the search, to play under these `rules`."""
        from policies.minimax.minimax import Minimax

        leaf, size = self.evaluator.build(rules), {"depth": self.depth, "strata": self.strata}
        return Minimax(rules, leaf, adversary=self.adversary, prune=self.prune, **size)
