"""The lock that lets one command at a time write to a store."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import Timeout

from experiments.utils.files import file_lock


class StoreLock:
    """A file lock that can name the process which holds it.

    Args:
        folder: Where the lock's file lies.
        on_wait: Told each second what is being waited for, and given None when the wait is over.
    """

    def __init__(self, folder: Path, on_wait: Callable[[str | None], None]) -> None:
        self._lock, self._on_wait = file_lock(folder / "mlflow.lock"), on_wait
        self._holder = folder / ".mlflow-holder"  # Windows hides a locked file's contents

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock for the length of a `with` block, waiting for it as long as it takes."""
        self._acquire()
        try:
            with suppress(OSError):  # the name is only a courtesy
                self._holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
            yield
        finally:
            with suppress(OSError):
                self._holder.unlink()
            self._lock.release()

    def _acquire(self) -> None:
        waited = False
        while not self._lock.is_locked:
            try:
                self._lock.acquire(timeout=1)
            except Timeout:
                waited, holder = True, ""
                with suppress(OSError):
                    holder = self._holder.read_text(errors="replace")
                self._on_wait(f"{self._lock.lock_file}, which {holder or 'another command'} holds")
        if waited:
            self._on_wait(None)
