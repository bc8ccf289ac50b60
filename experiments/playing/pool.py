"""Workers that play games, while the calling thread stays free to save them and to stop."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np
from joblib import Parallel, delayed

import drop7
from drop7 import Rules
from experiments.playing.batch import Batch
from experiments.playing.players import CAN_FORK, ForkedPlayer, Player
from experiments.playing.scheduler import Scheduler
from experiments.rows import Rows, join
from policies import Policy, PolicySettings

THREAD_NAME = "drop7-games"
REPORT_SECONDS = 1.0
STOP_SECONDS = 0.7  # the wait for workers to finish their move
# Fires any height trigger and reveals discs, yet is cheap: two legal columns, and five moves left.
_TALL = "8800888/8800888/8800888/8899888/8888888/8888888/8888888 disc 5 countdown 5"

# Called with the games that have ended since the last call, by arm, and the moves played so far.
Report = Callable[[dict[str, Rows], int], None]


def play(
    arms: Mapping[str, PolicySettings],
    seeds: Mapping[str, np.ndarray],
    rules: Rules,
    workers: int,
    report: Report,
) -> None:
    """Play each arm's seeds. Whatever ends the play, every finished game is reported first."""
    workers = min(workers, sum(map(len, seeds.values())))
    if workers == 0:
        return
    pool = _Pool(arms, seeds, rules, workers)
    threading.Thread(target=pool.run, name=THREAD_NAME, daemon=True).start()
    try:
        while not pool.stop.wait(REPORT_SECONDS):
            pool.report_to(report)
    finally:
        pool.halt()
        try:
            pool.stopped.wait(STOP_SECONDS)
        finally:
            pool.close()
        pool.report_to(report)
    if pool.errors:
        raise pool.errors[0]


def _rehearse(arm: str, policy: Policy, seeds: np.ndarray, rules: Rules) -> None:
    """Two moves off the record, before any worker starts, so no game pays for loading kernels."""
    opening = Batch(arm, rules)
    opening.start(seeds[:1])
    opening.move(policy)
    with suppress(Exception):  # a fault that matters recurs in a game, with a seed to report
        policy.decide(drop7.Positions.of([drop7.Position.parse(_TALL)]))


class _Pool:
    def __init__(
        self,
        arms: Mapping[str, PolicySettings],
        seeds: Mapping[str, np.ndarray],
        rules: Rules,
        workers: int,
    ) -> None:
        self._arms, self._seeds, self._rules = arms, seeds, rules
        self._scheduler = Scheduler(seeds, rules, workers)
        self._finished: deque[tuple[str, Rows]] = deque()
        self._moves = [0] * workers
        self._players: list[Player] = []
        self._between_reports = threading.Lock()
        self.errors: list[BaseException] = []
        self.stop = threading.Event()
        self.stopped = threading.Event()

    def run(self) -> None:
        workers = len(self._moves)
        try:
            for arm, settings in self._arms.items():
                if len(self._seeds[arm]) and not self.stop.is_set():
                    _rehearse(arm, settings.build(self._rules), self._seeds[arm], self._rules)
            Parallel(workers, backend="threading", batch_size=1)(
                delayed(self._work)(*each) for each in enumerate(self._hire(workers))
            )
        except BaseException as error:
            self.errors.append(error)
        self.stopped.set()
        self.stop.set()

    def halt(self) -> None:
        self.stop.set()
        self._scheduler.close()

    def report_to(self, report: Report) -> None:
        # Removed only once reported: if Ctrl-C cuts the report short, the last one repeats it.
        finished = [self._finished[index] for index in range(len(self._finished))]
        parts = {arm: [rows for owner, rows in finished if owner == arm] for arm in self._arms}
        with self._between_reports:
            report({arm: join(each) for arm, each in parts.items() if each}, sum(self._moves))
        for _ in finished:
            self._finished.popleft()

    def close(self) -> None:
        with self._between_reports:
            while self._players:
                self._players.pop().close()

    def _hire(self, workers: int) -> list[Player]:
        kind = ForkedPlayer if workers > 1 and CAN_FORK else Player
        with self._between_reports:  # a copy must not begin in the middle of a write
            while len(self._players) < workers and not self.stop.is_set():
                self._players.append(kind(self._arms, self._rules, self._scheduler.wants_back))
            return list(self._players)

    def _work(self, worker: int, player: Player) -> None:
        batch = None
        try:
            while (batch := self._scheduler.swap(batch)) is not None:
                turn = player.take_turn(batch)
                batch = turn.batch
                self._moves[worker] += turn.moves
                if turn.ended:
                    rows = join(turn.ended)
                    self._finished.append((batch.arm, rows))
                    self._scheduler.record(batch.arm, rows)
                if turn.error:
                    raise turn.error
        except BaseException as error:
            self.errors.append(error)
            self.halt()
