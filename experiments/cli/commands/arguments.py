"""The parser, and the sorting of words, that commands share."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, NoReturn

from drop7 import SettingError
from experiments.config.catalogue import names
from experiments.utils.text import printable

RUN_HELP = """\
  RUN                   a run's folder or a file in it, its name, or its id or the start of that
  results_dir=PATH      where runs are looked for; default: ./results"""
RUNS_HELP = f"""\
{RUN_HELP}
  SWEEP                 all the runs of a sweep, by its name, or its id or the start of that"""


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


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    say(f"warning: {message}")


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


class Words(NamedTuple):
    plain: list[str]
    own: dict[str, str]
    overrides: list[str]


def sort_words(words: Iterable[str], own: Iterable[str], passed_on: Iterable[str] = ()) -> Words:
    """Settings are the command's `own`, or begin with a name that is `passed_on`."""
    found = Words([], {}, [])
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or os.path.exists(word):  # noqa: PTH110
            found.plain.append(word)
        elif key in own:
            found.own[key] = value
        elif key.partition(".")[0] in passed_on:
            found.overrides.append(word)
        else:
            from experiments.config.values import suggest  # loads NumPy, which --help must not

            choices = suggest(key.partition(".")[0], [*own, *passed_on])
            raise SettingError(key or "''", f"is not a setting of this command; {choices}")
    return found
