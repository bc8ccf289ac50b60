"""Which games each worker plays next.

Each arm starts with a batch for each worker and no more, since every batch pays for Python on every
move. Once the seeds run out, a worker that has nothing left gets half of another's games, so every
core is busy until fewer games remain than workers.

None of this can change a game: only when it is played.
"""

from collections.abc import Mapping
from math import ceil
from mmap import mmap
from threading import Condition

import numpy as np

from drop7 import Rules
from experiments.playing.batch import Batch
from experiments.rows import Rows

# A batch's move should take this long, to dwarf the Python around it: a rollout pays for that
# on every step of its horizon.
MOVE_SECONDS = 0.25
MAX_BATCH = 4096
GROWTH = 16  # a batch grows by no more than this on the evidence of one turn
SPLIT_SECONDS = 1e-3  # a quicker move is mostly Python, which each half would pay in full

_IDLE, _CLOSED = range(2)


class _Queue:
    """One arm's seeds, and the batch size that its measured cost calls for."""

    def __init__(self, seeds: np.ndarray, workers: int) -> None:
        self._seeds, self._workers = seeds, workers
        self._share = min(MAX_BATCH, ceil(len(seeds) / workers))
        self._batch_size = 1
        self._finished = 0
        self.unstarted = len(seeds)

    @property
    def progress(self) -> float:
        return self._finished / len(self._seeds)

    def take(self, playing: int) -> np.ndarray:
        """The seeds that fill up a batch of `playing` games."""
        # The last few start early, or they would be played while the other cores stand idle.
        size = self._batch_size + (self.unstarted < self._workers)
        first = len(self._seeds) - self.unstarted
        seeds = self._seeds[first : first + max(0, min(size, self._share) - playing)]
        self.unstarted -= len(seeds)
        return seeds

    def record(self, rows: Rows) -> None:
        # Only whole games tell the cost: a policy with a trigger plays its openings for nothing.
        affordable = MOVE_SECONDS * rows["moves"].sum() / max(rows["seconds"].sum(), 1e-9)
        self._batch_size = max(1, int(min(affordable, GROWTH * self._batch_size, self._share)))
        self._finished += len(rows["seed"])


class Scheduler:
    def __init__(self, seeds: Mapping[str, np.ndarray], rules: Rules, workers: int) -> None:
        self._workers = workers
        self._queues = {arm: _Queue(each, workers) for arm, each in seeds.items()}
        self._waiting = [
            Batch(arm, rules) for arm, each in seeds.items() for _ in range(min(workers, len(each)))
        ]
        self._in_hand = 0  # batches that workers are playing
        self._idle = 0  # workers that wait for one
        self._flags = mmap(-1, 2)  # memory that forked workers share
        self._changed = Condition()

    def wants_back(self, batch: Batch) -> bool:
        """Whether a turn should end at once. A forked copy may ask this, and nothing else."""
        return bool(self._flags[_CLOSED] or (self._flags[_IDLE] and _is_worth_splitting(batch)))

    def record(self, arm: str, rows: Rows) -> None:
        with self._changed:
            self._queues[arm].record(rows)

    def swap(self, batch: Batch | None) -> Batch | None:
        """Hand in a batch for the next to play, refilled. Waits for one; None means all is over."""
        with self._changed:
            if batch is not None:
                self._in_hand -= 1
                self._waiting.append(batch)
                self._changed.notify_all()
            while not self._flags[_CLOSED]:
                self._waiting = [each for each in self._waiting if self._has_work(each)]
                if self._waiting:
                    return self._hand_out()
                if not self._in_hand:
                    break
                self._wait()
            return None

    def close(self) -> None:
        """End every turn, hand out nothing more, and release the workers that wait."""
        with self._changed:
            self._flags[_CLOSED] = True
            self._changed.notify_all()

    def _hand_out(self) -> Batch:
        # The arm that is behind goes first, so that pairs complete; in it, the longest wait.
        batch = min(self._waiting, key=lambda each: self._queues[each.arm].progress)
        self._waiting.remove(batch)
        self._in_hand += 1
        batch.start(self._queues[batch.arm].take(len(batch)))
        if self._in_hand + len(self._waiting) < self._workers and _is_worth_splitting(batch):
            self._waiting.append(batch.split())
        return batch

    def _wait(self) -> None:
        self._idle += 1
        self._flags[_IDLE] = True
        self._changed.wait()
        self._idle -= 1
        self._flags[_IDLE] = self._idle > 0

    def _has_work(self, batch: Batch) -> bool:
        return len(batch) > 0 or self._queues[batch.arm].unstarted > 0


def _is_worth_splitting(batch: Batch) -> bool:
    return len(batch) > 1 and len(batch) * batch.seconds_a_move > SPLIT_SECONDS
