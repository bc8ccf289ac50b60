"""`drop7 reproduce`: play a finding or a saved run afresh, and compare."""

import argparse
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from drop7 import SettingError
from drop7.errors import check_whole
from experiments.cli.arguments import RUNS_HELP, Parser, say, sort_words, warn
from experiments.utils.text import suggest

if TYPE_CHECKING:
    from experiments.config.load import Job
    from experiments.kinds.run.expected import Expected
    from experiments.kinds.run.record import Run

_DESCRIPTION = """\
Play every game of a published finding, or of a saved run, again: never from the store.
Then print expected against measured. The exit status is 1 if anything differs.
With no arguments, list the findings."""

_EPILOG = f"""\
  FINDING               a published finding, or `all` for each of them
{RUNS_HELP}
  workers=N  tracking.* as for `drop7 run`

The fresh run is saved under results_dir, marked as a reproduction. It is no attempt at its gate.

examples, the last two after `drop7 run experiment=quickstart`:
  drop7 reproduce rollout_pi
  drop7 reproduce quickstart workers=2 --save fresh
  drop7 reproduce quickstart --games 2"""

_SETTINGS = ("workers", "tracking")


class _Target(NamedTuple):
    """One job to play again, with what is expected of it."""

    name: str
    job: "Job"
    expected: "Expected"
    saved: "Run | None"  # None for a published finding


def main(argv: list[str]) -> int:
    """Run the command, and return 1 if anything differs."""
    arguments = _parser().parse_intermixed_args(argv)
    words = sort_words(arguments.words, ["results_dir"], _SETTINGS)
    if arguments.games is not None:
        check_whole("--games", arguments.games, 1, 2**32)
        if arguments.save:
            raise SettingError("--save", "keeps whole runs, so it cannot be given with --games")
    if not words.plain:
        _list_findings()
        return 0

    from experiments.kinds.run.expected import finding_names
    from experiments.kinds.run.record import read_runs

    results_dir = words.own.get("results_dir", "results")
    overrides = [*words.overrides, f"results_dir={results_dir}", "reuse=false"]
    findings = finding_names()
    asked = [name for word in words.plain for name in (findings if word == "all" else [word])]
    folders = _find([word for word in asked if word not in findings], results_dir)
    runs = read_runs(folders, warn, _readable)
    sources: list[str | Run] = [*dict.fromkeys(word for word in asked if word in findings), *runs]
    targets = [_target(source, overrides, arguments.games) for source in sources]
    for target in [each for each in targets if each.expected.first and not each.expected.games]:
        problem = "was published without its single games, so --games has nothing to compare"
        if target.name in words.plain:
            raise SettingError(target.name, problem)
        say(f"{target.name} is left out: it {problem}.")
        targets.remove(target)
    if arguments.save:
        _check_copies([arguments.save / target.name for target in targets])

    matched = sum(_reproduce(target, arguments.save) for target in targets)
    total = len(targets) + len(folders) - len(runs)  # a damaged run is not reproduced
    if total > 1:
        partly = ", some or all in part" * any(each.expected.first for each in targets)
        print(f"{matched} of {total} reproduced{partly}")
    return int(matched < total)


def _parser() -> Parser:
    usage = "[FINDING | RUN | SWEEP ...] [SETTING=VALUE ...] [--games N] [--save DIR]"
    parser = Parser("reproduce", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--games",
        type=int,
        metavar="N",
        help="play only the first N seeds, and compare their games but no statistic or verdict",
    )
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="also copy each run that matches to DIR/NAME"
    )
    return parser


def _list_findings() -> None:
    from experiments.kinds.run.expected import claim, finding_names
    from experiments.reports.console import make_console, make_table

    table = make_table("finding", "published by keshavsaharia/drop7-bench", labels=2)
    for name in finding_names():
        table.add_row(name, claim(name))
    make_console().print(table, "\nTo play one: drop7 reproduce rollout_pi")


def _find(words: list[str], results_dir: str) -> list[Path]:
    """Find runs as any command does, but point out a misspelt finding."""
    from experiments.kinds.run.expected import finding_names
    from experiments.kinds.run.names import find_all

    try:
        return find_all(words, results_dir)
    except SettingError as error:
        if hint := suggest(error.setting, finding_names(), otherwise="", cutoff=0.85):
            raise SettingError(error.setting, f"is not a finding; {hint}") from None
        raise


def _readable(folder: Path) -> "Run":
    """Read a run, and refuse a file that is cut short. An altered game shows as a difference."""
    from experiments.kinds.run.record import read_run

    run = read_run(folder)
    _ = run.config, run.games()
    return run


def _target(source: "str | Run", overrides: list[str], games: int | None) -> _Target:
    """Work out what to play for a finding or a saved run, and what to expect of it."""
    from experiments.config.load import load_job
    from experiments.kinds.run.expected import published, saved

    if isinstance(source, str):
        name, run, expected, file = source, None, published(source), None
        overrides = [f"experiment={source}", *overrides]
    else:
        name, run, expected = source.folder.name, source, saved(source)
        file = source.folder / "config.yaml"
    job = load_job(file, overrides)
    if job.swept:
        raise SettingError(name, "holds a sweep's file, and is not the folder of one run")
    seeds = job.common.seeds
    played = run.summary["candidate"]["games"] if run else seeds.games
    if games is None or games >= played:
        return _Target(name, job, expected, run)

    overrides = [*overrides, f"seeds.games={games}", "gate=none", "baseline_factor=1"]
    # An adjustment that is fitted on the run's other games would be another on fewer games.
    weights = job.common.luck.fixed_weights
    fitted = not weights or weights["baseline"] != 1
    job = load_job(file, [*overrides, *["luck_adjust=false"] * fitted])
    first = range(seeds.start, seeds.start + games)
    return _Target(name, job, expected.on_first(first, adjusted=not fitted), run)


def _check_copies(copies: list[Path]) -> None:
    for copy in copies:
        if copy.exists() or copies.count(copy) > 1 or copy.parent.is_file():
            raise SettingError("--save", f"{copy} is taken, and a run is never overwritten")


def _reproduce(target: _Target, save: Path | None) -> bool:
    from experiments.cli.terminal.callback import TerminalCallback
    from experiments.cli.terminal.reproduction import reproduction_report
    from experiments.errors import RunError
    from experiments.kinds.run.check import check_run
    from experiments.kinds.run.runner import run_job
    from experiments.reports.console import make_console

    with TerminalCallback(target.job) as callback:
        outcome = run_job(
            target.job, callback, reproduction_of=target.name, standard=target.expected.standard
        )
    callback.conclude(outcome)
    (run,) = outcome.results
    if isinstance(run, RunError):
        return False
    result = check_run(target.expected, run)
    report = reproduction_report(target.name, target.expected, result)
    make_console().print("", *report, "", sep="\n")
    if save and not result.differences:
        shutil.copytree(run.folder, save / target.name)
    return not result.differences
