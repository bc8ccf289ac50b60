"""The parser, and the sorting of words, that commands share."""

import argparse
import io
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from drop7 import SettingError
from experiments.config.catalogue import VARIABLE, chosen_dir, config_dir, named_file, names
from experiments.config.trust import consent
from experiments.utils.text import printable, suggest

if TYPE_CHECKING:
    from experiments.config.sources import Variants

RUN_HELP = """\
  RUN                   a run's folder or a file in it, its name, or its id or the start of that;
                        or a pack (FILE.zip), one result in it (FILE.zip/NAME), or MLflow's runs:/ID
  results_dir=PATH      where runs are looked for; default: ./results"""
RUNS_HELP = f"""\
{RUN_HELP}
  SWEEP                 all the runs of a sweep, by its name, or its id or the start of that"""
_BUILDS_SAVED_POLICIES = ("reproduce", "replay", "explain")


class _ChooseFolder(argparse.Action):
    """Sets the config folder for the rest of the command. `cli.main` puts it back."""

    def __call__(self, parser: Any, namespace: Any, folder: Any, option: Any = None) -> None:
        chosen_dir.set(folder)
        config_dir()  # refuses what is no folder


class Parser(argparse.ArgumentParser):
    """A command's parser. It keeps the help's line breaks, and reports misuse in one line.

    Every command takes `--config-dir`. One whose `usage` has FILE.yaml also takes `--config-name`,
    and finds that file among its `words`.
    """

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
        add = self.add_argument
        add(
            *("--config-dir", "-cd"),
            metavar="DIR",
            action=_ChooseFolder,
            help=f"a folder of your own policies, gates and experiments; default: ${VARIABLE}",
        )
        add("--config-path", "-cp", action=_ChooseFolder, help=argparse.SUPPRESS)
        if "FILE.yaml" in usage or command in _BUILDS_SAVED_POLICIES:
            add("--trust", action="store_true", help="run the code that a saved folder brings")
        if "FILE.yaml" in usage:
            add("--config-name", "-cn", metavar="NAME", help="as FILE.yaml, looked for in DIR")

    def add_config_options(self) -> None:
        """Add `-m` and `--cfg`, for a command that passes them to `load_job` and `previewed`."""
        add = self.add_argument
        add("-m", "--multirun", action="store_true", help="sweep over values: 1,2 or range(1,4)")
        add("--cfg", "-c", choices=["job"], help="print the resolved config, and do nothing else")

    def parse_intermixed_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Parse `args`, and put the file that `--config-name` names among the words."""
        arguments = super().parse_intermixed_args(args, namespace)
        if getattr(arguments, "cfg", None):
            consent.set("not needed")
        elif getattr(arguments, "trust", False):
            consent.set("given")
        if (name := getattr(arguments, "config_name", None)) is not None:
            arguments.words = [str(named_file(name)), *arguments.words]
        return arguments

    def error(self, message: str) -> NoReturn:
        """Raise `message` as a `SettingError`, like all bad input."""
        raise SettingError(self._command, f"{message}; see {self.prog} --help")


def say(line: str) -> None:
    """Print `line` to standard error, with control characters spelt out."""
    print(printable(line), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Print `message` to standard error as a warning."""
    say(f"warning: {message}")


def print_config(text: str) -> None:
    """Print a config in UTF-8 whatever the locale, since that is how a saved copy will be read."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    print(text.rstrip(), flush=True)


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
        section = key.lstrip("+~").partition(".")[0]
        deletes = key.startswith("~") and "/" not in key  # as in ~gate, and not ~/mine.yaml
        if not (equals or deletes) or os.path.exists(word):  # noqa: PTH110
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


def previewed(job: "Variants", arguments: argparse.Namespace) -> bool:
    """Print a job's warnings, and its config if `--cfg` asks. Return whether it did ask."""
    for message in job.warnings:
        warn(message)
    if arguments.cfg:
        from experiments.config.preview import preview

        print_config(preview(job, as_json=getattr(arguments, "json", False)))
    return bool(arguments.cfg)
