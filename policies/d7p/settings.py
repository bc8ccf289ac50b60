"""Settings of the policy that asks an outside program."""

import os
import shlex
import shutil
from dataclasses import dataclass

from drop7.errors import SettingError, check_finite
from drop7.rules import Rules
from policies.policy import ExternalCode, Policy, PolicySettings


@dataclass(kw_only=True)
class D7pSettings(ExternalCode, PolicySettings):
    command: list[str]  # a program and its arguments, or one text to split as a shell would
    version: str | None = None  # the user's word for which build of the program this is
    time_limit: float = 30.0  # seconds for each move
    start_limit: float = 300.0  # seconds for the handshake

    def __post_init__(self) -> None:
        given = [self.command] if isinstance(self.command, str) else self.command
        self.command = [str(word) for word in given]
        if not self.words:
            raise SettingError("command", "needs the program to run, such as './engine --depth 3'")
        check_finite("time_limit", self.time_limit, low=0.001)
        check_finite("start_limit", self.start_limit, low=0.001)

    @property
    def words(self) -> list[str]:
        if len(self.command) != 1 or shutil.which(self.command[0]):  # a path may hold spaces
            return self.command
        try:
            return shlex.split(self.command[0])
        except ValueError as error:
            raise SettingError("command", f"cannot be split into words: {error}") from None

    @property
    def reusable(self) -> bool:
        # On the command line `version=none` arrives as text, and nobody means it as a version.
        return (self.version or "").strip().lower() not in ("", "none", "null")

    def build(self, rules: Rules) -> Policy:
        from policies.d7p.client import OutsideEngine

        if os.name != "posix":
            raise SettingError("command", "an outside engine needs Linux or macOS")
        if not shutil.which(program := self.words[0]):
            raise SettingError("command", _why_not_runnable(program))
        return OutsideEngine(self.words, self.time_limit, self.start_limit)


def _why_not_runnable(program: str) -> str:
    if not os.path.isfile(program):  # noqa: PTH113
        return f"there is no program {program!r}"
    if os.access(program, os.X_OK):
        return f"there is no program {program!r} on the PATH; did you mean ./{program}?"
    return f"{program!r} is not executable; chmod +x it, or name its interpreter first"
