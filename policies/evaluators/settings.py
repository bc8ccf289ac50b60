"""Settings of the fair leaf."""

from dataclasses import dataclass
from typing import Literal, get_args

from drop7.errors import check_choice
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings

Arithmetic = Literal["plain", "fused"]


@dataclass(kw_only=True)
class FairLeafSettings(EvaluatorSettings):
    """The fair leaf: the hand-weighted evaluator of drop7-bench's fair search.

    Attributes:
        arithmetic: "plain", or "fused" to round with fused multiply-adds as some published builds
            did.
    """

    arithmetic: Arithmetic = "plain"

    def __post_init__(self) -> None:
        check_choice("arithmetic", self.arithmetic, get_args(Arithmetic))

    def build(self, rules: Rules) -> Evaluator:
        """Make the evaluator, which does not depend on the `rules`."""
        from policies.evaluators.fair_leaf import FairLeaf

        return FairLeaf(fused=self.arithmetic == "fused")
