"""Which games each worker plays next.

Each arm has a batch for each worker and no more, since every batch pays for Python on every move.
Once the seeds run out, a worker that has nothing left gets half of another's games, so every core
is busy until fewer games remain than workers.

None of this can change a game: only when it is played.

A *checkpoint* holds the moves of unfinished games, so that a kill costs seconds however long they
are. Small batches would bound the loss too, but a rollout policy is up to half as fast in them.
A checkpoint only saves time: one that is lost or damaged changes no game.
"""

import zipfile
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import ceil, inf
from pathlib import Path
from threading import Condition

import numpy as np

from experiments.playing.batch import Batch, BatchPlayer, GameSource, TimeSlice
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.game_store import Rows, join, npz_bytes, select
from experiments.utils.files import replace_file
from experiments.workers.pool import Pool, Worker, WorkerLost
from policies import PolicySettings


class Checkpoint:
    """Saves one arm's unfinished `games`, as `Batch.so_far` gives them, in the file at `path`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._noted: deque[Rows] = deque()
        self.games: Rows = {}

    def load(self, seeds: np.ndarray) -> None:
        """Read the saved games that have one of these `seeds`."""
        faults = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile)
        with suppress(*faults), self._path.open("rb") as file:
            games = dict(np.load(file, allow_pickle=False))
            self.games = select(games, np.isin(games["seed"], seeds))

    def note(self, games: Rows) -> None:
        """Keep a batch's `games` for the next `save`. Any thread may call this."""
        self._noted.append(games)

    def save(self, finished: Rows | None) -> None:
        """Write what was noted, less the games that have now been stored."""
        newest_first = [self._noted.popleft() for _ in range(len(self._noted))][::-1]
        if not (newest_first or self.games):
            return
        games = join([*newest_first, *filter(None, [self.games])])
        seeds, latest = np.unique(games["seed"], return_index=True)
        latest = latest[~np.isin(seeds, finished["seed"])] if finished else latest
        self.games = select(games, latest) if len(latest) else {}
        with suppress(OSError):  # a full disk is the store's to report
            if not self.games:
                self._path.unlink()
            elif newest_first:
                replace_file(self._path, [npz_bytes(self.games)])


# A batch's move should take this long, to dwarf the Python around it: a rollout pays for that
# on every step of its horizon.
MOVE_SECONDS = 0.25
RISK_SECONDS = 10.0  # a worker's work in unfinished games that no checkpoint holds
LEAST_SHARE = 0.1  # of that risk, for the cheaper arm
MAX_BATCH = 4096
GROWTH = 16  # a batch grows by no more than this on the evidence of one time slice
SPLIT_SECONDS = 1e-3  # a quicker move is mostly Python, which each half would pay in full


class _Queue:
    """One arm's seeds, and the batch size that its measured cost calls for."""

    def __init__(self, seeds: np.ndarray, resumed: Rows | None) -> None:
        self._games = len(seeds)
        self._seeds = seeds[~np.isin(seeds, resumed["seed"])] if resumed else seeds
        self.is_checkpointed = resumed is not None
        self._batch_size = 1
        self._finished = 0
        self._seconds = 0.0  # in unfinished games too, since the first to finish are the shortest
        self.unstarted = len(self._seeds)
        self.batches = 0

    @property
    def progress(self) -> float:
        return self._finished / self._games

    @property
    def unfinished(self) -> int:
        return self._games - self._finished

    @property
    def seconds_a_game(self) -> float:
        return max(self._seconds, 1e-9) / max(self._finished, 1)

    def take(self, playing: int, workers: int, limit: float) -> np.ndarray:
        """The seeds that fill up a batch of `playing` games, which may hold `limit` seconds."""
        affordable = limit / self.seconds_a_game
        doubt = 1 + 2 / max(self._finished, 1)  # a few games say little
        size = max(1, int(min(self._batch_size, affordable / doubt)))
        # The last few start early, or they would be played while the other cores stand idle.
        size += self.unstarted < workers and affordable > 1
        size = min(size, ceil(self._games / workers))
        first = len(self._seeds) - self.unstarted
        seeds = self._seeds[first : first + max(0, size - playing)]
        self.unstarted -= len(seeds)
        return seeds

    def record(self, done: TimeSlice) -> None:
        self._seconds += done.seconds
        if rows := done.ended:
            # Only whole games tell a move's cost: a trigger makes the openings nearly free.
            size = MOVE_SECONDS * rows["moves"].sum() / max(rows["seconds"].sum(), 1e-9)
            self._batch_size = max(1, int(min(size, GROWTH * self._batch_size, MAX_BATCH)))
            self._finished += len(rows["seed"])


class Scheduler:
    """Hands out batches to workers, which may join and leave at any time.

    Args:
        seeds: The seeds that each arm has to play.
        source: The rules and the tapes.
        resumed: For each arm that has a checkpoint, the unfinished games in it.
    """

    def __init__(
        self, seeds: Mapping[str, np.ndarray], source: GameSource, resumed: Mapping[str, Rows] = {}
    ) -> None:
        self.moves = 0
        self._source = source
        self._queues = {arm: _Queue(each, resumed.get(arm)) for arm, each in seeds.items()}
        self._waiting: list[Batch] = []
        self._workers = 0
        self._idle = 0  # workers that wait for a batch
        self._is_closed = False
        self._changed = Condition()
        for arm, games in resumed.items():
            if games and len(games["seed"]):
                self._resume(arm, games)

    def wants_back(self, batch: Batch) -> bool:
        """Whether a time slice should end at once. Only a worker in this process can ask."""
        return self._is_closed or (self._idle > 0 and _is_worth_splitting(batch))

    @property
    def unfinished(self) -> int:
        """The number of games that have not ended, started or not."""
        return sum(queue.unfinished for queue in self._queues.values())

    def join(self) -> None:
        """Count one more worker."""
        with self._changed:
            self._workers += 1

    def leave(self, unplayed: Batch | None) -> None:
        """Count one worker less, and take back the batch that it held."""
        with self._changed:
            self._workers -= 1
            self._hand_in(unplayed)

    def record(self, done: TimeSlice) -> None:
        """Learn from a time slice what its arm's moves and games cost."""
        with self._changed:
            self.moves += done.moves
            self._queues[done.batch.arm].record(done)

    def swap(self, batch: Batch | None) -> Batch | None:
        """Hand in a batch for the next to play, refilled. Waits for one; None means all is over."""
        with self._changed:
            self._hand_in(batch)
            while not self._is_closed:
                if (batch := self._choose()) is not None:
                    return self._hand_out(batch)
                if not self._batches:
                    break
                self._wait()
            return None

    def close(self) -> None:
        """End every time slice, hand out nothing more, and release the workers that wait."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()

    @property
    def _batches(self) -> int:
        return sum(queue.batches for queue in self._queues.values())

    def _resume(self, arm: str, games: Rows) -> None:
        seconds_a_move = games["seconds"].sum() / max(np.char.str_len(games["columns"]).sum(), 1)
        size = max(1, int(MOVE_SECONDS / max(seconds_a_move, MOVE_SECONDS / MAX_BATCH)))
        for first in range(0, len(games["seed"]), size):
            batch = Batch(arm, self._source)
            batch.resume(select(games, slice(first, first + size)))
            self._waiting.append(batch)
            self._queues[arm].batches += 1

    def _risk_limits(self) -> dict[str, float]:
        """The seconds that a batch of each arm may hold."""
        costs = {
            arm: queue.seconds_a_game
            for arm, queue in self._queues.items()
            if queue.progress < 1 and not queue.is_checkpointed
        }
        return dict.fromkeys(self._queues, inf) | {
            arm: RISK_SECONDS * max(cost / sum(costs.values()), LEAST_SHARE)
            for arm, cost in costs.items()
        }

    def _hand_in(self, batch: Batch | None) -> None:
        if batch is None:
            return
        if len(batch):
            self._waiting.append(batch)
        else:
            self._queues[batch.arm].batches -= 1
        # One batch is work for one worker, and hundreds may be waiting.
        self._changed.notify(1 if self._batches else self._idle)

    def _choose(self) -> Batch | None:
        limits = self._risk_limits()
        if over := [each for each in self._waiting if each.at_risk > limits[each.arm]]:
            # The dearest to its end, so that two long games never grow side by side.
            return self._withdraw(max(over, key=lambda each: each.at_risk))
        # The arm that is behind goes first, so that pairs complete; in it, the longest wait.
        for arm, queue in sorted(self._queues.items(), key=lambda each: each[1].progress):
            if queue.unstarted and queue.batches < self._workers:
                queue.batches += 1
                return Batch(arm, self._source)
            for batch in self._waiting:
                if batch.arm == arm:
                    return self._withdraw(batch)
        return None

    def _withdraw(self, batch: Batch) -> Batch:
        self._waiting.remove(batch)
        return batch

    def _hand_out(self, batch: Batch) -> Batch:
        queue, limit = self._queues[batch.arm], self._risk_limits()[batch.arm]
        if batch.at_risk <= limit and queue.batches <= self._workers:
            batch.start(queue.take(len(batch), self._workers, limit))
        all_started = not any(each.unstarted for each in self._queues.values())
        if all_started and self._batches < self._workers and _is_worth_splitting(batch):
            queue.batches += 1
            self._waiting.append(batch.split())
            self._changed.notify()
        return batch

    def _wait(self) -> None:
        self._idle += 1
        self._changed.wait()
        self._idle -= 1


def _is_worth_splitting(batch: Batch) -> bool:
    return len(batch) > 1 and len(batch) * batch.seconds_a_move > SPLIT_SECONDS


# Of a batch's work; a worker has a batch of each arm. It is less than a cluster's time slice.
CHECKPOINT_SECONDS = 3.0

# Called with the games that have ended since the last call, by arm, and the moves played so far.
Report = Callable[[dict[str, Rows], int], None]


class GamePool(Pool):
    """Plays each arm's seeds, a time slice of a batch at a time.

    Args:
        arms: The policy of each arm.
        seeds: The seeds that each arm has to play.
        source: The rules and the tapes.
        report: Receives every finished game, whatever ends the play.
        checkpoints: Where the unfinished games of an arm are saved and resumed from, if anywhere.
    """

    def __init__(
        self,
        arms: Mapping[str, PolicySettings],
        seeds: Mapping[str, np.ndarray],
        source: GameSource,
        report: Report,
        checkpoints: Mapping[str, Checkpoint] = {},
    ) -> None:
        self._seeds = {arm: each for arm, each in seeds.items() if len(each)}
        self._built_in = [arm for arm in self._seeds if not user_code_parts(arms[arm])]
        super().__init__(sum(map(len, seeds.values())), len(self._built_in) < len(self._seeds))
        self._arms, self._source = arms, source
        self._report, self._checkpoints = report, checkpoints
        resumed = {arm: each.games for arm, each in checkpoints.items()}
        self._scheduler = Scheduler(self._seeds, source, resumed)
        self._finished: deque[tuple[str, Rows]] = deque()

    def handler(self, slice_seconds: float) -> BatchPlayer:
        rules, preempt = self._source.rules, self._scheduler.wants_back
        return BatchPlayer(self._arms, rules, slice_seconds, preempt)

    def warm_up(self, handler: BatchPlayer) -> None:
        for arm in self._built_in:
            opening = Batch(arm, self._source)
            opening.start(self._seeds[arm][:1])
            with self.waiting(f"the first move of the {arm}"):
                handler.prepare(opening)

    def serve(self, worker: Worker) -> None:
        batch = None
        self._scheduler.join()
        try:
            while (batch := self._scheduler.swap(batch)) is not None:
                done = self.ask(worker, batch, f"played the {batch.arm}")
                batch = done.batch
                if done.ended:
                    self._finished.append((batch.arm, done.ended))
                self._scheduler.record(done)
                if done.error:
                    raise done.error
                # Short games are stored about as soon as a checkpoint would hold them.
                is_due = min(batch.unsaved, batch.at_risk) > CHECKPOINT_SECONDS
                if is_due and batch.arm in self._checkpoints:
                    self._checkpoints[batch.arm].note(batch.so_far())
        except WorkerLost:
            self._scheduler.leave(batch)
            raise

    def report(self) -> None:
        # Removed only once reported: if Ctrl-C cuts the report short, the last one repeats it.
        finished = [self._finished[index] for index in range(len(self._finished))]
        parts = {arm: [rows for owner, rows in finished if owner == arm] for arm in self._seeds}
        ended = {arm: join(each) for arm, each in parts.items() if each}
        self._report(ended, self._scheduler.moves)
        for arm, checkpoint in self._checkpoints.items():
            checkpoint.save(ended.get(arm))
        for _ in finished:
            self._finished.popleft()

    def counts(self) -> tuple[int, int]:
        return self._scheduler.moves, self._scheduler.unfinished

    def halt(self) -> None:
        super().halt()
        self._scheduler.close()
