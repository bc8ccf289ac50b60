"""The training loop, which every method shares.

In a training *round*, each shard of games collects samples with the networks as they stood at its
start, while each learner learns from the round before. A *lap*, one iteration, is a number of
rounds and then a trial against the *incumbent*: the best networks so far. Every task has a random
generator of its own, so the weights do not depend on the number of workers, or on where training
was interrupted.

Whatever plays games is a `Task`, which any worker may do. The learners stay in this process.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from time import process_time, thread_time
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from drop7.errors import SettingError
from drop7.positions import Positions
from drop7.rules import Rules
from policies.bounds import lower_bound
from policies.learned.evaluator import search_over
from policies.learned.luck import LuckMeter, Terms, fitted_weights, less_luck
from policies.learned.model import Model
from policies.learned.settings import with_model
from policies.learned.training.cores import Cores
from policies.learned.training.learner import Learner, Samples
from policies.learned.training.method import Method, Networks
from policies.learned.training.self_play import SelfPlay, openings, trial_scores
from policies.learned.training.settings import TrainingSettings
from policies.learned.training.state import NO_SAMPLES, State
from policies.policy import PolicySettings

_START, _COLLECT, _SHUFFLE, _TRIAL, _EVALUATE = range(5)  # what a generator is for
_WARM_UP_BATCHES = 100  # Adam's first steps are too long
_TRIAL_GAMES_AT_ONCE, _SLOW_GAMES_AT_ONCE = 500, 32  # the second under a `trial_policy`
_THIS_PROCESS = uuid4().hex

Task = Callable[[Method[Any], Networks], Any]  # it pickles, and gives the same if it is done twice


class Done(NamedTuple):
    """The `result` of a task, with the CPU `seconds` that it took in some `process`."""

    result: Any
    seconds: float
    process: str


Send = Callable[[Networks, Task], Future[Done]]  # has a worker call `perform`


def perform(method: Method[Any], networks: Networks, task: Task) -> Done:
    """Do a `task` of the `method` with these `networks`. It is all that a worker is asked."""
    began = thread_time()
    return Done(task(method, networks), thread_time() - began, _THIS_PROCESS)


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
        if settings.trial_policy:  # a fault in a user's code must not wait for the end of a lap
            with_model(settings.trial_policy, Model(self.state.incumbent)).build(settings.rules)

    @property
    def progress(self) -> float:
        """The share of the training that is done, from 0 to 1."""
        counts = self.state.counts
        return (len(counts.laps) + min(1, counts.learned / self._lap_samples)) / self._settings.laps

    @property
    def most_tasks(self) -> int:
        """How many tasks may be out at once: those of a round, or of a trial."""
        return max(len(self.state.games), 2 * len(self._trial_firsts))

    def warm_up(self) -> None:
        """Load the kernels of self-play, so that workers find them compiled."""
        rules = Rules(max_moves=1)
        trial_scores(search_over(self.state.incumbent, rules), 1, rules, self._random(_TRIAL))

    def run(self, cores: Cores, send: Send | None = None) -> Iterator[dict[str, Any] | None]:
        """Train, pausing wherever `state` may be saved.

        The learners use the `cores`. Games are played there too, unless `send` takes them away.
        It yields None after each round, and a report after each lap.
        """
        counts, send = self.state.counts, send or partial(cores.submit, perform, self.method)
        while len(counts.laps) < self._settings.laps:
            began = process_time()
            report = None
            if counts.harvested < self._lap_samples or len(self.state.pending.targets):
                self._collect_and_learn(cores, send)
            else:
                report = self._end_lap(send)
            counts.cpu_seconds += process_time() - began
            if report:
                counts.laps.append(report | {"cpu_seconds": round(counts.cpu_seconds, 1)})
            yield counts.laps[-1] if report else None

    @property
    def _lap_samples(self) -> int:
        return self.method.lap_samples(len(self.state.counts.laps), self._settings.laps)

    @property
    def _trial_firsts(self) -> range:
        at_once = _SLOW_GAMES_AT_ONCE if self._settings.trial_policy else _TRIAL_GAMES_AT_ONCE
        return range(0, self._settings.trial_games, at_once)

    def _result(self, task: Future[Done]) -> Any:
        done = task.result()
        if done.process != _THIS_PROCESS:  # whose time `run` counts
            self.state.counts.cpu_seconds += done.seconds
        return done.result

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

    def _collect_and_learn(self, cores: Cores, send: Send) -> None:
        state, counts = self.state, self.state.counts
        networks = [learner.network() for learner in state.learners]
        members = range(len(networks))
        shards = range(len(state.games) if counts.harvested < self._lap_samples else 0)
        # The longest tasks go first.
        learning = [cores.submit(self._learn, member, self.progress, cores) for member in members]
        collecting = [send(networks, self._collecting(shard)) for shard in shards]
        counts.squared_error += sum(task.result() for task in learning) / len(members)
        parts = [NO_SAMPLES]
        for shard, task in enumerate(collecting):
            samples, state.games[shard] = self._result(task)
            parts.append(samples)
        collected = Samples.joined(parts)
        counts.learned += len(state.pending.targets)
        counts.samples += len(state.pending.targets)
        counts.harvested += len(collected.targets)
        counts.rounds += 1
        state.pending = collected

    def _collecting(self, shard: int) -> Task:
        counts = self.state.counts
        seed = [self._settings.seed, _COLLECT, counts.rounds, shard]
        return partial(_collect, self.state.games[shard], len(counts.laps), seed)

    def _learn(self, member: int, progress: float, cores: Cores) -> float:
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
            squares += state.learners[member].learn(samples, rate, settings.weight_decay, cores)
        return squares * total / max(len(order), 1)

    def _end_lap(self, send: Send) -> dict[str, Any]:
        settings, state, counts = self._settings, self.state, self.state.counts
        lap, latest = len(counts.laps), [learner.network() for learner in state.learners]
        evaluated = send(latest, partial(_evaluate, [settings.seed, _EVALUATE, lap]))
        trials, policy = [], settings.trial_policy
        for first in self._trial_firsts:
            games = min(self._trial_firsts.step, settings.trial_games - first)
            trials.append(partial(_trial, policy, games, [settings.seed, _TRIAL, lap, first]))
        arms = [[send(arm, trial) for trial in trials] for arm in (latest, state.incumbent)]
        new, old = (_scores([self._result(task) for task in arm]) for arm in arms)
        lower = float(lower_bound((new - old).astype(np.float64), settings.confidence))
        report = {
            "lap": lap + 1,
            "samples": counts.samples,
            "rms_error": (counts.squared_error / max(counts.learned, 1)) ** 0.5,
            "mean_score": float(new.mean()),
            "incumbent_score": float(old.mean()),
            "lower": lower,
            "replaced": lower > 0,
            **self._result(evaluated),
        }
        if report["replaced"]:
            state.incumbent = latest
        counts.harvested, counts.learned, counts.squared_error = 0, 0, 0.0
        return report


def _collect(
    packed: np.ndarray, lap: int, seed: list[int], method: Method[Any], networks: Networks
) -> tuple[Samples, np.ndarray]:
    """Return a shard's samples, and the positions that its games have reached."""
    games = SelfPlay(Positions(packed.copy()), method.rules)
    samples = method.collect_samples(games, networks, lap, np.random.default_rng(seed))
    return samples, games.positions.packed


def _trial(
    policy: PolicySettings | None,
    games: int,
    seed: list[int],
    method: Method[Any],
    networks: Networks,
) -> tuple[np.ndarray, Terms | None]:
    """Return the scores of some trial games, and their luck if they are under a chosen `policy`."""
    rules, random = method.rules, np.random.default_rng(seed)
    if policy is None:
        return trial_scores(method.policy(networks), games, rules, random), None
    luck = LuckMeter(random.integers(2**32, size=games, dtype=np.uint32), networks, rules)
    player = with_model(policy, Model(networks)).build(rules)
    return trial_scores(player, games, rules, random, luck), luck.terms


def _scores(trials: list[tuple[np.ndarray, Any]]) -> np.ndarray:
    """Join the scores of one arm's `trials`, less their luck if it was measured."""
    parts, lucks = zip(*trials, strict=True)
    scores = np.concatenate(parts)
    if lucks[0] is None:
        return scores
    terms = Terms.join(list(lucks))
    return less_luck(scores, terms, fitted_weights(scores, terms))


def _evaluate(seed: list[int], method: Method[Any], networks: Networks) -> dict[str, float]:
    return method.evaluate(networks, np.random.default_rng(seed))
