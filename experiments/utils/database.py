"""Opens the SQLite files of a results_dir, and names the true cause when one cannot be used."""

import errno
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from experiments.errors import RunError
from experiments.utils.files import require_locks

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
        with closing(sqlite3.connect(path, LOCK_WAIT_SECONDS, isolation_level=None)) as database:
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
