"""Settings."""

from dataclasses import dataclass

from drop7.rules import Rules
from policies.policy import OutsideCode, Policy, PolicySettings


@dataclass(kw_only=True)
class D7pSettings(OutsideCode, PolicySettings):
    def build(self, rules: Rules) -> Policy:
        raise NotImplementedError
