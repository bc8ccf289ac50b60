"""What runs on a Dask worker: a slot for each of its threads, with a worker process in it.

A slot is the result of a task. So Dask drops it however the command that asked for it ends, and
that ends the process and removes its files. No user's code is loaded by the Dask worker itself.
"""

import json
import multiprocessing
import pickle
import shutil
import tempfile
import weakref
from functools import cache, partial
from typing import Any

from distributed import get_worker

import drop7.games  # noqa: F401  (now, so that no thread forks while another is importing it)
from experiments.errors import RunError
from experiments.workers.local import start_process
from experiments.workers.source import IMPORTED_SOURCE, source_hashes
from experiments.workers.worker import Handler


class Slot:
    """Runs the pickled handler in `payload`, if this machine's code has the hashes in `source`."""

    def __init__(self, source: str, payload: bytes) -> None:
        _check_source(json.loads(source))
        folder = tempfile.mkdtemp(prefix="drop7-", dir=get_worker().local_directory)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        multiprocessing.current_process().daemon = False  # or loky may not start a process here
        self._process = start_process(partial(_handle, payload, folder))
        weakref.finalize(self, self._process.close)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy is None: a worker cannot retire until Dask has copied its results to another."""
        return type(None), ()

    def ask(self, request: bytes) -> bytes:
        """Answer a pickled request with a pickled answer, unless its task is cancelled first."""
        worker = get_worker()
        task = worker.state.tasks[worker.get_current_task()]
        return self._process.ask(request, lambda: task.state == "cancelled")


def _handle(payload: bytes, folder: str, request: bytes) -> Any:
    tempfile.tempdir = folder  # this process is killed, and so cleans nothing up
    return pickle.dumps(_load(payload)(pickle.loads(request)))


@cache
def _load(payload: bytes) -> Handler:
    return pickle.loads(payload)


def _check_source(wanted: dict[str, str]) -> None:
    """On disk as well as in memory, since most modules are imported only when they are needed."""
    for found, advice in (
        (source_hashes(), "install the same drop7 there"),
        (IMPORTED_SOURCE, "restart it, since it has loaded an older version"),
    ):
        if names := sorted({name for name, _ in wanted.items() ^ found.items()}):
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise RunError(f"its code differs in {names[0]}{more}; {advice}")
