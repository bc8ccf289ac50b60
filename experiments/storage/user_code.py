"""Policies with code of a user's somewhere among their parts."""

from experiments.utils.nested import records
from policies.policy import OutsideCode, PolicySettings


def outside_parts(settings: PolicySettings) -> list[OutsideCode]:
    return [record for record in records(settings) if isinstance(record, OutsideCode)]


def may_reuse(settings: PolicySettings) -> bool:
    """Whether this policy's fingerprint can be trusted to name its games."""
    return all(part.reusable for part in outside_parts(settings))
