"""`drop7 train`: policy iteration that learns a value network."""

import argparse
import json
import shlex
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

from experiments.cli.arguments import Parser, file_and_overrides, previewed
from experiments.config.catalogue import shipped_files
from experiments.utils.text import printable

if TYPE_CHECKING:
    from experiments.cli.terminal.training import TrainingDisplay
    from experiments.kinds.train.kind import TrainJob
    from experiments.kinds.train.record import TrainingFolder
    from experiments.tracking import Link

_DESCRIPTION = """\
Train a value network in laps. After each lap its one-move policy plays the incumbent on the same
futures, and replaces it only if a paired bound says that it is better.
A command that was interrupted carries on from its checkpoint, and ends with the same weights."""

_EPILOG = """\
settings:
  method=NAME           {methods}
  method.samples=N      how long to train; `drop7 list methods td` shows a method's settings
  laps=4  width=128  rate=0.001  weight_decay=0.01  trial_games=1500  confidence=0.95  seed=0
  method=fit method.data=FILE    learn from a table that `drop7 export` wrote
  start.model=PATH      train on from a model
  name=  workers=  results_dir=  rules.*  tracking.*   as for `drop7 run`

examples:
  drop7 train
  drop7 train method.samples=100_000_000 width=256 name=wide
  drop7 train start.model=value_v1 rate=0.0003
  drop7 train -m rate=0.001,0.003
  drop7 train method=expert"""


def main(argv: list[str]) -> int:
    """Run the command with the arguments `argv`, and return its exit status."""
    epilog = _EPILOG.format(methods=", ".join(shipped_files("method")))
    parser = Parser("train", "[-m] [FILE.yaml] [SETTING=VALUE ...] [--json]", _DESCRIPTION, epilog)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_config_options()
    parser.add_argument(
        "--json", action="store_true", help="print only each model's path and laps, as a JSON line"
    )
    arguments = parser.parse_intermixed_args(argv)
    file, overrides = file_and_overrides(arguments.words)

    from experiments.config.sources import label_of
    from experiments.kinds.train.kind import load_trainings

    trainings = load_trainings(file, overrides, multirun=arguments.multirun)
    if previewed(trainings, arguments):
        return 0
    for number, job in enumerate(trainings.variants, 1):
        if job.varied and not arguments.json:
            heading = f"[{number}/{len(trainings.variants)}] {printable(label_of(job.varied))}"
            print("\n" * (number > 1) + heading, flush=True)
        _train_and_report(job, as_json=arguments.json)
    return 0


def _train_and_report(job: "TrainJob", *, as_json: bool) -> None:
    from experiments.cli.terminal.training import TrainingDisplay
    from experiments.kinds.train.kind import play_command
    from experiments.kinds.train.record import TrainingFolder
    from experiments.storage.record import results_folder

    folder = TrainingFolder(job, results_folder(job.config.results_dir))
    if about_data := folder.trainer.method.describe():
        print(about_data, file=sys.stderr if as_json else sys.stdout, flush=True)
    try:
        with TrainingDisplay(as_json=as_json) as display:
            link = _train(job, folder, display)
    except KeyboardInterrupt as interrupt:
        if folder.carries_on:
            interrupt.add_note("The same command carries on from the last checkpoint.")
        raise
    counts = folder.trainer.state.counts
    if as_json:
        about = {"name": job.resolved["name"], "model": str(folder.model), "laps": counts.laps}
        print(json.dumps(about), flush=True)
        return
    lines = [f"\nThe incumbent, after {counts.cpu_seconds:,.0f} s of CPU, is saved. To play it:"]
    if not any(report["replaced"] for report in counts.laps):
        lines.insert(
            0, "\nNo lap was shown to be better, so the incumbent is what training began with."
        )
    lines.append(shlex.join(play_command(job, folder.model)))
    if link:
        start = f"start `{link.command}` and " if link.command else ""
        lines += [f"For the learning curves, {start}open", link.url]
    print(*("\n".join(map(printable, line.split("\n"))) for line in lines), sep="\n")


def _train(job: "TrainJob", folder: "TrainingFolder", display: "TrainingDisplay") -> "Link | None":
    from experiments.tracking import Tracker

    tracking, trainer = job.config.tracking, folder.trainer
    with ExitStack() as stack:
        tracker = None
        if tracking.enabled:
            tracker = Tracker(
                folder.path.parents[1],
                uri=tracking.uri,
                experiment=tracking.experiment,
                warn=lambda message: display.say(f"warning: {message}"),
                beside_games=job.config.workers != 1,
            )
            stack.enter_context(tracker)
        for earlier in trainer.state.counts.laps:
            display.lap(earlier)
        for report in folder.train():
            if report is None:
                display.advanced(trainer.progress, trainer.state.counts.samples)
                continue
            display.lap(report)
            if tracker:
                tracker.log_folder(folder.path)
        if tracker is None:
            return None
        tracker.log_folder(folder.path)  # all of it, if it was finished before this command
        return tracker.finish()
