"""The groups of settings that a rollout policy is made of."""

from dataclasses import dataclass, field

from drop7.errors import SettingError, check_choice, check_finite, check_whole
from drop7.rules import MAX_STRATA, SIZE

MAX_HORIZON = 10_000
MAX_ROUNDS = 12
MEASURES = ("return", "moves", "survival", "clears", "reveals")  # of one rollout
GUARDS = ("survival", "clears", "reveals")


def check_confidence(confidence: float) -> None:
    check_finite("confidence", confidence)
    if not 0.5 <= confidence < 1:
        raise SettingError("confidence", f"must be at least 0.5 and below 1, not {confidence!r}")


def _check_share(name: str, share: float) -> None:
    check_finite(name, share)
    if not 0 <= share <= 1:
        raise SettingError(name, f"must be from 0 to 1, not {share!r}")


@dataclass(kw_only=True)
class OutcomeSettings:
    """One rollout is worth its points, plus `death` if it ended or the weighted tail if not."""

    death: float | None = None  # None: the tail's own death value, or 0 without a tail
    tail_weight: float = 1.0
    per_move: float = 0.0  # added for each move that did not end the game
    per_missed_move: float = 0.0  # added for each move of the horizon that death left unplayed
    # A column is worth its mean, but for this weight on the mean of its worst share of tapes.
    worst_weight: float = 0.0
    worst_share: float = 0.25
    # Count each move after the first `played` at the value that the continuation expected of it,
    # in place of what its reveals brought. None: if that is possible, and the tail is learned.
    expected: bool | None = False
    played: int = 1
    fade: float = 1.0  # with `expected`: each further move's weight against the one before

    def __post_init__(self) -> None:
        if self.death is not None:
            check_finite("death", self.death)
        for name in ("tail_weight", "per_move", "per_missed_move"):
            check_finite(name, getattr(self, name))
        check_whole("played", self.played, 1, MAX_HORIZON)
        for name in ("fade", "worst_weight", "worst_share"):
            _check_share(name, getattr(self, name))


@dataclass(kw_only=True)
class RaceSettings:
    """The tapes are played in rounds, each doubling them; between rounds, candidates drop out."""

    rounds: int = 1
    halving: bool = True  # keep the better half, but two at least
    confidence: float | None = None  # also drop any column that this bound puts behind the leader
    margin: float = 0.0  # with `confidence`: or that could lead by no more than these points

    def __post_init__(self) -> None:
        check_whole("rounds", self.rounds, 1, MAX_ROUNDS)
        check_finite("margin", self.margin, low=0)
        if self.confidence is not None:
            check_confidence(self.confidence)


@dataclass(kw_only=True)
class DownsideSettings:
    """A tape is bad if the challenger loses more than `points`, or more than `moves`, on it."""

    points: float = 100_000.0
    moves: int = 25
    limit: float = 0.1  # on Wilson's upper bound for the bad share, at the switch's confidence

    def __post_init__(self) -> None:
        check_finite("points", self.points, low=0)
        check_whole("moves", self.moves, 0, MAX_HORIZON)
        _check_share("limit", self.limit)


@dataclass(kw_only=True)
class SwitchSettings:
    """When a challenger replaces the base policy's column."""

    rule: str = "bound"  # "bound": by the lower bound of its paired gain; "mean": by best mean
    confidence: float = 0.95  # one-sided, of the bound
    threshold: float = 0.0  # points that the bound, or the mean gain, must exceed
    guards: list[str] = field(default_factory=list)  # of GUARDS: means that must not fall
    best_of_several: bool = False  # the confidence holds for all challengers at once
    moves_threshold: float | None = None  # that the same bound or mean, on lifetime, must reach
    downside: DownsideSettings | None = None
    finished: bool = False  # every rollout of both columns must have ended within the horizon

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, ("bound", "mean"))
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)
        if self.moves_threshold is not None:
            check_finite("moves_threshold", self.moves_threshold)
        for guard in self.guards:
            check_choice("guards", guard, GUARDS)
        self.guards = [guard for guard in GUARDS if guard in self.guards]  # one spelling a policy

    @property
    def further_tests(self) -> list[str]:
        """Those in use, beyond the return and the guards."""
        in_use = {
            "moves": self.moves_threshold is not None,
            "downside": self.downside is not None,
            "finished": self.finished,
        }
        return [test for test, used in in_use.items() if used]

    @property
    def favours_base(self) -> bool:
        """Whether the base's column can be played although another has the better mean."""
        return self.rule == "bound" or self.threshold != 0 or bool(self.guards + self.further_tests)


@dataclass(kw_only=True)
class ReplaySettings:
    """Quirks that only serve to replay a published program.

    With these, the tapes are one stratified panel that the bound treats as independent, and
    challengers outside the band are rolled out for the counters' sake.
    """

    panel_tag: int
    reveal_tag: int
    disc_tag: int
    tie_frame: str = "canonical"  # "real": exact ties go centre-first on the unmirrored board
    termwise: bool = True  # means divide each term before adding
    stride: int = 1  # the tapes are evenly spaced ones of a panel this many times as large

    def __post_init__(self) -> None:
        for name in ("panel_tag", "reveal_tag", "disc_tag"):
            check_whole(name, getattr(self, name), 0, 2**32 - 1)
        check_whole("stride", self.stride, 1, MAX_STRATA)
        check_choice("tie_frame", self.tie_frame, ("canonical", "real"))


@dataclass(kw_only=True)
class StageSettings:
    """A pass before the last, which only eliminates. None takes the policy's own setting."""

    tapes: int | None = None
    horizon: int | None = None
    salt: int | None = None
    replay: ReplaySettings | None = None
    switch: SwitchSettings | None = None  # a challenger that fails it is out. None: no such test
    keep: int = SIZE  # then the best so many columns go on, and the base's in any case
    rank: list[str] = field(default_factory=lambda: ["return"])  # later means break ties

    def __post_init__(self) -> None:
        check_whole("keep", self.keep, 1, SIZE)
        for measure in self.rank or [""]:
            check_choice("rank", measure, MEASURES)
