"""Settings of the learned evaluator, and of the policies that play a model."""

from copy import copy
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any

from drop7.errors import SettingError, check_confidence, check_finite
from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.later import added_later
from policies.learned.model import Model, load_model
from policies.policy import Policy, PolicySettings
from policies.search.settings import check_search

_USERS_OWN = {"target", "args"}  # settings that may hold any object


@dataclass(kw_only=True)
class UsesModel:
    """The base of all settings that name a model file. Making one reads and checks the file.

    Attributes:
        model: The name of a shipped model, or the path of a file that `drop7 train` wrote.
    """

    model: str = "value_v1"

    @cached_property
    def _models(self) -> dict[str, Model]:
        return {}

    @property
    def loaded(self) -> Model:
        """The model. It is read once, so a file that changes during a run changes no game."""
        if self.model not in self._models:
            self._models[self.model] = load_model(self.model)
        return self._models[self.model]

    def __post_init__(self) -> None:
        _ = self.loaded


def with_model(settings: Any, model: Model) -> Any:
    """Return a copy of `settings` in which every part that names a model plays this one."""
    if isinstance(settings, list):
        return [with_model(each, model) for each in settings]
    if isinstance(settings, dict):
        return {name: with_model(each, model) for name, each in settings.items()}
    if not is_dataclass(settings):
        return settings
    changed = copy(settings)
    for name in {member.name for member in fields(settings)} - _USERS_OWN:
        setattr(changed, name, with_model(getattr(settings, name), model))
    if isinstance(changed, UsesModel):
        changed._models = {changed.model: model}
    return changed


@dataclass(kw_only=True, eq=False)
class LearnedValueSettings(UsesModel, EvaluatorSettings):
    """The evaluator that predicts the points still to come with a value network.

    Two of these are equal if their weights are, however their paths are spelt.

    Attributes:
        model: The name of a shipped model, or the path of a file that `drop7 train` wrote.
    """

    estimates_score = True

    def __eq__(self, other: object) -> bool:
        """Compare by the weights, however their path is spelt."""
        return isinstance(other, LearnedValueSettings) and self.loaded.hash == other.loaded.hash

    def build(self, rules: Rules) -> Evaluator:
        """Make the evaluator, which does not depend on the `rules`."""
        from policies.learned.evaluator import LearnedValue

        return LearnedValue(self.loaded.networks)


@dataclass(kw_only=True)
class LearnedSettings(UsesModel, PolicySettings):
    """Fair search with a value network as its leaf.

    Attributes:
        model: The name of a shipped model, or the path of a file that `drop7 train` wrote.
        depth: Drops searched, the first included. From 1 to 5.
        strata: Samples of chance at every node. 7 is exact for a move with a single reveal.
        reveal_samples: Samples of the reveals for each of those.
        independent_reveals: Draw each of the `reveal_samples` sets of `strata` scenarios
            independently, so that more of them converge on the true mean.
    """

    values_columns = True

    depth: int = 1
    strata: int = 7
    reveal_samples: int = 1
    independent_reveals: bool = added_later(False)

    def __post_init__(self) -> None:
        check_search(self.depth, self.strata, self.reveal_samples)
        super().__post_init__()

    @property
    def greedy_on(self) -> LearnedValueSettings | None:
        """The network as an evaluator if the depth is 1, and otherwise None."""
        if self.depth > 1:
            return None
        leaf = LearnedValueSettings()
        leaf.model, leaf._models = self.model, self._models  # without reading the file again
        return leaf

    def build(self, rules: Rules) -> Policy:
        """Make the search, to play under these `rules`."""
        from policies.learned.evaluator import search_over

        chance = {"strata": self.strata, "reveal_samples": self.reveal_samples}
        chance["independent_reveals"] = self.independent_reveals
        return search_over(self.loaded.networks, rules, depth=self.depth, **chance)


@dataclass(kw_only=True)
class ConservativeSettings(UsesModel, PolicySettings):
    """A base policy that is overruled only where an ensemble of networks agrees.

    Attributes:
        model: A model with two networks or more, such as "ensemble_v1".
        base: The policy that proposes the column to beat.
        confidence: The one-sided confidence of the lower bound on a column's gain, over the
            networks.
        threshold: The points that the bound must exceed.
    """

    base: PolicySettings
    confidence: float = 0.975
    threshold: float = 0.0

    def __post_init__(self) -> None:
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)
        if len(self.loaded.networks) < 2:
            problem = "has one network, and a bound needs more: drop7 train method=conservative"
            raise SettingError("model", f"{self.model} {problem}")

    def build(self, rules: Rules) -> Policy:
        """Make the policy and its base, to play under these `rules`."""
        from policies.learned.conservative import Conservative
        from policies.learned.evaluator import search_over

        members = [search_over([network], rules) for network in self.loaded.networks]
        return Conservative(self.base.build(rules), members, self.confidence, self.threshold)
