"""Whatever picks a column. Settings are plain records; `settings.build(rules)` makes the policy."""

from typing import TYPE_CHECKING

from drop7.lazy import lazy_names
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.floors.settings import CentreSettings, RandomSettings
from policies.learned.settings import ConservativeSettings, LearnedSettings, LearnedValueSettings
from policies.policy import Decision, Policy, PolicySettings
from policies.registry import EVALUATOR_KINDS, POLICY_KINDS
from policies.rollout.settings import (
    OutcomeSettings,
    RaceSettings,
    ReplaySettings,
    RolloutSettings,
    SwitchSettings,
)
from policies.search.settings import FairSettings

if TYPE_CHECKING:
    from policies.search.expectimax import Expectimax

__all__ = [
    "EVALUATOR_KINDS",
    "POLICY_KINDS",
    "CentreSettings",
    "ConservativeSettings",
    "Decision",
    "Evaluator",
    "EvaluatorSettings",
    "Expectimax",
    "FairLeafSettings",
    "FairSettings",
    "LearnedSettings",
    "LearnedValueSettings",
    "OutcomeSettings",
    "Policy",
    "PolicySettings",
    "RaceSettings",
    "RandomSettings",
    "ReplaySettings",
    "RolloutSettings",
    "SwitchSettings",
]

__getattr__ = lazy_names(__name__, {"Expectimax": "search.expectimax"})
