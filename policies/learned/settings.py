"""Settings of the learned evaluator, and of the policies that play a model."""

from dataclasses import dataclass
from functools import cached_property

from drop7.errors import SettingError, check_finite
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.learned.model import Model, load_model
from policies.policy import Policy, PolicySettings
from policies.rollout.parts import check_confidence
from policies.search.settings import check_search


@dataclass(kw_only=True)
class UsesModel:
    model: str = "value_v1"  # a shipped model's name, or the path of a file

    @cached_property
    def _models(self) -> dict[str, Model]:
        return {}

    @property
    def loaded(self) -> Model:
        """Read once, so that a file that changes during a run cannot change its player."""
        if self.model not in self._models:
            self._models[self.model] = load_model(self.model)
        return self._models[self.model]

    def __post_init__(self) -> None:
        _ = self.loaded


@dataclass(kw_only=True, eq=False)
class LearnedValueSettings(UsesModel, EvaluatorSettings):
    estimates_score = True

    def __eq__(self, other: object) -> bool:
        """By the weights, however their path is spelt."""
        return isinstance(other, LearnedValueSettings) and self.loaded.hash == other.loaded.hash

    def build(self, rules: Rules) -> Evaluator:
        from policies.learned.evaluator import LearnedValue

        return LearnedValue(self.loaded.networks)


@dataclass(kw_only=True)
class LearnedSettings(UsesModel, PolicySettings):
    """Fair search with a model as its leaf."""

    values_columns = True

    depth: int = 1
    strata: int = 7
    reveal_samples: int = 1

    def __post_init__(self) -> None:
        check_search(self.depth, self.strata, self.reveal_samples)
        super().__post_init__()

    @property
    def greedy_on(self) -> LearnedValueSettings | None:
        if self.depth > 1:
            return None
        leaf = LearnedValueSettings()
        leaf.model, leaf._models = self.model, self._models  # without reading the file again
        return leaf

    def build(self, rules: Rules) -> Policy:
        from policies.learned.evaluator import LearnedValue
        from policies.search.expectimax import Expectimax

        leaf = LearnedValue(self.loaded.networks)
        return Expectimax(
            rules, leaf, depth=self.depth, strata=self.strata, reveal_samples=self.reveal_samples
        )


@dataclass(kw_only=True)
class ConservativeSettings(UsesModel, PolicySettings):
    """The base policy, overruled only where an ensemble's lower bound says so."""

    base: PolicySettings
    confidence: float = 0.975  # one-sided, over the members
    threshold: float = 0.0  # points that the bound must exceed

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)
        if len(self.loaded.networks) < 2:
            problem = "has one network, and a bound needs more: drop7 train method=conservative"
            raise SettingError("model", f"{self.model} {problem}")

    def build(self, rules: Rules) -> Policy:
        from policies.learned.conservative import Conservative

        return Conservative(
            rules, self.base.build(rules), self.loaded.networks, self.confidence, self.threshold
        )
