"""The settings of a command that looks at games: its own, and policies under its own names."""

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


class Player(NamedTuple):
    label: str
    settings: PolicySettings
    rules: Rules
    base: "Player | None"  # whose column it plays, unless it switches
    tapes: Tapes = SEEDED

    @property
    def trigger(self) -> int:
        """The height of column below which the base's move is always played."""
        return getattr(self.settings, "trigger", 0)

    def is_triggered(self, position: Position) -> bool:
        rows = -(-len(position.board.lstrip("0")) // SIZE)
        return rows >= self.trigger


def read_seed(text: str) -> int:
    seed = read_value(int, text, "seed")
    check_whole("seed", seed, 0, SEED_LIMIT - 1)
    return seed


def load_players(
    file: Path | None, overrides: Iterable[str] = (), roles: Mapping[str, str] = {}
) -> dict[str, Player]:
    """The policies of an experiment, by arm. `roles` gives the arm that each other name sets."""
    try:
        job = load_job(file, [_renamed(word, roles) for word in overrides])
    except SettingError as error:
        problem, names = error.problem, {arm: role for role, arm in roles.items()}
        for arm, role in names.items():
            problem = re.sub(rf"\b{arm}(?=[.=])", role, problem)
        raise SettingError(_renamed(error.setting, names), problem) from None
    config, written = job.common, job.variants[0].written
    return {arm: _player(each, written[arm], config) for arm, each in config.arms.items()}


def _renamed(word: str, names: Mapping[str, str]) -> str:
    head = word.partition("=")[0].partition(".")[0]
    return names.get(head, head) + word.removeprefix(head)


def _player(settings: PolicySettings, written: Mapping, config: Config) -> Player:
    base = getattr(settings, "base", None)
    base = base and _player(base, written["base"], config)
    return Player(policy_label(written), settings, config.rules, base, config.tape.source)
