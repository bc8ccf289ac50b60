"""Which games each worker plays next.

Each worker starts with a batch of each arm. If a policy's moves prove costly, its batches are too
small to even out, so it gets twice as many, and a worker swaps its batch for a waiting one every
turn. The last games then share the cores, where fixed shares would leave one worker to finish the
long ones alone. A cheap policy keeps few batches, since each pays for Python on every move.

None of this can change a game: only when it is played.
"""

from collections.abc import Mapping
from math import ceil
from threading import Lock

import numpy as np

from drop7 import Rules
from experiments.playing.batch import Batch
from experiments.rows import Rows

MOVE_SECONDS = 0.06  # a batch's move should take this long, to dwarf the Python around it
COSTLY_SECONDS = 0.01  # of one game's move
MAX_BATCH = 4096
GROWTH = 16  # a batch grows by no more than this on the evidence of one turn
PARKED_SECONDS = 5  # for each worker: unsaved work that may lie waiting in batches


class _Queue:
    """One arm's seeds, and the batch size that its measured cost calls for."""

    def __init__(self, seeds: np.ndarray, batches: int) -> None:
        self.seeds = seeds
        self.started = 0
        self.finished = 0
        self.batch_size = 1
        self.batches = batches

    def record(self, rows: Rows) -> None:
        # Only whole games tell the cost: a policy with a trigger plays its openings for nothing.
        affordable = MOVE_SECONDS * rows["moves"].sum() / max(rows["seconds"].sum(), 1e-9)
        share = min(MAX_BATCH, ceil(len(self.seeds) / self.batches))
        self.batch_size = max(1, int(min(affordable, GROWTH * self.batch_size, share)))
        self.finished += len(rows["seed"])


class Scheduler:
    def __init__(self, seeds: Mapping[str, np.ndarray], rules: Rules, workers: int) -> None:
        self._rules, self._workers = rules, workers
        self._queues = {arm: _Queue(each, workers) for arm, each in seeds.items()}
        self._waiting = [
            Batch(arm, rules) for arm, each in seeds.items() for _ in range(min(workers, len(each)))
        ]
        self._parked_limit = PARKED_SECONDS * workers
        self._lock = Lock()

    def refill(self, batch: Batch) -> None:
        queue = self._queues[batch.arm]
        with self._lock:
            first = queue.started
            seeds = queue.seeds[first : first + max(0, queue.batch_size - len(batch))]
            queue.started += len(seeds)
        batch.start(seeds)

    def record(self, arm: str, rows: Rows) -> None:
        with self._lock:
            self._queues[arm].record(rows)

    def swap(self, batch: Batch | None) -> Batch | None:
        """Hand in a batch for the next one to play. None means that the others have the rest."""
        with self._lock:
            if batch is not None:
                self._double_if_costly(batch)
                parked = sum(each.unsaved_seconds for each in (batch, *self._waiting))
                if len(batch) and parked > self._parked_limit:
                    return batch
                self._waiting.append(batch)
            self._waiting = [each for each in self._waiting if self._has_work(each)]
            if not self._waiting:
                return None
            # The arm that is behind goes first, so that pairs complete; in it, the longest wait.
            batch = min(self._waiting, key=self._progress)
            self._waiting.remove(batch)
            return batch

    def _double_if_costly(self, batch: Batch) -> None:
        queue = self._queues[batch.arm]
        if 1 < queue.batches == self._workers and batch.seconds_a_move > COSTLY_SECONDS:
            queue.batches *= 2
            self._waiting += [Batch(batch.arm, self._rules) for _ in range(self._workers)]

    def _has_work(self, batch: Batch) -> bool:
        queue = self._queues[batch.arm]
        return len(batch) > 0 or queue.started < len(queue.seeds)

    def _progress(self, batch: Batch) -> float:
        queue = self._queues[batch.arm]
        return queue.finished / len(queue.seeds)
