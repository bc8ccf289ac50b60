"""What trials are compared on. Each trial gets a value on the same *units*, in the same order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from experiments.config.schema import Seeds
from experiments.kinds.audit.laboratory import Laboratory, chosen, columns_of
from experiments.kinds.audit.queries import ColumnQuery, QueryRunner
from experiments.kinds.tune.settings import TuneConfig
from experiments.playing.luck import adjust_arms
from experiments.statistics.bounds import FEWEST_SWITCHES, Estimate, clustered_mean
from experiments.statistics.summary import ADJUSTED, differences
from experiments.storage.game_store import Rows
from policies.learned.luck import Terms


class Measured(NamedTuple):
    """A policy on the first so many units.

    Attributes:
        values: float64[unit]: higher is better.
        ms_per_move: Its CPU time.
        unit_seconds: The CPU time of its part of one unit, whenever that was spent.
        lucky: If the values are luck-adjusted scores, their games and the luck of those.
    """

    values: np.ndarray
    ms_per_move: float
    unit_seconds: float
    lucky: tuple[Rows, Terms] | None = None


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

    def __init__(self, config: TuneConfig, lab: Laboratory, seeds: Seeds) -> None:
        self._config, self._lab = config, lab
        lab.workspace.ledger.record_played(config.seeds.block, f"tune {config.name}")
        self._moves, _ = lab.moves(config, seeds)
        self._judge = lab.judge_of(config)
        self._baseline = lab.query(ColumnQuery, "baseline", config.arms["baseline"], config.rules)
        QueryRunner([self._judge, self._baseline]).warm_up()  # compiling is not part of the budget

    @property
    def seconds(self) -> float:
        """The CPU time of the workers so far."""
        return self._lab.seconds

    def costs(self, policies: Sequence[ColumnQuery], positions: int) -> list[float]:
        """Return each policy's milliseconds a move, on a few of the player's `positions`."""
        choices = self._lab.choose(policies, self._moves.first(positions))
        return [1000 * float(each[:, -1].mean()) for each in choices]

    @abstractmethod
    def turn_round(self) -> None:
        """From now on, count units from the other end, which the search is least likely to know."""

    @abstractmethod
    def measure(self, policies: Sequence[ColumnQuery], units: int) -> list[Measured]:
        """Value each of the `policies` on the first so many `units`."""

    def gaps(self, one: Measured, other: Measured, units: int) -> np.ndarray:
        """Return how far `one` is ahead of the `other`, on each of the first so many `units`."""
        return one.values[:units] - other.values[:units]

    @abstractmethod
    def mean(self, values: np.ndarray, comparisons: int = 1) -> Estimate:
        """Estimate the mean of the first units' `values`, as one of so many `comparisons`."""


class ByAudit(Measure):
    """A unit is a position, and its value the judged gain over the baseline's column."""

    unit, moves_a_unit, first, least = "position", 1, 64, 256

    def __init__(self, config: TuneConfig, lab: Laboratory) -> None:
        super().__init__(config, lab, config.seeds)
        self.most = min(config.audit.positions, len(self._moves.seeds))
        self._moves = self._moves.first(self.most)

    def turn_round(self) -> None:
        self._moves = self._moves.at(slice(None, None, -1))

    def measure(self, policies: Sequence[ColumnQuery], units: int) -> list[Measured]:
        sample = self._moves.first(units)
        base, *choices = self._lab.choose([self._baseline, *policies], sample)
        judged = self._lab.judge(self._judge, sample, chosen([base, *choices]))
        shared = (judged.seconds + base[:, -1].sum()) / units / len(policies)
        return [
            Measured(gains.mean(axis=1), 1000 * seconds, seconds + shared)
            for each in choices
            for seconds in [float(each[:, -1].mean())]
            for gains in [judged.gains(columns_of(each), columns_of(base))]
        ]

    def mean(self, values: np.ndarray, comparisons: int = 1) -> Estimate:
        games = self._moves.seeds[: len(values)]
        return clustered_mean(values, games, comparisons, FEWEST_SWITCHES)


class ByGames(Measure):
    """A unit is a seed, and its value the game's score, adjusted for luck if the config asks."""

    unit, moves_a_unit, first, least = "game", 100, 2, 16

    def __init__(self, config: TuneConfig, lab: Laboratory) -> None:
        few = Seeds(config.seeds.start, min(config.seeds.games, self.least))  # only for `costs`
        super().__init__(config, lab, few)
        self.most, self._step = config.seeds.games, 1
        self._luck: dict[str, Terms] = {}  # of each policy's first units, by its key
        self._luck_seconds = 0.0  # for one game

    def turn_round(self) -> None:
        self._step, self._luck = -1, {}

    def measure(self, policies: Sequence[ColumnQuery], units: int) -> list[Measured]:
        start = self._config.seeds.start + (self.most - units if self._step < 0 else 0)
        config, measured = self._config, []
        for policy in policies:
            games = self._lab.play("candidate", policy.settings, config, Seeds(start, units))
            games = {name: column[:: self._step] for name, column in games.items()}
            seconds = float(games["seconds"].sum())
            cost = 1000 * seconds / int(games["moves"].sum())
            scores, lucky = games["score"], None
            if config.luck_adjust:
                terms = self._luck_of(policy, games)
                adjusted = adjust_arms({"candidate": games}, {"candidate": terms}, config.luck)
                scores, lucky = adjusted["candidate"][ADJUSTED], (games, terms)
                seconds += units * self._luck_seconds
            measured.append(Measured(scores.astype(float), cost, seconds / units, lucky))
        return measured

    def gaps(self, one: Measured, other: Measured, units: int) -> np.ndarray:
        """Adjust the two as a run adjusts its arms, so that luck which they share still cancels."""
        if not (one.lucky and other.lucky):
            return super().gaps(one, other, units)
        games, terms = {}, {}
        for arm, (rows, luck) in {"candidate": one.lucky, "baseline": other.lucky}.items():
            games[arm] = {name: column[:units] for name, column in rows.items()}
            terms[arm] = Terms(*(each[:units] for each in luck))
        arms = adjust_arms(games, terms, self._config.luck)
        return differences(arms["candidate"], arms["baseline"], ADJUSTED).astype(float)

    def mean(self, values: np.ndarray, comparisons: int = 1) -> Estimate:
        return clustered_mean(
            values, np.arange(len(values)), comparisons, min(len(values), self.least // 2)
        )

    def _luck_of(self, policy: ColumnQuery, games: Rows) -> Terms:
        """Return the luck of a policy's first `games`, measuring only those that are new."""
        known = self._luck.get(policy.key, Terms(np.zeros(0), np.zeros(0)))
        new = {name: column[len(known.discs) :] for name, column in games.items()}
        if count := len(new["seed"]):
            before, config = self.seconds, self._config
            luck = self._lab.workspace.luck(new, config.luck, config.rules, config.tape.source)
            known = self._luck[policy.key] = Terms.join([known, luck])
            self._luck_seconds = (self.seconds - before) / count
        return Terms(*(each[: len(games["seed"])] for each in known))
