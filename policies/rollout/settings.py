"""Settings of the rollout policy. Every named rollout variant is one choice of these."""

from dataclasses import dataclass, field, replace

from drop7.errors import SettingError, check_choice, check_finite, check_whole
from drop7.rules import MAX_STRATA, SIZE, Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.policy import Policy, PolicySettings

MAX_HORIZON = 10_000
MAX_ROUNDS = 12
_FIRST_ROUND = SIZE  # tapes at least, or a column would be dropped before meeting every disc
GUARDS = ("survival", "clears", "reveals")
BLOCK_SIZES = (1, 7, 49, 343)


def check_confidence(confidence: float) -> None:
    check_finite("confidence", confidence)
    if not 0.5 <= confidence < 1:
        raise SettingError("confidence", f"must be at least 0.5 and below 1, not {confidence!r}")


@dataclass(kw_only=True)
class OutcomeSettings:
    """One rollout is worth its points, plus `death` if it ended or the weighted tail if not."""

    death: float | None = None  # None: the tail's own death value, or 0 without a tail
    tail_weight: float = 1.0
    # Count each move after the first `played` at the value that the continuation expected of it,
    # in place of what its reveals brought. None: if that is possible, and the tail is learned.
    expected: bool | None = False
    played: int = 1
    fade: float = 1.0  # with `expected`: each further move's weight against the one before

    def __post_init__(self) -> None:
        if self.death is not None:
            check_finite("death", self.death)
        check_finite("tail_weight", self.tail_weight)
        check_whole("played", self.played, 1, MAX_HORIZON)
        check_finite("fade", self.fade, low=0)
        if self.fade > 1:
            raise SettingError("fade", f"must be from 0 to 1, not {self.fade!r}")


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
class SwitchSettings:
    """When a challenger replaces the base policy's column."""

    rule: str = "bound"  # "bound": by the lower bound of its paired gain; "mean": by best mean
    confidence: float = 0.95  # one-sided, of the bound
    threshold: float = 0.0  # points that the bound, or the mean gain, must exceed
    guards: list[str] = field(default_factory=list)  # of GUARDS: means that must not fall
    best_of_several: bool = False  # the confidence holds for all challengers at once

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, ("bound", "mean"))
        check_confidence(self.confidence)
        check_finite("threshold", self.threshold)
        for guard in self.guards:
            check_choice("guards", guard, GUARDS)
        self.guards = [guard for guard in GUARDS if guard in self.guards]  # one spelling a policy

    @property
    def favours_base(self) -> bool:
        """Whether the base's column can be played although another has the better mean."""
        return self.rule == "bound" or self.threshold != 0 or bool(self.guards)


@dataclass(kw_only=True)
class ReplaySettings:
    """Quirks that only serve to replay a published program.

    With these, the tapes are one stratified panel that the bound treats as independent, means are
    summed term by term, and challengers outside the band are rolled out for the counters' sake.
    """

    panel_tag: int
    reveal_tag: int
    disc_tag: int
    tie_frame: str = "canonical"  # "real": exact ties go centre-first on the unmirrored board

    def __post_init__(self) -> None:
        for name in ("panel_tag", "reveal_tag", "disc_tag"):
            check_whole(name, getattr(self, name), 0, 2**32 - 1)
        check_choice("tie_frame", self.tie_frame, ("canonical", "real"))


@dataclass(kw_only=True)
class StageSettings:
    tapes: int


@dataclass(kw_only=True)
class RolloutSettings(PolicySettings):
    base: PolicySettings | None  # proposes the column to beat; None: all columns are equals
    continuation: PolicySettings  # plays on after the candidate move
    tail: EvaluatorSettings | None  # values the position at the horizon
    tapes: int = 49  # imagined futures, shared by all candidates
    block: int = 1  # the most tapes that are stratified together, one of BLOCK_SIZES
    reveals: str = "ordered"  # matched by their order in a move; "hidden": a value under each disc
    salt: int = 0  # another salt gives other tapes, independent of these
    horizon: int = 4  # moves in a rollout, the candidate's included
    trigger: int = 0  # roll out only when some column is at least this high
    candidates: int = SIZE  # columns rolled out: the base's own, then the next best by its values
    band: float | None = None  # a challenger's base value may be at most this far below the best
    outcome: OutcomeSettings = field(default_factory=OutcomeSettings)
    race: RaceSettings = field(default_factory=RaceSettings)
    switch: SwitchSettings = field(default_factory=SwitchSettings)
    replay: ReplaySettings | None = None

    def __post_init__(self) -> None:
        check_whole("tapes", self.tapes, 1, MAX_STRATA)
        check_whole("horizon", self.horizon, 1, MAX_HORIZON)
        check_whole("salt", self.salt, 0, 2**32 - 1)
        check_whole("trigger", self.trigger, 0, SIZE)
        check_whole("candidates", self.candidates, 2, SIZE)
        if self.band is not None:
            check_finite("band", self.band, low=0)
        if self.switch.rule == "bound" and self.tapes < 2:
            raise SettingError("tapes", "a bound needs at least 2; or set switch.rule=mean")
        if self.block not in BLOCK_SIZES:
            raise SettingError("block", f"must be one of 1, 7, 49, 343, not {self.block!r}")
        check_choice("reveals", self.reveals, ("ordered", "hidden"))
        if self.replay:
            self._check_replay()
        if self.outcome.expected and not self._can_expect:
            raise SettingError(
                "outcome.expected",
                "needs a continuation that searches the tail one move deep, "
                "with outcome.death and outcome.tail_weight left as they are",
            )
        if self.outcome.fade != 1 and not self.outcome_in_use.expected:
            raise SettingError("outcome.fade", "must be 1 unless outcomes are expected ones")
        if self.base is None:
            self._check_without_base()
        if self.needs_base_values and not (self.base and self.base.values_columns):
            raise SettingError(
                "candidates" if self.band is None else "band",
                "needs a base policy that values its columns, such as fair",
            )

    def _check_replay(self) -> None:
        changes_tapes = {
            "block": self.block > 1,
            "reveals": self.reveals != "ordered",
            "salt": self.salt != 0,
            "race.rounds": self.race.rounds > 1,
        }
        for setting, changes in changes_tapes.items():
            if changes:
                raise SettingError(setting, "cannot change the published tapes; set replay=none")

    def _check_without_base(self) -> None:
        needs_base = {
            "trigger": self.trigger > 0,
            "switch.rule": self.switch.rule == "bound",
            "switch.threshold": self.switch.threshold != 0,
            "switch.guards": bool(self.switch.guards),
        }
        for setting, needed in needs_base.items():
            if needed:
                raise SettingError(
                    setting, "this value needs a base policy to compare with, and base is none"
                )

    @property
    def values_columns(self) -> bool:  # type: ignore[override]
        return self.base is None  # or else some columns are never rolled out

    @property
    def needs_base_values(self) -> bool:
        return self.candidates < SIZE or self.band is not None

    @property
    def _can_expect(self) -> bool:
        unchanged = self.outcome.death is None and self.outcome.tail_weight == 1
        return unchanged and self.tail is not None and self.continuation.greedy_on == self.tail

    @property
    def outcome_in_use(self) -> OutcomeSettings:
        if self.outcome.expected is not None:
            return self.outcome
        pays = self.tail is not None and self.tail.estimates_score
        return replace(self.outcome, expected=pays and self._can_expect)

    @property
    def block_size(self) -> int:
        """The largest that fits in the first round; a bound needs two or more, all whole."""
        most = min(self.tapes, max(_FIRST_ROUND, -(-self.tapes >> self.race.rounds - 1)))
        is_bound = self.switch.rule == "bound"
        return max(
            size
            for size in BLOCK_SIZES
            if size <= min(self.block, most)
            and not (is_bound and (self.tapes % size or self.tapes < 2 * size))
        )

    @property
    def round_ends(self) -> list[int]:
        """The tapes played by the end of each round. All but the last end with a whole block."""
        size = self.block_size
        blocks = (-(-self.tapes // (size << later)) for later in range(self.race.rounds))
        return sorted({min(max(count * size, _FIRST_ROUND), self.tapes) for count in blocks})

    def build(self, rules: Rules) -> Policy:
        from policies.rollout.rollout import Rollout

        return Rollout(rules, self)
