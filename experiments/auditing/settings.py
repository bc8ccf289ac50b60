"""The settings of an audit: those of a run, and `audit`. The defaults are in `conf/audit.yaml`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

from drop7.errors import SettingError, check_choice, check_whole
from experiments.config.limits import check_work
from experiments.config.load import Job, Variant, load_job
from experiments.config.schema import Config
from experiments.seeds import refuse_reserved
from policies import PolicySettings, RolloutSettings, SwitchSettings

MAX_POSITIONS = 1_000_000
MAX_GAMES = 100_000
MAX_VARIANTS = 256


@dataclass(frozen=True)
class Audit:
    """Which decisions are judged, and how.

    Attributes:
        positions: How many positions are drawn from the games.
        player: The policy that plays those games.
        judge: The rollout policy that values the columns.
        scope: "all" judges every legal column. "switches" judges only the columns that were
            chosen, and only where the policies differ.
    """

    positions: int
    player: PolicySettings
    judge: PolicySettings
    scope: Literal["all", "switches"]

    def __post_init__(self) -> None:
        check_whole("positions", self.positions, 1, MAX_POSITIONS)
        check_choice("scope", self.scope, ("all", "switches"))
        if not isinstance(self.judge, RolloutSettings):
            problem = "must be a rollout policy; to judge over another policy's play, set"
            raise SettingError("judge", f"{problem} audit.judge.continuation=NAME")
        if self.judge.tapes % 2:
            problem = f"must be even, to be split into two halves, not {self.judge.tapes}"
            raise SettingError("judge.tapes", problem)
        if self.judge.outcome.worst_weight:
            raise SettingError("judge.outcome.worst_weight", "must be 0: an audit compares means")
        check_work(self.player, "player")
        check_work(self.half_judge, "judge")

    @property
    def half_judge(self) -> RolloutSettings:
        """The judge on half of its tapes, without the settings that only choose among columns."""
        judge = cast(RolloutSettings, self.judge)
        valuing = ("continuation", "tail", "block", "reveals", "salt", "horizon", "outcome")
        return RolloutSettings(
            base=None,
            tapes=judge.tapes // 2,
            switch=SwitchSettings(rule="mean"),
            **{name: getattr(judge, name) for name in valuing},
        )


@dataclass(frozen=True)
class AuditConfig(Config):
    """Every setting of one audited variant."""

    audit: Audit

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("seeds.games", self.seeds.games, 1, MAX_GAMES)
        refuse_reserved(self.seeds.start, self.seeds.games, setting="seeds")


def load_audit(file: Path | None, overrides: Iterable[str], *, multirun: bool = False) -> Job:
    """Return the variants that `drop7 audit` is asked for, each with a baseline."""
    job = load_job(file, overrides, multirun=multirun, schema=AuditConfig, command="audit")
    if len(job.variants) > MAX_VARIANTS:
        problem = f"is over an audit's limit of {MAX_VARIANTS} variants; drop7 tune searches more"
        raise SettingError("sweep", problem)
    return replace(job, variants=list(map(with_baseline, job.variants)))


def config_of(variant: Variant) -> AuditConfig:
    """Return the settings of a `variant` that was loaded for an audit."""
    return cast(AuditConfig, variant.config)


def with_baseline(variant: Variant) -> Variant:
    """Fill in a missing baseline: the candidate's base, its continuation, or else the player."""
    config, written = config_of(variant), variant.written
    if config.baseline:
        return variant
    baseline, words = config.audit.player, written["audit"]["player"]
    for part in ("continuation", "base"):
        if settings := getattr(config.candidate, part, None):
            baseline, words = settings, written["candidate"][part]
    config = replace(config, baseline=baseline)
    return replace(variant, config=config, written=written | {"baseline": words})
