"""Settings."""

from dataclasses import dataclass

from drop7.rules import Rules
from policies.evaluators.evaluator import Evaluator, EvaluatorSettings
from policies.policy import OutsideCode, Policy, PolicySettings


@dataclass(kw_only=True)
class PythonSettings(OutsideCode, PolicySettings):
    def build(self, rules: Rules) -> Policy:
        raise NotImplementedError


@dataclass(kw_only=True)
class PythonValueSettings(OutsideCode, EvaluatorSettings):
    def build(self, rules: Rules) -> Evaluator:
        raise NotImplementedError
