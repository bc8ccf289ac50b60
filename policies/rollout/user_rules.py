"""Puts a user's functions in the place of the trigger, the race's rule or the switch rule."""

from collections.abc import Callable
from typing import Any

import numpy as np

from drop7.rules import SIZE, Rules
from policies.rollout.candidates import DecisionContext
from policies.rollout.racing import Race
from policies.rollout.settings import RolloutSettings
from policies.rollout.switching import SwitchRule, Verdict
from policies.user.adapters import within
from policies.user.rules import UserRaceRule, UserSwitchRule, UserTrigger
from policies.user.settings import UserCode


def python_trigger(settings: RolloutSettings, rules: Rules) -> UserTrigger | None:
    """Load the user's trigger, if the `settings` have one."""
    code = settings.trigger_rule
    return _load(UserTrigger, code, rules, "trigger_rule") if code else None


def python_survivors(settings: RolloutSettings, rules: Rules) -> Callable[..., np.ndarray]:
    """Load the user's race rule, as a function to use in place of `racing.survivors`."""
    rule, block_size = _load(UserRaceRule, settings.race, rules, "race"), settings.block_size

    def survivors(race: Race, context: DecisionContext, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return race.finalists[rows]
        return rule(*_shown(race, context, rows), block_size)

    return survivors


class PythonRule(SwitchRule):
    """Passes the one column that a user's function chooses, even one that left the race early.

    Args:
        settings: One stage's settings.
        rules: The rules of the game, which the function may ask for.
        name: What errors call the stage's switch settings.
    """

    tests, protects_base = ("rule",), True

    def __init__(self, settings: RolloutSettings, rules: Rules, name: str) -> None:
        self._rule = _load(UserSwitchRule, settings.switch, rules, name)
        self._block_size = settings.block_size

    def judge(
        self, race: Race, values: np.ndarray, context: DecisionContext, challengers: np.ndarray
    ) -> Verdict:
        """Ask about the positions that have a challenger. The arguments are `SwitchRule`'s."""
        chosen, bounds = np.full(len(values), -1), np.full(values.shape, np.nan)
        if (rows := np.flatnonzero(challengers.any(axis=1))).size:
            chosen[rows], bounds[rows] = self._rule(*_shown(race, context, rows), self._block_size)
        return Verdict(values, bounds, {"rule": np.arange(SIZE) != chosen[:, None]})


def _shown(race: Race, context: DecisionContext, rows: np.ndarray) -> tuple[Any, ...]:
    about = context.is_base, context.positions, context.tie_order
    return race.played_returns(rows), *(each[rows] for each in about)


def _load(adapter: type, code: UserCode, rules: Rules, name: str) -> Any:
    with within(name):
        return adapter(*code.load(rules), rules)
