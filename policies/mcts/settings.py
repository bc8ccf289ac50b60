"""Settings."""

from dataclasses import dataclass

from drop7.rules import Rules
from policies.policy import Policy, PolicySettings


@dataclass(kw_only=True)
class MctsSettings(PolicySettings):
    def build(self, rules: Rules) -> Policy:
        raise NotImplementedError
