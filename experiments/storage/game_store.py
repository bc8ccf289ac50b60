"""Every finished game of a `results_dir`, kept so that none is played twice.

Games are added in chunks, one SQLite transaction each, and never removed. That makes
the store safe to share between commands, and whole after a kill at any moment. Games are held
as columns, called `Rows`, so that no step of the harness handles them one by one.
"""

import io
import sqlite3
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drop7.errors import refuse_newer
from experiments.config.schema import Seeds
from experiments.seeds import SeedBlock
from experiments.storage.fingerprint import Fingerprint
from experiments.utils.files import connect

# A column of games.csv by name, an entry a game. `columns` holds digit strings, such as "3240".
Rows = dict[str, np.ndarray]

TALLIES = ("score", "moves", "censored", "rises", "board_clears", "clears", "reveals", "max_chain")


def join(parts: Sequence[Rows]) -> Rows:
    """Put the games of several `parts` one after another."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select(rows: Rows, chosen: np.ndarray | slice) -> Rows:
    """Keep the `chosen` games."""
    return {name: column[chosen] for name, column in rows.items()}


def npz_bytes(rows: Rows) -> bytes:
    """Return the columns as a NumPy .npz archive."""
    archive = io.BytesIO()
    np.savez(archive, **dict[str, Any](rows))
    return archive.getvalue()


class ArmRows:
    """One arm's games in seed order, filled in as they arrive in any order."""

    def __init__(self, seeds: Seeds) -> None:
        self.seeds = seeds
        self.rows: Rows = {}
        self.done = np.zeros(seeds.games, bool)
        self.count = 0

    def add(self, rows: Rows) -> None:
        """Take the games that belong to this run. The first of a seed is the one that stays."""
        places = rows["seed"].astype(np.int64) - self.seeds.start
        wanted = (places >= 0) & (places < self.seeds.games)
        wanted[wanted] = ~self.done[places[wanted]]
        places = places[wanted]
        for name, column in rows.items():
            if name not in self.rows:
                self.rows[name] = np.zeros(self.seeds.games, column.dtype)
            self.rows[name][places] = column[wanted]
        self.done[places] = True
        self.count += len(places)

    def contradicted_by(self, rows: Rows) -> np.ndarray:
        """The seeds on which these games of the run differ, in more than time, from those held."""
        places = rows["seed"].astype(np.int64) - self.seeds.start
        differs = np.zeros(len(places), bool)
        for name in (rows.keys() & self.rows.keys()) - {"seconds"}:
            differs |= self.rows[name][places] != rows[name]
        return rows["seed"][differs & self.done[places]]

    def missing_seeds(self) -> np.ndarray:
        """Return the seeds that have no game yet."""
        return (np.flatnonzero(~self.done) + self.seeds.start).astype(np.uint32)

    def unbroken(self) -> int:
        """How many games there are before the first missing one."""
        return self.count if self.count == len(self.done) else int(self.done.argmin())


FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"drp7")  # the first release set none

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
PRAGMA application_id = {_APPLICATION_ID};
COMMIT;
"""
# Either one goes before the fingerprint of a chunk that is kept, and never served.
_RETIRED, _DAMAGED = "retired:", "damaged:"


class Chunk(NamedTuple):
    """Where some games of one policy are stored, and the seeds that they span."""

    number: int
    fingerprint: str
    player: str
    seeds: SeedBlock

    @property
    def is_damaged(self) -> bool:
        """Whether it was set aside as damaged."""
        return self.fingerprint.startswith(_DAMAGED)


class GameStore:
    """The games.db of one `results_dir`. `warn` is told of each damaged chunk, once."""

    def __init__(self, results_dir: Path, warn: Callable[[str], None] = warnings.warn) -> None:
        self.path, self._warn = results_dir / "games.db", warn
        with self._connect() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            refuse_newer("results_dir", self.path, version, FORMAT)
            if version == 0:
                database.executescript(_CREATE)
            (application,) = database.execute("PRAGMA application_id").fetchone()
        self.is_from_first_release = not application

    def add(self, fingerprint: Fingerprint, rows: Rows) -> None:
        """Store finished games, as one chunk."""
        first, last = int(rows["seed"].min()), int(rows["seed"].max())
        chunk = (fingerprint.games, fingerprint.player, first, last, _pack(rows))
        with self._connect() as database:
            database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", chunk)

    def read(self, fingerprint: Fingerprint, seeds: Seeds) -> Iterator[Rows]:
        """Yield a policy's chunks that may hold these seeds, oldest first. A seed can repeat."""
        chunks = self._chunks(seeds, "fingerprint = ? AND", fingerprint.games)
        return filter(None, map(self.games_of, chunks))

    def chunks_on(self, seeds: Seeds) -> list[Chunk]:
        """The chunks of every policy that may hold these seeds, oldest first."""
        return self._chunks(seeds)

    def games_of(self, chunk: Chunk) -> Rows | None:
        """A chunk's games. If it is damaged, it is set aside and the answer is None."""
        if chunk.is_damaged:
            return None
        with self._connect() as database:
            query = "SELECT CAST(games AS BLOB) FROM chunks WHERE rowid = ?"
            [(data,)] = database.execute(query, (chunk.number,)).fetchall()
            if rows := _unpack(data):
                return rows
            change = "UPDATE chunks SET fingerprint = ? WHERE rowid = ?"
            database.execute(change, (_DAMAGED + chunk.fingerprint, chunk.number))
        self._warn(
            f"some games on seeds {chunk.seeds} are damaged in {self.path}. They are set aside, "
            "and will be played again when a run needs them"
        )
        return None

    def newest_chunk(self) -> int:
        """Return the number of the last chunk, or 0 if there is none."""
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
        """Count this policy's chunks that are no longer served."""
        with self._connect() as database:
            query = "SELECT count(*) FROM chunks WHERE fingerprint = ?"
            return database.execute(query, (_RETIRED + fingerprint.games,)).fetchone()[0]

    def has_seen(self, fingerprint: Fingerprint, seeds: Seeds) -> bool:
        """Whether these settings have finished any of these seeds, under any rules or source."""
        for rows in map(self.games_of, self._chunks(seeds, "player = ? AND", fingerprint.player)):
            if rows is None:  # damaged, and so it may have held any seed in its span
                return True
            stored = rows["seed"].astype(np.int64)
            if ((stored >= seeds.start) & (stored < seeds.stop)).any():
                return True
        return False

    def _chunks(self, seeds: Seeds, condition: str = "", *values: str) -> list[Chunk]:
        """Without their games, so that a long read never holds up another command's write."""
        query = (
            "SELECT rowid, fingerprint, player, first_seed, last_seed FROM chunks "
            f"WHERE {condition} first_seed < ? AND last_seed >= ? ORDER BY rowid"
        )
        with self._connect() as database:
            found = database.execute(query, (*values, seeds.stop, seeds.start)).fetchall()
        return [
            Chunk(number, fingerprint, player, SeedBlock(first, last - first + 1))
            for number, fingerprint, player, first, last in found
        ]

    def _connect(self) -> AbstractContextManager[sqlite3.Connection]:
        return connect(self.path, cure="Move it away, and its games will be played again")


def _pack(rows: Rows) -> bytes:
    played = np.frombuffer("\n".join(rows["columns"].tolist()).encode(), np.uint8)
    return npz_bytes(rows | {"columns": played})


def _unpack(data: bytes) -> Rows | None:
    """None if the archive is damaged."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # Each member is read whole before NumPy sees it, so that its checksum is tested.
            members = {name: io.BytesIO(archive.read(name)) for name in archive.namelist()}
    except Exception:  # a flipped bit can make zipfile raise almost anything
        return None
    if not members or len(members) != int.from_bytes(data[-12:-10], "little"):  # its own count
        return None
    rows = {name.removesuffix(".npy"): np.load(each) for name, each in members.items()}
    return rows | {"columns": np.array(rows["columns"].tobytes().decode().split("\n"), object)}
