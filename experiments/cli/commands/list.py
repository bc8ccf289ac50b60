"""`drop7 list`: the configs that can be chosen by name."""

import argparse
import shutil
import textwrap
from collections.abc import Iterable

from drop7 import SettingError
from experiments.cli.arguments import Parser, print_config, say
from experiments.config import catalogue
from experiments.utils.text import printable, suggest

_GROUPS = {  # by what a user types: the folder of conf/, and a command that uses one
    "policies": ("policy", "drop7 run candidate=NAME baseline=NAME"),
    "evaluators": ("evaluator", "drop7 run candidate=search candidate.evaluator=NAME"),
    "gates": ("gate", "drop7 run gate=NAME"),
    "experiments": ("experiment", "drop7 run experiment=NAME"),
    "methods": ("method", "drop7 train method=NAME"),
}

_DESCRIPTION = """\
List the policies, evaluators, gates, experiments and training methods: drop7's and your own.
With a name, print its settings as a file that you can save in your config folder and edit."""

_EPILOG = """\
examples:
  drop7 list
  drop7 list policies
  drop7 list rollout
  drop7 list gates better"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    parser = Parser("list", f"[{'|'.join(_GROUPS)}] [NAME]", _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    words = parser.parse_intermixed_args(argv).words
    titles = [title for title, (group, _) in _GROUPS.items() if {title, group} & set(words[:1])]
    names = words[1:] if titles else words
    if len(names) > 1:
        parser.error("takes one group, one name, or a group and then a name")
    titles = titles or list(_GROUPS)
    if names:
        _print_file(names[0], _holding(names[0], titles))
    else:
        print(*map(_overview, titles), "For the settings of one: drop7 list NAME", sep="\n\n")
    return 0


def _holding(name: str, titles: list[str]) -> list[str]:
    names = {title: catalogue.names(_GROUPS[title][0]) for title in titles}
    if found := [title for title in titles if name in names[title]]:
        return found
    known = [*titles, *(each for listed in names.values() for each in listed)]
    hint = suggest(name, known, otherwise="drop7 list shows them all")
    raise SettingError(name, f"is not among the {', '.join(titles)}; {hint}")


def _overview(title: str) -> str:
    group, command = _GROUPS[title]
    shipped = catalogue.shipped_files(group)
    rows = [
        (name, ("" if name in shipped else "(yours) ") + printable(catalogue.description(file)))
        for name, file in catalogue.files(group).items()
    ]
    return f"{title}: {command}\n{_columns(rows)}"


def _print_file(name: str, titles: list[str]) -> None:
    """Print the file on standard output, which can be saved as it is, and the advice beside it."""
    from experiments.config.preview import file_to_start_from

    group, command = _GROUPS[titles[0]]
    print_config(file_to_start_from(group, name))
    use = command.replace("NAME", name, 1).removesuffix(" baseline=NAME")
    say(f"# To use this {group}: {use}")
    say(f"# To change it, save it as conf/{group}/NAME.yaml, and add --config-dir conf")
    for title in titles[1:]:
        say(f"# The {_GROUPS[title][0]} of the same name: drop7 list {title} {name}")


def _columns(rows: Iterable[tuple[str, str]]) -> str:
    """The right column wraps under itself. A very long left one does not push the others out."""
    listed = list(rows)
    width = max((len(left) for left, _ in listed if len(left) <= 40), default=0) + 4
    edge = max(shutil.get_terminal_size((200, 0)).columns, width + 30)
    return "\n".join(
        textwrap.fill(
            right, edge, initial_indent=f"  {left}  ".ljust(width), subsequent_indent=" " * width
        )
        or f"  {left}"
        for left, right in listed
    )
