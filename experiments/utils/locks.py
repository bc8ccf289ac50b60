"""Tells the work of a live process from what a killed one left behind.

A claim is a locked file. The system frees the lock however the process ends, and a copy of the
file is not locked, so neither process ids nor clocks are trusted.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


class ProcessLocks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._turn = FileLock(folder / "turn.lock")  # a new claim is unlocked for an instant

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Several processes can hold one name."""
        path = self._folder / f"{name}.{uuid.uuid4().hex}.claim"
        lock = FileLock(path)
        with self._turn:
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
            path.unlink(missing_ok=True)

    def live(self) -> set[str]:
        """The names that some process holds. Dead claims are removed."""
        names = set()
        with self._turn:
            for path in list(self._folder.glob("*.claim")):
                try:
                    with FileLock(path, timeout=0):
                        pass
                except (Timeout, PermissionError):  # or another user's, which cannot be tried
                    names.add(path.name.rsplit(".", 2)[0])
                else:
                    path.unlink(missing_ok=True)
        return names
