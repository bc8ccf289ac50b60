"""The players of this machine."""

from collections.abc import Mapping
from functools import partial

from joblib import Parallel, delayed

from drop7 import Rules
from experiments.playing.batch import Batch
from experiments.playing.forked import CAN_FORK, ForkedWorker
from experiments.playing.players import Player, ProcessPlayer, TakesTurns
from experiments.playing.pool import Pool
from experiments.playing.spawned import SpawnedWorker
from experiments.storage.user_code import user_code_parts
from policies import PolicySettings

TURN_SECONDS = 0.5  # sending a full batch to a forked player and back takes about 10 ms


class LocalCrew:
    def __init__(self, arms: Mapping[str, PolicySettings], rules: Rules, workers: int) -> None:
        self.arms, self._rules, self._workers = arms, rules, workers
        self._processes: list[ProcessPlayer] = []

    def run(self, pool: Pool) -> None:
        players = self._hire(pool, min(self._workers, pool.games))
        if players:
            threads = Parallel(len(players), backend="threading", batch_size=1)
            threads(map(delayed(pool.employ), players))

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()

    def _hire(self, pool: Pool, count: int) -> list[TakesTurns]:
        new_player = partial(Player, self.arms, self._rules, TURN_SECONDS)
        original = new_player(pool.scheduler.wants_back)
        # A user's code may print, crash, or start threads and programs, so it gets a process.
        own = [arm for arm in pool.seeds if not user_code_parts(self.arms[arm])]
        if count == 1 and len(own) == len(pool.seeds):
            return [original]
        for arm in own:  # once, for all the workers
            opening = Batch(arm, pool.source)
            opening.start(pool.seeds[arm][:1])
            with pool.awaiting_move(original, opening):
                original.prepare(opening)
        with pool.between_reports:  # a copy must not begin in the middle of a write
            while len(self._processes) < count and not pool.stop.is_set():
                self._processes.append(
                    ProcessPlayer(ForkedWorker, lambda: original)
                    if CAN_FORK
                    else ProcessPlayer(SpawnedWorker, new_player)
                )
            return list(self._processes)
