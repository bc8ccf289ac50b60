"""The argument parser that commands share."""

import argparse
from typing import NoReturn

from drop7 import SettingError


class Parser(argparse.ArgumentParser):
    """Keeps the help's own line breaks, and reports misuse in one line like all bad input."""

    def __init__(self, command: str, usage: str, description: str, epilog: str) -> None:
        super().__init__(
            prog=f"drop7 {command}",
            usage=f"%(prog)s {usage}",
            description=description,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self._command = command

    def error(self, message: str) -> NoReturn:
        raise SettingError(self._command, f"{message}; see {self.prog} --help")
