"""The kinds of policy and evaluator that a config can name."""

from policies.evaluators.evaluator import EvaluatorSettings
from policies.evaluators.settings import FairLeafSettings
from policies.floors.settings import CentreSettings, RandomSettings
from policies.learned.settings import ConservativeSettings, LearnedSettings, LearnedValueSettings
from policies.policy import PolicySettings
from policies.rollout.settings import RolloutSettings
from policies.search.settings import FairSettings

POLICY_KINDS: dict[str, type[PolicySettings]] = {
    "random": RandomSettings,
    "centre": CentreSettings,
    "fair": FairSettings,
    "rollout": RolloutSettings,
    "learned": LearnedSettings,
    "conservative": ConservativeSettings,
}
EVALUATOR_KINDS: dict[str, type[EvaluatorSettings]] = {
    "fair": FairLeafSettings,
    "learned": LearnedValueSettings,
}
