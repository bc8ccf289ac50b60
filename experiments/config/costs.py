"""Judges from its settings how much work a policy does: to refuse too much, and to choose how much
work a luck adjustment is worth.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, NamedTuple

from drop7.errors import SettingError
from experiments.config.resolve import Resolver
from experiments.config.schema import Luck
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
            second, later = (
                max(costs.get(id(inner), 1) for inner in records(policy))
                for policy in (part.second_move or part.continuation, part.continuation)
            )
            passes = [
                (each.tapes or part.tapes, each.horizon or part.horizon) for each in part.stages
            ]
            costs[id(part)] = max(
                part.candidates * tapes * (1 + (horizon > 1) * (second + (horizon - 2) * later))
                for tapes, horizon in [*passes, (part.tapes, part.horizon)]
            )
    return max(costs.values(), default=1)


class Effort(NamedTuple):
    """The two settings of `luck` that decide its precision and its cost."""

    depth: int
    model: str


_LEAST = Effort(1, "value_v1")
# Each is worth while for a policy that imagines so many moves, or searches so deep.
_GREATER = ((Effort(2, "value_v2"), 1000, 4), (Effort(2, "value_v1"), 250, 3))


def luck_worth(arms: Iterable[PolicySettings]) -> Effort:
    """Return the greatest effort that adds little to the cost of the costliest of these `arms`."""
    distinct = {id(arm): arm for arm in arms}.values()
    for effort, moves, depth in _GREATER:
        if any(costs_at_least(arm, moves, depth) for arm in distinct):
            return effort
    return _LEAST


def fill_in_luck(luck: Luck, worth: Effort) -> tuple[Luck, dict[str, Any]]:
    """Fill in what `luck` leaves open from `worth`; return the result, and what was chosen.

    Weights that the user gives, and a depth of 1, ask for the least effort.
    """
    effort = _LEAST if luck.fixed_weights or luck.depth == 1 else worth
    chosen: dict[str, Any] = {"depth": luck.depth or effort.depth}
    if luck.model_is_open:
        chosen["model"] = effort.model
    luck = copy(luck)  # which, unlike a new record, keeps the model that it has read
    vars(luck).update(chosen)
    return luck, chosen


def stand_in(configs: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Return a shipped policy that is worth the same effort as the arms of the saved `configs`."""
    worth = luck_worth(
        outline(config[arm])
        for config in configs
        for arm in ("candidate", "baseline")
        if isinstance(config.get(arm), Mapping)
    )
    depths = {effort: depth for effort, _, depth in _GREATER}
    return {"policy": "fair", "depth": depths.get(worth, 1)}


def outline(saved: Mapping[str, Any]) -> PolicySettings:
    """Return the settings of a `saved` policy, with defaults for its models and its user's code.

    No file that it names is read or run: a user's may no longer load, or may not be trusted.
    """
    return Resolver().resolve(PolicySettings, [_without_files(saved)]).value


def _without_files(saved: Any) -> Any:
    """Take the models and the user's code out of a `saved` policy. Neither counts as cost."""
    if isinstance(saved, list):
        return list(map(_without_files, saved))
    if not isinstance(saved, Mapping):
        return saved
    kept = {key: _without_files(value) for key, value in saved.items()}
    if isinstance(kept.get("model"), str):
        del kept["model"]
    if isinstance(target := kept.get("target"), str) and target:
        kept |= {"target": object, "args": {}}
    return kept
