"""The commands that prepare an experiment: `list`, `seeds` and `plan`."""

import argparse
import json
import os
import shutil
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from drop7 import SettingError
from drop7.errors import check_whole
from experiments.cli.arguments import (
    Parser,
    file_and_overrides,
    previewed,
    print_config,
    say,
    sort_words,
)
from experiments.config import catalogue
from experiments.config.catalogue import chosen_dir
from experiments.seeds import FINAL, PROTECTED, TAKEN
from experiments.utils.text import printable, suggest

_GROUPS = {  # by what a user types: the folder of conf/, and a command that uses one
    "policies": ("policy", "drop7 run candidate=NAME baseline=NAME"),
    "evaluators": ("evaluator", "drop7 run candidate=search candidate.evaluator=NAME"),
    "gates": ("gate", "drop7 run gate=NAME"),
    "experiments": ("experiment", "drop7 run experiment=NAME"),
    "methods": ("method", "drop7 train method=NAME"),
}

_LIST = """\
List the policies, evaluators, gates, experiments and training methods: drop7's and your own.
With a name, print its settings as a file that you can save in your config folder and edit."""

_LIST_EPILOG = """\
examples:
  drop7 list
  drop7 list policies
  drop7 list rollout
  drop7 list gates better"""


def list_command(argv: list[str]) -> int:
    """Run `drop7 list`, and return its exit status."""
    parser = Parser("list", f"[{'|'.join(_GROUPS)}] [NAME]", _LIST, _LIST_EPILOG)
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
    from experiments.config.files import description

    group, command = _GROUPS[title]
    shipped = catalogue.shipped_files(group)
    rows = [
        (name, ("" if name in shipped else "(yours) ") + printable(description(file)))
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


if TYPE_CHECKING:
    from experiments.storage.ledger import Ledger

_SEEDS = """\
List the seeds that this results_dir has played or handed out, and the ranges that are taken.
With --fresh, hand out a block that nothing has played, as settings for `drop7 run`.
No block is handed out twice."""

_SEEDS_EPILOG = """\
settings: results_dir=PATH, as for `drop7 run`.

examples:
  drop7 seeds
  drop7 seeds --fresh 256 --note "horizon study" """


def seeds_command(argv: list[str]) -> int:
    """Run `drop7 seeds`, and return its exit status."""
    arguments = _seeds_parser().parse_intermixed_args(argv)
    if plain := sort_words(arguments.words, ["results_dir"]).plain:
        raise SettingError(plain[0], "seeds takes only results_dir=PATH; for a block, --fresh N")
    if arguments.note is not None and arguments.fresh is None:
        raise SettingError("--note", "describes a block, so it needs --fresh N")

    from experiments.config.load import load_job
    from experiments.config.schema import MAX_GAMES, seed_text
    from experiments.storage.ledger import Ledger
    from experiments.storage.record import results_folder

    ledger = Ledger(results_folder(load_job(None, arguments.words).common.results_dir))
    if arguments.fresh is None:
        _list_json(ledger) if arguments.json else _list(ledger)
        return 0
    check_whole("--fresh", arguments.fresh, 1, MAX_GAMES)
    block = ledger.hand_out(arguments.fresh, arguments.note or "")
    start = seed_text(block.start)
    if arguments.json:
        print(json.dumps({"start": start, "games": block.games}))
    else:
        print(f"seeds.start={start} seeds.games={block.games}")
    return 0


def _list_json(ledger: "Ledger") -> None:
    for use in ledger.seed_uses():
        block = {"start": f"{use.block.start:#010x}", "games": use.block.games}
        state = {"role": use.block.role, "played": use.played, "time": use.time}
        print(json.dumps(block | state | {"notes": use.notes}))


def _list(ledger: "Ledger") -> None:
    from experiments.kinds.run.protocol import next_block
    from experiments.reports.console import make_console, make_table
    from experiments.utils.text import printable

    used = make_table("seeds", "games", "role", "state", "since", "for", labels=6)
    for block, played, time, notes in sorted(ledger.seed_uses()):
        state = "played" if played else "handed out"
        more = f", and {len(notes) - 3:,} more" if len(notes) > 3 else ""
        purposes = printable(", ".join(notes[:3])) + more
        used.add_row(str(block), f"{block.games:,}", block.role, state, time[:10], purposes)
    taken = make_table("never handed out", "role", "", labels=3)
    for block in TAKEN:
        taken.add_row(str(block), block.role, block.note)
    console = make_console()
    empty = f"No seeds are recorded in {printable(str(ledger.path))}."
    console.print(used if used.row_count else empty, "", taken, "", sep="\n")
    for reserved in (PROTECTED, FINAL):
        console.print(
            f"Next unread {reserved.role} block: {next_block(reserved, ledger) or 'none'}"
        )


def _seeds_parser() -> Parser:
    usage = "[--fresh N [--note TEXT]] [results_dir=PATH] [--json]"
    parser = Parser("seeds", usage, _SEEDS, _SEEDS_EPILOG.rstrip())
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument("--fresh", type=int, metavar="N", help="hand out N consecutive seeds")
    parser.add_argument("--note", metavar="TEXT", help="what they are for, to show in the list")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each block")
    return parser


_PLAN = """\
Work out the games and the time that an experiment needs to find an effect.
It takes the words of `drop7 run`, and measures the spread and the cost on a short pilot, played on
other seeds than the experiment's. A saved run, by its folder or id, can stand in for the pilot."""

_PLAN_EPILOG = """\
With luck_adjust=true it plans for raw and for luck-adjusted scores.
After a saved run, only these can be set: gate, luck_adjust, baseline_factor, workers, backend,
results_dir and tracking.
With -m it plans for the bounds of a sweep, which allow for all its variants.

examples, the third after `drop7 run experiment=quickstart`:
  drop7 plan candidate=rollout baseline=learned luck_adjust=true --effect 10%
  drop7 plan my_experiment.yaml --pilot 64 --power 0.9
  drop7 plan quickstart --effect 20000
  drop7 plan --effect 20000 --sd 160000
  drop7 plan -m candidate.depth=2,3 --effect 10%"""


def plan_command(argv: list[str]) -> int:
    """Run `drop7 plan`, and return its exit status."""
    arguments = _plan_parser().parse_intermixed_args(argv)

    from experiments.api.results import load_planned, plan
    from experiments.cli.observer import Terminal
    from experiments.kinds.run.record import Run
    from experiments.reports.console import make_console, print_view
    from experiments.storage.pack import is_pack

    run = next(iter(sort_words(arguments.words, passed_on=None).plain), "")
    is_file = os.path.isfile(run) and not Run.is_at(Path(run).parent)  # noqa: PTH113
    if (is_file and not is_pack(Path(run))) or run.endswith((".yaml", ".yml")) or not run:
        saved, (file, overrides) = None, file_and_overrides(arguments.words)
    else:
        saved, file, overrides = run, None, [word for word in arguments.words if word != run]
    if arguments.cfg:
        previewed(load_planned(overrides, {}, saved, file, arguments.multirun)[0], arguments)
        return 0
    flags = {name: getattr(arguments, name) for name in ("effect", "sd", "power", "pilot")}
    try:
        planned = plan(
            *overrides,
            **flags,
            run=saved,
            file=file,
            multirun=arguments.multirun,
            config_dir=chosen_dir.get(),
            trust=arguments.trust,
            observer=Terminal(),
        )
    except SettingError as error:
        raise SettingError("--" * (error.setting in flags) + error.setting, error.problem) from None
    if arguments.json:
        print(*map(json.dumps, planned.variants), sep="\n")
        return 0
    for view in planned.children:
        print_view(view, make_console())
        print()
    print_view(planned, make_console())
    return 0


def _plan_parser() -> Parser:
    usage = "[-m] [FILE.yaml | RUN] [SETTING=VALUE ...] [--effect SIZE] [--pilot N] [--json]"
    parser = Parser("plan", usage, _PLAN, _PLAN_EPILOG)
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    add(
        "--effect",
        metavar="SIZE",
        help="in points, or as 5%% of the baseline's mean. Default: what the gate asks for, "
        "or 10%%, or more if the pilot shows more",
    )
    add(
        "--pilot",
        type=int,
        metavar="N",
        help="games to play (default 32); with 0, stored games or a typical spread",
    )
    add("--sd", metavar="POINTS", help="the standard deviation that the run will have, if known")
    add("--power", type=float, default=0.8, help="the chance of finding the effect (default 0.8)")
    add("--json", action="store_true", help="print the plan as one line of JSON")
    return parser
