"""Takes `drop7 audit` from start to end: judges each variant's decisions, and saves a folder."""

import json
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from experiments.config.load import Job, Variant, policy_label
from experiments.config.models import model_copies
from experiments.kinds.audit import figures
from experiments.kinds.audit.explaining import explain_command
from experiments.kinds.audit.laboratory import (
    Laboratory,
    Watcher,
    chosen,
    columns_of,
    judge_of,
    legal,
)
from experiments.kinds.audit.oracles import Chooser, Reasoner
from experiments.kinds.audit.sample import Sample
from experiments.kinds.audit.settings import AuditConfig, config_of
from experiments.kinds.audit.view import audit_page
from experiments.kinds.audit.worst import worst_decisions
from experiments.storage.checked_json import FORMAT, as_checked_json
from experiments.storage.record import REPORT, slug
from experiments.utils.files import file_lock, replace_file
from experiments.utils.nested import digest
from experiments.utils.provenance import code_provenance
from experiments.utils.text import count

_CONFIG_HEADER = "# Every setting of one audit. To repeat it: drop7 audit THIS_FILE\n"


class Saved(NamedTuple):
    """A finished audit or tuning: its folder, and the contents of the JSON file in it."""

    folder: Path
    summary: dict[str, Any]


def run_audit(job: Job, watcher: Watcher) -> Saved:
    """Audit every variant of a `job` from `load_audit`, and save the result."""
    started, lab = now(), Laboratory(job.common, watcher)
    for variant in job.variants:
        lab.check(config_of(variant))
    job = job.on_fresh_seeds(lab.ledger.hand_out, "audit")
    groups: dict[str, list[int]] = defaultdict(list)  # of variants with one sample and one judge
    for index, variant in enumerate(job.variants):
        shared = [variant.resolved[key] for key in ("audit", "seeds", "tape", "rules")]
        groups[digest(shared)].append(index)

    results: dict[int, dict[str, Any]] = {}
    keys = []
    for number, places in enumerate(groups.values()):
        audited, used = _audit_together([job.variants[at] for at in places], lab, watcher)
        results |= {at: each | {"group": number} for at, each in zip(places, audited, strict=True)}
        keys += used
    files: dict[str, bytes] = {}
    for index, variant in enumerate(job.variants):
        name = results[index]["config"] = f"config-{index + 1}.yaml" if job.swept else "config.yaml"
        files |= model_copies(variant.config) | {name: as_yaml(variant.resolved, _CONFIG_HEADER)}
    summary = {
        "format": FORMAT,
        "name": job.name,
        "swept": job.swept,
        "variants": [results[index] for index in range(len(results))],
        "started": started,
        "ended": now(),
        "provenance": code_provenance(),
    }
    mark = digest([FORMAT, [variant.resolved for variant in job.variants], keys])[:8]
    folder = lab.results_dir / "audits" / f"{slug(job.name)}-{mark}"
    files |= {REPORT: audit_page(summary).encode(), "audit.json": as_checked_json(summary)}
    folder.mkdir(parents=True, exist_ok=True)
    with file_lock(folder.with_name(f".{folder.name}.lock")):
        for name, content in files.items():  # audit.json comes last, and marks a whole folder
            replace_file(folder / name, [content])
    return Saved(folder, summary)


def now() -> str:
    """Return the time, as a summary records it."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def as_yaml(written: Mapping[str, Any], header: str) -> bytes:
    """Return a config file. A part that occurs twice is written out twice."""
    plain = json.loads(json.dumps(written))
    return (header + yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)).encode()


def _audit_together(
    variants: list[Variant], lab: Laboratory, watcher: Watcher
) -> tuple[list[dict[str, Any]], list[str]]:
    """Return the summaries of variants that share a sample and a judge, and their oracles' keys."""
    configs = list(map(config_of, variants))
    shared, complete = configs[0].audit, configs[0].audit.scope == "all"
    moves, game_seconds = lab.moves(configs[0])
    sample = moves.first(shared.positions)
    if len(sample.seeds) < shared.positions:
        have = count(len(sample.seeds), "position")
        watcher.warn(f"the games have only {have}, which are all used; raise seeds.games for more")
    oracles = [_oracle(config, arm) for config in configs for arm in config.arms]
    answers = lab.ask(oracles, sample)
    wanted = legal(sample) if complete else chosen(list(map(columns_of, answers)))
    judged = lab.judge([judge := judge_of(configs[0])], sample, wanted)

    summaries, rivals = [], []
    for variant, own, base in zip(variants, answers[::2], answers[1::2], strict=True):
        config, theirs = config_of(variant), columns_of(base)
        own = _with_reasons(own, theirs, config, sample, lab)
        decisions = figures.Decisions(
            sample,
            own,
            theirs,
            judged,
            complete,
            _confidence(config),
            config.candidate == config.baseline,
        )
        seconds = {"candidate": float(own[:, -1].sum()), "baseline": float(base[:, -1].sum())}
        seconds |= {"games": game_seconds, "judge": judged.seconds}
        summaries.append(_summary(variant, decisions) | {"cpu_seconds": seconds})
        rivals.append(decisions)
    worst = worst_decisions(rivals, configs[0], lab)
    for variant, summary, listed in zip(variants, summaries, worst, strict=True):
        command = explain_command(variant)
        summary["worst"] = [each | {"command": command(each["position"])} for each in listed]
    if len(rivals) > 1:
        for summary, gap in zip(summaries, figures.gaps_to_best(rivals), strict=True):
            summary["audit"] |= gap
    return summaries, [oracle.key for oracle in (*oracles, judge)]


def _oracle(config: AuditConfig, arm: str) -> Chooser:
    """Reasons cost nothing in a policy that overrules a base, but would inflate a search's cost."""
    settings = config.arms[arm]
    kind = Reasoner if arm == "candidate" and hasattr(settings, "base") else Chooser
    return kind(arm, settings, config.rules)


def _with_reasons(
    answers: np.ndarray, base: np.ndarray, config: AuditConfig, sample: Sample, lab: Laboratory
) -> np.ndarray:
    """Widen a `Chooser`'s answers to a `Reasoner`'s, asking again only where it left `base`."""
    if answers.shape[1] > Reasoner.width:
        return answers
    reasons = np.full((len(answers), Reasoner.width - 1), np.nan)
    if config.candidate.values_columns:
        switched = columns_of(answers) != base
        request = Reasoner("candidate", config.candidate, config.rules), sample.packed[switched]
        reasons[switched] = lab.answers.get([request], "valued columns")[0][:, 1:-1]
    return np.column_stack([answers[:, 0], reasons, answers[:, -1]])


def _summary(variant: Variant, decisions: figures.Decisions) -> dict[str, Any]:
    written = variant.resolved
    return {
        "name": written["name"],
        "varied": variant.varied,
        "policies": {arm: policy_label(written[arm]) for arm in variant.config.arms}
        | {"player": policy_label(written["audit"]["player"])},
        "judge": {key: written["audit"]["judge"][key] for key in ("tapes", "horizon")}
        | {"continuation": policy_label(written["audit"]["judge"]["continuation"])},
        "audit": figures.figures_of(decisions),
        "calibration": figures.calibration(decisions),
    }


def _confidence(config: AuditConfig) -> float | None:
    """A policy's bounds are on gains over its base, so they say nothing of another baseline."""
    candidate = config.candidate
    if getattr(candidate, "base", None) != config.baseline:
        return None
    switch = getattr(candidate, "switch", candidate)
    is_bound = getattr(switch, "rule", "bound") == "bound"
    return getattr(switch, "confidence", None) if is_bound else None
