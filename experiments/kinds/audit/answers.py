"""The answers of oracles: from `results_dir/audits.db` where it has them, and the rest computed."""

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from time import thread_time
from typing import Any

import numpy as np
from joblib import cpu_count

from drop7.errors import refuse_newer
from experiments.config.schema import Config, Site
from experiments.kinds.audit.oracles import Consultant, Oracle
from experiments.storage.fingerprint import may_reuse, user_code_parts
from experiments.utils.database import connect
from experiments.utils.text import count
from experiments.workers.tasks import run_tasks

STORE = "audits.db"
# Format 1 set no version. Its table, `answers`, has no checksums, so it is left unread.
FORMAT = 2
_TABLE = """CREATE TABLE IF NOT EXISTS checked_answers (
    oracle TEXT, question BLOB, answer BLOB, checksum INTEGER, PRIMARY KEY (oracle, question)
) WITHOUT ROWID"""
TASK_SECONDS = 1.0
_TRIAL_ROWS = 8  # answered first, to learn what an answer costs
_EFFICIENT_ROWS = 64  # in a smaller batch, Python's overhead would inflate a policy's cost
_MOST_ROWS = 4096

Request = tuple[Oracle, np.ndarray]  # and its questions, uint64[row, ...]
Advanced = Callable[[str, int, int], None]  # the activity, and the answers done and wanted


class Answers:
    """Answers questions, and stores each answer as soon as a worker gives it.

    Args:
        config: Gives the workers, and `reuse`.
        results_dir: Holds the store.
        warn: Is told of long waits, and of stored answers that prove wrong.
        advanced: Is told of progress.

    Attributes:
        seconds: The CPU time that the workers have spent so far.
    """

    def __init__(
        self, config: Config, results_dir: Path, warn: Callable[[str], None], advanced: Advanced
    ) -> None:
        self._config, self._path = config, results_dir / STORE
        self._warn, self._advanced = warn, advanced
        self._known: dict[str, dict[bytes, bytes]] = {}  # by an oracle's key, then by question
        self.seconds = 0.0

    def get(self, requests: Sequence[Request], activity: str) -> list[np.ndarray]:
        """Return float64[row, width + 1] for each request: an answer, and then its CPU seconds."""
        for oracle, _ in requests:
            if oracle.key not in self._known:
                self._load(oracle, activity)
        untried = [each for each in self._missing(requests) if not self._known[each[0].key]]
        self._compute([(oracle, rows[:_TRIAL_ROWS]) for oracle, rows in untried], activity)
        self._compute(self._missing(requests), activity)
        return [self._look_up(*request) for request in requests]

    def _look_up(self, oracle: Oracle, questions: np.ndarray) -> np.ndarray:
        found = b"".join(map(self._known[oracle.key].__getitem__, _as_bytes(questions)))
        return np.frombuffer(found).reshape(len(questions), oracle.width + 1)

    def _missing(self, requests: Sequence[Request]) -> list[Request]:
        """List each unanswered question once, with one request for each oracle."""
        missing: dict[str, tuple[Oracle, dict[bytes, None]]] = {}
        for oracle, questions in requests:
            known = self._known[oracle.key]
            new = dict.fromkeys(each for each in _as_bytes(questions) if each not in known)
            missing.setdefault(oracle.key, (oracle, {}))[1].update(new)
        return [
            (oracle, np.frombuffer(b"".join(rows), np.uint64).reshape(len(rows), -1).copy())
            for oracle, rows in missing.values()
            if rows
        ]

    def _compute(self, requests: Sequence[Request], activity: str) -> None:
        oracles = [oracle for oracle, _ in requests]
        tasks = [
            (index, part)
            for index, (oracle, rows) in enumerate(requests)
            for part in np.array_split(rows, self._task_count(oracle, len(rows)))
        ]
        done, total = 0, sum(len(rows) for _, rows in requests)

        def keep(finished: dict[int, Any]) -> None:
            nonlocal done
            stored = []
            for number, (answers, seconds) in finished.items():
                oracle, questions = oracles[tasks[number][0]], tasks[number][1]
                pairs = list(zip(_as_bytes(questions), _as_bytes(answers), strict=True))
                self._known[oracle.key].update(pairs)
                if may_reuse(oracle.settings):
                    stored += [(oracle.key, *pair, _checksum(oracle, *pair)) for pair in pairs]
                self.seconds += seconds
                done += len(pairs)
            with self._store() as store:
                store.executemany(
                    "INSERT OR REPLACE INTO checked_answers VALUES (?, ?, ?, ?)", stored
                )
            self._advanced(activity, done, total)

        def warm_up() -> None:
            began = thread_time()
            consultant.warm_up()
            self.seconds += thread_time() - began

        consultant = Consultant(oracles)
        run_tasks(
            consultant,
            tasks,
            Site.of(self._config),
            self._warn,
            activity=activity,
            keep=keep,
            warm_up=warm_up,
            has_user_code=any(user_code_parts(oracle.settings) for oracle in oracles),
        )

    def _task_count(self, oracle: Oracle, rows: int) -> int:
        """Make tasks short enough that a kill loses little, and enough of them for the workers."""
        known = self._known[oracle.key]
        seconds = np.frombuffer(b"".join(known.values()))[oracle.width :: oracle.width + 1]
        by_time = ceil(rows * seconds.mean() / TASK_SECONDS) if known else 1
        by_workers = min(self._config.workers or cpu_count(), rows // _EFFICIENT_ROWS)
        return min(rows, max(by_time, by_workers, ceil(rows / _MOST_ROWS)))

    def _load(self, oracle: Oracle, activity: str) -> None:
        self._known[oracle.key] = {}
        if not (self._config.reuse and may_reuse(oracle.settings)):
            return
        stored = self._sound_answers(oracle)
        if stored and user_code_parts(oracle.settings):  # which may read what no hash covers
            asked = list(stored)[:: ceil(len(stored) / _EFFICIENT_ROWS)]
            rows = np.frombuffer(b"".join(asked), np.uint64).reshape(len(asked), -1).copy()
            self._compute([(oracle, rows)], activity)
            before = np.frombuffer(b"".join(map(stored.__getitem__, asked))).reshape(len(rows), -1)
            if not np.allclose(self._look_up(oracle, rows)[:, :-1], before[:, :-1], equal_nan=True):
                self._warn(f"the {oracle.role} contradicts its stored answers, which are dropped")
                with self._store() as store:
                    store.execute("DELETE FROM checked_answers WHERE oracle = ?", [oracle.key])
                stored = {}
        self._known[oracle.key] = stored

    def _sound_answers(self, oracle: Oracle) -> dict[bytes, bytes]:
        """Return an oracle's stored answers by question, and delete any that are damaged."""
        sound, damaged = {}, []
        with self._store() as store:
            store.text_factory = bytes  # damage can turn a blob into text
            query = "SELECT question, answer, checksum FROM checked_answers WHERE oracle = ?"
            for question, answer, checksum in store.execute(query, [oracle.key]):
                is_whole = isinstance(question, bytes) and isinstance(answer, bytes)
                if is_whole and checksum == _checksum(oracle, question, answer):
                    sound[question] = answer
                else:
                    damaged.append((oracle.key, checksum))
            store.executemany(
                "DELETE FROM checked_answers WHERE oracle = ? AND checksum IS ?", damaged
            )
        if damaged:
            found = count(len(damaged), "damaged answer")
            self._warn(f"{self._path} had {found} of the {oracle.role}, to be computed again")
        return sound

    @contextmanager
    def _store(self) -> Iterator[sqlite3.Connection]:
        """Open the store for one transaction, so that no forked worker inherits a connection."""
        with connect(self._path, "It only saves time, so delete it") as store, store:
            store.execute("BEGIN IMMEDIATE")
            [version] = store.execute("PRAGMA user_version").fetchone()
            refuse_newer("results_dir", self._path, version, FORMAT)
            if version < FORMAT:
                store.execute(_TABLE)
                store.execute(f"PRAGMA user_version = {FORMAT}")
            yield store


def _checksum(oracle: Oracle, question: bytes, answer: bytes) -> int:
    return zlib.crc32(oracle.key.encode() + question + answer)


def _as_bytes(rows: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(rows).view(f"V{8 * rows.shape[1]}").ravel().tolist()
