"""A crew plays the games, while the calling thread stays free to save them and to stop."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from experiments.playing.batch import Batch, GameSource
from experiments.playing.checkpoint import Checkpoint
from experiments.playing.move_time import estimate_move_seconds
from experiments.playing.players import PlayerLost, TakesTurns
from experiments.playing.scheduler import Scheduler
from experiments.playing.waits import Waits, duration
from experiments.storage.rows import Rows, join
from policies import PolicySettings

THREAD_NAME = "drop7-games"
REPORT_SECONDS = 1.0
CHECKPOINT_SECONDS = 4.0  # of a batch's work; a worker has a batch of each arm
STOP_SECONDS = 0.7  # the wait for workers to finish their move

# Called with the games that have ended since the last call, by arm, and the moves played so far.
Report = Callable[[dict[str, Rows], int], None]


class Crew(Protocol):
    arms: Mapping[str, PolicySettings]

    def run(self, pool: "Pool") -> None:
        """Give each player a thread in `pool.employ`, and return once the pool has stopped."""

    def close(self) -> None:
        """Stop at once any player that is left. Called on another thread than `run`."""


def play(
    crew: Crew,
    seeds: Mapping[str, np.ndarray],
    source: GameSource,
    report: Report,
    checkpoints: Mapping[str, Checkpoint] = {},
    warn: Callable[[str], None] = warnings.warn,
) -> None:
    """Play each arm's seeds. Whatever ends the play, every finished game is reported first."""
    pool = Pool(crew.arms, seeds, source, checkpoints)
    try:
        threading.Thread(target=pool.run, args=(crew,), name=THREAD_NAME, daemon=True).start()
        while not pool.stop.wait(REPORT_SECONDS):
            pool.report_to(report)
            with pool.between_reports:
                for message in pool.waits.overdue():
                    warn(message)
    finally:
        pool.halt()
        try:
            pool.stopped.wait(STOP_SECONDS)
        finally:
            with pool.between_reports:
                crew.close()
        pool.report_to(report)
    if pool.errors:
        raise pool.errors[0]


class Pool:
    def __init__(
        self,
        arms: Mapping[str, PolicySettings],
        seeds: Mapping[str, np.ndarray],
        source: GameSource,
        checkpoints: Mapping[str, Checkpoint],
    ) -> None:
        self.seeds = {arm: each for arm, each in seeds.items() if len(each)}
        self.games = sum(map(len, seeds.values()))
        self.source = source
        self.waits = Waits()
        self._arms, self._checkpoints = arms, checkpoints
        resumed = {arm: each.games for arm, each in checkpoints.items()}
        self.scheduler = Scheduler(self.seeds, source, resumed)
        self.between_reports = threading.Lock()
        self.errors: list[BaseException] = []
        self.stop = threading.Event()
        self.stopped = threading.Event()
        self._finished: deque[tuple[str, Rows]] = deque()

    def run(self, crew: Crew) -> None:
        try:
            crew.run(self)
        except BaseException as error:
            self.errors.append(error)
        self.stopped.set()
        self.stop.set()

    def employ(self, player: TakesTurns) -> None:
        """Give a player turns until all is over, or until it raises `PlayerLost`."""
        batch = None
        self.scheduler.join()
        try:
            while (batch := self.scheduler.swap(batch)) is not None:
                with self.awaiting_move(player, batch):
                    turn = player.take_turn(batch)
                batch = turn.batch
                if turn.ended:
                    self._finished.append((batch.arm, turn.ended))
                self.scheduler.record(turn)
                if turn.error:
                    raise turn.error
                is_due = len(batch) and batch.unsaved > CHECKPOINT_SECONDS
                if is_due and batch.arm in self._checkpoints:
                    self._checkpoints[batch.arm].note(batch.so_far())
        except PlayerLost:
            self.scheduler.leave(batch)
            raise
        except BaseException as error:
            self.errors.append(error)
        self.halt()

    def awaiting_move(self, player: TakesTurns, batch: Batch) -> AbstractContextManager[None]:
        """Warn if this wait is long. A turn is short, unless one of its moves is not."""
        arm, positions = batch.arm, batch.positions

        def describe(waited: str) -> str:
            message = f"waited {waited} for a move of the {arm}, {player.whereabouts()}"
            seconds = estimate_move_seconds(self._arms[arm], self.source.rules, positions[:1])
            if seconds is None or seconds < 1:  # then the search is not what holds it up
                return message
            return (
                f"{message}. Judging by shallower searches, a move like this takes roughly "
                f"{duration(seconds)} of CPU, or a few times that. A lower {arm}.depth or "
                f"{arm}.strata is much quicker"
            )

        return self.waits.waiting(arm, describe)

    def halt(self) -> None:
        self.stop.set()
        self.scheduler.close()

    def report_to(self, report: Report) -> None:
        # Removed only once reported: if Ctrl-C cuts the report short, the last one repeats it.
        finished = [self._finished[index] for index in range(len(self._finished))]
        parts = {arm: [rows for owner, rows in finished if owner == arm] for arm in self.seeds}
        ended = {arm: join(each) for arm, each in parts.items() if each}
        with self.between_reports:
            report(ended, self.scheduler.moves)
            for arm, checkpoint in self._checkpoints.items():
                checkpoint.save(ended.get(arm))
        for _ in finished:
            self._finished.popleft()
