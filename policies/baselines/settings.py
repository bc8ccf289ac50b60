"""Settings of the trivial baselines."""

from dataclasses import dataclass

from drop7.errors import check_whole
from drop7.rules import Rules
from policies.policy import Policy, PolicySettings


@dataclass(kw_only=True)
class CentreSettings(PolicySettings):
    """The policy that plays the legal column nearest the centre. It has no settings."""

    def build(self, rules: Rules) -> Policy:
        """Make the policy, which does not depend on the `rules`."""
        from policies.baselines.baselines import Centre

        return Centre()


@dataclass(kw_only=True)
class RandomSettings(PolicySettings):
    """The policy that plays a random legal column, picked by a hash of the position.

    Attributes:
        salt: Another salt gives another random policy. From 0 to 0xffffffff.
    """

    salt: int = 0

    def __post_init__(self) -> None:
        check_whole("salt", self.salt, 0, 2**32 - 1)

    def build(self, rules: Rules) -> Policy:
        """Make the policy, which does not depend on the `rules`."""
        from policies.baselines.baselines import Random

        return Random(self.salt)
