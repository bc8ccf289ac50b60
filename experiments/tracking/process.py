"""Runs MLflow for a `Tracker`: python -m experiments.tracking.process.

It reads pickles: the store and whether this is `drop7 sync`, and then entries. For each it writes a
line of JSON, which says what changed or what went wrong. It stops on SIGTERM, or at the end of its
input, which also comes if the command is killed.
"""

import gc
import json
import os
import pickle
import re
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from drop7.errors import SettingError
from experiments.tracking.database import check_schema
from experiments.tracking.store import DISK_FULL, Store, is_listening, redact

if TYPE_CHECKING:
    from experiments.tracking.recorder import Recorder

# MLflow passes on only the text of such errors. SQLite calls a quota an I/O error.
_NO_ROOM = re.compile("disk is full|No space left|quota exceeded|File too large|disk I/O error")
_REFUSALS = {  # by HTTP status
    401: "the server wants a login; set MLFLOW_TRACKING_USERNAME and "
    "MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN",
    403: "the server denies permission, as it does if another user owns the "
    "experiment; add tracking.experiment=NAME, with a name of your own, to this command or to "
    "`drop7 sync`",
}


def main() -> None:
    """Open the store, log each entry that comes, and mark what is left open as killed."""
    sys.stdout = sys.stderr  # MLflow prints links of its own
    store, syncing = pickle.load(sys.stdin.buffer)
    _require_server(store)
    try:
        check_schema(store)  # before a lock is left beside a database that is refused
        store.folder.mkdir(parents=True, exist_ok=True)
        os.chdir(store.folder)
        gc.disable()  # loading makes no garbage, and looking for some takes a seventh of its time
        from experiments.tracking.recorder import Recorder

        recorder = Recorder(store, syncing)
    except Exception as error:
        _report(fault=_explained(store, error), fatal=True)
        return
    gc.freeze()
    gc.enable()

    try:
        _serve(store, recorder)
    finally:  # not in `_serve`, whose own clean-up a SIGTERM can still cut short
        recorder.close()


def _serve(store: Store, recorder: "Recorder") -> None:
    """Log entries until the input ends or SIGTERM comes. A command that stops causes both."""
    # Until now nothing was open, and dying at once was best.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        _report()
        while True:
            entry = pickle.load(sys.stdin.buffer)
            try:
                change, page = recorder.log(entry)
                _report(folder=entry.folder and entry.folder.name, change=change, page=page)
            except Exception as error:
                _report(fault=_explained(store, error))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


def _report(**fields: object) -> None:
    with suppress(OSError):  # the command was killed; what it sent still counts
        os.write(1, json.dumps(fields).encode() + b"\n")


def _explained(store: Store, error: Exception) -> str:
    _require_server(store)
    if isinstance(error, SettingError) and error.setting == "tracking.uri":
        return error.problem
    text = redact(" ".join(f"{type(error).__name__}: {error}".split()))[:600]
    if store.database and _NO_ROOM.search(text):
        return DISK_FULL
    status = error.get_http_status_code() if hasattr(error, "get_http_status_code") else 0
    return f"{_REFUSALS[status]} ({text})" if store.is_server and status in _REFUSALS else text


def _require_server(store: Store) -> None:
    """End the process if the server has gone, since every further call would wait in vain."""
    if store.is_server and not is_listening(store.address):
        _report(fault="the server does not answer", fatal=True)
        os._exit(0)


if __name__ == "__main__":
    with suppress(SystemExit, EOFError):
        main()
    os._exit(0)  # all is written, and tearing MLflow down would keep the command waiting
