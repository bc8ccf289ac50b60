"""Every finished game of a `results_dir`, kept so that none is played twice.

Games are added in chunks, one SQLite transaction each, and never removed. That makes
the store safe to share between commands, and whole after a kill at any moment.
"""

import errno
import io
import os
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from drop7.errors import refuse_newer
from experiments.config.schema import Seeds
from experiments.errors import RunError
from experiments.fingerprint import Fingerprint
from experiments.rows import Rows

FORMAT = 1
LOCK_WAIT_SECONDS = 120

_CREATE = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS chunks (
    fingerprint TEXT NOT NULL,
    player TEXT NOT NULL,
    first_seed INTEGER NOT NULL,
    last_seed INTEGER NOT NULL,
    games BLOB NOT NULL  -- a NumPy .npz archive, an array for each column
);
CREATE INDEX IF NOT EXISTS by_fingerprint ON chunks (fingerprint, first_seed, last_seed);
CREATE INDEX IF NOT EXISTS by_player ON chunks (player, first_seed, last_seed);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_OVERLAPS = "first_seed < ? AND last_seed >= ?"
_RETIRED = "retired:"  # before the fingerprint of a chunk that is kept, and never served


class GameStore:
    def __init__(self, results_dir: Path) -> None:
        self.path = results_dir / "games.db"
        with self._connect() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_newer("results_dir", self.path, version, FORMAT)
            if version == 0:
                database.executescript(_CREATE)

    def add(self, fingerprint: Fingerprint, rows: Rows) -> None:
        first, last = int(rows["seed"].min()), int(rows["seed"].max())
        chunk = (fingerprint.games, fingerprint.player, first, last, _pack(rows))
        with self._connect() as database:
            database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", chunk)

    def read(self, fingerprint: Fingerprint, seeds: Seeds) -> Iterator[Rows]:
        """The chunks that may hold these seeds, oldest first. Chunks can repeat a seed."""
        return self._chunks("fingerprint", fingerprint.games, seeds)

    def newest_chunk(self) -> int:
        with self._connect() as database:
            return database.execute("SELECT coalesce(max(rowid), 0) FROM chunks").fetchone()[0]

    def retire(self, fingerprint: Fingerprint, newest_chunk: int) -> None:
        """Stop serving this policy's chunks up to that one. They still count as seen."""
        with self._connect() as database:
            database.execute(
                "UPDATE chunks SET fingerprint = ? WHERE fingerprint = ? AND rowid <= ?",
                (_RETIRED + fingerprint.games, fingerprint.games, newest_chunk),
            )

    def retired_chunks(self, fingerprint: Fingerprint) -> int:
        with self._connect() as database:
            query = "SELECT count(*) FROM chunks WHERE fingerprint = ?"
            return database.execute(query, (_RETIRED + fingerprint.games,)).fetchone()[0]

    def has_seen(self, fingerprint: Fingerprint, seeds: Seeds) -> bool:
        """Whether these settings have finished any of these seeds, under any rules or source."""
        chunks = self._chunks("player", fingerprint.player, seeds)
        stored = (rows["seed"].astype(np.int64) for rows in chunks)
        return any(((each >= seeds.start) & (each < seeds.stop)).any() for each in stored)

    def _chunks(self, column: str, value: str, seeds: Seeds) -> Iterator[Rows]:
        with self._connect() as database:
            # A chunk a query, so that a long read never holds up another command's write.
            query = f"SELECT rowid FROM chunks WHERE {column} = ? AND {_OVERLAPS} ORDER BY rowid"
            for rowid in database.execute(query, (value, seeds.stop, seeds.start)).fetchall():
                found = database.execute("SELECT games FROM chunks WHERE rowid = ?", rowid)
                yield _unpack(found.fetchall()[0][0])

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = sqlite3.connect(self.path, LOCK_WAIT_SECONDS, isolation_level=None)
            with closing(connection):
                yield connection
        except (sqlite3.Error, zipfile.BadZipFile) as error:
            # Not a RunError, after which a sweep would play on, with nowhere to keep its games.
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_FULL":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self.path)) from error
            if name.startswith("SQLITE_IOERR"):  # as which SQLite reports a quota
                raise OSError(errno.EIO, f"{error}; is the disk full?", str(self.path)) from error
            raise RunError(f"the game store {self.path} cannot be used: {error}") from error


def _pack(rows: Rows) -> bytes:
    played = np.frombuffer("\n".join(rows["columns"].tolist()).encode(), np.uint8)
    arrays: dict[str, Any] = rows | {"columns": played}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return archive.getvalue()


def _unpack(data: bytes) -> Rows:
    rows = dict(np.load(io.BytesIO(data), allow_pickle=False))
    return rows | {"columns": np.array(rows["columns"].tobytes().decode().split("\n"), object)}
