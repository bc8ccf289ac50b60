"""The settings of an audit: those of a run, and `audit`. The defaults are in `conf/audit.yaml`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Literal, cast

from drop7.errors import SettingError, check_choice, check_whole
from drop7.rules import MAX_STRATA
from experiments.config.costs import check_work
from experiments.config.load import Job, Request, Variant, load_job
from experiments.config.models import model_users
from experiments.config.overrides import parse_overrides
from experiments.config.resolve import resolve
from experiments.config.schema import Config
from experiments.seeds import refuse_reserved
from experiments.utils.nested import flatten
from policies import EvaluatorSettings, PolicySettings, RolloutSettings, SwitchSettings

MAX_POSITIONS = 1_000_000
MAX_GAMES = 100_000
MAX_VARIANTS = 256
RECHECK_PARTS = 8  # of the tapes that judge a decision again, each as large as a half of the first

_RECHECK_SALT = 0x41474149
_AUTO = "auto"  # the label of the judge's parts in conf/audit.yaml
_NARROW_MODELS = ("value_v1", "ensemble_v1")  # which a judge on learned_v1 is a match for
_VALUING = ("continuation", "tail", "block", "reveals", "salt", "horizon", "outcome")
# Settings that have no effect, each with the reason.
UNUSED_BY_JUDGE = {
    f"audit.judge.{member.name}": "the judge values every column on every tape, and chooses none"
    for member in fields(RolloutSettings)
    if member.name not in (*_VALUING, "tapes")
}
_UNUSED = UNUSED_BY_JUDGE | {
    "gate": "an audit gives no verdict",
    "baseline_factor": "an audit's baseline plays no games",
    "luck_adjust": "an audit has no scores to adjust",
    "luck": "an audit has no scores to adjust",
}


@dataclass(frozen=True)
class AuditSettings:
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
    """Every setting of one audited variant."""

    audit: AuditSettings

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("seeds.games", self.seeds.games, 1, MAX_GAMES)
        refuse_reserved(self.seeds.start, self.seeds.games, setting="seeds")


def load_audit(request: Request) -> Job[AuditConfig]:
    """Return the variants that `drop7 audit` is asked for, each with a baseline."""
    job = load_request(request, AuditConfig, "audit")
    if len(job.variants) > MAX_VARIANTS:
        problem = f"is over an audit's limit of {MAX_VARIANTS} variants; drop7 tune searches more"
        raise SettingError("sweep", problem)
    job = check_unused(job, request, _UNUSED, "audit")
    arms = [arm for variant in job.variants for arm in variant.config.arms.values()]
    return replace(job, variants=[with_judge(with_baseline(each), arms) for each in job.variants])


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


def with_judge(variant: Variant, policies: list[PolicySettings]) -> Variant:
    """Give the default judge a network no weaker than any of these `policies` has.

    A weaker judge would take what they know better for their mistakes. A judge whose continuation
    or tail the user has named or changed stays as it is.
    """
    config, written = variant.config, variant.resolved["audit"]["judge"]
    kinds = {"continuation": PolicySettings, "tail": EvaluatorSettings}
    is_open = all(
        written[part] == resolve(kind, ["learned_v1", {"label": _AUTO}]).resolved
        for part, kind in kinds.items()
    )
    judge, written = config.audit.judge, dict(written)
    is_outclassed = any(user.model not in _NARROW_MODELS for user in model_users(policies))
    for part, kind in kinds.items():
        if is_open and is_outclassed:
            settings, written[part] = resolve(kind, ["learned_v2"])
            judge = replace(judge, **{part: settings})
        elif written[part]:
            written[part] = {k: x for k, x in written[part].items() if (k, x) != ("label", _AUTO)}
    config = replace(config, audit=replace(config.audit, judge=judge))
    audit = variant.resolved["audit"] | {"judge": written}
    return replace(variant, config=config, resolved=variant.resolved | {"audit": audit})


def with_baseline(variant: Variant) -> Variant:
    """Fill in a missing baseline: the candidate's base, its continuation, or else the player."""
    config, written = variant.config, variant.resolved
    if config.baseline:
        return variant
    baseline, words = config.audit.player, written["audit"]["player"]
    for part in ("continuation", "base"):
        if settings := getattr(config.candidate, part, None):
            baseline, words = settings, written["candidate"][part]
    config = replace(config, baseline=baseline)
    return replace(variant, config=config, resolved=written | {"baseline": words})
