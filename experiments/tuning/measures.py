"""What trials are compared on. Each trial gets a value on the same *units*, in the same order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from experiments.auditing.laboratory import Laboratory, chosen, columns_of, judge_of
from experiments.auditing.oracles import Chooser, Consultant
from experiments.auditing.sample import Sample
from experiments.config.schema import Seeds
from experiments.statistics.clustered import ClusteredMean, clustered_mean
from experiments.tuning.settings import TuneConfig


class Measured(NamedTuple):
    """A policy on the first so many units.

    Attributes:
        values: float64[unit]: higher is better.
        ms_per_move: Its CPU time.
        unit_seconds: The CPU time of its part of one unit, whenever that was spent.
    """

    values: np.ndarray
    ms_per_move: float
    unit_seconds: float


class Measure(ABC):
    """Values policies on a growing number of units. All that it computes is stored.

    Attributes:
        unit: What a unit is called.
        moves_a_unit: Roughly how many moves a policy makes for one unit.
        first: How many units a race starts on.
        least: How many a trial must have before it is dropped for being behind.
        most: How many there are.
    """

    unit: str
    moves_a_unit: int
    first: int
    least: int
    most: int

    def __init__(self, config: TuneConfig, lab: Laboratory) -> None:
        self._config, self._lab = config, lab
        self._moves, _ = lab.moves(config)
        self._judge = judge_of(config)
        self._baseline = Chooser("baseline", config.arms["baseline"], config.rules)
        Consultant([self._judge, self._baseline]).warm_up()  # compiling is not part of the budget

    @property
    def seconds(self) -> float:
        """The CPU time of the workers so far."""
        return self._lab.seconds

    def costs(self, policies: Sequence[Chooser], positions: int) -> list[float]:
        """Return each policy's milliseconds a move, on a few of the player's `positions`."""
        answers = self._lab.ask(policies, self._moves.first(positions))
        return [1000 * float(each[:, -1].mean()) for each in answers]

    @abstractmethod
    def turn_round(self) -> None:
        """From now on, count units from the other end, which the search is least likely to know."""

    @abstractmethod
    def measure(self, policies: Sequence[Chooser], units: int) -> list[Measured]:
        """Value each of the `policies` on the first so many `units`."""

    @abstractmethod
    def mean(self, values: np.ndarray) -> ClusteredMean:
        """Estimate the mean of `values`, which belong to the first so many units."""


class ByAudit(Measure):
    """A unit is a position, and its value the judged gain over the baseline's column."""

    unit, moves_a_unit, first, least = "position", 1, 64, 256

    def __init__(self, config: TuneConfig, lab: Laboratory) -> None:
        super().__init__(config, lab)
        self.most = min(config.audit.positions, len(self._moves.seeds))
        self._moves = self._moves.first(self.most)

    def turn_round(self) -> None:
        self._moves = Sample(*(each[::-1].copy() for each in self._moves))

    def measure(self, policies: Sequence[Chooser], units: int) -> list[Measured]:
        sample = self._moves.first(units)
        base, *answers = self._lab.ask([self._baseline, *policies], sample)
        judged = self._lab.judge(self._judge, sample, chosen([*map(columns_of, [base, *answers])]))
        shared = (judged.seconds + base[:, -1].sum()) / units / len(policies)
        return [
            Measured(gains.mean(axis=1), 1000 * seconds, seconds + shared)
            for each in answers
            for seconds in [float(each[:, -1].mean())]
            for gains in [judged.gains(columns_of(each), columns_of(base))]
        ]

    def mean(self, values: np.ndarray) -> ClusteredMean:
        return clustered_mean(values, self._moves.seeds[: len(values)])


class ByGames(Measure):
    """A unit is a seed, and its value the game's raw score."""

    unit, moves_a_unit, first, least = "game", 100, 2, 16

    def __init__(self, config: TuneConfig, lab: Laboratory) -> None:
        few = Seeds(config.seeds.start, min(config.seeds.games, self.least))  # only for `costs`
        super().__init__(replace(config, seeds=few), lab)
        lab.ledger.record_played(config.seeds.block, f"tune {config.name}")
        self._config, self.most, self._step = config, config.seeds.games, 1

    def turn_round(self) -> None:
        self._step = -1

    def measure(self, policies: Sequence[Chooser], units: int) -> list[Measured]:
        start = self._config.seeds.start + (self.most - units if self._step < 0 else 0)
        config = replace(self._config, seeds=Seeds(start, units))
        measured = []
        for policy in policies:
            games = self._lab.play(config, policy.settings)
            seconds = float(games["seconds"].sum())
            cost = 1000 * seconds / int(games["moves"].sum())
            measured.append(
                Measured(games["score"][:: self._step].astype(float), cost, seconds / units)
            )
        return measured

    def mean(self, values: np.ndarray) -> ClusteredMean:
        return clustered_mean(values, np.arange(len(values)))
