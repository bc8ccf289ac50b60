"""Settings of the rollout policy. Every named rollout variant is one choice of these."""

from dataclasses import dataclass, field

from drop7.errors import SettingError, check_choice, check_finite, check_whole
from drop7.rules import SIZE, Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.policy import Policy, PolicySettings

MAX_TAPES = 16_384  # the most strata that a draw can have
MAX_HORIZON = 10_000
GUARDS = ("survival", "clears", "reveals")


@dataclass(kw_only=True)
class OutcomeSettings:
    """One rollout is worth its points, plus `death` if it ended or the weighted tail if not."""

    death: float | None = None  # None: the tail's own death value, or 0 without a tail
    tail_weight: float = 1.0

    def __post_init__(self) -> None:
        if self.death is not None:
            check_finite("death", self.death)
        check_finite("tail_weight", self.tail_weight)


@dataclass(kw_only=True)
class SwitchSettings:
    """When a challenger replaces the base policy's column."""

    rule: str = "bound"  # "bound": by the lower bound of its paired gain; "mean": by best mean
    confidence: float = 0.95  # one-sided, of the bound
    threshold: float = 0.0  # points that the bound, or the mean gain, must exceed
    guards: list[str] = field(default_factory=list)  # of GUARDS: means that must not fall

    def __post_init__(self) -> None:
        check_choice("rule", self.rule, ("bound", "mean"))
        check_finite("confidence", self.confidence)
        if not 0.5 <= self.confidence < 1:
            raise SettingError(
                "confidence", f"must be at least 0.5 and below 1, not {self.confidence!r}"
            )
        check_finite("threshold", self.threshold)
        for guard in self.guards:
            check_choice("guards", guard, GUARDS)
        self.guards = [guard for guard in GUARDS if guard in self.guards]  # one spelling a policy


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
class RolloutSettings(PolicySettings):
    base: PolicySettings | None  # proposes the column to beat; None: all columns are equals
    continuation: PolicySettings  # plays on after the candidate move
    tail: EvaluatorSettings | None  # values the position at the horizon
    tapes: int = 49  # imagined futures, shared by all candidates
    horizon: int = 4  # moves in a rollout, the candidate's included
    trigger: int = 0  # roll out only when some column is at least this high
    candidates: int = SIZE  # columns rolled out: the base's own, then the next best by its values
    band: float | None = None  # a challenger's base value may be at most this far below the best
    outcome: OutcomeSettings = field(default_factory=OutcomeSettings)
    switch: SwitchSettings = field(default_factory=SwitchSettings)
    replay: ReplaySettings | None = None

    def __post_init__(self) -> None:
        check_whole("tapes", self.tapes, 1, MAX_TAPES)
        check_whole("horizon", self.horizon, 1, MAX_HORIZON)
        check_whole("trigger", self.trigger, 0, SIZE)
        check_whole("candidates", self.candidates, 2, SIZE)
        if self.band is not None:
            check_finite("band", self.band, low=0)
        if self.switch.rule == "bound" and self.tapes < 2:
            raise SettingError("tapes", "a bound needs at least 2; or set switch.rule=mean")
        if self.base is None:
            self._check_without_base()
        if self.needs_base_values and not (self.base and self.base.values_columns):
            raise SettingError(
                "candidates" if self.band is None else "band",
                "needs a base policy that values its columns, such as fair",
            )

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
    def needs_base_values(self) -> bool:
        return self.candidates < SIZE or self.band is not None

    def build(self, rules: Rules) -> Policy:
        from policies.rollout.rollout import Rollout

        return Rollout(rules, self)
