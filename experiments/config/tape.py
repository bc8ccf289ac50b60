"""The `tape` setting: where a run's discs and reveals come from."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from drop7.errors import SettingError, check_choice

if TYPE_CHECKING:
    from drop7.rounds import Round
    from drop7.tapes import Tapes

GAUNTLET = {f"gauntlet-{number:02}": number for number in range(1, 9)}
SUITE = "gauntlet"  # all of them
MAX_ROUNDS = 10_000


@dataclass(frozen=True)
class Tape:
    """Where a run's discs and reveals come from.

    Attributes:
        kind: With "seeded", a gray disc's value is drawn when it is revealed. With "hidden", the
            value lies under the disc from the start.
        rounds: Scripted rounds to play, each a file or a name in the standard suite.
    """

    kind: Literal["seeded", "hidden"]
    rounds: list[str]

    def __post_init__(self) -> None:
        check_choice("kind", self.kind, ("seeded", "hidden"))
        if len(self.rounds) > MAX_ROUNDS:
            raise SettingError("rounds", f"are over the limit of {MAX_ROUNDS:,}")
        plays = Counter((script.discs, script.rows) for _, script in self.scripts)
        for _, script in self.scripts:
            if plays[script.discs, script.rows] > 1:
                raise SettingError("rounds", f"hold {script.id} twice, which is no second game")

    @cached_property
    def scripts(self) -> list[tuple[str, Round]]:
        """Each round under the name that config.yaml gives it. Files are read once."""
        names = (name for word in self.rounds for name in (GAUNTLET if word == SUITE else [word]))
        return list(map(_script, names))

    @cached_property
    def source(self) -> Tapes:
        """The object that deals the games' discs and reveals."""
        from drop7.tapes import SEEDED

        if self.kind == "seeded":
            return SEEDED
        from drop7.rounds import HiddenTapes, RoundTapes

        return RoundTapes(script for _, script in self.scripts) if self.rounds else HiddenTapes()

    def copies(self) -> dict[str, bytes]:
        """Return the user's own round files, by the names that config.yaml gives them."""
        return {name: script.to_bytes() for name, script in self.scripts if name not in GAUNTLET}


def _script(word: str) -> tuple[str, Round]:
    from drop7.rounds import Round

    if word in GAUNTLET:
        return word, Round.gauntlet(GAUNTLET[word])
    try:
        script = Round.read(os.path.expanduser(word))  # noqa: PTH111
    except SettingError as error:
        raise SettingError("rounds", f"{error.setting} {error.problem}") from None
    return f"round-{hashlib.sha256(script.to_bytes()).hexdigest()[:12]}.json", script
