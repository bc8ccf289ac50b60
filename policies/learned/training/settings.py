"""Settings of training, and of each way of making targets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from drop7.errors import SettingError, check_finite, check_whole
from drop7.rules import SIZE, Rules
from policies.learned.settings import UsesModel
from policies.learned.shape import MAX_MEMBERS, MAX_WIDTH, UNITS_AT_ONCE
from policies.policy import PolicySettings
from policies.rollout.parts import MAX_HORIZON, check_confidence
from policies.search.settings import check_search

if TYPE_CHECKING:
    from policies.learned.training.method import Method

_MOST = 1_000_000  # of games, batches and the like


def _check_share(setting: str, value: float) -> None:
    check_finite(setting, value, low=0)
    if value > 1:
        raise SettingError(setting, f"must be from 0 to 1, not {value!r}")


@dataclass(kw_only=True)
class MethodSettings(ABC):
    """A round plays `moves` moves in each of `shards` sets of `games` games."""

    fewest_members: ClassVar[int] = 1

    samples: int  # to learn from, over all laps
    shards: int
    games: int
    moves: int
    batch: int
    members: int = 1  # networks; of several, each leaves out its own share of the samples
    discount: float = 1.0  # of the points to come, for each move

    def __post_init__(self) -> None:
        check_whole("samples", self.samples, 1, 10**13)
        for name in ("shards", "games", "moves", "batch"):
            check_whole(name, getattr(self, name), 1, _MOST)
        if self.shards * self.games * self.moves > 10 * _MOST:
            raise SettingError("games", f"times shards and moves must be at most {10 * _MOST:,}")
        check_whole("members", self.members, self.fewest_members, MAX_MEMBERS)
        _check_share("discount", self.discount)

    @abstractmethod
    def build(self, rules: Rules) -> Method[Any]: ...


@dataclass(kw_only=True)
class TemporalSettings(MethodSettings):
    trace: float  # the lambda of TD(lambda)
    strata: int = SIZE  # reveal scenarios behind each target; 7 is exact for a single reveal

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_share("trace", self.trace)
        check_search(1, self.strata, 1)

    def build(self, rules: Rules) -> Method[Any]:
        from policies.learned.training.temporal import Temporal

        return Temporal(rules, self)


@dataclass(kw_only=True)
class LongOutcomeSettings(MethodSettings):
    tapes: int
    horizon: int
    held_out: int  # positions on which the ranking of columns is scored
    held_out_tapes: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("horizon", self.horizon, 2, MAX_HORIZON)
        for name in ("tapes", "held_out_tapes", "held_out"):
            check_whole(name, getattr(self, name), 1, 10_000)
        if self.discount != 1:
            raise SettingError("discount", "must be 1: a rollout's return is not discounted")

    def build(self, rules: Rules) -> Method[Any]:
        from policies.learned.training.long_outcomes import LongOutcomes

        return LongOutcomes(rules, self)


@dataclass(kw_only=True)
class ExpertSettings(MethodSettings):
    teacher: PolicySettings  # whose choices are learned first
    teacher_games: int
    depth: int  # of the search over the model, which teaches from the second lap on

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("teacher_games", self.teacher_games, 1, _MOST)
        check_whole("depth", self.depth, 2, 4)
        if not self.teacher.values_columns:
            raise SettingError("teacher", "must value its columns, as fair and learned do")

    def build(self, rules: Rules) -> Method[Any]:
        from policies.learned.training.expert import Expert

        return Expert(rules, self)


@dataclass(kw_only=True)
class FittedSettings(MethodSettings):
    fewest_members = 2

    base: PolicySettings  # the policy to improve on
    confidence: float
    threshold: float

    def __post_init__(self) -> None:
        super().__post_init__()
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)

    def build(self, rules: Rules) -> Method[Any]:
        from policies.learned.training.fitted import Fitted

        return Fitted(rules, self)


METHOD_KINDS: dict[str, type[MethodSettings]] = {
    "td": TemporalSettings,
    "long_outcomes": LongOutcomeSettings,
    "expert": ExpertSettings,
    "conservative": FittedSettings,
}


@dataclass(kw_only=True)
class TrainingSettings:
    """Everything that determines the weights."""

    method: MethodSettings
    rules: Rules
    start: UsesModel | None  # the model to train on from; None: random weights
    width: int
    laps: int
    rate: float  # Adam's
    rate_left: float  # the share of it that is left at the end; it falls linearly
    weight_decay: float
    trial_games: int  # of the lap's policy and of the incumbent, paired
    confidence: float  # one-sided, of the bound that replaces the incumbent
    seed: int

    def __post_init__(self) -> None:
        check_whole("width", self.width, UNITS_AT_ONCE, MAX_WIDTH)
        if self.width % UNITS_AT_ONCE:
            raise SettingError("width", f"must be a multiple of {UNITS_AT_ONCE}, not {self.width}")
        check_whole("laps", self.laps, 1, 10_000)
        _check_share("rate", self.rate)
        _check_share("rate_left", self.rate_left)
        _check_share("weight_decay", self.weight_decay)
        check_whole("trial_games", self.trial_games, 2, _MOST)
        check_confidence(self.confidence)
        check_whole("seed", self.seed, 0, 2**32 - 1)
