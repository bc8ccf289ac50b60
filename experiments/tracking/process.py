"""Runs MLflow for a `Connection`: python -m experiments.tracking.process.

It reads lines of JSON: `[results_dir, uri, syncing]`, then `[method, arguments]` of `Recorder`. It
answers each line with `{"result": ...}` or `{"fault": ...}`, and stops at the end of its input,
which also comes if the command is killed. In between it writes `{"working": true}` for each second
in which it computes, and `{"waiting_for": ...}` when another command holds the store's lock.
"""

import contextlib
import gc
import json
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from drop7.errors import SettingError
from experiments.tracking.database_schema import check_schema
from experiments.tracking.health import is_listening
from experiments.tracking.store import Store, locate_store, redact

_SLOW_CALL_SECONDS = 1.0
_WORKING_SHARE = 0.03  # of a core; polling a lock or a server takes less
# MLflow passes on only the text of such errors. SQLite calls a quota an I/O error.
_DISK_FULL = re.compile("disk is full|No space left|quota exceeded|File too large|disk I/O error")
_REFUSALS = {  # by HTTP status
    401: "the server wants a login; set MLFLOW_TRACKING_USERNAME and "
    "MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN",
    403: "the server denies permission, as it does if another user owns the "
    "experiment; add tracking.experiment=NAME, with a name of your own, to this command or to "
    "`drop7 sync`",
}


def main() -> None:
    """Open the store, then answer calls until the input ends or SIGTERM comes."""
    sys.stdout = sys.stderr  # MLflow prints links of its own
    results_dir, uri, syncing = json.loads(sys.stdin.readline())
    store = locate_store(Path(results_dir), uri)
    threading.Thread(target=_send_heartbeats, daemon=True).start()
    _check_server(store)
    try:
        check_schema(store)  # before a lock is left beside a database that is refused
        store.folder.mkdir(parents=True, exist_ok=True)
        os.chdir(store.folder)
        gc.disable()  # loading makes no garbage, and looking for some takes a seventh of its time
        from experiments.tracking.mlflow_runs import open_runs
        from experiments.tracking.recorder import Recorder

        with _checking_health(store):
            runs = open_runs(store, Path(results_dir), lambda what: _answer(waiting_for=what))
            recorder = Recorder(runs, syncing)
    except Exception as error:
        _report(store, error)
        return
    gc.freeze()
    gc.enable()

    signal.signal(signal.SIGTERM, _stop)  # until now nothing was open, and dying at once was best
    try:
        _answer(result=None)
        for line in sys.stdin:
            method, arguments = json.loads(line)
            try:
                with _checking_health(store):
                    _answer(result=recorder.call(method, arguments))
            except Exception as error:
                _report(store, error)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with _checking_health(store):
            recorder.call("abandon", [])


def _send_heartbeats() -> None:
    while True:
        before = time.process_time()
        time.sleep(1)
        if time.process_time() - before > _WORKING_SHARE:
            _answer(working=True)


def _stop(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit()


def _answer(**fields: Any) -> None:
    with contextlib.suppress(OSError):  # the command was killed; its folders still count
        os.write(1, json.dumps(fields).encode() + b"\n")


def _report(store: Store, error: Exception) -> None:
    _check_server(store)
    text = redact(" ".join(f"{type(error).__name__}: {error}".split()))[:600]
    disk_full = bool(store.database and _DISK_FULL.search(text))
    if isinstance(error, SettingError) and error.setting == "tracking.uri":
        text = error.problem
    elif store.is_server and (advice := _REFUSALS.get(_status(error))):
        text = f"{advice} ({text})"
    _answer(fault="the disk is full" if disk_full else text, disk_full=disk_full)


def _status(error: Exception) -> int:
    return error.get_http_status_code() if hasattr(error, "get_http_status_code") else 0


def _check_server(store: Store, tries: int = 1) -> None:
    """End the process if the server has gone, since every further call would wait in vain."""
    if store.is_server and not any(is_listening(store.address) for _ in range(tries)):
        _answer(fault="the server does not answer", disk_full=False)
        os._exit(0)


@contextlib.contextmanager
def _checking_health(store: Store) -> Iterator[None]:
    """Check the server's health during a slow call, such as an upload."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_SLOW_CALL_SECONDS):
            _check_server(store, tries=2)

    if store.is_server:
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


if __name__ == "__main__":
    with contextlib.suppress(SystemExit):
        main()
    os._exit(0)  # all is written, and tearing MLflow down would keep the command waiting
