"""Tells the work of a live process from what a killed one left behind.

A process holds a name by locking a file. The system frees the lock however the process ends, and a
copy of the file is not locked, so neither process ids nor clocks are trusted.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


class ProcessLocks:
    """The names that processes hold, as files in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guard = FileLock(folder / "turn.lock")  # a new file is unlocked for an instant

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Hold a `name` for as long as the block runs. Several processes can hold one name."""
        path = self._folder / f"{name}.{uuid.uuid4().hex}.claim"
        lock = FileLock(path)
        with self._guard:
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
            path.unlink(missing_ok=True)

    def live(self) -> set[str]:
        """The names that some process holds. Files of dead processes are removed."""
        names = set()
        with self._guard:
            for path in list(self._folder.glob("*.claim")):
                try:
                    with FileLock(path, timeout=0):
                        pass
                except (Timeout, PermissionError):  # or another user's, which cannot be tried
                    names.add(path.name.rsplit(".", 2)[0])
                else:
                    path.unlink(missing_ok=True)
        return names
