"""What runs on a Dask worker: a slot for each of its threads, with a worker process in it.

A slot is the result of a task. So Dask drops it however the command that asked for it ends, and
that ends the process and removes its files. No user's code is loaded by the Dask worker itself.
"""

import hashlib
import json
import weakref
from importlib import import_module
from pathlib import Path

from distributed import get_worker

from experiments.errors import RunError
from experiments.workers.process import WorkerProcess


class Slot:
    """Holds a worker process, if this machine's code has the hashes in `source`."""

    def __init__(self, source: str) -> None:
        _check_source(json.loads(source))
        self._process = WorkerProcess(get_worker().local_directory)
        weakref.finalize(self, self._process.close)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy is None: a worker cannot retire until Dask has copied its results to another."""
        return type(None), ()

    def exchange(self, message: bytes, is_handler: bool) -> bytes:
        """Relay a message to the process, and its answer, unless this task is cancelled first."""
        worker = get_worker()
        task = worker.state.tasks[worker.get_current_task()]
        return self._process.exchange(
            message, lambda: task.state == "cancelled", is_handler=is_handler
        )


def source_hashes() -> dict[str, str]:
    """Hash every module as it is on disk now, by a name such as drop7/engine.py."""
    hashes = {}
    for package in ("drop7", "policies", "experiments"):
        folder = Path(import_module(package).__path__[0])
        for file in folder.rglob("*.py"):
            name = file.relative_to(folder.parent)
            if all(part.isidentifier() for part in name.with_suffix("").parts):
                text = file.read_bytes().replace(b"\r\n", b"\n")
                hashes[name.as_posix()] = hashlib.sha256(text).hexdigest()[:16]
    return hashes


IMPORTED_SOURCE = source_hashes()


def _check_source(wanted: dict[str, str]) -> None:
    """On disk as well as in memory, since most modules are imported only when they are needed."""
    for found, advice in (
        (source_hashes(), "install the same drop7 there"),
        (IMPORTED_SOURCE, "restart it, since it has loaded an older version"),
    ):
        if names := sorted({name for name, _ in wanted.items() ^ found.items()}):
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise RunError(f"its code differs in {names[0]}{more}; {advice}")
