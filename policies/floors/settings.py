"""Settings of the floors."""

from dataclasses import dataclass

from drop7.errors import check_whole
from drop7.rules import Rules
from policies.policy import Policy, PolicySettings


@dataclass(kw_only=True)
class CentreSettings(PolicySettings):
    def build(self, rules: Rules) -> Policy:
        from policies.floors.floors import Centre

        return Centre()


@dataclass(kw_only=True)
class RandomSettings(PolicySettings):
    salt: int = 0  # another salt is another random player

    def __post_init__(self) -> None:
        check_whole("salt", self.salt, 0, 2**32 - 1)

    def build(self, rules: Rules) -> Policy:
        from policies.floors.floors import Random

        return Random(self.salt)
