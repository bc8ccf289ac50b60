"""The training loop, which every method shares.

In a training *round*, each shard of games collects samples with the networks as they stood at its
start, while each learner learns from the round before. A *lap*, one iteration, is a number of
rounds and then a trial against the *incumbent*: the best networks so far. Every task has a random
generator of its own, so the weights do not depend on the number of workers, or on where training
was interrupted.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from time import process_time
from typing import Any

import numpy as np

from drop7.errors import SettingError
from drop7.positions import Positions
from policies.bounds import lower_bound
from policies.learned.training.learner import Learner, Samples
from policies.learned.training.method import Networks
from policies.learned.training.self_play import SelfPlay, openings, trial_scores
from policies.learned.training.settings import TrainingSettings
from policies.learned.training.state import NO_SAMPLES, State

_START, _COLLECT, _SHUFFLE, _TRIAL, _EVALUATE = range(5)  # what a generator is for
_WARM_UP_BATCHES = 100  # Adam's first steps are too long
_TRIAL_GAMES_AT_ONCE = 500


class Trainer:
    """Trains a model, lap by lap.

    Args:
        settings: All that determines the weights.
        state: A checkpoint to resume from. By default, training starts afresh.

    Attributes:
        method: Makes the samples.
        state: How far the training has come.
    """

    def __init__(self, settings: TrainingSettings, state: State | None = None) -> None:
        self._settings, self.method = settings, settings.method.build(settings.rules)
        self.state = state or self._first_state()

    @property
    def progress(self) -> float:
        """The share of the training that is done, from 0 to 1."""
        counts = self.state.counts
        return (len(counts.laps) + min(1, counts.learned / self._lap_samples)) / self._settings.laps

    def run(self, pool: Executor) -> Iterator[dict[str, Any] | None]:
        """Train on the threads of a `pool`, pausing wherever `state` may be saved.

        It yields None after each round, and a report after each lap.
        """
        counts = self.state.counts
        while len(counts.laps) < self._settings.laps:
            began = process_time()
            report = None
            if counts.harvested < self._lap_samples or len(self.state.pending.targets):
                self._collect_and_learn(pool)
            else:
                report = self._end_lap(pool)
            counts.cpu_seconds += process_time() - began
            if report:
                counts.laps.append(report | {"cpu_seconds": round(counts.cpu_seconds, 1)})
            yield counts.laps[-1] if report else None

    @property
    def _lap_samples(self) -> int:
        return self.method.lap_samples(len(self.state.counts.laps), self._settings.laps)

    def _random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, *purpose])

    def _first_state(self) -> State:
        settings, method, random = self._settings, self._settings.method, self._random(_START)
        if settings.start is None:
            learners = [Learner.untrained(settings.width, random) for _ in range(method.members)]
        else:
            learners = list(map(Learner.of, settings.start.loaded.networks))
            if len(learners) != method.members or learners[0].width > settings.width:
                needs = f"method.members={len(learners)} and width={learners[0].width} or more"
                raise SettingError("start.model", f"needs {needs}")
            if learners[0].width < settings.width:
                learners = [learner.widened(settings.width, random) for learner in learners]
        games = openings(method.shards * method.games, random).packed
        incumbent = [learner.network() for learner in learners]
        return State(learners, incumbent, games.reshape(method.shards, method.games, -1))

    def _collect_and_learn(self, pool: Executor) -> None:
        state, counts = self.state, self.state.counts
        networks = [learner.network() for learner in state.learners]
        members = range(len(networks))
        shards = range(len(state.games) if counts.harvested < self._lap_samples else 0)
        # The longest tasks go first.
        learning = [pool.submit(self._learn, member, self.progress) for member in members]
        collecting = [pool.submit(self._collect, shard, networks) for shard in shards]
        counts.squared_error += sum(task.result() for task in learning) / len(members)
        collected = Samples.joined([NO_SAMPLES, *(task.result() for task in collecting)])
        counts.learned += len(state.pending.targets)
        counts.samples += len(state.pending.targets)
        counts.harvested += len(collected.targets)
        counts.rounds += 1
        state.pending = collected

    def _collect(self, shard: int, networks: Networks) -> Samples:
        counts = self.state.counts
        games = SelfPlay(Positions(self.state.games[shard].copy()), self._settings.rules)
        random = self._random(_COLLECT, counts.rounds, shard)
        samples = self.method.collect_samples(games, networks, len(counts.laps), random)
        self.state.games[shard] = games.positions.packed
        return samples

    def _learn(self, member: int, progress: float) -> float:
        """Train one member on the pending samples. Return its squared error, scaled to them all."""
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
            return trial_scores(self.method.policy(networks), games, settings.rules, random)

        evaluated = pool.submit(self.method.evaluate, latest, self._random(_EVALUATE, lap))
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
            **evaluated.result(),
        }
        if report["replaced"]:
            state.incumbent = latest
        counts.harvested, counts.learned, counts.squared_error = 0, 0, 0.0
        return report
