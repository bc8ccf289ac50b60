"""Policies, which pick a column for each position, and the evaluators that they use.

Each kind has a settings class, which is a plain record that checks its values. Its `build(rules)`
makes the policy: `FairSettings(depth=2).build(drop7.Rules())`.
"""

from typing import TYPE_CHECKING

from drop7.lazy import lazy_names
from policies.baselines.settings import CentreSettings, RandomSettings
from policies.d7p.settings import D7pSettings
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.learned.settings import ConservativeSettings, LearnedSettings, LearnedValueSettings
from policies.mcts.settings import MctsSettings
from policies.minimax.settings import MinimaxSettings
from policies.policy import Decision, Policy, PolicySettings
from policies.rollout.setting_groups import (
    DownsideSettings,
    OutcomeSettings,
    RaceSettings,
    ReplaySettings,
    StageSettings,
    SwitchSettings,
    TriggerSettings,
)
from policies.rollout.settings import RolloutSettings
from policies.search.settings import FairSettings, SearchSettings
from policies.user.settings import PythonSettings, PythonValueSettings

if TYPE_CHECKING:
    from policies.bounds import lower_bound, tape_mean
    from policies.columns import first_best
    from policies.learned.training.self_play import TdTargets, td_targets
    from policies.rollout.rollout import Rollout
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
    "Rollout",
    "RolloutSettings",
    "SearchSettings",
    "StageSettings",
    "SwitchSettings",
    "TdTargets",
    "TriggerSettings",
    "first_best",
    "lower_bound",
    "tape_mean",
    "td_targets",
]

# The kinds that a config can name. A new kind needs a line here, and a file in `conf/`.
POLICY_KINDS: dict[str, type[PolicySettings]] = {
    "random": RandomSettings,
    "centre": CentreSettings,
    "fair": FairSettings,
    "search": SearchSettings,
    "rollout": RolloutSettings,
    "learned": LearnedSettings,
    "conservative": ConservativeSettings,
    "mcts": MctsSettings,
    "minimax": MinimaxSettings,
    "python": PythonSettings,
    "d7p": D7pSettings,
}
EVALUATOR_KINDS: dict[str, type[EvaluatorSettings]] = {
    "fair": FairLeafSettings,
    "learned": LearnedValueSettings,
    "python": PythonValueSettings,
}

__getattr__ = lazy_names(
    __name__,
    {
        "Expectimax": "search.expectimax",
        "Rollout": "rollout.rollout",
        "TdTargets": "learned.training.self_play",
        "first_best": "columns",
        "lower_bound": "bounds",
        "tape_mean": "bounds",
        "td_targets": "learned.training.self_play",
    },
)
