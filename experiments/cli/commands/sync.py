"""`drop7 sync`: log to MLflow the runs and trainings that it lacks."""

import argparse
from collections import Counter
from contextlib import closing

from drop7.errors import SettingError
from experiments.cli.arguments import Parser, warn
from experiments.tracking.connection import Connection
from experiments.tracking.health import with_typed_password
from experiments.tracking.settings import read_settings
from experiments.tracking.store import locate_store
from experiments.tracking.view import Change
from experiments.utils.text import printable

_DESCRIPTION = """\
Bring MLflow up to date with the folders of a results_dir. It logs the runs, sweeps and trainings
that are missing, refreshes those whose files have changed or moved, and closes runs that a killed
command left open. It plays nothing and changes no folder; running it again adds nothing."""

_EPILOG = """\
settings:
  results_dir=PATH          default: ./results
  tracking.uri=URI          default: MLFLOW_TRACKING_URI, else mlflow.db in results_dir
  tracking.experiment=NAME  for the missing runs; default: the one that each was run with,
                            or MLFLOW_EXPERIMENT_NAME for those that were given none

examples:
  drop7 sync
  drop7 sync results_dir=elsewhere tracking.uri=http://127.0.0.1:5000"""


def main(argv: list[str]) -> int:
    """Log what MLflow lacks. The exit status is 1 if anything could not be logged."""
    parser = Parser("sync", "[SETTING=VALUE ...]", _DESCRIPTION, _EPILOG)
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    words = parser.parse_intermixed_args(argv).words
    settings = read_settings(words, "tracking.experiment", "tracking.enabled")
    if settings["tracking.enabled"].lower() not in ("", "true"):
        raise SettingError("tracking.enabled", "must be true, or there is nothing to sync to")

    from experiments.storage.record import results_folder
    from experiments.tracking.database_schema import check_schema
    from experiments.tracking.kinds import KINDS
    from experiments.tracking.sync import sync

    results_dir = results_folder(settings["results_dir"])
    if not any((results_dir / kind).is_dir() for kind in KINDS):
        raise SettingError("results_dir", f"{results_dir} holds no runs/, nor any other results")

    counts: Counter[Change] = Counter()
    uri = settings["tracking.uri"]
    uri = with_typed_password(locate_store(results_dir, uri)) or uri
    check_schema(locate_store(results_dir, uri))
    with closing(Connection(results_dir, uri, warn, syncing=True)) as mlflow:
        try:
            for folder, change in sync(results_dir, mlflow, settings["tracking.experiment"], warn):
                counts[change] += 1
                if change in (Change.LOGGED, Change.REFRESHED):
                    print(f"{change:<10}{printable(folder.name)}", flush=True)
            link = mlflow.link(mlflow.ask("latest_page"))
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("The same command logs the rest.")
            raise
    tally = ", ".join(f"{counts[change]:,} {change}" for change in Change if counts[change])
    print(f"{printable(mlflow.store.address)}: {tally or 'nothing to log'}")
    if link:
        start = f"start `{printable(link.command)}` and " if link.command else ""
        print(f"To look, {start}open", link.url, sep="\n")
    return int(bool(counts[Change.FAILED] or mlflow.faults))
