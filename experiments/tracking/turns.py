"""The lock by which commands take turns at a store. Whoever waits for it can name its holder."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


class Turns:
    """`on_wait` is told what is waited for, and is given None when the wait is over."""

    def __init__(self, home: Path, on_wait: Callable[[str | None], None]) -> None:
        self._lock, self._on_wait = FileLock(home / "mlflow.lock"), on_wait
        self._holder = home / ".mlflow-holder"  # not the lock's own file, which Windows would hide

    @contextmanager
    def taking(self) -> Iterator[None]:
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
