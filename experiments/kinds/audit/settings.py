"""The settings of an audit: those of a run, and `audit`. The defaults are in `conf/audit.yaml`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, cast

from drop7.errors import SettingError, check_choice, check_whole
from drop7.rules import MAX_STRATA
from experiments.config.costs import check_work, outline
from experiments.config.load import Job, Request, Variant, load_job, policy_label
from experiments.config.models import model_users
from experiments.config.notation import as_written
from experiments.config.overrides import parse_overrides
from experiments.config.resolve import resolve
from experiments.config.schema import Config
from experiments.kinds.run.endings import played_under
from experiments.kinds.run.record import Run
from experiments.seeds import refuse_reserved
from experiments.utils.nested import flatten, records
from policies import EvaluatorSettings, PolicySettings, RolloutSettings, SwitchSettings

MAX_POSITIONS = 1_000_000
MAX_GAMES = 100_000
MAX_VARIANTS = 256
RECHECK_PARTS = 8  # of the tapes that judge a decision again, each as large as a half of the first

_RECHECK_SALT = 0x41474149
_AUTO = "auto"  # the label of the judge's parts in conf/audit.yaml
_PLAN_SALT = 0x504C414E  # so that the judge's plans are not those of the policy that it judges
# The version of the shipped policies that is a match for a model. Any other needs the latest.
_MATCHES, _LATEST = {"value_v1": 1, "ensemble_v1": 1, "value_v2": 2}, 3
_VALUING = ("continuation", "second_move", "tail", "block", "reveals", "salt", "horizon", "outcome")
# Settings that have no effect, each with the reason.
UNUSED_BY_JUDGE = {
    f"audit.judge.{member.name}": "the judge values every column on every tape, and chooses none"
    for member in fields(RolloutSettings)
    if member.name not in (*_VALUING, "tapes")
}
_UNUSED = UNUSED_BY_JUDGE | {
    "gate": "an audit gives no verdict",
    "eliminate": "an audit judges every variant on all its positions",
    "baseline_factor": "an audit's baseline plays no games",
    "luck_adjust": "an audit has no scores to adjust",
    "luck": "an audit has no scores to adjust",
}
_NO_GAMES = dict.fromkeys(("seeds.start", "tape", "audit.player"), "no games are played anew")


@dataclass(frozen=True)
class AuditSettings:
    """Which decisions are judged, and how.

    Attributes:
        positions: How many positions are drawn from the games.
        player: The policy that plays those games, unless there is a `run` or a `table`.
        run: The folder of a saved run, whose games they then are.
        arm: Which arm of that run.
        table: A file of positions, which are then drawn from in place of any games.
        last: Only so many moves at the end of each game are drawn from, if this is given.
        judge: The rollout policy that values the columns.
        scope: "all" judges every legal column. "switches" judges only the columns that were
            chosen, and only where the policies differ.
    """

    positions: int
    player: PolicySettings
    run: str | None
    arm: Literal["candidate", "baseline"]
    table: str | None
    last: int | None
    judge: PolicySettings
    scope: Literal["all", "switches"]

    def __post_init__(self) -> None:
        check_whole("positions", self.positions, 1, MAX_POSITIONS)
        check_choice("arm", self.arm, ("candidate", "baseline"))
        if self.last is not None:
            check_whole("last", self.last, 1, MAX_POSITIONS)
        for name in (name for name in ("run", "table") if getattr(self, name) == ""):
            raise SettingError(name, "must not be empty")
        if self.run and self.table:
            raise SettingError("table", "cannot be used with a run, which has positions of its own")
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

    @cached_property
    def saved_run(self) -> Run | None:
        """The record in the folder `run`, if that is given."""
        if not self.run:
            return None
        if not Run.is_at(folder := Path(os.path.expanduser(self.run))):  # noqa: PTH111
            problem = f"{self.run} is not a run's folder; `drop7 audit RUN` also takes a name"
            raise SettingError("audit.run", problem)
        if self.arm not in (run := Run.open(folder.resolve())).arms:
            raise SettingError("audit.arm", f"must be candidate: {self.run} has no baseline")
        return run

    @property
    def half_judge(self) -> RolloutSettings:
        """The judge on half of its tapes, without the settings that only choose among columns."""
        judge = cast(RolloutSettings, self.judge)
        return RolloutSettings(
            base=None,
            tapes=judge.tapes // 2,
            switch=SwitchSettings(rule="mean"),
            **{name: getattr(judge, name) for name in _VALUING},
        )

    @property
    def second_judge(self) -> RolloutSettings:
        """The policy that values the worst decisions again, on more tapes and other ones."""
        half = self.half_judge
        tapes = min(RECHECK_PARTS * half.tapes, MAX_STRATA)
        return replace(half, tapes=tapes, block=half.block_size, salt=half.salt ^ _RECHECK_SALT)


@dataclass(frozen=True)
class AuditConfig(Config):
    """Every setting of one audited variant. Without a `candidate`, it is the moves played."""

    candidate: PolicySettings | None  # type: ignore[assignment]
    audit: AuditSettings

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("seeds.games", self.seeds.games, 1, MAX_GAMES)
        refuse_reserved(self.seeds.start, self.seeds.games, setting="seeds")
        if not (self.candidate or self.audit.run or self.audit.table):
            raise SettingError("candidate", "can be none only with a saved run or an audit.table")


def load_audit(request: Request) -> Job[AuditConfig]:
    """Return the variants that `drop7 audit` is asked for, each with a baseline."""
    job = load_request(request, AuditConfig, "audit")
    if any(each.config.audit.run for each in job.variants):
        job = load_request(request, AuditConfig, "audit_run")
    if len(job.variants) > MAX_VARIANTS:
        problem = f"is over an audit's limit of {MAX_VARIANTS} variants; drop7 tune searches more"
        raise SettingError("sweep", problem)
    audits, unused = [each.config.audit for each in job.variants], dict(_UNUSED)
    if all(each.run or each.table for each in audits):
        unused |= _NO_GAMES
    if not any(each.run for each in audits):
        unused["audit.arm"] = "no saved run is audited"
    elif all(each.run for each in audits):
        unused["rules"] = "a run is judged under its own rules"
    job = check_unused(job, request, unused, "audit")
    saved = [each.saved_run.config[each.arm] for each in audits if each.saved_run]
    parts = judge_parts([each.config.arms for each in job.variants], saved)
    variants = [_as_played(with_baseline(with_judge(each, parts))) for each in job.variants]
    return replace(job, variants=variants, name=job.name if job.swept else variants[0].config.name)


def _as_played(variant: Variant) -> Variant:
    """Give an audit of a run that run's rules, and name one of played moves after their source."""
    config = variant.config
    changes: dict[str, Any] = {}
    if run := config.audit.saved_run:
        changes["rules"] = played_under(run)[0]
    # Loading names a job after its arms, and here the baseline is the only one.
    if not config.candidate and config.name in ("", policy_label(variant.resolved["baseline"])):
        source = run.summary["name"] if run else Path(config.audit.table).stem
        changes["name"] = f"moves of {source}"
    written = variant.resolved | {key: as_written(value) for key, value in changes.items()}
    return replace(variant, config=replace(config, **changes), resolved=written)


def load_request(request: Request, schema: type[AuditConfig], command: str) -> Job:
    """Load a `request` to `drop7 COMMAND`, whose settings are of the class `schema`."""
    return load_job(**vars(request), schema=schema, command=command)


def check_unused(job: Job, request: Request, unused: Mapping[str, str], command: str) -> Job:
    """Refuse a typed change to one of the `unused` settings, which come with their reasons.

    A file may be a run's or a saved one, so what it changes gets a warning in the job returned.
    """
    usual = load_request(Request(), type(job.common), command).variants[0].resolved
    usual, warnings = flatten(usual), list(job.warnings)
    changed = {
        key
        for variant in job.variants
        for key, value in flatten(variant.resolved).items()
        if value != usual.get(key)
    }
    typed = [key for part in parse_overrides(request.overrides, multirun=True) for key in part]
    typed += flatten(request.settings)
    for setting, reason in unused.items():
        if not any(f"{key}.".startswith(f"{setting}.") for key in changed):
            continue
        for key in (key for key in typed if f"{key}.".startswith(f"{setting}.")):
            raise SettingError(key, f"would have no effect, since {reason}; leave it out")
        # Loading fills in `luck`, and any rollout policy that is named as the judge has a rule.
        if setting != "luck" and setting not in UNUSED_BY_JUDGE:
            warnings.append(f"{setting} has no effect, since {reason}")
    return replace(job, warnings=tuple(warnings))


def judge_parts(audited: Any, saved: Sequence[Mapping[str, Any]] = ()) -> dict[str, Any]:
    """Name the parts of a judge that is no weaker than any of the policies that it will judge.

    A weaker judge would take what they know better for their mistakes.

    Args:
        audited: Their settings, in any lists and mappings.
        saved: More policies, as a config.yaml has them.
    """
    models = [user.model for user in model_users(audited)]
    for policy in saved:
        models += [name for key, name in flatten(policy).items() if f".{key}".endswith(".model")]
    version = max((_MATCHES.get(model, _LATEST) for model in models), default=1)
    parts = records([audited, *map(outline, saved)])
    plans = any(isinstance(part, RolloutSettings) and part.plans for part in parts)
    planner = {"policy": f"champion_fast_v{version}", "salt": _PLAN_SALT} if plans else None
    network = f"learned_v{version}"
    return {"continuation": network, "second_move": planner, "tail": network}


def with_judge(variant: Variant, parts: Mapping[str, Any]) -> Variant:
    """Give the default judge the `parts` that `judge_parts` names.

    A judge whose continuation or tail the user has named or changed gets none of them, and a
    second move that the user has set is kept.
    """
    config, written = variant.config, dict(variant.resolved["audit"]["judge"])
    kinds = dict.fromkeys(parts, PolicySettings) | {"tail": EvaluatorSettings}
    unset = {
        part
        for part, kind in kinds.items()
        if written.get(part) == resolve(kind, ["learned_v1", {"label": _AUTO}]).resolved
    }
    if not unset >= {"continuation", "tail"}:
        parts = {"continuation": "learned_v1", "second_move": None, "tail": "learned_v1"}
    changes = {}
    for part, kind in kinds.items():
        if part in unset and parts[part]:
            changes[part], written[part] = resolve(kind, [parts[part]])
        elif part in unset:
            changes[part] = None
            del written[part]
        elif written.get(part):
            written[part] = {k: x for k, x in written[part].items() if (k, x) != ("label", _AUTO)}
    judge = replace(config.audit.judge, **changes)
    config = replace(config, audit=replace(config.audit, judge=judge))
    audit = variant.resolved["audit"] | {"judge": written}
    return replace(variant, config=config, resolved=variant.resolved | {"audit": audit})


def with_baseline(variant: Variant) -> Variant:
    """Fill in a missing baseline: the candidate's base, its continuation, or else the player.

    Where nobody plays, the judge's continuation stands in for the player.
    """
    config, written = variant.config, variant.resolved
    if config.baseline:
        return variant
    baseline, words = config.audit.player, written["audit"]["player"]
    if config.audit.run or config.audit.table:
        baseline, words = config.audit.judge.continuation, written["audit"]["judge"]["continuation"]
    for part in ("continuation", "base"):
        if settings := getattr(config.candidate, part, None):
            baseline, words = settings, written["candidate"][part]
    config = replace(config, baseline=baseline)
    return replace(variant, config=config, resolved=written | {"baseline": words})
