"""The kinds of policy and evaluator that a config can name."""

from policies.d7p.settings import D7pSettings
from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.floors.settings import CentreSettings, RandomSettings
from policies.learned.settings import ConservativeSettings, LearnedSettings, LearnedValueSettings
from policies.mcts.settings import MctsSettings
from policies.minimax.settings import MinimaxSettings
from policies.policy import PolicySettings
from policies.rollout.settings import RolloutSettings
from policies.search.settings import FairSettings, SearchSettings
from policies.user.settings import PythonSettings, PythonValueSettings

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
