"""Browse runs in the MLflow UI, served on loopback."""

import argparse
import signal
from pathlib import Path

from drop7.errors import SettingError, check_choice, check_whole
from experiments.tracking.server import serve
from experiments.tracking.store import locate_store
from experiments.tracking.view import DEFAULT_PORT, HOME_PATH


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="drop7 ui",
        description=__doc__,
        epilog="example: drop7 ui results_dir=results --port 8080",
    )
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="SETTING=VALUE",
        help="results_dir=PATH or tracking.uri=URI, as given to `drop7 run`",
    )
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="default %(default)s; 0 takes any free port"
    )
    arguments = parser.parse_intermixed_args(argv)
    check_whole("--port", arguments.port, 0, 65_535)
    settings = {"results_dir": "results", "tracking.uri": ""}
    for word in arguments.overrides:
        key, _, value = word.partition("=")
        check_choice("setting", key, settings)
        settings[key] = value

    store = locate_store(Path(settings["results_dir"]).expanduser(), settings["tracking.uri"])
    if store.is_server:
        print(f"Runs go to a server, which has its own UI:\n{store.address}{HOME_PATH}")
        return 0
    if store.database and not store.database.is_file():
        raise SettingError(
            "tracking.uri" if settings["tracking.uri"] else "results_dir",
            f"there is no {store.database}; `drop7 run` makes it",
        )

    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        with serve(store, arguments.port) as server:
            print(f"Starting the MLflow UI on {store.address} ...", flush=True)
            print(f"Open {server.latest_link()}\nCtrl-C stops it.", flush=True)
            server.wait()
    except KeyboardInterrupt:
        pass  # the one way to end a server, so not a failure
    return 0
