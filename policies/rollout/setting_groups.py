"""The groups of settings inside `RolloutSettings`: trigger, outcome, race, switch and others."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from drop7.errors import (
    SettingError,
    check_choice,
    check_confidence,
    check_finite,
    check_share,
    check_whole,
)
from drop7.rules import MAX_STRATA, SIZE
from policies.user.settings import OptionalCode, UserCode

MAX_HORIZON = 10_000
MAX_ROUNDS = 12
Guard = Literal["survival", "clears", "reveals"]
Measure = Literal["return", "moves", Guard]  # the outcomes of one rollout
Expected = bool | Literal["auto"]
Rule = Literal["bound", "mean", "python"]
TieFrame = Literal["canonical", "real"]
GUARDS = get_args(Guard)
_BUILT_IN_TESTS = {  # each with the value that turns it off
    "threshold": "0",
    "guards": "none",
    "best_of_several": "false",
    "moves_threshold": "none",
    "downside": "none",
    "finished": "false",
}


@dataclass(kw_only=True)
class TriggerSettings(UserCode):
    """A user's trigger. `NAME(positions)` gives bool[position]: the decisions to roll out."""


@dataclass(kw_only=True)
class OutcomeSettings:
    """How one rollout is scored, and how a column's rollouts make its value.

    A rollout's *return* is its points, plus `death` if the game ended or the weighted tail value if
    it did not.

    Attributes:
        death: Added if the game ended. None takes the tail's own death value, or 0 without a tail.
        tail_weight: Multiplies the tail's value of the position at the horizon.
        per_move: Added for each move that did not end the game.
        per_missed_move: Added for each move of the horizon that the game's end left unplayed.
        worst_weight: From 0 to 1. A column's value is its mean return, blended with this weight of
            the mean of its worst tapes.
        worst_share: The share of the tapes that count as the worst.
        expected: Whether later moves score the value that the continuation expected of them,
            instead of the points that their reveals brought. That lowers the variance. It needs a
            continuation that searches the tail one move deep. None turns it on if it is possible
            and the tail is learned. "auto" does so for a user's tail too, if the search has 7
            strata or more. That tail then sees boards mirrored as the search does, whereas True
            suits only a tail that gives mirror images the same value.
        played: With `expected`, how many moves at the start of a rollout score their actual points.
        fade: With `expected`, the weight of each further move relative to the one before: the
            lambda of TD(lambda).
    """

    death: float | None = None
    tail_weight: float = 1.0
    per_move: float = 0.0
    per_missed_move: float = 0.0
    worst_weight: float = 0.0
    worst_share: float = 0.25
    expected: Expected | None = False
    played: int = 1
    fade: float = 1.0

    def __post_init__(self) -> None:
        if self.death is not None:
            check_finite("death", self.death)
        for name in ("tail_weight", "per_move", "per_missed_move"):
            check_finite(name, getattr(self, name))
        if self.expected not in (True, False, None, "auto"):
            raise SettingError(
                "expected", f"must be True, False, None or 'auto', not {self.expected!r}"
            )
        check_whole("played", self.played, 1, MAX_HORIZON)
        for name in ("fade", "worst_weight", "worst_share"):
            check_share(name, getattr(self, name))


@dataclass(kw_only=True)
class RaceSettings(OptionalCode):
    """How tapes are shared out: they are played in rounds, and weak columns drop out between.

    With a `target`, a user's `NAME(returns, base)` takes the place of `halving`, `confidence` and
    `margin`. Its arguments are those of a switch rule, for the tapes played so far, and it gives
    bool[position, column]: the columns that play on.

    Attributes:
        rounds: How many rounds there are. Each doubles the tapes played so far. With 1, every
            column plays every tape.
        halving: Whether only the better half of the columns, but at least two, go on after each
            round.
        confidence: If given, a column is also dropped when a one-sided bound at this confidence
            puts it behind the leader.
        margin: With `confidence`, a column is dropped too if it could lead by at most this many
            points.
    """

    rounds: int = 1
    halving: bool = True
    confidence: float | None = None
    margin: float = 0.0

    def __post_init__(self) -> None:
        check_whole("rounds", self.rounds, 1, MAX_ROUNDS)
        check_finite("margin", self.margin, low=0)
        if self.confidence is not None:
            check_confidence(self.confidence)
        super().__post_init__()
        if self.in_use and self.rounds == 1:
            raise SettingError("rounds", "must be 2 or more, since the target acts between rounds")


@dataclass(kw_only=True)
class DownsideSettings:
    """A test that refuses a challenger that does much worse than the base on too many tapes.

    Attributes:
        points: A tape is bad if the challenger loses more than this many points on it.
        moves: A tape is also bad if the challenger loses more than this many moves on it.
        limit: The highest share of bad tapes allowed. It applies to Wilson's upper bound on that
            share, at the switch's confidence.
    """

    points: float = 100_000.0
    moves: int = 25
    limit: float = 0.1

    def __post_init__(self) -> None:
        check_finite("points", self.points, low=0)
        check_whole("moves", self.moves, 0, MAX_HORIZON)
        check_share("limit", self.limit)


@dataclass(kw_only=True)
class SwitchSettings(OptionalCode):
    """The switch rule: when a challenger replaces the base policy's column.

    A challenger's *gain* comes from the differences between its return and the base's on the same
    tapes. Of the challengers that pass every test, the one with the largest gain is played.

    Attributes:
        rule: "bound" takes a lower confidence bound on the mean difference as the gain. "mean"
            takes the mean itself. "python" leaves the choice to the `target`, a user's
            `NAME(returns, base)` that gives a column for each position. `returns` is
            float64[position, column, tape], NaN where not played, and `base` is int[position].
        confidence: The one-sided confidence of the bound, at least 0.5 and below 1.
        threshold: The points that the gain must exceed.
        guards: Outcomes whose mean must be no lower than the base's: any of "survival", "clears"
            and "reveals".
        best_of_several: Whether the confidence holds for all challengers at once, by Bonferroni's
            correction.
        moves_threshold: If given, the same bound or mean, taken on moves survived, must reach this.
        downside: If given, limits the share of tapes on which the challenger does much worse.
        finished: Whether every rollout of both columns must have ended its game within the horizon.
    """

    rule: Rule = "bound"
    confidence: float = 0.95
    threshold: float = 0.0
    guards: list[Guard] = field(default_factory=list)
    best_of_several: bool = False
    moves_threshold: float | None = None
    downside: DownsideSettings | None = None
    finished: bool = False

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, get_args(Rule))
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)
        if self.moves_threshold is not None:
            check_finite("moves_threshold", self.moves_threshold)
        for guard in self.guards:
            check_choice("guards", guard, GUARDS)
        self.guards = [guard for guard in GUARDS if guard in self.guards]  # one spelling a policy
        if self.in_use and self.rule != "python":
            raise SettingError("rule", f"must be python for a target to be used, not {self.rule}")
        if self.rule == "python":
            self._check_python()
        super().__post_init__()

    def _check_python(self) -> None:
        if not self.in_use:
            raise SettingError("target", "is needed with rule python; give FILE.py:NAME")
        usual = SwitchSettings()
        for name, off in _BUILT_IN_TESTS.items():
            if getattr(self, name) != getattr(usual, name):
                problem = f"is part of the built-in rule, not of rule python; set it to {off}"
                raise SettingError(name, problem)

    @property
    def further_tests(self) -> list[str]:
        """The names of the tests in use, apart from the threshold and the guards."""
        in_use = {
            "moves": self.moves_threshold is not None,
            "downside": self.downside is not None,
            "finished": self.finished,
        }
        return [test for test, used in in_use.items() if used]

    @property
    def favours_base(self) -> bool:
        """Whether the base's column can be played although another has the better mean."""
        return self.rule != "mean" or self.threshold != 0 or bool(self.guards or self.further_tests)


@dataclass(kw_only=True)
class ReplaySettings:
    """Quirks that only serve to replay a published program exactly. New work needs none.

    With these, the tapes are one stratified *panel* that the bound treats as independent. A policy
    without stages also rolls out forced moves and challengers outside the band, because the
    published counters include them.

    Attributes:
        panel_tag: The program's constant that turns a position's hash into the key of its tapes.
        reveal_tag: Its constant for the reveals under that key.
        disc_tag: Its constant for the next discs under that key.
        tie_frame: The board on which exact ties go to the centre first: "canonical" or "real".
        termwise: Whether means divide each term before adding, which changes their last bits.
        stride: The tapes are evenly spaced ones from a panel this many times as large.
    """

    panel_tag: int
    reveal_tag: int
    disc_tag: int
    tie_frame: TieFrame = "canonical"
    termwise: bool = True
    stride: int = 1

    def __post_init__(self) -> None:
        for name in ("panel_tag", "reveal_tag", "disc_tag"):
            check_whole(name, getattr(self, name), 0, 2**32 - 1)
        check_whole("stride", self.stride, 1, MAX_STRATA)
        check_choice("tie_frame", self.tie_frame, get_args(TieFrame))


@dataclass(kw_only=True)
class StageSettings:
    """An early stage of a decision, which eliminates challengers before the last stage.

    Attributes:
        tapes: The stage's tapes. None takes the policy's own setting.
        horizon: Its horizon. None takes the policy's own.
        salt: Its salt. None takes the policy's own.
        replay: Its replay quirks. None takes the policy's own.
        switch: A challenger that fails this rule is eliminated. None applies no such test.
        keep: How many of the best remaining columns go on. The base's column goes on in any case.
        rank: The outcomes whose means say which are best: any of "return", "moves", "survival",
            "clears" and "reveals". Later ones break ties.
    """

    tapes: int | None = None
    horizon: int | None = None
    salt: int | None = None
    replay: ReplaySettings | None = None
    switch: SwitchSettings | None = None
    keep: int = SIZE
    rank: list[Measure] = field(default_factory=lambda: ["return"])

    def __post_init__(self) -> None:
        check_whole("keep", self.keep, 1, SIZE)
        for measure in [*map(str, self.rank)] or [""]:
            check_choice("rank", measure, get_args(Measure))
