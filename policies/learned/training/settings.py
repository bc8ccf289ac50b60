"""Settings of training, and of each way of making targets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, get_args

from drop7.errors import (
    SettingError,
    check_choice,
    check_confidence,
    check_finite,
    check_share,
    check_whole,
)
from drop7.rules import SIZE, Rules
from policies.later import added_later
from policies.learned.settings import UsesModel
from policies.learned.shape import MAX_MEMBERS, MAX_WIDTH, UNITS_AT_ONCE
from policies.policy import PolicySettings
from policies.rollout.setting_groups import MAX_HORIZON
from policies.rollout.settings import may_value_columns
from policies.search.settings import check_search

if TYPE_CHECKING:
    from policies.learned.training.method import Method

_MOST = 1_000_000  # of games, batches and the like
Target = Literal["values", "return"]


@dataclass(kw_only=True)
class MethodSettings(ABC):
    """The settings that all training methods share.

    A training round plays `moves` moves in each of `shards` sets of `games` games.

    Attributes:
        samples: How many samples to learn from, over all laps.
        shards: Sets of games. Each is one task for a worker.
        games: Games in each shard.
        moves: Positions of each game that give samples in a round.
        batch: Samples in each step of the optimiser.
        members: How many networks to train. Of several, each leaves out its own share of the
            samples.
        discount: Multiplies the points still to come, for each move.
    """

    fewest_members: ClassVar[int] = 1

    samples: int
    shards: int
    games: int
    moves: int
    batch: int
    members: int = 1
    discount: float = 1.0

    def __post_init__(self) -> None:
        check_whole("samples", self.samples, 1, 10**13)
        for name in ("shards", "games", "moves", "batch"):
            check_whole(name, getattr(self, name), 1, _MOST)
        if self.shards * self.games * self.moves > 10 * _MOST:
            raise SettingError("games", f"times shards and moves must be at most {10 * _MOST:,}")
        check_whole("members", self.members, self.fewest_members, MAX_MEMBERS)
        check_share("discount", self.discount)

    @abstractmethod
    def build(self, rules: Rules) -> Method[Any]:
        """Make the method, for games under these `rules`."""


@dataclass(kw_only=True)
class TemporalSettings(MethodSettings):
    """Temporal-difference learning from self-play. It has the `MethodSettings` too.

    Attributes:
        trace: The lambda of TD(lambda).
        strata: Samples of the reveals behind each target. 7 is exact for a single reveal.
    """

    trace: float
    strata: int = SIZE

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("trace", self.trace)
        check_search(1, self.strata, 1)

    def build(self, rules: Rules) -> Method[Any]:
        """Make the method, for games under these `rules`."""
        from policies.learned.training.temporal import Temporal

        return Temporal(rules, self)


@dataclass(kw_only=True)
class LongOutcomeSettings(MethodSettings):
    """Learning from rollouts of every legal column. It has the `MethodSettings` too.

    Attributes:
        tapes: Rollouts of each column.
        horizon: Moves in a rollout.
        held_out: How many fresh positions the ranking of columns is scored on, after each lap.
        held_out_tapes: Rollouts of each column of those positions.
    """

    tapes: int
    horizon: int
    held_out: int
    held_out_tapes: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("horizon", self.horizon, 2, MAX_HORIZON)
        for name in ("tapes", "held_out_tapes", "held_out"):
            check_whole(name, getattr(self, name), 1, 10_000)
        if self.discount != 1:
            raise SettingError("discount", "must be 1: a rollout's return is not discounted")

    def build(self, rules: Rules) -> Method[Any]:
        """Make the method, for games under these `rules`."""
        from policies.learned.training.long_outcomes import LongOutcomes

        return LongOutcomes(rules, self)


@dataclass(kw_only=True)
class ExpertSettings(MethodSettings):
    """Expert iteration: learning from a stronger search. It has the `MethodSettings` too.

    Attributes:
        teacher: The policy whose choices are learned in the first lap. It must value its columns.
        teacher_games: How many games the teacher plays.
        depth: The depth of the search over the model, which teaches from the second lap on.
    """

    teacher: PolicySettings
    teacher_games: int
    depth: int

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("teacher_games", self.teacher_games, 1, _MOST)
        check_whole("depth", self.depth, 2, 4)
        if not may_value_columns(self.teacher):
            raise SettingError("teacher", "must value its columns, as fair and learned do")

    def build(self, rules: Rules) -> Method[Any]:
        """Make the method, for games under these `rules`."""
        from policies.learned.training.expert import Expert
        from policies.rollout.candidates import check_gives_values

        if not self.teacher.values_columns:  # a user's policy, which has to be asked
            check_gives_values(self.teacher.build(rules), "method.teacher")
        return Expert(rules, self)


@dataclass(kw_only=True)
class FittedSettings(MethodSettings):
    """Conservative fitted policy iteration, for an ensemble. It has the `MethodSettings` too.

    Attributes:
        base: The policy to improve on.
        confidence: The one-sided confidence of the ensemble's bound, as in `ConservativeSettings`.
        threshold: The points that the bound must exceed.
    """

    fewest_members = 2

    base: PolicySettings
    confidence: float
    threshold: float

    def __post_init__(self) -> None:
        super().__post_init__()
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)

    def build(self, rules: Rules) -> Method[Any]:
        """Make the method, for games under these `rules`."""
        from policies.learned.training.fitted import Fitted

        return Fitted(rules, self)


@dataclass(kw_only=True)
class SupervisedSettings(MethodSettings):
    """Supervised learning from a table. It has the `MethodSettings` too.

    Making one reads and checks the table.

    Attributes:
        data: A Parquet or CSV file, or a folder of them, with a row for each decision.
        target: "return" labels each row's board with the points that its game went on to score.
            "values" labels the board after each column with the policy's value of that column.
            None takes the values if the table has them on the scale of its returns, and
            refuses a table whose rows do not agree on that.
        held_out: The share of the games that are only scored, and never learned from.
        epochs: How often a row is learned from, on average. `samples` is a further limit.
    """

    data: str
    target: Target | None
    held_out: float
    epochs: int

    def __post_init__(self) -> None:
        from policies.learned.training.decisions import read_decisions

        super().__post_init__()
        if self.target is not None:
            check_choice("target", self.target, get_args(Target))
        if not 0 < self.held_out < 1:
            raise SettingError("held_out", f"must be above 0 and below 1, not {self.held_out!r}")
        check_whole("epochs", self.epochs, 1, _MOST)
        if self.discount != 1:
            raise SettingError("discount", "must be 1: a table's points are not discounted")
        if not self.data:
            raise SettingError("data", "is needed: a table, as from `drop7 export --out FILE`")
        self.table = read_decisions(self.data)
        self._check_target()
        games = self.table.games[self.table.labelled(self.target_in_use)]
        if not len(games):
            raise SettingError("target", f"is {self.target_in_use}, and {self.data} has none")
        if games.min() == games.max():
            raise SettingError("data", f"{self.data}: has one game, and one more must be held out")

    def _check_target(self) -> None:
        table = self.table
        if self.target != "return" and table.mixes_scales:
            raise SettingError(
                "data",
                f"{self.data}: mixes values that are points to come, as learned's are, with values "
                "on another scale, as fair's are; keep one kind, or set method.target=return",
            )
        valued, returns = table.labelled("values"), table.labelled("return")
        left_out = ~valued & returns & ~table.optional
        if self.target_in_use == "return":
            left_out = valued & ~returns
        if self.target is None and left_out.any():
            raise SettingError(
                "target",
                f"is needed: of the {len(valued):,} rows of {self.data}, {valued.sum():,} have "
                f"values and {returns.sum():,} have a return; set method.target=values or "
                "method.target=return",
            )

    @property
    def target_in_use(self) -> str:
        """The `target`, with None settled."""
        return self.target or ("values" if self.table.values_are_points else "return")

    def build(self, rules: Rules) -> Method[Any]:
        """Make the method, for games under these `rules`."""
        from policies.learned.training.supervised import Supervised

        return Supervised(rules, self)


METHOD_KINDS: dict[str, type[MethodSettings]] = {
    "td": TemporalSettings,
    "long_outcomes": LongOutcomeSettings,
    "expert": ExpertSettings,
    "conservative": FittedSettings,
    "fit": SupervisedSettings,
}


@dataclass(kw_only=True)
class TrainingSettings:
    """Everything that determines the weights that a training gives.

    Attributes:
        method: How the targets are made.
        rules: The rules of the training games.
        start: The model to train on from. None starts from random weights.
        width: Units in the network's first layer, a multiple of 64.
        laps: Iterations. Each ends with a trial against the incumbent, the best model so far.
        rate: Adam's learning rate.
        rate_left: The share of the rate that is left at the end. It falls linearly.
        weight_decay: AdamW's weight decay.
        trial_games: The paired games of each trial.
        trial_policy: Plays the trials, with the networks on trial in place of each model that it
            names. Its scores are luck-adjusted. None takes the method's own policy, and raw scores.
        confidence: The one-sided confidence of the bound by which a lap replaces the incumbent.
        seed: The seed of all chance in training. It is unrelated to the seeds of games.
    """

    method: MethodSettings
    rules: Rules
    start: UsesModel | None
    width: int
    laps: int
    rate: float
    rate_left: float
    weight_decay: float
    trial_games: int
    trial_policy: PolicySettings | None = added_later(None, saved=False)
    confidence: float
    seed: int

    def __post_init__(self) -> None:
        check_whole("width", self.width, UNITS_AT_ONCE, MAX_WIDTH)
        if self.width % UNITS_AT_ONCE:
            raise SettingError("width", f"must be a multiple of {UNITS_AT_ONCE}, not {self.width}")
        check_whole("laps", self.laps, 1, 10_000)
        for name in ("rate", "rate_left", "weight_decay"):
            check_share(name, getattr(self, name))
        check_whole("trial_games", self.trial_games, 2, _MOST)
        check_confidence(self.confidence)
        check_whole("seed", self.seed, 0, 2**32 - 1)
