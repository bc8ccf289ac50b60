"""Settings of the rollout policy. Every named rollout variant is one choice of these."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, get_args

from drop7.errors import SettingError, check_choice, check_finite, check_whole
from drop7.rules import MAX_STRATA, SIZE, Rules
from policies.evaluators.evaluator import EvaluatorSettings
from policies.later import added_later
from policies.policy import PolicySettings
from policies.rollout.setting_groups import (
    MAX_HORIZON,
    OutcomeSettings,
    RaceSettings,
    ReplaySettings,
    StageSettings,
    SwitchSettings,
    TriggerSettings,
)
from policies.user.settings import PythonSettings, PythonValueSettings, UserCode

if TYPE_CHECKING:
    from policies.rollout.rollout import Rollout

BLOCK_SIZES = (1, 7, 49, 343)
MAX_STAGES = 16
Reveals = Literal["ordered", "hidden"]
_FIRST_ROUND = SIZE  # tapes at least, or a column would be dropped before meeting every disc


@dataclass(kw_only=True)
class RolloutSettings(PolicySettings):
    """The rollout policy: it tries columns on shared imagined futures, and plays the best.

    The docstring of `policies.rollout` walks through one decision.

    Attributes:
        base: The policy that proposes the column to beat. With None, all columns are equals, and
            `switch.rule` cannot be "bound".
        continuation: The rollout policy, which plays on after the candidate move.
        second_move: A policy that chooses each rollout's second move, in the continuation's place.
            Tapes share the positions there, so it can afford to be slower.
        tail: The evaluator that gives the terminal value at the horizon. None counts points alone.
        tapes: How many imagined futures there are.
        common_random_numbers: Whether all candidates share the same tapes. If not, each column gets
            independent tapes of its own.
        block: The most tapes that are stratified together: 1, 7, 49 or 343. A block of 7 holds each
            next disc once, and one of 49 each pair of the next two.
        reveals: How candidates share reveals. "hidden" fixes a value under each gray disc.
            "ordered" gives the nth reveal of a move the same value, whichever disc it is.
        salt: Another salt gives other tapes, independent of these.
        horizon: Moves in a rollout, the candidate's included.
        trigger: Roll out only when some column is at least this high. Otherwise the base decides.
        trigger_rule: A user's function that must agree too before a decision is rolled out.
        candidates: How many columns are rolled out: the base's own, and the next best by its
            values.
        shortlist: A policy whose values pick those next best columns, instead of the base's values.
        band: If given, a challenger's base value may be at most this many points below the best.
        outcome: How a rollout is scored.
        race: How the tapes are shared out among the columns.
        switch: When a challenger replaces the base's column.
        replay: The quirks of a published program, to replay it exactly.
        stages: Earlier, usually cheaper stages that eliminate challengers.
    """

    base: PolicySettings | None
    continuation: PolicySettings
    second_move: PolicySettings | None = added_later(None, saved=False)
    tail: EvaluatorSettings | None
    tapes: int = 49
    common_random_numbers: bool = added_later(True)
    block: int = 1
    reveals: Reveals = "ordered"
    salt: int = 0
    horizon: int = 4
    trigger: int = 0
    trigger_rule: TriggerSettings | None = added_later(None)
    candidates: int = SIZE
    shortlist: PolicySettings | None = None
    band: float | None = None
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
        check_choice("reveals", self.reveals, get_args(Reveals))
        if self.replay:
            self._check_replay(self.replay)
        if self.outcome.expected == "auto" and not self._can_expect_users_tail:
            self.outcome = replace(self.outcome, expected=None)  # one spelling a policy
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
        if self.needs_base_values and not may_value_columns(self.base):
            setting = "candidates" if self.band is None else "band"
            raise SettingError(setting, "needs a base policy that values its columns, such as fair")
        if self.shortlist and not (may_value_columns(self.shortlist) and self.candidates < SIZE):
            problem = "must be a policy that values its columns, and needs fewer than 7 candidates"
            raise SettingError("shortlist", problem)
        if self.outcome.worst_weight and (self.switch.rule != "mean" or self.race.rounds > 1):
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
        """Return these settings as they apply in one early `stage`."""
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
        _refuse_any(changes_tapes, "cannot change the published tapes; set replay=none")

    def _check_without_base(self) -> None:
        needs_base = {
            "trigger": self.trigger > 0,
            "trigger_rule": self.trigger_rule is not None,
            "switch.rule": self.switch.rule == "bound",
            "switch.threshold": self.switch.threshold != 0,
            "switch.guards": bool(self.switch.guards),
            "switch": bool(self.switch.further_tests),
            "stages": any(stage.switch for stage in self.stages),
            "shortlist": self.shortlist is not None,
        }
        _refuse_any(needs_base, "this value needs a base policy to compare with, and base is none")

    @property
    def values_columns(self) -> bool:  # type: ignore[override]
        """Whether every legal column gets a value, which needs no base and no stages."""
        return self.base is None and not self.stages  # or else some columns are never rolled out

    @property
    def counts_everything(self) -> bool:
        """Whether forced moves, and challengers outside the band, are rolled out, as published."""
        return self.replay is not None and not self.stages

    @property
    def needs_base_values(self) -> bool:
        """Whether the base's values are needed, to pick candidates or to apply the band."""
        return (self.candidates < SIZE and self.shortlist is None) or self.band is not None

    @property
    def user_rules(self) -> list[UserCode]:
        """The user's own trigger, race rule and switch rules, if there are any."""
        parts = self.trigger_rule, self.race, self.switch, *(each.switch for each in self.stages)
        return [part for part in parts if part and part.in_use]

    @property
    def _can_expect(self) -> bool:
        outcome = self.outcome
        rewarded = outcome.per_move or outcome.per_missed_move
        unchanged = outcome.death is None and outcome.tail_weight == 1 and not rewarded
        return unchanged and self.tail is not None and self.continuation.greedy_on == self.tail

    @property
    def _can_expect_users_tail(self) -> bool:
        """With few strata, a search's value is that of the luckiest column, and no expectation."""
        if not (isinstance(self.tail, PythonValueSettings) and self._can_expect):
            return False
        search = self.continuation
        return getattr(search, "strata", 0) >= SIZE and getattr(search, "turn_leaves", False)

    @property
    def outcome_in_use(self) -> OutcomeSettings:
        """The `outcome`, with `expected` settled, and a planned second move among the `played`."""
        outcome = self.outcome
        if outcome.expected is None:
            pays = self.tail is not None and self.tail.estimates_score
            outcome = replace(outcome, expected=pays and self._can_expect)
        # A plan's own value is a maximum over noisy means, and so too high.
        if self.plans:
            outcome = replace(outcome, played=max(outcome.played, 2))
        return outcome

    @property
    def plans(self) -> bool:
        """Whether `second_move` is more than the continuation with other samples of the reveals."""
        second = self.second_move
        return second is not None and not _values_alike(second, self.continuation)

    @property
    def block_size(self) -> int:
        """The tapes in each block: the largest size, up to `block`, that fits in round one.

        A bound also needs two blocks or more, all of them whole. So may a user's rule.
        """
        most = min(self.tapes, max(_FIRST_ROUND, -(-self.tapes >> self.race.rounds - 1)))
        is_bound = self.switch.rule != "mean"
        return max(
            size
            for size in BLOCK_SIZES
            if size <= min(self.block, most)
            and not (is_bound and size > 1 and (self.tapes % size or self.tapes < 2 * size))
        )

    @property
    def round_ends(self) -> list[int]:
        """The tapes played by the end of each round. All but the last end with a whole block."""
        size = self.block_size
        blocks = (-(-self.tapes // (size << later)) for later in range(self.race.rounds))
        return sorted({min(max(count * size, _FIRST_ROUND), self.tapes) for count in blocks})

    def build(self, rules: Rules) -> Rollout:
        """Make the policy and those inside it, to play under these `rules`."""
        from policies.rollout.rollout import Rollout

        return Rollout(rules, self)


def may_value_columns(policy: PolicySettings | None) -> bool:
    """Whether a `policy` may give column values. A user's is not known until its code runs."""
    return policy is not None and (policy.values_columns or isinstance(policy, PythonSettings))


def _values_alike(search: PolicySettings, other: PolicySettings) -> bool:
    """Whether a `search` is as the `other` one-move search is, but for its samples of reveals."""
    own, others = (
        (each.greedy_on, getattr(each, "strata", None), getattr(each, "turn_leaves", True))
        for each in (search, other)
    )
    return search.greedy_on is not None and own == others


def _refuse_any(at_fault: dict[str, bool], problem: str) -> None:
    if setting := next(filter(at_fault.get, at_fault), None):
        raise SettingError(setting, problem)
