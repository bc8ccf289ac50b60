"""Settings of fair search."""

from dataclasses import dataclass
from typing import Any

from drop7.errors import SettingError, check_whole
from drop7.rules import Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import Arithmetic, FairLeafSettings
from policies.later import added_later
from policies.policy import Policy, PolicySettings

MAX_DEPTH = 5
MAX_STRATA = 255
MAX_SCENARIOS = 1024  # strata times reveal samples


def check_search(depth: int, strata: int, reveal_samples: int) -> None:
    """Raise `SettingError` if `depth`, `strata` or `reveal_samples` is out of range."""
    check_whole("depth", depth, 1, MAX_DEPTH)
    check_whole("strata", strata, 1, MAX_STRATA)
    check_whole("reveal_samples", reveal_samples, 1, MAX_SCENARIOS // strata)


@dataclass(kw_only=True)
class FairSettings(PolicySettings):
    """Fair search: expectimax over sampled chance, with the hand-weighted fair leaf.

    It is *fair* because it never sees the real game's future. "Fair D4", at depth 4, is the
    reference policy of drop7-bench.

    Attributes:
        depth: Drops searched, the first included. From 1 to 5.
        strata: Samples of the next disc at every node, spread evenly over 1 to 7.
        reveal_samples: Samples of the reveals for each of those.
        arithmetic: How the leaf rounds: "plain", or "fused" as some published builds did.
    """

    values_columns = True

    depth: int = 4
    strata: int = 5
    reveal_samples: int = 1
    arithmetic: Arithmetic = "plain"

    def __post_init__(self) -> None:
        check_search(self.depth, self.strata, self.reveal_samples)
        FairLeafSettings(arithmetic=self.arithmetic)  # checks it

    @property
    def greedy_on(self) -> FairLeafSettings | None:
        """The fair leaf if the depth is 1, and otherwise None."""
        return FairLeafSettings(arithmetic=self.arithmetic) if self.depth == 1 else None

    def build(self, rules: Rules) -> Policy:
        """Make the search, to play under these `rules`."""
        return _expectimax(rules, FairLeafSettings(arithmetic=self.arithmetic), self)


@dataclass(kw_only=True)
class SearchSettings(PolicySettings):
    """Fair search with any evaluator as its leaf.

    Attributes:
        evaluator: Values the boards at the end of the search.
        depth: Drops searched, the first included. From 1 to 5.
        strata: Samples of the next disc at every node, spread evenly over 1 to 7.
        reveal_samples: Samples of the reveals for each of those.
        independent_reveals: Draw each of the `reveal_samples` sets of `strata` scenarios
            independently, so that more of them converge on the true mean.
        turn_leaves: Whether boards are mirrored to canonical form before they are valued. False
            replays one published program, and needs `depth` and `reveal_samples` of 1.
    """

    values_columns = True

    evaluator: EvaluatorSettings
    depth: int = 1
    strata: int = 7
    reveal_samples: int = 1
    independent_reveals: bool = added_later(False)
    turn_leaves: bool = True

    def __post_init__(self) -> None:
        check_search(self.depth, self.strata, self.reveal_samples)
        if not self.turn_leaves and (self.depth, self.reveal_samples) != (1, 1):
            raise SettingError("turn_leaves", "can be false only with depth and reveal_samples 1")

    @property
    def greedy_on(self) -> EvaluatorSettings | None:
        """The evaluator if the depth is 1, and otherwise None."""
        return self.evaluator if self.depth == 1 else None

    def build(self, rules: Rules) -> Policy:
        """Make the search, to play under these `rules`."""
        from policies.search.unmirrored import Unmirrored

        if not self.turn_leaves:
            return Unmirrored(rules, self.evaluator.build(rules), self.strata)
        return _expectimax(rules, self.evaluator, self)


def _expectimax(rules: Rules, leaf: EvaluatorSettings, of: FairSettings | SearchSettings) -> Policy:
    from policies.search.expectimax import Expectimax

    chance: dict[str, Any] = {"strata": of.strata, "reveal_samples": of.reveal_samples}
    chance["independent_reveals"] = isinstance(of, SearchSettings) and of.independent_reveals
    return Expectimax(rules, leaf.build(rules), depth=of.depth, **chance)
