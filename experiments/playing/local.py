"""The players of this machine."""

from collections.abc import Mapping

from joblib import Parallel, delayed

from drop7 import Rules
from experiments.outside import outside_parts
from experiments.playing.batch import Batch
from experiments.playing.forked import CAN_FORK, ForkedWorker
from experiments.playing.players import Player, ProcessPlayer, TakesTurns
from experiments.playing.pool import Pool
from policies import PolicySettings

TURN_SECONDS = 0.5  # sending a full batch to a forked player and back takes about 10 ms


class LocalCrew:
    def __init__(self, arms: Mapping[str, PolicySettings], rules: Rules, workers: int) -> None:
        self._arms, self._rules, self._workers = arms, rules, workers
        self._forked: list[ProcessPlayer] = []

    def run(self, pool: Pool) -> None:
        players = self._hire(pool, min(self._workers, pool.games))
        if players:
            threads = Parallel(len(players), backend="threading", batch_size=1)
            threads(map(delayed(pool.employ), players))

    def close(self) -> None:
        while self._forked:
            self._forked.pop().close()

    def _hire(self, pool: Pool, count: int) -> list[TakesTurns]:
        def new_player() -> Player:
            return Player(self._arms, self._rules, TURN_SECONDS, pool.scheduler.wants_back)

        # A user's code may print, crash, or start threads and programs, so even one worker forks.
        own = [arm for arm in pool.seeds if not outside_parts(self._arms[arm])]
        if not CAN_FORK or (count == 1 and len(own) == len(pool.seeds)):
            return [new_player() for _ in range(count)]
        original = new_player()
        for arm in own:  # once, for all the copies
            opening = Batch(arm, pool.source)
            opening.start(pool.seeds[arm][:1])
            original.prepare(opening)
        with pool.between_reports:  # a copy must not begin in the middle of a write
            while len(self._forked) < count and not pool.stop.is_set():
                self._forked.append(ProcessPlayer(ForkedWorker, lambda: original))
            return list(self._forked)
