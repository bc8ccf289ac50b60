"""Settings of the fair leaf."""

from dataclasses import dataclass

from drop7.errors import check_choice
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings

ARITHMETICS = ("plain", "fused")


@dataclass(kw_only=True)
class FairLeafSettings(EvaluatorSettings):
    arithmetic: str = "plain"  # "fused" rounds as some published builds did

    def __post_init__(self) -> None:
        check_choice("arithmetic", self.arithmetic, ARITHMETICS)

    def build(self, rules: Rules) -> Evaluator:
        from policies.evaluators.fair_leaf import FairLeaf

        return FairLeaf(fused=self.arithmetic == "fused")
