"""The one training loop.

In a *round*, the shards harvest samples with the networks as they stood at its start, while each
learner learns from the round before. A *lap* is a number of rounds and then a trial against the
incumbent. Every task has a random generator of its own, so the weights do not depend on the number
of workers, or on where training was interrupted.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from time import process_time
from typing import Any

import numpy as np

from drop7.errors import SettingError
from drop7.positions import Positions
from policies.learned.training.learner import Learner, Samples
from policies.learned.training.method import Networks
from policies.learned.training.self_play import SelfPlay, openings, trial_scores
from policies.learned.training.settings import TrainingSettings
from policies.learned.training.state import NO_SAMPLES, State
from policies.rollout.switching import lower_bound

_START, _HARVEST, _SHUFFLE, _TRIAL, _EXAMINE = range(5)  # what a generator is for
_WARM_UP_BATCHES = 100  # Adam's first steps are too long
_TRIAL_GAMES_AT_ONCE = 500


class Trainer:
    def __init__(self, settings: TrainingSettings, state: State | None = None) -> None:
        self._settings, self._method = settings, settings.method.build(settings.rules)
        self.state = state or self._first_state()

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        counts = self.state.counts
        return (len(counts.laps) + min(1, counts.learned / self._lap_samples)) / self._settings.laps

    def run(self, pool: Executor) -> Iterator[dict[str, Any] | None]:
        """Pauses where `state` may be saved: with None after a round, a report after a lap."""
        counts = self.state.counts
        while len(counts.laps) < self._settings.laps:
            began = process_time()
            goes_on = counts.harvested < self._lap_samples or len(self.state.pending.targets) > 0
            report = None
            if goes_on:
                self._play_round(pool)
            else:
                report = self._end_lap(pool)
            counts.cpu_seconds += process_time() - began
            if report:
                counts.laps.append(report | {"cpu_seconds": round(counts.cpu_seconds, 1)})
            yield counts.laps[-1] if report else None

    @property
    def _lap_samples(self) -> int:
        return self._method.lap_samples(len(self.state.counts.laps), self._settings.laps)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, *purpose])

    def _first_state(self) -> State:
        settings, method, random = self._settings, self._settings.method, self._random(_START)
        if settings.start is None:
            learners = [Learner.untrained(settings.width, random) for _ in range(method.members)]
        else:
            learners = list(map(Learner.of, settings.start.loaded.networks))
            if (len(learners), learners[0].width) != (method.members, settings.width):
                problem = f"needs method.members={len(learners)} and width={learners[0].width}"
                raise SettingError("start.model", problem)
        games = openings(method.shards * method.games, random).packed
        incumbent = [learner.network() for learner in learners]
        return State(learners, incumbent, games.reshape(method.shards, method.games, -1))

    def _play_round(self, pool: Executor) -> None:
        state, counts = self.state, self.state.counts
        networks = [learner.network() for learner in state.learners]
        members = range(len(networks))
        shards = range(len(state.games) if counts.harvested < self._lap_samples else 0)
        # The longest tasks go first.
        learning = [pool.submit(self._learn, member, self.progress) for member in members]
        harvests = [pool.submit(self._harvest, shard, networks) for shard in shards]
        counts.squared_error += sum(task.result() for task in learning) / len(members)
        harvested = Samples.joined([NO_SAMPLES, *(task.result() for task in harvests)])
        counts.learned += len(state.pending.targets)
        counts.samples += len(state.pending.targets)
        counts.harvested += len(harvested.targets)
        counts.rounds += 1
        state.pending = harvested

    def _harvest(self, shard: int, networks: Networks) -> Samples:
        counts = self.state.counts
        games = SelfPlay(Positions(self.state.games[shard].copy()), self._settings.rules)
        random = self._random(_HARVEST, counts.rounds, shard)
        samples = self._method.harvest(games, networks, len(counts.laps), random)
        self.state.games[shard] = games.positions.packed
        return samples

    def _learn(self, member: int, progress: float) -> float:
        """Gives the summed squared error, as if this member had seen every pending sample."""
        settings, state, batch = self._settings, self.state, self._settings.method.batch
        total, members = len(state.pending.targets), len(state.learners)
        order = self._random(_SHUFFLE, state.counts.rounds, member).permutation(total)
        if members > 1:
            order = order[order * members // max(total, 1) != member]
        cooled = 1 - progress * (1 - settings.rate_left)
        squares, seen = 0.0, state.counts.samples
        for rows in np.array_split(order, -(-len(order) // batch)) if len(order) else ():
            seen += len(rows)
            rate = settings.rate * min(seen / (_WARM_UP_BATCHES * batch), cooled)
            samples = state.pending.select(rows)
            squares += state.learners[member].learn(samples, rate, settings.weight_decay)
        return squares * total / max(len(order), 1)

    def _end_lap(self, pool: Executor) -> dict[str, Any]:
        settings, state, counts = self._settings, self.state, self.state.counts
        lap, latest = len(counts.laps), [learner.network() for learner in state.learners]

        def trial(networks: Networks, first: int) -> np.ndarray:
            games = min(_TRIAL_GAMES_AT_ONCE, settings.trial_games - first)
            random = self._random(_TRIAL, lap, first)
            return trial_scores(self._method.player(networks), games, settings.rules, random)

        examined = pool.submit(self._method.examine, latest, self._random(_EXAMINE, lap))
        firsts = range(0, settings.trial_games, _TRIAL_GAMES_AT_ONCE)
        arms = [[pool.submit(trial, arm, at) for at in firsts] for arm in (latest, state.incumbent)]
        new, old = (np.concatenate([task.result() for task in arm]) for arm in arms)
        lower = float(lower_bound((new - old).astype(np.float64), settings.confidence))
        report = {
            "lap": lap + 1,
            "samples": counts.samples,
            "rms_error": (counts.squared_error / max(counts.learned, 1)) ** 0.5,
            "mean_score": float(new.mean()),
            "incumbent_score": float(old.mean()),
            "lower": lower,
            "replaced": lower > 0,
            **examined.result(),
        }
        if report["replaced"]:
            state.incumbent = latest
        counts.harvested, counts.learned, counts.squared_error = 0, 0, 0.0
        return report
