"""Settings of Monte Carlo tree search."""

from dataclasses import dataclass, field

from drop7.errors import SettingError, check_finite, check_whole
from drop7.rules import MAX_STRATA, SIZE, Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.policy import Policy, PolicySettings
from policies.search.settings import FairSettings

MAX_ITERATIONS = 1_000_000
MAX_HORIZON = 10_000


@dataclass(kw_only=True)
class MctsSettings(PolicySettings):
    values_columns = True

    iterations: int = 130  # each adds at most one position to the tree
    exploration: float = 1.4  # UCT's C, on values that run from 0 to 1 among a node's columns
    horizon: int = 4  # moves from the root, in the tree and the playout together
    strata: int = 14  # outcomes of a chance node
    # Plays from a new leaf to the horizon. None: the evaluator values the leaf itself.
    playout: PolicySettings | None = field(default_factory=lambda: FairSettings(depth=1, strata=1))
    playouts: int = 1  # from each new leaf
    evaluator: EvaluatorSettings | None = field(default_factory=FairLeafSettings)  # of what is left
    death: float | None = None  # None: the evaluator's own death value, or 0 without one
    salt: int = 0  # another salt imagines other futures

    def __post_init__(self) -> None:
        check_whole("iterations", self.iterations, SIZE, MAX_ITERATIONS)  # to value every column
        check_finite("exploration", self.exploration, low=0)
        check_whole("horizon", self.horizon, 1, MAX_HORIZON)
        check_whole("strata", self.strata, 1, MAX_STRATA)
        check_whole("playouts", self.playouts, 1, MAX_STRATA)
        check_whole("salt", self.salt, 0, 2**32 - 1)
        if self.death is not None:
            check_finite("death", self.death)
        if self.playout is None and self.evaluator is None:
            raise SettingError("evaluator", "a leaf needs an evaluator, a playout policy or both")
        if self.playout is None and self.playouts > 1:
            raise SettingError("playouts", "more than 1 needs a playout policy, such as random")

    def build(self, rules: Rules) -> Policy:
        from policies.mcts.mcts import Mcts

        return Mcts(rules, self)
