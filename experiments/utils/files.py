"""Files and SQLite databases that survive a kill or a power cut, and locks on them.

A process holds a name by locking a file. The system frees the lock however the process ends, and a
copy of the file is not locked, so neither process ids nor clocks are trusted.
"""

import errno
import os
import shutil
import sqlite3
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from drop7.errors import SettingError
from experiments.errors import RunError

CONF = Path(__file__).parents[2] / "conf"


def replace_file(path: Path, pieces: Iterable[str | bytes], *, shared: bool = False) -> None:
    """Write `pieces` so that a reader meets the old file or the new one.

    There may be only one writer at a time, unless the file is `shared`. Then each has a draft of
    its own, which a kill leaves behind.
    """
    staged = path.with_name(f".{path.name}{uuid.uuid4().hex * shared}.draft")
    try:
        write_file(staged, pieces)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def write_file(path: Path, pieces: Iterable[str | bytes]) -> None:
    """Write `pieces` to `path`, making its folder, and wait until they are on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("wb") as file:
            file.writelines(each.encode() if isinstance(each, str) else each for each in pieces)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = error.filename or str(path)  # a failed write names no file
        raise


_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_has_locks: set[Path] = set()


def file_lock(path: Path, timeout: float = -1) -> FileLock:
    """Make the lock of the file `path`. It raises `filelock.Timeout` after `timeout` seconds."""
    require_locks(path.parent)
    return FileLock(path, timeout=timeout)


def require_locks(folder: Path) -> None:
    """Refuse a `folder` on a file system without locks, which would look for ever taken."""
    if os.name != "posix":
        return
    import fcntl

    existing = next(each for each in (folder, *folder.absolute().parents) if each.is_dir())
    if (place := existing.resolve()) in _has_locks:
        return
    try:
        for lock in (fcntl.flock, fcntl.lockf):  # filelock's kind, and SQLite's
            with tempfile.TemporaryFile(dir=existing) as trial:
                lock(trial, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # any other is for the first real write to report
        if error.errno in _NO_LOCKS:
            problem = f"{existing} is on a file system without locks ({error.strerror})"
            raise SettingError("results_dir", f"{problem}; choose a folder on another") from None
    _has_locks.add(place)


class ProcessLocks:
    """The names that processes hold, as files in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._guard = file_lock(folder / "turn.lock")  # a new file is unlocked for an instant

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


@contextmanager
def staging_folder(results_dir: Path) -> Iterator[Path]:
    """An empty folder, removed at the end unless it was renamed.

    The folders of commands that were killed are removed first, so their space can be used.
    """
    parent, name = results_dir / ".drafts", uuid.uuid4().hex
    locks = ProcessLocks(parent)
    with locks.holding(name):
        # Listed before asking who lives: a folder is locked before it is made.
        folders = [each for each in parent.iterdir() if each.is_dir()]
        live = locks.live()
        for folder in folders:
            if folder.name not in live:
                shutil.rmtree(folder, ignore_errors=True)
        try:
            (parent / name).mkdir()
            yield parent / name
        finally:
            shutil.rmtree(parent / name, ignore_errors=True)


LOCK_WAIT_SECONDS = 120
_TRIAL_BYTES = 1 << 22  # more than one transaction adds


@contextmanager
def connect(path: Path, cure: str) -> Iterator[sqlite3.Connection]:
    """Open a database for one block, in which each statement commits unless it follows BEGIN.

    Args:
        path: Its file.
        cure: What the user should do if that file is damaged.

    Raises:
        OSError: If the system refuses a write. A sweep would play on after a `RunError`, with
            nowhere to keep its games.
        RunError: For any other fault.
    """
    require_locks(path.parent)
    try:
        with closing(
            sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        ) as database:
            yield database
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            usual = errno.ENOSPC if name == "SQLITE_FULL" else errno.EIO
            cause = _refusal_to_grow(path) or OSError(usual, str(error))
            raise OSError(cause.errno, cause.strerror, str(path)) from error
        is_damaged = name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        problem = f"is damaged: {error}. {cure}" if is_damaged else f"cannot be used: {error}"
        raise RunError(f"{path} {problem}") from error


def _refusal_to_grow(path: Path) -> OSError | None:
    """Try a like write, since SQLite hides whether it met a quota, a limit or a full disk."""
    try:
        with tempfile.TemporaryFile(dir=path.parent) as trial:
            trial.seek(path.stat().st_size)
            trial.write(bytes(_TRIAL_BYTES))
    except OSError as error:
        return error
    return None
