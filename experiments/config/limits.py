"""Judges from its settings how much work a policy does for each move."""

from drop7.errors import SettingError
from experiments.utils.nested import records
from policies import PolicySettings, RolloutSettings

MAX_IMAGINED_MOVES = 10**10  # for one real move: hours of the engine's time


def costs_at_least(settings: PolicySettings, moves: int, depth: int) -> bool:
    """Say whether a policy may imagine this many `moves` for each real one, or search so deep."""
    depths = (getattr(part, "depth", 0) for part in records(settings))
    return _imagined_moves(settings) >= moves or max(depths) >= depth


def check_work(settings: PolicySettings, setting: str) -> None:
    """Refuse the policy `settings`, named `setting`, if its nested rollouts cost too much."""
    if (moves := _imagined_moves(settings)) > MAX_IMAGINED_MOVES:
        raise SettingError(
            setting,
            f"its nested rollouts could imagine {moves:.0e} moves for each real one, over the "
            f"limit of {MAX_IMAGINED_MOVES:,}; lower tapes or horizon, or nest fewer",
        )


def _imagined_moves(settings: PolicySettings) -> int:
    """Return the simulated moves of the costliest pass of any rollout within `settings`."""
    costs: dict[int, int] = {}  # by the id of a rollout
    for part in reversed(list(records(settings))):  # the innermost first
        if isinstance(part, RolloutSettings):
            later = max(costs.get(id(inner), 1) for inner in records(part.continuation))
            passes = [
                (each.tapes or part.tapes, each.horizon or part.horizon) for each in part.stages
            ]
            costs[id(part)] = max(
                part.candidates * tapes * (1 + (horizon - 1) * later)
                for tapes, horizon in [*passes, (part.tapes, part.horizon)]
            )
    return max(costs.values(), default=1)
