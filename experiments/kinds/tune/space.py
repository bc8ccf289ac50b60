"""The values that tuned settings can take, in Hydra's grammar, and Optuna's proposals of them."""

import math
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep
from hydra.errors import HydraException

from drop7.errors import SettingError
from experiments.config.notation import brief
from experiments.config.overrides import parse_overrides

_DIGITS = 4  # significant ones of a real value, so that it is easy to type again
_RANDOM_TRIALS = 24  # before the sampler follows its model
_REPEATS, _RANDOM_REPEATS = 3, 200  # in a row, before trying at random, and before giving up
_HAS_INTERVAL = re.compile(r"\w+\((.*[(,= ])?interval\(|interval\(")

Draws = dict[str, float]  # by setting; empty for untuned settings that lie outside the space


@dataclass(frozen=True)
class Dimension:
    """One tuned setting. A sampler picks a *draw* from `low` to `high`, which gives its value.

    Attributes:
        text: The sweep, as an override would say it.
        low: The least draw. Draws are whole if this is an int.
        high: The greatest draw.
        log: Whether draws are spread evenly in their logarithm.
        choices: If the values are listed, the list. A draw is then an index.
    """

    text: str
    low: float
    high: float
    log: bool = False
    choices: tuple[Any, ...] = ()

    @property
    def is_whole(self) -> bool:
        """Whether draws are whole numbers."""
        return isinstance(self.low, int)

    @property
    def is_ordered(self) -> bool:
        """Whether near draws give near values."""
        return all(type(each) in (int, float) for each in self.choices)

    def value(self, draw: float) -> Any:
        """Return the setting's value at this `draw`."""
        if self.choices:
            return self.choices[int(draw)]
        if self.is_whole:
            return int(draw)
        return min(max(float(f"{draw:.{_DIGITS}g}"), self.low), self.high)

    def draw_of(self, value: Any) -> float | None:
        """Return the draw that gives this `value`, if there is one."""
        if self.choices:
            matches = (each == value or brief(each) == brief(value) for each in self.choices)
            return next((index for index, match in enumerate(matches) if match), None)
        if type(value) not in (int, float) or not self.low <= value <= self.high:
            return None
        return int(value) if self.is_whole else value

    def at(self, share: float) -> float:
        """Return the draw that lies this `share` of the way from `low` to `high`."""
        draw = self.low + share * (self.high - self.low)
        return round(draw) if self.is_whole else draw


def listing(values: list[Any]) -> Dimension:
    """Return the dimension of these `values`. Numbers are put in order."""
    choices = list({id(x) if callable(x) else brief(x): x for x in values}.values())
    if all(type(each) in (int, float) for each in choices):
        choices.sort()
    return Dimension(",".join(map(brief, choices)), 0, len(choices) - 1, choices=tuple(choices))


def read_dimension(word: str) -> tuple[str, Dimension | None]:
    """Return the setting of an override, and its dimension unless it has a single value."""
    fixed, swept = parse_overrides([word], multirun=True)
    [key], text = fixed | swept, word.partition("=")[2]
    if swept:
        return key, listing(swept[key])
    if key.startswith("tune.space") or not _HAS_INTERVAL.match(text):
        return key, None
    try:
        sweep = OverridesParser.create().parse_override(f"key={text}").value()
    except (HydraException, OverflowError, ValueError):
        sweep = None
    if not isinstance(sweep, IntervalSweep):
        example = "interval(0.5,0.99), int(interval(2,8)) or tag(log,int(interval(7,700)))"
        raise SettingError(key, f"cannot be tuned over {text}; write, for example, {example}")
    low, high = cast(float, sweep.start), cast(float, sweep.end)
    if not -math.inf < low < high < math.inf:
        raise SettingError(key, f"needs an interval from a lower number to a higher, not {text}")
    if sweep.tags - {"log"} or (sweep.tags and low <= 0):
        raise SettingError(key, f"can be tagged only as log, and only above 0, unlike {text}")
    return key, Dimension(text, low, high, log=bool(sweep.tags))


class Proposer:
    """An Optuna study in memory, which never proposes a point twice.

    Args:
        dimensions: Where it searches.
        lacking: Gives the settings that do not apply at a point.
        seed: The seed of its sampler.
        earlier: The trials that it did not propose, each with its score if it has one.
    """

    def __init__(
        self,
        dimensions: Mapping[str, Dimension],
        lacking: Callable[[Draws], Collection[str]],
        seed: int,
        earlier: Iterable[tuple[Draws, float | None]],
    ) -> None:
        import optuna  # an extra, which a saved tuning does not need

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._dimensions, earlier = dimensions, [each for each in earlier if each[0]]
        self._lacking = lacking
        self._distributions = {key: _distribution(x) for key, x in dimensions.items()}
        self._random = optuna.samplers.RandomSampler(seed + len(earlier))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            self._model = optuna.samplers.TPESampler(
                n_startup_trials=_RANDOM_TRIALS,
                multivariate=True,
                constant_liar=True,  # spreads the trials that race together
                seed=seed + len(earlier),
            )
        self._study = optuna.create_study(direction="maximize")
        self._asked: dict[object, optuna.Trial | None] = {}  # by point; None if it is another's
        for draws, score in earlier:
            self._asked[self._point(draws)] = None
            if score is not None:
                self.tell(draws, score)

    def ask(self) -> Draws | None:
        """Return a new point, or None if the space seems to have none left."""
        from optuna.trial import TrialState

        for repeats in range(_REPEATS + _RANDOM_REPEATS):
            self._study.sampler = self._model if repeats < _REPEATS else self._random
            trial = self._study.ask(self._distributions)
            if (point := self._point(trial.params)) not in self._asked:
                self._asked[point] = trial
                return trial.params
            self._study.tell(trial, state=TrialState.FAIL)  # which samplers ignore
        return None

    def tell(self, draws: Draws, score: float) -> None:
        """Give the `score` of a point. The sampler looks only at the order of the scores."""
        from optuna import create_trial

        if not draws:  # it lies outside the space
            return
        if trial := self._asked[self._point(draws)]:
            self._study.tell(trial, score)
        else:
            known = create_trial(params=draws, distributions=self._distributions, value=score)
            self._study.add_trial(known)

    def _point(self, draws: Draws) -> tuple[tuple[str, float], ...]:
        """Draws that give the same values to the settings that apply are one point."""
        lacking = self._lacking(draws)
        own = ((key, each) for key, each in self._dimensions.items() if key not in lacking)
        return tuple((key, draws[key] if x.choices else x.value(draws[key])) for key, x in own)


def _distribution(dimension: Dimension) -> Any:
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    if not dimension.is_ordered:
        return CategoricalDistribution(range(len(dimension.choices)))
    if dimension.is_whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)
