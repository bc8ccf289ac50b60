"""`drop7 ui`: browse results in the MLflow UI, served on loopback."""

import signal
import sys

from drop7.errors import SettingError, check_whole
from experiments.cli.arguments import Parser, warn
from experiments.utils.text import printable

_DESCRIPTION = "Serve the MLflow UI on this machine only, and print the link to the latest result."
_EPILOG = """\
examples:
  drop7 ui
  drop7 ui results_dir=elsewhere --port 8080"""


def main(argv: list[str]) -> int:
    """Serve the UI until Ctrl-C, and return the exit status."""
    parser = Parser("ui", "[SETTING=VALUE ...] [--port N]", _DESCRIPTION, _EPILOG)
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
