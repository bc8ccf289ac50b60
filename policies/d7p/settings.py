"""Settings of the policy that asks an external program."""

import os
import shlex
import shutil
from dataclasses import dataclass

from drop7.errors import SettingError, check_finite
from drop7.rules import Rules
from policies.policy import ExternalCode, Policy, PolicySettings


@dataclass(kw_only=True)
class D7pSettings(ExternalCode, PolicySettings):
    """A policy that asks an external program for its columns, in the D7P text protocol.

    Attributes:
        command: The program and its arguments, or one text to split as a shell would.
        version: Your name for this build of the program. Stored games are reused only if it is
            given, so change it whenever the program's play changes.
        time_limit: The seconds allowed for each move.
        start_limit: The seconds allowed for the handshake.
    """

    command: list[str]
    version: str | None = None
    time_limit: float = 30.0
    start_limit: float = 300.0

    def __post_init__(self) -> None:
        given = [self.command] if isinstance(self.command, str) else self.command
        self.command = [str(word) for word in given]
        if not self.words:
            raise SettingError("command", "needs the program to run, such as './engine --depth 3'")
        check_finite("time_limit", self.time_limit, low=0.001)
        check_finite("start_limit", self.start_limit, low=0.001)

    @property
    def words(self) -> list[str]:
        """The command, as a list of the program and its arguments."""
        if len(self.command) != 1 or shutil.which(self.command[0]):  # a path may hold spaces
            return self.command
        try:
            return shlex.split(self.command[0])
        except ValueError as error:
            raise SettingError("command", f"cannot be split into words: {error}") from None

    @property
    def reusable(self) -> bool:
        """Whether a version is given, so that stored games may be reused."""
        # On the command line `version=none` arrives as text, and nobody means it as a version.
        return (self.version or "").strip().lower() not in ("", "none", "null")

    def build(self, rules: Rules) -> Policy:
        """Make the policy. The protocol has no way to pass the `rules` on to the program."""
        from policies.d7p.client import ExternalEngine

        if os.name != "posix":
            raise SettingError("command", "an outside engine needs Linux or macOS")
        if not shutil.which(program := self.words[0]):
            raise SettingError("command", _why_not_runnable(program))
        return ExternalEngine(self.words, self.time_limit, self.start_limit)


def _why_not_runnable(program: str) -> str:
    if not os.path.isfile(program):  # noqa: PTH113
        return f"there is no program {program!r}"
    if os.access(program, os.X_OK):
        return f"there is no program {program!r} on the PATH; did you mean ./{program}?"
    return f"{program!r} is not executable; chmod +x it, or name its interpreter first"
