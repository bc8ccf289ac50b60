"""The audit as a kind of job: judges each variant's decisions, and saves a folder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from drop7 import Positions, Rules, SettingError
from experiments.config.files import result_beside
from experiments.config.load import Job, Request, Variant, policy_label
from experiments.config.models import model_copies
from experiments.config.notation import as_written, brief
from experiments.config.resolve import resolve
from experiments.errors import RunError
from experiments.jobs import Kind, Ready, repeated
from experiments.kinds.audit import figures
from experiments.kinds.audit.laboratory import Laboratory, Sample, chosen, columns_of
from experiments.kinds.audit.queries import ColumnQuery, ReasonQuery, RecheckQuery
from experiments.kinds.audit.record import Audit, best_file, compare_audits
from experiments.kinds.audit.settings import AuditConfig, load_audit
from experiments.kinds.audit.view import Summary, bounds_caveats, label, ranked
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import code_provenance
from experiments.storage.record import CONFIG, Damaged, config_text, now, shell_word, slug
from experiments.utils.nested import digest, flatten, records
from experiments.utils.text import count
from policies import PolicySettings

Variants = dict[int, Variant[AuditConfig]]  # by their numbers in the sweep, counted from 1


def _work(job: Job[AuditConfig], workspace: Workspace) -> Iterator[Audit]:
    lab = Laboratory(workspace)
    for variant in job.variants:
        lab.check(variant.config)
    return _audit(job.on_fresh_seeds(workspace.ledger.hand_out, "audit"), lab)


def _audit(job: Job[AuditConfig], lab: Laboratory) -> Iterator[Audit]:
    started = now()
    groups: dict[str, Variants] = defaultdict(dict)  # of variants with one sample and one judge
    for number, variant in enumerate(job.variants, 1):
        shared = [variant.resolved[key] for key in ("audit", "seeds", "tape", "rules")]
        groups[digest(shared)][number] = variant
    found: dict[int, Summary] = {}
    for group, variants in enumerate(groups.values()):
        found |= {at: each | {"group": group} for at, each in _judge(variants, job, lab).items()}

    files: dict[str, Any] = {}
    entries = []
    for number, variant in enumerate(job.variants, 1):
        file = f"config-{number}.yaml" if job.swept else CONFIG
        files |= model_copies(variant.config) | {file: config_text(variant.resolved, "audit")}
        entries.append({**_described(variant), **found[number], "number": number, "config": file})
    summary = {
        "name": job.name,
        "swept": job.swept,
        "variants": [each for each in entries if "error" not in each],
        "failed": [each for each in entries if "error" in each],
        "started": started,
        "ended": now(),
        "provenance": code_provenance(),
    }
    if not summary["variants"]:
        raise RunError(f"all {len(entries)} variants failed")
    yield _save(summary, files, job, lab.workspace)


def _save(summary: Summary, files: dict[str, Any], job: Job, workspace: Workspace) -> Audit:
    """The folder's name covers the figures, so an audit never replaces one with other results."""
    place = workspace.results_dir / Audit.PLACE
    mark = digest([[each.resolved for each in job.variants], Audit(place, summary).figures()])
    folder = place / f"{slug(job.name)}-{mark[:8]}"
    winner = job.variants[ranked(summary)[0]["number"] - 1].resolved
    files |= best_file(Audit(folder, summary), winner, "audit")
    pieces = {name: [content] for name, content in files.items()}
    if not (earlier := Audit.reopen(folder, workspace.observer.warn)):
        return Audit.save(folder, summary, pieces)
    is_same = all(earlier.summary[key] == summary[key] for key in ("variants", "failed"))
    return earlier if is_same else earlier.update(summary, pieces)  # it was timed again


def _judge(variants: Variants, job: Job, lab: Laboratory) -> dict[int, Summary]:
    """Return the figures of `variants` that share a sample and a judge, or else their errors."""
    shared, observer = next(iter(variants.values())).config, lab.workspace.observer
    lab.workspace.ledger.record_played(shared.seeds.block, f"audit {shared.name}")
    moves, game_seconds = lab.moves(shared, shared.seeds)
    sample, complete = moves.first(shared.audit.positions), shared.audit.scope == "all"
    if len(sample.seeds) < shared.audit.positions:
        have = count(len(sample.seeds), "position")
        observer.warn(f"the games have only {have}, which are all used; raise seeds.games for more")

    if len(variants) > 1:  # all at once keeps the workers busy; a fault recurs with its variant
        with suppress(RunError):
            lab.choose([x for each in variants.values() for x in _arms(each.config, lab)], sample)
    found: dict[int, Summary] = {}
    choices = {}
    for number, variant in variants.items():
        try:
            choices[number] = _choices(variant.config, sample, lab)
        except RunError as error:
            if not job.swept:
                raise
            observer.failed(label(_described(variant)), error)
            found[number] = {"error": str(error)}
    if not choices:
        return found

    everyones = [each for pair in choices.values() for each in pair]
    wanted = Positions(sample.packed).legal if complete else chosen(everyones)
    judged = lab.judge(lab.judge_of(shared), sample, wanted)
    rivals = [
        figures.Decisions(
            sample, own, columns_of(base), judged, complete, _confidence(config), is_baseline
        )
        for number, (own, base) in choices.items()
        for config in [variants[number].config]
        for is_baseline in [config.candidate == config.baseline]
    ]
    recheck = lab.query(RecheckQuery, "judge", shared.audit.second_judge, shared.rules)
    worst = figures.worst_decisions(rivals, partial(lab.judge, recheck))
    gaps = figures.gaps_to_best(rivals) if len(rivals) > 1 else [{}]
    for number, decisions, listed, gap in zip(choices, rivals, worst, gaps, strict=True):
        own, base = (float(each[:, -1].sum()) for each in choices[number])
        audit, seconds = figures.figures_of(decisions) | gap, {"candidate": own, "baseline": base}
        found[number] = {
            "audit": audit,
            "caveats": bounds_caveats(audit),
            "calibration": figures.calibration(decisions),
            "worst": _with_commands(listed, variants[number]),
            "cpu_seconds": seconds | {"games": game_seconds, "judge": judged.seconds},
        }
    return found


def _arms(config: AuditConfig, lab: Laboratory) -> list[ColumnQuery]:
    """Reasons cost nothing in a policy that overrules a base, but would inflate a search's cost."""
    own = ReasonQuery if hasattr(config.candidate, "base") else ColumnQuery
    kinds = {"candidate": own, "baseline": ColumnQuery}
    return [lab.query(kinds[arm], arm, policy, config.rules) for arm, policy in config.arms.items()]


def _choices(config: AuditConfig, sample: Sample, lab: Laboratory) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidate's choices, with its reasons where it switched, and the baseline's."""
    own, base = lab.choose(_arms(config, lab), sample)
    if own.shape[1] > ReasonQuery.width:
        return own, base
    reasons = np.full((len(own), ReasonQuery.width - 1), np.nan)
    if config.candidate.values_columns:
        switched = columns_of(own) != columns_of(base)
        query = lab.query(ReasonQuery, "candidate", config.candidate, config.rules)
        reasons[switched] = lab.choose([query], sample.at(switched))[0][:, 1:-1]
    return np.column_stack([own[:, 0], reasons, own[:, -1]]), base


def _described(variant: Variant[AuditConfig]) -> Summary:
    resolved, judge = variant.resolved, variant.resolved["audit"]["judge"]
    return {
        "name": resolved["name"],
        "varied": variant.varied,
        "policies": {arm: policy_label(resolved[arm]) for arm in variant.config.arms}
        | {"player": policy_label(resolved["audit"]["player"])},
        "judge": {key: judge[key] for key in ("tapes", "horizon")}
        | {"continuation": policy_label(judge["continuation"])},
    }


def _confidence(config: AuditConfig) -> float | None:
    """A policy's bounds are on gains over its base, so they say nothing of another baseline."""
    candidate = config.candidate
    if getattr(candidate, "base", None) != config.baseline:
        return None
    switch = getattr(candidate, "switch", candidate)
    is_bound = getattr(switch, "rule", "bound") == "bound"
    return getattr(switch, "confidence", None) if is_bound else None


def _with_commands(worst: list[Summary], variant: Variant[AuditConfig]) -> list[Summary]:
    """Give each decision the commands that show the judge's values and the candidate's."""
    config, name = variant.config, variant.resolved["candidate"]["policy"]
    policies = {
        "command": _policy_words(config.audit.second_judge, "judge", config.rules),
        "candidate_command": _policy_words(config.candidate, name, config.rules),
    }
    for decision in worst:
        board, _, disc, _, countdown = decision["position"].split()
        start = f"drop7 explain {board} disc={disc} countdown={countdown}"
        decision |= {key: words and f"{start} {words}" for key, words in policies.items()}
    return worst


def _policy_words(settings: PolicySettings, name: str, rules: Rules) -> str | None:
    """Spell `settings` as changes to the shipped policy `name`. None if they hold an object."""
    if any(getattr(part, "in_memory", False) for part in records(settings)):
        return None
    usual: dict[str, Any] = {}
    with suppress(SettingError):  # `python` and `d7p` are not whole without a user's settings
        usual = flatten(as_written(resolve(PolicySettings, [name], "policy").value))
    words = [f"policy={name}"]
    for key, value in list(flatten(as_written(settings)).items())[1:]:  # the first is its kind
        if key in usual and usual[key] == value:
            continue
        part, _, last = key.rpartition(".")
        if last in ("policy", "evaluator"):  # a part of another kind has none of the usual values
            usual = {each: x for each, x in usual.items() if not each.startswith(f"{part}.")}
        words.append(f"policy.{key}={brief(value)}")
    if rules.level_bonus != Rules().level_bonus:
        words.append(f"rules.level_bonus={rules.level_bonus}")
    return " ".join(map(shell_word, words))


def _reproduce(audit: Audit, overrides: Sequence[str], observer: Observer) -> Ready:
    """Audit all the variants together again, since each one's gap depends on the others."""
    summary, variants = audit.check().summary, []
    for entry in sorted(summary["variants"] + summary["failed"], key=lambda each: each["number"]):
        if not result_beside(file := audit.checked(entry["config"])):  # it would pass as the user's
            raise Damaged(file, "is not the name of a saved config")
        job = load_audit(Request(file, overrides))
        variants.append(replace(job.variants[0], varied=entry["varied"]))
    job = replace(job, variants=variants, swept=summary["swept"])
    return partial(repeated, KIND, job, audit, observer)


KIND = Kind(
    records=[Audit], load=load_audit, work=_work, reproduce=_reproduce, compare=compare_audits
)
