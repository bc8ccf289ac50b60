"""The parser, and the sorting of words, that commands share."""

import argparse
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, NoReturn

from drop7 import SettingError
from experiments.config.catalogue import names
from experiments.utils.spelling import suggest
from experiments.utils.text import printable

RUN_HELP = """\
  RUN                   a run's folder or a file in it, its name, or its id or the start of that
  results_dir=PATH      where runs are looked for; default: ./results"""
RUNS_HELP = f"""\
{RUN_HELP}
  SWEEP                 all the runs of a sweep, by its name, or its id or the start of that"""


class Parser(argparse.ArgumentParser):
    """A command's parser. It keeps the help's line breaks, and reports misuse in one line."""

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
        """Raise `message` as a `SettingError`, like all bad input."""
        raise SettingError(self._command, f"{message}; see {self.prog} --help")


def say(line: str) -> None:
    """Print `line` to standard error, with control characters spelt out."""
    print(printable(line), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Print `message` to standard error as a warning."""
    say(f"warning: {message}")


class Words(NamedTuple):
    """A command's words, sorted by `sort_words`."""

    plain: list[str]  # all that is not SETTING=VALUE: files, runs, seeds
    own: dict[str, str]  # the settings that the command reads itself
    overrides: list[str]  # the settings that it passes on to the config


def sort_words(
    words: Iterable[str], own: Iterable[str] = (), passed_on: Iterable[str] | None = ()
) -> Words:
    """Sort a command's words, and refuse a setting that it does not take.

    Args:
        words: What is left of the command line after its options. A path may hold a `=`.
        own: The settings that the command reads itself.
        passed_on: The top-level settings that it passes on as overrides. None stands for all.
    """
    found = Words([], {}, [])
    for word in words:
        key, equals, value = word.partition("=")
        section = key.partition(".")[0]
        if not equals or os.path.exists(word):  # noqa: PTH110
            found.plain.append(word)
        elif key in own:
            found.own[key] = value
        elif passed_on is None or section in passed_on:
            found.overrides.append(word)
        else:
            dotted = any(name.startswith(f"{section}.") for name in own)
            choices = suggest(key if dotted else section, [*own, *passed_on])
            raise SettingError(key or "''", f"is not a setting of this command; {choices}")
    return found


def file_and_overrides(words: list[str]) -> tuple[Path | None, list[str]]:
    """Return the experiment file, if the words name one, and the overrides."""
    files, _, overrides = sort_words(words, passed_on=None)
    for word in files:
        if word in names("experiment") and not Path(word).is_file():
            raise SettingError(word, f"is not a file; did you mean experiment={word}?")
        if os.path.isfile(config := Path(word, "config.yaml")):  # noqa: PTH113
            raise SettingError(word, f"is a folder; did you mean {config}?")
    if len(files) > 1:
        problem = f"is not SETTING=VALUE, and {files[0]} is already taken as the experiment file"
        raise SettingError(files[1], problem)
    return Path(files[0]) if files else None, overrides
