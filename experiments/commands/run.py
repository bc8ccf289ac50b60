"""`drop7 run`: one paired experiment, or a sweep."""

import argparse
import os
from pathlib import Path

from drop7 import SettingError
from experiments.commands.arguments import Parser
from experiments.config.catalogue import names
from experiments.errors import RunError

_DESCRIPTION = """\
Play a candidate policy and a baseline on the same seeds, and compare them.
With no settings: fair search at depth 2 against depth 1.
Finished games are stored, so a command that was interrupted carries on where it stopped."""

_EPILOG = """\
settings:
  experiment=NAME       {experiment}
  candidate=NAME        {policy}
  baseline=NAME         the same; none plays one arm
  candidate.depth=3     a policy's settings, at any depth: candidate.continuation.depth=2
  seeds.start=0x1000    the first of the consecutive seeds
  seeds.games=32        how many
  gate=NAME             {gate}; or none
  rules.level_bonus=17000  rules.max_moves=2000
  workers=2             default: every core
  results_dir=PATH      default: ./results
  reuse=false           play even the games that are stored
  name=  notes=  tags.KEY=  tracking.experiment=  tracking.uri=  tracking.enabled=false

examples:
  drop7 run experiment=quickstart
  drop7 run candidate=rollout candidate.horizon=8 seeds.games=32 gate=better
  drop7 run -m candidate=rollout candidate.tapes=14,49 candidate.horizon=2,4 seeds.games=32
  drop7 run my_experiment.yaml --json"""


def main(argv: list[str]) -> int:
    arguments = _parser().parse_intermixed_args(argv)
    file, overrides = _split(arguments.words)

    from experiments.config.load import load_job

    job = load_job(file, overrides, multirun=arguments.multirun)

    from experiments.runner import run_job
    from experiments.terminal.watcher import TerminalWatcher

    watcher = TerminalWatcher(job, as_json=arguments.json)
    try:
        with watcher:
            outcome = run_job(job, watcher)
    except KeyboardInterrupt as interrupt:
        command = "the same command" + ("" if job.common.reuse else " without reuse=false")
        interrupt.add_note(f"Finished games are stored; {command} carries on from them.")
        raise
    watcher.conclude(outcome)
    return int(any(isinstance(result, RunError) for result in outcome.results))


def _parser() -> Parser:
    choices = {group: ", ".join(names(group)) for group in ("experiment", "policy", "gate")}
    usage = "[-m] [FILE.yaml] [SETTING=VALUE ...] [--json]"
    parser = Parser("run", usage, _DESCRIPTION, _EPILOG.format(**choices))
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="sweep over values such as 1,2 or range(1,4)"
    )
    parser.add_argument(
        "--json", action="store_true", help="print only each run's summary, as one line of JSON"
    )
    return parser


def _split(words: list[str]) -> tuple[Path | None, list[str]]:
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
