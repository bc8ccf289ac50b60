"""Policies with code of a user's somewhere among their parts."""

from experiments.utils.nested import records
from policies.policy import ExternalCode, PolicySettings


def user_code_parts(settings: PolicySettings) -> list[ExternalCode]:
    """List the parts of a policy's `settings` that run a user's code or an outside program."""
    return [part for part in records(settings) if isinstance(part, ExternalCode) and part.in_use]


def may_reuse(settings: PolicySettings) -> bool:
    """Whether this policy's fingerprint can be trusted to name its games."""
    return all(part.reusable for part in user_code_parts(settings))
