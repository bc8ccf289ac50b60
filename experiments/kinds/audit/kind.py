"""The audit as a kind of job: judges each variant's decisions, and saves a folder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from experiments.kinds.audit.breakdown import breakdown, decisions_file
from experiments.kinds.audit.laboratory import Laboratory, chosen, columns_of
from experiments.kinds.audit.positions import Sample, of_run, of_table
from experiments.kinds.audit.queries import ColumnQuery, ReasonQuery, RecheckQuery
from experiments.kinds.audit.record import DECISIONS, Audit, best_file, compare_audits
from experiments.kinds.audit.settings import AuditConfig, load_audit
from experiments.kinds.audit.view import TABLE, Summary, bounds_caveats, label, ranked
from experiments.playing.observer import Observer
from experiments.playing.workspace import Workspace
from experiments.storage.fingerprint import code_provenance
from experiments.storage.record import (
    CONFIG,
    Damaged,
    config_text,
    now,
    shell_word,
    slug,
    sweep_text,
)
from experiments.utils.nested import digest, flatten, records
from experiments.utils.text import count
from policies import PolicySettings


class _Group(NamedTuple):
    """Variants that share their positions and their judge.

    Attributes:
        variants: By their numbers in the sweep, counted from 1.
        positions: All that their run or their table offers. None if games are to be played.
    """

    variants: dict[int, Variant[AuditConfig]]
    positions: Sample | None


def _work(job: Job[AuditConfig], workspace: Workspace) -> Iterator[Audit]:
    lab = Laboratory(workspace)
    for variant in job.variants:
        lab.check(variant.config)
    job = job.on_fresh_seeds(workspace.ledger.hand_out, "audit")
    alike: dict[str, dict[int, Variant[AuditConfig]]] = defaultdict(dict)
    for number, variant in enumerate(job.variants, 1):
        shared = [variant.resolved[key] for key in ("audit", "seeds", "tape", "rules")]
        alike[digest(shared)][number] = variant
    groups = [_Group(each, _given([x.config for x in each.values()])) for each in alike.values()]
    return _audit(job, groups, lab)


def _given(configs: list[AuditConfig]) -> Sample | None:
    """Read the positions of the run or the table that some `configs` share, if there is one."""
    audit, with_played = configs[0].audit, not all(each.candidate for each in configs)
    if audit.saved_run:
        return of_run(audit.saved_run, audit.arm, configs[0].seeds.games).last(audit.last)
    if not audit.table:
        return None
    sample = of_table(audit.table, configs[0].rules, with_played=with_played).last(audit.last)
    if not len(sample.seeds):
        raise SettingError("audit.last", f"leaves none of the positions of {audit.table}")
    return sample


def _audit(job: Job[AuditConfig], groups: list[_Group], lab: Laboratory) -> Iterator[Audit]:
    started, variants = now(), dict(enumerate(job.variants, 1))
    files: dict[str, Any] = {}
    entries: dict[int, Summary] = {}
    judged: dict[int, figures.Decisions] = {}
    for index, group in enumerate(groups):
        config = next(iter(group.variants.values())).config
        offered, seconds = (group.positions, 0.0) if group.positions else _played(config, lab)
        sample, source = offered.first(config.audit.positions), {}
        if group.positions:  # the record's configs name its own copy in place of the source
            name, files[name] = sample.copy()
            source = {"run": None, "arm": "candidate", "table": name}
        found, decisions = _judge(group.variants, sample, job, lab, seconds)
        judged |= decisions
        for number, variant in group.variants.items():
            saved = variant.resolved | {"audit": variant.resolved["audit"] | source}
            variants[number] = replace(variant, resolved=saved)
            file = f"config-{number}.yaml" if job.swept else CONFIG
            files |= model_copies(variant.config) | {file: config_text(saved, "audit")}
            entries[number] = _described(variant) | found[number] | {"offered": len(offered.seeds)}
            entries[number] |= {"group": index, "number": number, "config": file}
    if not judged:
        raise RunError(f"all {len(entries)} variants failed")
    judged = dict(sorted(judged.items()))
    effects = figures.effects_of([*judged.values()], [variants[at].varied for at in judged])
    summary = {
        "name": job.name,
        "swept": job.swept,
        "variants": [entries[number] for number in judged],
        "failed": [entries[number] for number in variants if number not in judged],
        "effects": [each._asdict() for each in effects],
        "started": started,
        "ended": now(),
        "provenance": code_provenance(),
    }
    if job.swept:
        files[CONFIG] = sweep_text(job.name, [*variants.values()], "audit")
    files[DECISIONS] = decisions_file(judged)
    yield _save(summary, files, replace(job, variants=[*variants.values()]), lab.workspace)


def _played(config: AuditConfig, lab: Laboratory) -> tuple[Sample, float]:
    """Return the positions that the player's games offer, and the CPU seconds of those games."""
    lab.workspace.ledger.record_played(config.seeds.block, f"audit {config.name}")
    moves, seconds = lab.moves(config, config.seeds)
    if len((moves := moves.last(config.audit.last)).seeds) < config.audit.positions:
        have = f"the games have only {count(len(moves.seeds), 'position')}"
        lab.workspace.observer.warn(f"{have}, which are all used; raise seeds.games for more")
    return moves, seconds


def _save(summary: Summary, files: dict[str, Any], job: Job, workspace: Workspace) -> Audit:
    """The folder's name covers the figures, so an audit never replaces one with other results."""
    place = workspace.results_dir / Audit.PLACE
    mark = digest([[each.resolved for each in job.variants], Audit(place, summary).figures()])
    folder = place / f"{slug(job.name)}-{mark[:8]}"
    winner = job.variants[ranked(summary)[0]["number"] - 1].resolved
    if winner["candidate"]:  # moves that were played cannot play again
        files |= best_file(winner, "audit")
    pieces = {name: [content] for name, content in files.items()}
    if not (earlier := Audit.reopen(folder, workspace.observer.warn)):
        return Audit.save(folder, summary, pieces)
    is_same = all(earlier.summary[key] == summary[key] for key in ("variants", "failed"))
    return earlier if is_same else earlier.update(summary, pieces)  # it was timed again


def _judge(
    variants: dict[int, Variant[AuditConfig]],
    sample: Sample,
    job: Job,
    lab: Laboratory,
    game_seconds: float,
) -> tuple[dict[int, Summary], dict[int, figures.Decisions]]:
    """Return the figures or the errors of `variants` that share a judge, and their decisions."""
    shared, observer = next(iter(variants.values())).config, lab.workspace.observer
    complete = shared.audit.scope == "all"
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
        return found, {}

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
            "breakdown": breakdown(decisions),
            "worst": _with_commands(listed, variants[number]),
            "cpu_seconds": seconds | {"games": game_seconds, "judge": judged.seconds},
        }
    return found, dict(zip(choices, rivals, strict=True))


def _arms(config: AuditConfig, lab: Laboratory) -> list[ColumnQuery]:
    """Reasons cost nothing in a policy that overrules a base, but would inflate a search's cost."""
    own = ReasonQuery if hasattr(config.candidate, "base") else ColumnQuery
    kinds = {"candidate": own, "baseline": ColumnQuery}
    return [lab.query(kinds[arm], arm, policy, config.rules) for arm, policy in config.arms.items()]


def _choices(config: AuditConfig, sample: Sample, lab: Laboratory) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidate's choices, with its reasons where it switched, and the baseline's."""
    *asked, base = lab.choose(_arms(config, lab), sample)
    own = asked[0] if asked else np.column_stack([sample.played, np.zeros(len(base))])
    if own.shape[1] > ReasonQuery.width:
        return own, base
    reasons = np.full((len(own), ReasonQuery.width - 1), np.nan)
    if config.candidate and config.candidate.values_columns:
        switched = columns_of(own) != columns_of(base)
        query = lab.query(ReasonQuery, "candidate", config.candidate, config.rules)
        reasons[switched] = lab.choose([query], sample.at(switched))[0][:, 1:-1]
    return np.column_stack([own[:, 0], reasons, own[:, -1]]), base


def _described(variant: Variant[AuditConfig]) -> Summary:
    resolved, judge = variant.resolved, variant.resolved["audit"]["judge"]
    audit, player = variant.config.audit, policy_label(resolved["audit"]["player"])
    if run := audit.saved_run:
        player = f"{policy_label(run.config[audit.arm])} in the run {run.folder.name}"
    plays_on = policy_label(judge["continuation"])
    if audit.half_judge.plans:
        plays_on += f", with the second move planned by {policy_label(judge['second_move'])}"
    return {
        "name": resolved["name"],
        "varied": variant.varied,
        "policies": {"candidate": "recorded play"}
        | {arm: policy_label(resolved[arm]) for arm in variant.config.arms}
        | {"player": TABLE + Path(audit.table).name if audit.table else player},
        "last": audit.last,
        "judge": {key: judge[key] for key in ("tapes", "horizon")} | {"continuation": plays_on},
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
    config, written = variant.config, variant.resolved["candidate"]
    policies = {
        "command": _policy_words(config.audit.second_judge, "judge", config.rules),
        "candidate_command": config.candidate
        and _policy_words(config.candidate, written["policy"], config.rules),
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
