"""Limits that no single setting can check."""

from drop7.errors import SettingError
from experiments.nested import records
from policies import PolicySettings, RolloutSettings

MAX_IMAGINED_MOVES = 10**10  # for one real move: hours of the engine's time


def check_work(settings: PolicySettings, setting: str) -> None:
    """Rollouts within rollouts multiply, though each is within its own limits."""
    if (moves := _imagined_moves(settings)) > MAX_IMAGINED_MOVES:
        raise SettingError(
            setting,
            f"its nested rollouts could imagine {moves:.0e} moves for each real one, over the "
            f"limit of {MAX_IMAGINED_MOVES:,}; lower tapes or horizon, or nest fewer",
        )


def _imagined_moves(settings: PolicySettings) -> int:
    """Of the costliest rollout among its parts."""
    costs = (
        part.candidates * part.tapes * (1 + (part.horizon - 1) * _imagined_moves(part.continuation))
        for part in records(settings)
        if isinstance(part, RolloutSettings)
    )
    return max(costs, default=1)
