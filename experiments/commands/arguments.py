"""The argument parser that commands share."""

import argparse
import os
from pathlib import Path
from typing import NoReturn

from drop7 import SettingError
from experiments.config.catalogue import names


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


def file_and_overrides(words: list[str]) -> tuple[Path | None, list[str]]:
    """The experiment file, if there is one, and the overrides. A file's path may hold a `=`."""
    files = [word for word in words if "=" not in word or os.path.isfile(word)]  # noqa: PTH113
    for word in files:
        if word in names("experiment") and not Path(word).is_file():
            raise SettingError(word, f"is not a file; did you mean experiment={word}?")
        if os.path.isfile(config := Path(word, "config.yaml")):  # noqa: PTH113
            raise SettingError(word, f"is a folder; did you mean {config}?")
    if len(files) > 1:
        problem = f"is not SETTING=VALUE, and {files[0]} is already taken as the experiment file"
        raise SettingError(files[1], problem)
    return Path(files[0]) if files else None, [word for word in words if word not in files]
