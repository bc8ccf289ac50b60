"""Policies with code of a user's somewhere among their parts."""

from experiments.utils.nested import records
from policies.policy import ExternalCode, PolicySettings


def user_code_parts(settings: PolicySettings) -> list[ExternalCode]:
    return [record for record in records(settings) if isinstance(record, ExternalCode)]


def may_reuse(settings: PolicySettings) -> bool:
    """Whether this policy's fingerprint can be trusted to name its games."""
    return all(part.reusable for part in user_code_parts(settings))
