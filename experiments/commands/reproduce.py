"""`drop7 reproduce`: play a finding or a saved run afresh, and compare."""

import argparse
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from drop7 import SettingError
from experiments.commands.arguments import Parser

if TYPE_CHECKING:
    from experiments.config.load import Job
    from experiments.findings.expected import Expected

_DESCRIPTION = """\
Play every game of a published finding, or of a saved run, again: never from the store.
Then print expected against measured. The exit status is 1 if anything differs.
With no arguments, list the findings."""

_EPILOG = """\
settings: workers=N, results_dir=PATH and tracking.*, as for `drop7 run`.
The fresh run is saved under results_dir, marked as a reproduction. It is no attempt at its gate.

examples:
  drop7 reproduce rollout_pi
  drop7 reproduce all workers=8 --save fresh
  drop7 reproduce results/findings/rollout_pi"""

_SETTINGS = ("workers", "results_dir", "tracking")


class _Target(NamedTuple):
    name: str
    job: "Job"
    expected: "Expected"


def main(argv: list[str]) -> int:
    usage = "[FINDING | all | RUN_DIR ...] [SETTING=VALUE ...] [--save DIR]"
    parser = Parser("reproduce", usage, _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="also copy each run that matches to DIR/NAME"
    )
    arguments = parser.parse_intermixed_args(argv)
    overrides = [word for word in arguments.words if "=" in word and not Path(word).is_dir()]
    for word in overrides:
        key = word.partition("=")[0]
        if key.partition(".")[0] not in _SETTINGS:
            raise SettingError(key, f"cannot be set here; reproduce takes {', '.join(_SETTINGS)}")
    words = [word for word in arguments.words if word not in overrides]
    if not words:
        _list_findings()
        return 0

    targets = _targets(words, [*overrides, "reuse=false"])
    if arguments.save:
        _check_copies([arguments.save / target.name for target in targets])
    matched = [_reproduce(target, arguments.save) for target in targets]
    if len(targets) > 1:
        print(f"{sum(matched)} of {len(targets)} reproduced")
    return int(not all(matched))


def _list_findings() -> None:
    from experiments.findings.expected import claim, finding_names
    from experiments.terminal.console import make_console, make_table

    table = make_table("finding", "published by keshavsaharia/drop7-bench", labels=2)
    for name in finding_names():
        table.add_row(name, claim(name))
    make_console().print(table, "\nTo play one: drop7 reproduce rollout_pi")


def _targets(words: list[str], overrides: list[str]) -> list[_Target]:
    from experiments.config.load import load_job
    from experiments.config.values import suggest
    from experiments.findings.expected import finding_names, published, saved

    findings = finding_names()
    asked = (name for word in words for name in (findings if word == "all" else [word]))
    targets = []
    for word in dict.fromkeys(asked):
        folder = Path(word)
        if word in findings:
            job = load_job(None, [f"experiment={word}", *overrides])
            targets.append(_Target(word, job, published(word)))
        elif (folder / "config.yaml").is_file():
            job = load_job(folder / "config.yaml", overrides)
            if job.swept:
                raise SettingError(word, "holds a sweep's file, and is not the folder of one run")
            targets.append(_Target(folder.resolve().name, job, saved(folder)))
        else:
            problem = "is neither a finding nor a run folder with a config.yaml"
            raise SettingError(word, f"{problem}; {suggest(word, [*findings, 'all'])}")
    return targets


def _check_copies(copies: list[Path]) -> None:
    for copy in copies:
        if copy.exists() or copies.count(copy) > 1 or copy.parent.is_file():
            raise SettingError("--save", f"{copy} is taken, and a run is never overwritten")


def _reproduce(target: _Target, save: Path | None) -> bool:
    from experiments.errors import RunError
    from experiments.findings.compare import compare
    from experiments.runner import run_job
    from experiments.terminal.comparison import comparison_report
    from experiments.terminal.console import make_console
    from experiments.terminal.watcher import TerminalWatcher

    with TerminalWatcher(target.job) as watcher:
        outcome = run_job(target.job, watcher, reproduction_of=target.name)
    watcher.conclude(outcome)
    (run,) = outcome.results
    if isinstance(run, RunError):
        return False
    comparison = compare(target.expected, run)
    report = comparison_report(target.name, target.expected, comparison)
    make_console().print("", *report, "", sep="\n")
    if save and not comparison.differences:
        shutil.copytree(run.folder, save / target.name)
    return not comparison.differences
