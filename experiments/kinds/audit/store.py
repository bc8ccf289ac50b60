"""The outputs of queries: from `results_dir/audits.db` where it has them, and the rest computed."""

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from time import thread_time
from typing import Any

import numpy as np
from joblib import cpu_count

from drop7.errors import refuse_newer
from experiments.kinds.audit.queries import Query, QueryRunner
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import may_reuse, user_code_parts
from experiments.utils.files import connect
from experiments.utils.text import count

STORE = "audits.db"
# Format 1 set no version. Its table, `answers`, has no checksums, so it is left unread.
FORMAT = 2
_TABLE = """CREATE TABLE IF NOT EXISTS outputs (
    query TEXT, input BLOB, output BLOB, checksum INTEGER, PRIMARY KEY (query, input)
) WITHOUT ROWID"""
TASK_SECONDS = 1.0
_TRIAL_ROWS = 8  # computed first, to learn what a row costs
_EFFICIENT_ROWS = 64  # in a smaller batch, Python's overhead would inflate a policy's cost
_MOST_ROWS = 4096

Call = tuple[Query, np.ndarray]  # and its inputs, uint64[row, ...]
Advanced = Callable[[str, int, int], None]  # the activity, and the rows done and wanted


class QueryStore:
    """Has the workers compute outputs, and stores each as soon as it comes.

    Args:
        workspace: Gives the workers and the results_dir.
        advanced: Is told of progress.

    Attributes:
        seconds: The CPU time that the workers have spent so far.
    """

    def __init__(self, workspace: Workspace, advanced: Advanced) -> None:
        self._workspace, self._path = workspace, workspace.results_dir / STORE
        self._warn, self._advanced = workspace.observer.warn, advanced
        self._known: dict[str, dict[bytes, bytes]] = {}  # by a query's key, then by input
        self.seconds = 0.0

    def get(self, calls: Sequence[Call], activity: str) -> list[np.ndarray]:
        """Return float64[row, width + 1] for each call: an output, and then its CPU seconds."""
        for query, _ in calls:
            if query.key not in self._known:
                self._load(query, activity)
        untried = [each for each in self._missing(calls) if not self._known[each[0].key]]
        self._compute([(query, rows[:_TRIAL_ROWS]) for query, rows in untried], activity)
        self._compute(self._missing(calls), activity)
        return [self._look_up(*call) for call in calls]

    def _look_up(self, query: Query, inputs: np.ndarray) -> np.ndarray:
        found = b"".join(map(self._known[query.key].__getitem__, _as_bytes(inputs)))
        return np.frombuffer(found).reshape(len(inputs), query.width + 1)

    def _missing(self, calls: Sequence[Call]) -> list[Call]:
        """List each input that has no output yet, once, with one call for each query."""
        missing: dict[str, tuple[Query, dict[bytes, None]]] = {}
        for query, inputs in calls:
            known = self._known[query.key]
            new = dict.fromkeys(each for each in _as_bytes(inputs) if each not in known)
            missing.setdefault(query.key, (query, {}))[1].update(new)
        return [(query, _as_inputs(list(rows))) for query, rows in missing.values() if rows]

    def _compute(self, calls: Sequence[Call], activity: str) -> None:
        queries = [query for query, _ in calls]
        tasks = [
            (index, part)
            for index, (query, rows) in enumerate(calls)
            for part in np.array_split(rows, self._task_count(query, len(rows)))
        ]
        done, total = 0, sum(len(rows) for _, rows in calls)

        def keep(finished: dict[int, Any]) -> None:
            nonlocal done
            stored = []
            for number, (outputs, seconds) in finished.items():
                query, inputs = queries[tasks[number][0]], tasks[number][1]
                pairs = list(zip(_as_bytes(inputs), _as_bytes(outputs), strict=True))
                self._known[query.key].update(pairs)
                if may_reuse(query.settings):
                    stored += [(query.key, *pair, _checksum(query, *pair)) for pair in pairs]
                self.seconds += seconds
                done += len(pairs)
            with self._database() as database:
                database.executemany("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?)", stored)
            self._advanced(activity, done, total)

        def warm_up() -> None:
            began = thread_time()
            runner.warm_up()
            self.seconds += thread_time() - began

        runner = QueryRunner(queries)
        is_users = any(user_code_parts(query.settings) for query in queries)
        self._workspace.map(
            runner, tasks, activity=activity, keep=keep, warm_up=warm_up, has_user_code=is_users
        )

    def _task_count(self, query: Query, rows: int) -> int:
        """Make tasks short enough that a kill loses little, and enough of them for the workers."""
        known = self._known[query.key]
        seconds = np.frombuffer(b"".join(known.values()))[query.width :: query.width + 1]
        by_time = ceil(rows * seconds.mean() / TASK_SECONDS) if known else 1
        by_workers = min(self._workspace.site.workers or cpu_count(), rows // _EFFICIENT_ROWS)
        return min(rows, max(by_time, by_workers, ceil(rows / _MOST_ROWS)))

    def _load(self, query: Query, activity: str) -> None:
        self._known[query.key] = {}
        stored = self._sound_outputs(query) if self._workspace.may_reuse(query.settings) else {}
        if stored and user_code_parts(query.settings):  # which may read what no hash covers
            tried = list(stored)[:: ceil(len(stored) / _EFFICIENT_ROWS)]
            self._compute([(query, rows := _as_inputs(tried))], activity)
            before = np.frombuffer(b"".join(map(stored.__getitem__, tried))).reshape(len(rows), -1)
            if not np.allclose(self._look_up(query, rows)[:, :-1], before[:, :-1], equal_nan=True):
                self._warn(f"the {query.role} contradicts its stored results, which are dropped")
                with self._database() as database:
                    database.execute("DELETE FROM outputs WHERE query = ?", [query.key])
                stored = {}
        self._known[query.key] = stored

    def _sound_outputs(self, query: Query) -> dict[bytes, bytes]:
        """Return a query's stored outputs by input, and delete any that are damaged."""
        sound, damaged = {}, []
        with self._database() as database:
            database.text_factory = bytes  # damage can turn a blob into text
            select = "SELECT input, output, checksum FROM outputs WHERE query = ?"
            for given, output, checksum in database.execute(select, [query.key]):
                is_whole = isinstance(given, bytes) and isinstance(output, bytes)
                if is_whole and checksum == _checksum(query, given, output):
                    sound[given] = output
                else:
                    damaged.append((query.key, checksum))
            database.executemany("DELETE FROM outputs WHERE query = ? AND checksum IS ?", damaged)
        if damaged:
            found = count(len(damaged), "damaged result")
            self._warn(f"{self._path} had {found} of the {query.role}, to be computed again")
        return sound

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """Open the store for one transaction, so that no forked worker inherits a connection."""
        with connect(self._path, "It only saves time, so delete it") as database, database:
            database.execute("BEGIN IMMEDIATE")
            [version] = database.execute("PRAGMA user_version").fetchone()
            refuse_newer("results_dir", self._path, version, FORMAT)
            database.execute(_TABLE)
            if version < FORMAT:
                database.execute(f"PRAGMA user_version = {FORMAT}")
            yield database


def _checksum(query: Query, given: bytes, output: bytes) -> int:
    return zlib.crc32(query.key.encode() + given + output)


def _as_bytes(rows: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}").ravel().tolist()


def _as_inputs(rows: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(rows), np.uint64).reshape(len(rows), -1).copy()
