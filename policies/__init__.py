"""Whatever picks a column. Settings are plain records; `settings.build(rules)` makes the policy."""

from typing import TYPE_CHECKING

from drop7.lazy import lazy_names
from policies.d7p.settings import D7pSettings
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.floors.settings import CentreSettings, RandomSettings
from policies.learned.settings import ConservativeSettings, LearnedSettings, LearnedValueSettings
from policies.mcts.settings import MctsSettings
from policies.minimax.settings import MinimaxSettings
from policies.policy import Decision, Policy, PolicySettings
from policies.registry import EVALUATOR_KINDS, POLICY_KINDS
from policies.rollout.parts import (
    DownsideSettings,
    OutcomeSettings,
    RaceSettings,
    ReplaySettings,
    StageSettings,
    SwitchSettings,
)
from policies.rollout.settings import RolloutSettings
from policies.search.settings import FairSettings, SearchSettings
from policies.user.settings import PythonSettings, PythonValueSettings

if TYPE_CHECKING:
    from policies.search.expectimax import Expectimax

__all__ = [
    "EVALUATOR_KINDS",
    "POLICY_KINDS",
    "CentreSettings",
    "ConservativeSettings",
    "D7pSettings",
    "Decision",
    "DownsideSettings",
    "Evaluator",
    "EvaluatorSettings",
    "Expectimax",
    "FairLeafSettings",
    "FairSettings",
    "LearnedSettings",
    "LearnedValueSettings",
    "MctsSettings",
    "MinimaxSettings",
    "OutcomeSettings",
    "Policy",
    "PolicySettings",
    "PythonSettings",
    "PythonValueSettings",
    "RaceSettings",
    "RandomSettings",
    "ReplaySettings",
    "RolloutSettings",
    "SearchSettings",
    "StageSettings",
    "SwitchSettings",
]

__getattr__ = lazy_names(__name__, {"Expectimax": "search.expectimax"})
