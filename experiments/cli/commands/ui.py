"""`drop7 ui`: browse runs in the MLflow UI, served on loopback."""

import signal
import sys
from contextlib import closing
from pathlib import Path

from drop7.errors import SettingError, check_whole
from experiments.cli.arguments import Parser, warn
from experiments.tracking.connection import Connection
from experiments.tracking.database import may_need_repair
from experiments.tracking.health import with_typed_password
from experiments.tracking.settings import DEFAULT_PORT, read_settings
from experiments.tracking.store import locate_store
from experiments.utils.text import printable

_DESCRIPTION = "Serve the MLflow UI on this machine only, and print the link to the latest results."

_EPILOG = """\
examples:
  drop7 ui
  drop7 ui results_dir=elsewhere --port 8080"""


def main(argv: list[str]) -> int:
    """Serve the UI until Ctrl-C, and return the exit status."""
    arguments = _parser().parse_intermixed_args(argv)

    from experiments.tracking.database_schema import check_schema
    from experiments.tracking.mlflow_ui import HOME_PATH
    from experiments.tracking.server import serve

    check_whole("--port", arguments.port, 0, 65_535)
    settings = read_settings(arguments.words)
    uri = settings["tracking.uri"]
    results_dir = Path(settings["results_dir"]).expanduser().resolve()
    store = locate_store(results_dir, uri)
    if store.is_server:
        print(f"Runs go to a server, which has its own UI:\n{printable(store.address)}{HOME_PATH}")
        return 0
    if store.database and not store.database.is_file():
        raise SettingError(
            "tracking.uri" if uri else "results_dir",
            f"there is no {store.database}; `drop7 run` or `drop7 sync` makes it",
        )
    if store.results_dir:
        store = locate_store(results_dir, with_typed_password(store) or uri)
    if check_schema(store) or (store.database and may_need_repair(store)):
        with closing(Connection(results_dir, uri, warn)) as mlflow:
            mlflow.wait()  # opening the store migrates and repairs it
        if check_schema(store):  # the server would migrate it in place
            return 1

    with serve(store, arguments.port) as server:
        # The server has a session of its own, so closing the terminal would not stop it.
        if sys.platform != "win32":
            signal.signal(signal.SIGHUP, signal.default_int_handler)
        print(f"Starting the MLflow UI on {printable(store.address)} ...", flush=True)
        print(f"Open {server.latest_link()}\nCtrl-C stops it.", flush=True)
        server.wait()
    return 0


def _parser() -> Parser:
    parser = Parser("ui", "[SETTING=VALUE ...] [--port N]", _DESCRIPTION, _EPILOG)
    settings = "results_dir=PATH or tracking.uri=URI, as given to `drop7 run`"
    parser.add_argument("words", nargs="*", metavar="SETTING=VALUE", help=settings)
    port = "default %(default)s; 0 takes any free port"
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, metavar="N", help=port)
    return parser
