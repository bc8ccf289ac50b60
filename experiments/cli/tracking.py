"""`drop7 ui` and `drop7 sync`: browse results in MLflow, and log those that it lacks."""

import argparse
import signal
import sys
from collections import Counter

from drop7.errors import SettingError, check_whole
from experiments.cli.arguments import Parser, warn
from experiments.utils.text import printable

_UI_DESCRIPTION = "Serve the MLflow UI on this machine only, and print a link to the latest result."
_UI_EPILOG = """\
examples:
  drop7 ui
  drop7 ui results_dir=elsewhere --port 8080"""


def ui_command(argv: list[str]) -> int:
    """Serve the UI until Ctrl-C, and return the exit status."""
    parser = Parser("ui", "[SETTING=VALUE ...] [--port N]", _UI_DESCRIPTION, _UI_EPILOG)
    settings = "results_dir=PATH or tracking.uri=URI, as given to `drop7 run`"
    parser.add_argument("words", nargs="*", metavar="SETTING=VALUE", help=settings)
    parser.add_argument("--port", type=int, metavar="N", help="default 5007; 0 takes any free port")
    arguments = parser.parse_intermixed_args(argv)

    from experiments.tracking import Tracker, database, ui
    from experiments.tracking.store import DEFAULT_PORT, read_settings

    port = DEFAULT_PORT if arguments.port is None else arguments.port
    check_whole("--port", port, 0, 65_535)
    store, _ = read_settings(arguments.words)
    address = printable(store.address)
    if store.is_server:
        print(f"Runs go to a server, which has its own UI:\n{address}{ui.HOME_PATH}")
        return 0
    if store.database and not store.database.is_file():
        problem = f"there is no {store.database}; `drop7 run` or `drop7 sync` makes it"
        raise SettingError("tracking.uri" if store.is_named else "results_dir", problem)
    if database.check_schema(store) or database.needs_repair(store):
        with Tracker(store, warn) as tracker:
            tracker.finish()  # opening the store migrates and repairs it
        if database.check_schema(store):  # the server would migrate it in place
            return 1

    with ui.serve(store, port) as server:
        # The server has a session of its own, so closing the terminal would not stop it.
        if sys.platform != "win32":
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        print(f"Starting the MLflow UI on {address} ...", flush=True)
        print(f"Open {server.latest_link()}\nCtrl-C stops it.", flush=True)
        server.wait()
    return 0


_SYNC_DESCRIPTION = """\
Bring MLflow up to date with the folders of a results_dir. It logs the results that are missing,
refreshes those whose files have changed or moved, and closes runs that a killed command left open.
It plays nothing and changes no folder; running it again adds nothing."""
_SYNC_EPILOG = """\
settings:
  results_dir=PATH          default: ./results
  tracking.uri=URI          default: MLFLOW_TRACKING_URI, else mlflow.db in results_dir
  tracking.experiment=NAME  for the missing runs; default: the one that each was run with,
                            or MLFLOW_EXPERIMENT_NAME for those that were given none

examples:
  drop7 sync
  drop7 sync results_dir=elsewhere tracking.uri=http://127.0.0.1:5000"""


def sync_command(argv: list[str]) -> int:
    """Log what MLflow lacks. The exit status is 1 if anything could not be logged."""
    parser = Parser("sync", "[SETTING=VALUE ...]", _SYNC_DESCRIPTION, _SYNC_EPILOG)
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
    changes: dict[str, str] = {}  # by a folder's name

    def synced(folder: str, change: str) -> None:
        changes[folder] = change
        if change in ("logged", "refreshed"):
            print(f"{change:<10}{printable(folder)}", flush=True)

    with Tracker(store, warn, settings["tracking.experiment"], synced=synced) as tracker:
        for each in saved:  # while MLflow loads
            try:
                views.append(each.open().check().view())
            except SettingError as error:
                warn(str(error))
                damaged.append(each.folder.name)
        changes |= {x.folder.name: "not logged" for x in views if x.folder and x.tracked}
        tracker.log_all(views)
        link = tracker.finish()
    counts = Counter((changes | dict.fromkeys(damaged, "damaged")).values())
    tally = ", ".join(f"{number:,} {change}" for change, number in counts.items())
    print(f"{printable(store.address)}: {tally or 'nothing to log'}")
    if link:
        start = f"start `{printable(link.command)}` and " if link.command else ""
        print(f"To look, {start}open", link.url, sep="\n")
    return int(bool(damaged or tracker.faults))
