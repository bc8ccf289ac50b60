"""What MLflow shows of a run folder, and the table that a link opens on. No MLflow in here."""

import hashlib
import json
import re
import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

import yaml

from experiments.utils.nested import flatten

DEFAULT_PORT = 5007  # of `drop7 ui`; not MLflow's 5000, where another store may be showing
ALL_RUNS = "runs"  # the key of the table that is not one sweep's
HOME_PATH = "/#/experiments?workflowType=machine_learning"
KEY_TAG = "drop7.key"  # marks what drop7 made, and finds a sweep or a training again
SWEEP_TAG = "drop7.sweep"
LATEST_TABLE_TAG = "drop7.latest_table"  # on the experiment: "TIME KEY"

_LABELS = ("name", "notes", "tags")  # in a config, these describe a run and set nothing
_SCORE_COLUMNS = {  # by whether the run has a baseline; the first is sorted on
    True: ("paired/score_diff", "paired/lower", "paired/upper", "candidate/mean_score"),
    False: ("candidate/mean_score", "candidate/lower", "candidate/upper"),
}


class Change(StrEnum):
    """What logging a folder did."""

    LOGGED = "logged"
    REFRESHED = "refreshed"
    UNCHANGED = "up to date"
    DELETED = "deleted in MLflow and left so"
    FAILED = "not logged"


@dataclass(frozen=True)
class RunView:
    name: str
    params: dict[str, str]
    metrics: dict[str, float]
    tags: dict[str, str]
    swept_params: list[str]
    outcome: list[str]  # its lines in the description of a sweep's parent
    start_ms: int  # of the games, since the epoch, and not of their logging
    end_ms: int

    @property
    def is_paired(self) -> bool:
        return "paired/score_diff" in self.metrics


@dataclass(frozen=True)
class TrainingView:
    name: str
    params: dict[str, str]
    laps: list[dict[str, float]]  # each figure makes a curve
    finished: bool


def read_run(folder: Path, swept_keys: Sequence[str] = ()) -> RunView:
    """A variant of a sweep is named by its values for `swept_keys`."""
    from experiments.gates.caveats import caveats_of  # loads NumPy, which --help must not

    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    summary = json.loads((folder / "summary.json").read_bytes())
    settings = flatten({key: value for key, value in config.items() if key not in _LABELS})
    params = {key: _text(value) for key, value in settings.items()}

    swept = {key: param for key in swept_keys if (param := _param_for(key, params))}
    variant = [f"{key.removeprefix('candidate.')}={params[param]}" for key, param in swept.items()]
    figures = flatten({key: summary.get(key) for key in ("candidate", "baseline", "paired")})
    metrics = {key.replace(".", "/", 1): value for key, value in figures.items()}
    metrics |= {key: summary.get(key) for key in ("games_played", "games_reused")}
    metrics |= {f"setting/{param}": settings[param] for param in swept.values()}
    if "seeds.start" in swept:  # a number, which the config writes in hex
        metrics["setting/seeds.start"] = int(params["seeds.start"], 0)

    tags = {_tag_key(key): _text(value) for key, value in (config.get("tags") or {}).items()}
    caveats = caveats_of(summary)
    _set_aside(tags, "caveats")  # an older config was free to use the name
    tags["caveats"] = ",".join(dict.fromkeys(caveat.kind for caveat in caveats))
    for key in ("verdict", "preregistered", "attempt", "underpowered"):
        tags[key] = _text(summary[key])
    if summary.get("reproduction_of"):
        tags["reproduction_of"] = summary["reproduction_of"]
    if summary.get("gate"):
        tags |= {"gate": summary["gate"]["name"], "gate_hash": summary["gate"]["hash"]}
    # A run is found again by this tag, in a search filter, which has no escapes.
    tags["run"] = re.sub(r"[^\w .-]", "_", folder.name)
    caveat_lines = [f"  caveat: {caveat.text}" for caveat in caveats]
    tags["mlflow.note.content"] = _description(folder, config, summary, caveat_lines)
    started = datetime.fromisoformat(summary["started"]).timestamp()
    return RunView(
        name=" ".join(variant) or config.get("name") or folder.name,
        params=params,
        metrics={key: value for key, value in metrics.items() if type(value) in (int, float)},
        tags=tags,
        swept_params=list(swept.values()),
        outcome=[
            "; ".join([f"verdict {summary['verdict']}", *_differences(summary)]),
            *caveat_lines,
        ],
        start_ms=round(1000 * started),
        end_ms=round(1000 * (started + summary["wall_seconds"])),
    )


def read_training(folder: Path) -> TrainingView:
    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    laps = json.loads((folder / "laps.json").read_bytes())
    settings = {key: value for key, value in config.items() if key not in ("name", "tracking")}
    params = {key: _text(value) for key, value in flatten(settings).items()}
    return TrainingView(config["name"], params, laps, len(laps) == config["laps"])


def files_of(folder: Path) -> list[Path]:
    """Relative to the folder, and without drafts, which are hidden, or Python's caches."""
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [
        file
        for file in files
        if not any(part.startswith((".", "__pycache__")) for part in file.parts)
    ]


def shared_params(runs: Sequence[RunView], swept_keys: Sequence[str]) -> dict[str, str]:
    """The settings that a sweep does not vary, even if only some of its variants have finished."""
    varying = tuple(f"{key}." for key in swept_keys)
    return {
        key: value
        for key, value in runs[0].params.items()
        if not f"{key}.".startswith(varying) and all(run.params.get(key) == value for run in runs)
    }


def sweep_description(runs: Sequence[RunView], swept_keys: Sequence[str]) -> str:
    lines = [f"A sweep over {', '.join(swept_keys)}"]
    for run in runs:
        verdict, *caveats = run.outcome
        lines += [f"  {run.name}: {verdict}", *(f"  {caveat}" for caveat in caveats)]
    return as_literal_markdown(lines)


def table_state(runs: Sequence[RunView], sweep_key: str | None) -> str:
    """A saved table, in the UI's own format. Its filter also lifts variants out of their parent."""
    scores = _SCORE_COLUMNS[any(run.is_paired for run in runs)]
    if all("candidate/adjusted.mean_score" in run.metrics for run in runs):
        scores = (*(name.replace("/", "/adjusted.") for name in scores), "candidate/mean_score")
    settings = sorted({param for run in runs for param in run.swept_params})
    keys = {  # in the order shown: what matters most must fit a small screen
        "tags": ["verdict", "caveats"],
        "metrics": [*scores, "candidate/ms_per_move"],
        "params": settings or ["candidate.policy", "baseline.policy", "seeds.games"],
    }
    widths = {f"{kind}.`{key}`": 24 + 7 * len(key) for kind in keys for key in keys[kind]}
    widths["tags.`caveats`"] = 140
    state = {
        "selectedColumns": list(widths),
        "columnOrder": list(widths),
        "columnWidths": widths,
        "orderByKey": f"metrics.`{scores[0]}`",
        "orderByAsc": False,
        "searchFilter": f"tags.`{SWEEP_TAG}` = '{sweep_key}'"
        if sweep_key
        else "tags.verdict != ''",
    }
    return json.dumps(state)


def table_path(experiment_id: str, table_key: str) -> str:
    """Without `workflowType`, a new browser opens on MLflow's empty GenAI page."""
    query = f"workflowType=machine_learning&viewStateShareKey={table_key}"
    return f"/#/experiments/{experiment_id}/runs?{query}"


def short_key(*parts: object) -> str:
    """Stands for `parts` in a search filter or a link, where users' text must not go."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def as_literal_markdown(lines: Sequence[str]) -> str:
    """MLflow renders a description as Markdown; an indented block keeps it as text."""
    return "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())


def _param_for(key: str, params: dict[str, str]) -> str | None:
    """A swept policy, evaluator or gate is a mapping in the config, known by its name."""
    paths = (key, f"{key}.policy", f"{key}.evaluator", f"{key}.name")
    return next((path for path in paths if path in params), None)


def _description(
    folder: Path, config: dict[str, Any], summary: dict[str, Any], caveat_lines: list[str]
) -> str:
    gate = summary.get("gate")
    lines = [f"Gate {gate['name']}: {summary['verdict']}" if gate else "No gate", *caveat_lines]
    lines += [f"  {_condition(result)}" for result in (gate["conditions"] if gate else [])]
    lines += map(str.capitalize, _differences(summary))
    lines += ["To play it again:", f"  drop7 reproduce {shlex.quote(str(folder))}"]
    notes = (config.get("notes") or "").splitlines()
    return as_literal_markdown([*lines, *map(textwrap.fill, notes)])  # the page wraps no lines


def _condition(result: dict[str, Any]) -> str:
    condition, seen = result["condition"], result["seen"]
    outcome = {True: "holds", False: "fails", None: "undecided"}[result["holds"]]
    if seen is None:
        return f"{outcome}: {condition}"
    scale = ", adjusted" if ".adjusted." in condition else ", raw" if "paired." in condition else ""
    return f"{outcome}: {condition} (saw {seen:,.8g}{scale})"


def _differences(summary: dict[str, Any]) -> list[str]:
    paired = summary.get("paired") or {}
    blocks = {"raw": paired, "adjusted": paired.get("adjusted")}
    return [f"{scale} difference {b['score_diff']:+,.0f}" for scale, b in blocks.items() if b]


def _set_aside(tags: dict[str, str], key: str) -> None:
    """Free a name by putting `_` before the user's tag that has it."""
    if key in tags:
        _set_aside(tags, f"_{key}")
        tags[f"_{key}"] = tags.pop(key)


def _tag_key(key: str) -> str:
    """MLflow refuses a whole batch for one odd key, and gives `mlflow.` keys a meaning."""
    key = re.sub(r"[^\w .-]|^\.", "_", str(key))[:200] or "_"
    return f"_{key}" if key.startswith(("mlflow.", "drop7.")) else key


def _text(value: object) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value)
