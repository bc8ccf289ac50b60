"""`drop7 sync`: log to MLflow the results that it lacks."""

import argparse
from collections import Counter

from drop7.errors import SettingError
from experiments.cli.arguments import Parser, warn
from experiments.utils.text import printable

_DESCRIPTION = """\
Bring MLflow up to date with the folders of a results_dir. It logs the results that are missing,
refreshes those whose files have changed or moved, and closes runs that a killed command left open.
It plays nothing and changes no folder; running it again adds nothing."""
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

    from experiments import records
    from experiments.tracking import Tracker
    from experiments.tracking.database import check_schema
    from experiments.tracking.store import read_settings

    store, settings = read_settings(words, "tracking.experiment", "tracking.enabled")
    if settings["tracking.enabled"].lower() not in ("", "true"):
        raise SettingError("tracking.enabled", "must be true, or there is nothing to sync to")
    if not (saved := list(records.saved_in(store.results_dir))):
        problem = f"{store.results_dir} holds no runs/, nor any other results"
        raise SettingError("results_dir", problem)
    check_schema(store)
    views, damaged = [], []
    for each in saved:
        try:
            views.append(each.open().check().view())
        except SettingError as error:
            warn(str(error))
            damaged.append(each.folder)
    changes = {view.folder.name: "not logged" for view in views if view.folder and view.tracked}

    def synced(folder: str, change: str) -> None:
        changes[folder] = change
        if change in ("logged", "refreshed"):
            print(f"{change:<10}{printable(folder)}", flush=True)

    with Tracker(store, warn, settings["tracking.experiment"], synced=synced) as tracker:
        tracker.log_all(views)
        link = tracker.finish()
    counts = Counter((changes | {folder.name: "damaged" for folder in damaged}).values())
    tally = ", ".join(f"{number:,} {change}" for change, number in counts.items())
    print(f"{printable(store.address)}: {tally or 'nothing to log'}")
    if link:
        start = f"start `{printable(link.command)}` and " if link.command else ""
        print(f"To look, {start}open", link.url, sep="\n")
    return int(bool(damaged or tracker.faults))
