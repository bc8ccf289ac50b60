"""Settings of fair search."""

from dataclasses import dataclass

from drop7.errors import SettingError, check_choice, check_whole
from drop7.rules import Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import ARITHMETICS, FairLeafSettings
from policies.policy import Policy, PolicySettings

MAX_DEPTH = 5
MAX_STRATA = 255
MAX_SCENARIOS = 1024  # strata times reveal samples


def check_search(depth: int, strata: int, reveal_samples: int) -> None:
    check_whole("depth", depth, 1, MAX_DEPTH)
    check_whole("strata", strata, 1, MAX_STRATA)
    check_whole("reveal_samples", reveal_samples, 1, MAX_SCENARIOS // strata)


@dataclass(kw_only=True)
class FairSettings(PolicySettings):
    values_columns = True

    depth: int = 4  # drops searched, the first included
    strata: int = 5  # scenarios for the next disc, at every node
    reveal_samples: int = 1  # scenarios for the reveals, for each stratum
    arithmetic: str = "plain"  # of the leaf

    def __post_init__(self) -> None:
        check_search(self.depth, self.strata, self.reveal_samples)
        check_choice("arithmetic", self.arithmetic, ARITHMETICS)

    @property
    def greedy_on(self) -> FairLeafSettings | None:
        return FairLeafSettings(arithmetic=self.arithmetic) if self.depth == 1 else None

    def build(self, rules: Rules) -> Policy:
        from policies.search.expectimax import Expectimax

        leaf = FairLeafSettings(arithmetic=self.arithmetic).build(rules)
        return Expectimax(
            rules, leaf, depth=self.depth, strata=self.strata, reveal_samples=self.reveal_samples
        )


@dataclass(kw_only=True)
class SearchSettings(PolicySettings):
    """Fair search with any evaluator as its leaf."""

    values_columns = True

    evaluator: EvaluatorSettings
    depth: int = 1
    strata: int = 7
    reveal_samples: int = 1
    turn_leaves: bool = True  # False replays a published quirk: see `unturned`

    def __post_init__(self) -> None:
        check_search(self.depth, self.strata, self.reveal_samples)
        if not self.turn_leaves and (self.depth, self.reveal_samples) != (1, 1):
            raise SettingError("turn_leaves", "can be false only with depth and reveal_samples 1")

    @property
    def greedy_on(self) -> EvaluatorSettings | None:
        return self.evaluator if self.depth == 1 else None

    def build(self, rules: Rules) -> Policy:
        from policies.search.expectimax import Expectimax
        from policies.search.unturned import Unturned

        leaf = self.evaluator.build(rules)
        if not self.turn_leaves:
            return Unturned(rules, leaf, self.strata)
        return Expectimax(
            rules, leaf, depth=self.depth, strata=self.strata, reveal_samples=self.reveal_samples
        )
