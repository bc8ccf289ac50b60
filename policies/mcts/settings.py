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
    """Monte Carlo tree search with chance nodes. It plays the most visited column.

    Attributes:
        iterations: Simulations for each decision, at least 7. Each adds at most one position to the
            tree.
        exploration: UCT's constant C, on values scaled to run from 0 to 1 among a node's columns.
        horizon: Moves from the root, in the tree and the playout together.
        strata: Outcomes of a chance node.
        playout: The policy that plays from a new leaf to the horizon. With None, the evaluator
            values the leaf itself.
        playouts: Playouts from each new leaf.
        evaluator: Values the position where a simulation stops. None counts points alone.
        death: What a finished game is worth. None takes the evaluator's own death value, or 0
            without one.
        salt: Another salt imagines other futures.
    """

    values_columns = True

    iterations: int = 130
    exploration: float = 1.4
    horizon: int = 4
    strata: int = 14
    playout: PolicySettings | None = field(default_factory=lambda: FairSettings(depth=1, strata=1))
    playouts: int = 1
    evaluator: EvaluatorSettings | None = field(default_factory=FairLeafSettings)
    death: float | None = None
    salt: int = 0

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
        """Make the search, to play under these `rules`."""
        from policies.mcts.mcts import Mcts

        keywords = dict(vars(self))
        for part in ("playout", "evaluator"):
            keywords[part] = keywords[part] and keywords[part].build(rules)
        return Mcts(rules, **keywords)
