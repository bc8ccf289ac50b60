"""Asks Optuna which settings to try next, and tells it how they did."""

import warnings
from collections.abc import Iterable

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.samplers import RandomSampler, TPESampler

from experiments.kinds.tune.settings import Draws, Space, as_overrides
from experiments.kinds.tune.space import Dimension

_RANDOM_TRIALS = 24  # before the sampler follows its model
_REPEATS, _RANDOM_REPEATS = 3, 200  # in a row, before trying at random, and before giving up


class Proposer:
    """An Optuna study in memory, which never proposes a point twice.

    Args:
        space: Where it searches.
        seed: The seed of its sampler.
        earlier: The trials that it did not propose, each with its score if it has one.
    """

    def __init__(
        self, space: Space, seed: int, earlier: Iterable[tuple[Draws, float | None]]
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._space, earlier = space, [each for each in earlier if each[0]]
        self._distributions = {key: _distribution(x) for key, x in space.dimensions.items()}
        self._random = RandomSampler(seed + len(earlier))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            self._model = TPESampler(
                n_startup_trials=_RANDOM_TRIALS,
                multivariate=True,
                constant_liar=True,  # spreads the trials that race together
                seed=seed + len(earlier),
            )
        self._study = optuna.create_study(direction="maximize")
        self._asked: dict[str, optuna.Trial | None] = {}  # None once it needs no telling
        for draws, score in earlier:
            self._asked[self._name(draws)] = None
            if score is not None:
                self._add(draws, score)

    def ask(self) -> Draws | None:
        """Return a new point, or None if the space seems to have none left."""
        for repeats in range(_REPEATS + _RANDOM_REPEATS):
            self._study.sampler = self._model if repeats < _REPEATS else self._random
            trial = self._study.ask(self._distributions)
            if (name := self._name(trial.params)) not in self._asked:
                self._asked[name] = trial
                return trial.params
            self._study.tell(trial, state=optuna.trial.TrialState.FAIL)  # which samplers ignore
        return None

    def tell(self, draws: Draws, score: float) -> None:
        """Give the `score` of a point. The sampler looks only at the order of the scores."""
        if not draws:  # it lies outside the space
            return
        if trial := self._asked[self._name(draws)]:
            self._study.tell(trial, score)
        else:
            self._add(draws, score)

    def _add(self, draws: Draws, score: float) -> None:
        trial = optuna.create_trial(params=draws, distributions=self._distributions, value=score)
        self._study.add_trial(trial)

    def _name(self, draws: Draws) -> str:
        return " ".join(as_overrides(self._space.values(draws)))


def _distribution(dimension: Dimension) -> BaseDistribution:
    if not dimension.is_ordered:
        return CategoricalDistribution(range(len(dimension.choices)))
    if dimension.is_whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
