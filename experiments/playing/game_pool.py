"""Games as work for a backend's workers."""

from collections import deque
from collections.abc import Callable, Mapping

import numpy as np

from experiments.playing.batch import Batch, GameSource
from experiments.playing.batch_player import BatchPlayer
from experiments.playing.checkpoint import Checkpoint
from experiments.playing.scheduler import Scheduler
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.rows import Rows, join
from experiments.workers.pool import Pool
from experiments.workers.worker import Worker, WorkerLost
from policies import PolicySettings

CHECKPOINT_SECONDS = 4.0  # of a batch's work; a worker has a batch of each arm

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
                is_due = len(batch) and batch.unsaved > CHECKPOINT_SECONDS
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
