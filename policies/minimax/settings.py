"""Settings of minimax and expectiminimax."""

from dataclasses import dataclass, field

from drop7.errors import check_choice
from drop7.rules import Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.policy import Policy, PolicySettings
from policies.search.settings import check_search


@dataclass(kw_only=True)
class MinimaxSettings(PolicySettings):
    values_columns = True

    # What the adversary picks. "scenario": a next disc with its reveals, of the stratified ones.
    # "disc": any next disc, once chance has made the reveals.
    adversary: str = "scenario"
    depth: int = 3  # drops searched, the first included
    strata: int = 5  # scenarios at every node
    evaluator: EvaluatorSettings = field(default_factory=FairLeafSettings)
    prune: bool = True  # by alpha-beta, which changes the work and nothing else

    def __post_init__(self) -> None:
        check_choice("adversary", self.adversary, ("scenario", "disc"))
        check_search(self.depth, self.strata, reveal_samples=1)

    def build(self, rules: Rules) -> Policy:
        from policies.minimax.minimax import Minimax

        return Minimax(rules, self)
