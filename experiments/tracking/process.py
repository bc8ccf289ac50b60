"""The process behind a `Connection`: python -m experiments.tracking.process.

It reads a line of JSON with the settings, then one `[method, arguments]` of `Recorder` a line. It
answers each line with `{"result": ...}` or `{"fault": ...}`, and stops at the end of its input,
which also comes if the command is killed. In between it writes `{"working": true}` for each second
in which it computes, and `{"waiting_for": ...}` when another command keeps it from the store.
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

from experiments.tracking.health import check_database, is_listening
from experiments.tracking.store import Store, locate_store, without_passwords

_SLOW_CALL_SECONDS = 1.0
_WORKING_SHARE = 0.03  # of a core; polling a lock or a server takes less
# MLflow passes on only the text of such errors. SQLite calls a quota an I/O error.
_DISK_FULL = re.compile("disk is full|No space left|quota exceeded|File too large|disk I/O error")


def main() -> None:
    sys.stdout = sys.stderr  # MLflow prints links of its own
    settings = json.loads(sys.stdin.readline())
    results_dir = Path(settings["results_dir"])
    store = locate_store(results_dir, settings["uri"])
    threading.Thread(target=_show_work, daemon=True).start()
    _check_server(store)
    try:
        if store.results_dir:
            check_database(store.uri)
        store.folder.mkdir(parents=True, exist_ok=True)
        os.chdir(store.folder)
        gc.disable()  # loading makes no garbage, and looking for some takes a seventh of its time
        from experiments.tracking.recorder import Recorder
        from experiments.tracking.runs import open_runs

        with _watching(store):
            runs = open_runs(store, results_dir, lambda what: _answer(waiting_for=what))
            recorder = Recorder(runs, settings["syncing"])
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
                with _watching(store):
                    _answer(result=recorder.call(method, arguments))
            except Exception as error:
                _report(store, error)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with _watching(store):
            recorder.call("abandon", [])


def _show_work() -> None:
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
    text = without_passwords(" ".join(f"{type(error).__name__}: {error}".split()))
    if store.database and _DISK_FULL.search(text):
        _answer(fault="the disk is full", disk_full=True)
    else:
        _answer(fault=text[:600], disk_full=False)


def _check_server(store: Store, tries: int = 1) -> None:
    """Ends the process if the server has gone, since every further call would wait in vain."""
    if store.is_server and not any(is_listening(store.address) for _ in range(tries)):
        _answer(fault="the server does not answer", disk_full=False)
        os._exit(0)


@contextlib.contextmanager
def _watching(store: Store) -> Iterator[None]:
    """A call may take long, as an upload does, but only while the server shows that it lives."""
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
