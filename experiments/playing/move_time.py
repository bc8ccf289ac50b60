"""Estimates how long a deep search takes over a move, by timing the same search less deep."""

from dataclasses import replace
from time import thread_time

import drop7
from experiments.storage.user_code import user_code_parts
from policies import FairSettings, MinimaxSettings, PolicySettings, SearchSettings

TRIAL_SECONDS = 1.0  # no search is timed that is expected to take longer


def estimate_move_seconds(
    settings: PolicySettings, rules: drop7.Rules, position: "drop7.Positions"
) -> float | None:
    """Estimate a move's CPU seconds, if each level multiplies them as the last timed one did.

    None for a policy that is no search, or that holds a user's code, which may never return.
    """
    if not isinstance(settings, FairSettings | SearchSettings | MinimaxSettings):
        return None
    if user_code_parts(settings) or settings.depth < 3:
        return None

    def timed(depth: int) -> float:
        policy = replace(settings, depth=depth).build(rules)
        began = thread_time()
        policy.decide(position)
        return max(thread_time() - began, 1e-6)

    timed(2)  # loads the kernels
    depth, before, seconds = 2, timed(1), timed(2)
    while depth < settings.depth and seconds * seconds / before < TRIAL_SECONDS:
        depth += 1
        before, seconds = seconds, timed(depth)
    return seconds * (seconds / before) ** (settings.depth - depth)
