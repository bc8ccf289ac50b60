"""Reads the seed and the policies that `replay`, `explain` and `play` are given."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from drop7.errors import SettingError, check_whole
from drop7.position import Position
from drop7.rules import SIZE, Rules
from drop7.tapes import SEEDED, Tapes
from experiments.config.load import load_job, policy_label
from experiments.config.schema import SEED_LIMIT, Config
from experiments.config.values import read_value
from policies import PolicySettings


class PolicySpec(NamedTuple):
    """A policy's name, and all that is needed to build it and to play its games.

    Attributes:
        label: Its name as shown to the user, such as "fair D4".
        settings: Its settings.
        rules: The rules that it plays under.
        base: The policy whose column it plays unless it switches, if it has one.
        tapes: Where the discs of its games come from.
    """

    label: str
    settings: PolicySettings
    rules: Rules
    base: "PolicySpec | None"
    tapes: Tapes = SEEDED

    @property
    def trigger(self) -> int:
        """How high some column must be for the policy to consider a switch."""
        return getattr(self.settings, "trigger", 0)

    def is_triggered(self, position: Position) -> bool:
        """Return whether some column of `position` is as high as the trigger."""
        rows = -(-len(position.board.lstrip("0")) // SIZE)
        return rows >= self.trigger


def read_seed(text: str) -> int:
    """Return the seed that `text` gives in hex or decimal, or raise `SettingError`."""
    seed = read_value(int, text, "seed")
    check_whole("seed", seed, 0, SEED_LIMIT - 1)
    return seed


def load_policies(
    file: Path | None, overrides: Iterable[str] = (), roles: Mapping[str, str] = {}
) -> dict[str, PolicySpec]:
    """Load an experiment's config, and return its policies by arm.

    Args:
        file: The experiment file, or None for the defaults.
        overrides: Words such as "hints.depth=2".
        roles: The command's own names for the arms, such as {"hints": "candidate"}. Overrides may
            use them, and error messages do.
    """
    try:
        job = load_job(file, [_renamed(word, roles) for word in overrides])
    except SettingError as error:
        problem, names = error.problem, {arm: role for role, arm in roles.items()}
        for arm, role in names.items():
            problem = re.sub(rf"\b{arm}(?=[.=])", role, problem)
        raise SettingError(_renamed(error.setting, names), problem) from None
    config, written = job.common, job.variants[0].resolved
    return {arm: _spec(each, written[arm], config) for arm, each in config.arms.items()}


def _renamed(word: str, names: Mapping[str, str]) -> str:
    head = word.partition("=")[0].partition(".")[0]
    return names.get(head, head) + word.removeprefix(head)


def _spec(settings: PolicySettings, written: Mapping, config: Config) -> PolicySpec:
    base = getattr(settings, "base", None)
    base = base and _spec(base, written["base"], config)
    return PolicySpec(policy_label(written), settings, config.rules, base, config.tape.source)
