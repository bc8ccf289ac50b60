"""Settings of the rollout policy. Every named rollout variant is one choice of these."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from drop7.errors import SettingError, check_choice, check_finite, check_whole
from drop7.rules import MAX_STRATA, SIZE, Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.policy import Policy, PolicySettings
from policies.rollout.parts import (
    MAX_HORIZON,
    OutcomeSettings,
    RaceSettings,
    ReplaySettings,
    StageSettings,
    SwitchSettings,
)

BLOCK_SIZES = (1, 7, 49, 343)
MAX_STAGES = 16
_FIRST_ROUND = SIZE  # tapes at least, or a column would be dropped before meeting every disc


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
    shortlist: PolicySettings | None = None  # picks the candidates by its values, not the base's
    band: float | None = None  # a challenger's base value may be at most this far below the best
    outcome: OutcomeSettings = field(default_factory=OutcomeSettings)
    race: RaceSettings = field(default_factory=RaceSettings)
    switch: SwitchSettings = field(default_factory=SwitchSettings)
    replay: ReplaySettings | None = None
    stages: list[StageSettings] = field(default_factory=list)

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
            self._check_replay(self.replay)
        if self.outcome.expected and not self._can_expect:
            raise SettingError(
                "outcome.expected",
                "needs a continuation that searches the tail one move deep, "
                "and an outcome whose death, tail weight and rewards a move are unchanged",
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
        if self.shortlist and not (self.shortlist.values_columns and self.candidates < SIZE):
            problem = "must be a policy that values its columns, and needs fewer than 7 candidates"
            raise SettingError("shortlist", problem)
        if self.outcome.worst_weight and (self.switch.rule == "bound" or self.race.rounds > 1):
            raise SettingError("outcome.worst_weight", "needs switch.rule=mean and race.rounds=1")
        self._check_stages()

    def _check_stages(self) -> None:
        if len(self.stages) > MAX_STAGES:
            raise SettingError("stages", f"are over the limit of {MAX_STAGES}")
        for number, stage in enumerate(self.stages):
            try:
                self.in_stage(stage)
            except SettingError as error:
                raise SettingError(f"stages.{number}.{error.setting}", error.problem) from None

    def in_stage(self, stage: StageSettings) -> RolloutSettings:
        """The single pass that a stage plays."""
        given = {name: getattr(stage, name) for name in ("tapes", "horizon", "salt", "replay")}
        return replace(
            self,
            **{name: value for name, value in given.items() if value is not None},
            switch=stage.switch or SwitchSettings(rule="mean"),
            race=RaceSettings(),
            stages=[],
        )

    def _check_replay(self, replay: ReplaySettings) -> None:
        check_whole("replay.stride", replay.stride, 1, MAX_STRATA // self.tapes)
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
            "switch": bool(self.switch.further_tests),
            "stages": any(stage.switch for stage in self.stages),
            "shortlist": self.shortlist is not None,
        }
        for setting, needed in needs_base.items():
            if needed:
                raise SettingError(
                    setting, "this value needs a base policy to compare with, and base is none"
                )

    @property
    def values_columns(self) -> bool:  # type: ignore[override]
        return self.base is None and not self.stages  # or else some columns are never rolled out

    @property
    def counts_everything(self) -> bool:
        """The published single passes rolled out forced moves, and challengers outside the band."""
        return self.replay is not None and not self.stages

    @property
    def needs_base_values(self) -> bool:
        return (self.candidates < SIZE and self.shortlist is None) or self.band is not None

    @property
    def _can_expect(self) -> bool:
        outcome = self.outcome
        rewarded = outcome.per_move or outcome.per_missed_move
        unchanged = outcome.death is None and outcome.tail_weight == 1 and not rewarded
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
