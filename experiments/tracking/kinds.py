"""Reads each kind of saved folder into the `View` that MLflow shows of it.

To log a new kind, write a function that returns its view, and add it to `KINDS`. Then
`Tracker.log_folder` and `drop7 sync` both handle it.
"""

import json
import re
import shlex
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from drop7.errors import SettingError, refuse_newer
from experiments.config.sources import FORMAT
from experiments.gates.caveats import caveats_of
from experiments.gates.standard import standard_of
from experiments.kinds.run.record import Run, read_run
from experiments.storage.checked_json import read_checked_json
from experiments.storage.record import REPORT
from experiments.tracking.answer import answer_of
from experiments.tracking.view import KEY_TAG, NOTE_TAG, View, as_literal_markdown, short_key
from experiments.utils.nested import flatten
from policies.learned.model import load_model

_SHORT_KEYS = 28  # characters of the swept settings that leave room for their values in the table
_SHORT_NAME = 36
_MOST_TRIALS = 24  # of a tuning that get runs of their own; its tune.json has them all
_TRIAL_FIGURES = ("strength", "ms_per_move", "units")


class Kind(NamedTuple):
    """One kind of saved folder."""

    view: Callable[[Path], View | None]  # None while there is nothing to show
    defaults: str  # the file in conf/ that names its default MLflow experiment


def read_view(folder: Path) -> View | None:
    """Read a folder by the kind that its parent's name gives, or raise a `SettingError`."""
    try:
        return KINDS[folder.parent.name].view(folder)
    except (
        OSError,
        yaml.YAMLError,
        json.JSONDecodeError,
        UnicodeDecodeError,
        AttributeError,
        KeyError,
        TypeError,
    ):
        raise SettingError(str(folder), "has a missing or damaged file") from None


def run_view(folder: Path) -> View:
    """Show a run."""
    run = read_run(folder)
    config, summary, sweep = run.config, run.summary, run.summary["sweep"]
    refuse_newer("results_dir", folder / "config.yaml", config["format"], FORMAT)
    settings = flatten({k: v for k, v in config.items() if k not in ("name", "notes", "tags")})
    started = datetime.fromisoformat(summary["started"]).timestamp()
    view = View(
        folder,
        config.get("name") or folder.name,
        ("run", re.sub(r"[^\w .-]", "_", folder.name)),
        config,
        as_params(settings),
        files=files_in(folder),
        start_ms=round(1000 * started),
        end_ms=round(1000 * (started + summary["wall_seconds"])),
        unique=not summary.get("sweep"),
        sweep=dict(sweep, bounded_together=standard_of(summary).has_allowances) if sweep else {},
    )
    swept, name = view.swept_params, _name(view, summary.get("reproduction_of"))

    blocks = flatten({key: summary.get(key) for key in ("candidate", "baseline", "paired")})
    metrics = {key.replace(".", "/", 1): value for key, value in blocks.items()}
    metrics |= {key: summary.get(key) for key in ("games_played", "games_reused")}
    metrics |= {f"setting/{param}": settings[param] for param in swept.values()}
    if "seeds.start" in swept:  # a number, which the config writes in hex
        metrics["setting/seeds.start"] = int(view.params["seeds.start"], 0)
    metrics = {key: value for key, value in metrics.items() if type(value) in (int, float)}
    answer, answer_tags = answer_of(summary)
    metrics = answer | metrics  # a run's page lists them in this order

    caveats = [f"  caveat: {caveat.text}" for caveat in caveats_of(summary)]
    tags = _run_tags(run, config) | answer_tags | {"run": view.identity[1], "mlflow.runName": name}
    tags[NOTE_TAG] = _description(run, config, caveats)
    verdict = "; ".join([f"verdict {summary['verdict']}", *_differences(run)])
    return replace(view, name=name, metrics=metrics, tags=tags, outcome=[verdict, *caveats])


def training_view(folder: Path) -> View | None:
    """Show a training as curves with a point for each lap, once its first lap is over."""
    if not (folder / "laps.json").exists():
        return None
    config = yaml.safe_load((folder / "config.yaml").read_bytes())
    refuse_newer("results_dir", folder / "config.yaml", config["format"], FORMAT)
    laps = json.loads((folder / "laps.json").read_bytes())
    # The model is saved first, with the same laps under a checksum.
    if not laps or laps != load_model(str(folder / "model.npz")).recipe["laps"][: len(laps)]:
        problem = "is damaged; `drop7 train` with the config.yaml beside it writes it again"
        raise SettingError(str(folder / "laps.json"), problem)
    params = as_params({k: v for k, v in config.items() if k not in ("name", "tracking")})
    return View(
        folder,
        config["name"],
        (KEY_TAG, short_key(folder.name, params)),
        config,
        params,
        tags={"training": folder.name},
        files=[Path("config.yaml"), Path("laps.json"), Path("model.npz")],
        steps=laps,
        step_metric="lap",
        tab="model-metrics",
        finished=len(laps) == config["laps"],
    )


def audit_view(folder: Path) -> View | None:
    """Show an audit. A sweep's variants are runs nested under it."""
    if not (folder / "audit.json").exists():
        return None
    summary = read_checked_json(folder / "audit.json")
    views = []
    for variant in summary["variants"]:
        view = _measured(folder, variant["config"], summary, flatten({"audit": variant["audit"]}))
        name = " ".join(f"{k.removeprefix('candidate.')}={x}" for k, x in variant["varied"].items())
        views.append(replace(view, name=name or view.name))
    whole = replace(views[0], name=summary["name"], files=files_in(folder))
    if not summary["swept"]:
        return whole
    shared = dict(set.intersection(*(set(view.params.items()) for view in views)))
    identity, metrics = (KEY_TAG, short_key(folder.name)), {"variants": float(len(views))}
    return replace(whole, identity=identity, params=shared, metrics=metrics, children=views)


def tuning_view(folder: Path) -> View | None:
    """Show a finished tuning, with the trials that came furthest nested under it."""
    if not (folder / "tune.json").exists():
        return None
    summary = read_checked_json(folder / "tune.json")
    view = _measured(folder, "config.yaml", summary, flatten({"tune": summary["tune"]}))
    raced = (trial for trial in summary["trials"] if trial["fate"] in ("raced", "winner"))
    furthest = sorted(raced, key=lambda trial: ("gap" not in trial, -trial["units"]))
    children = [
        replace(
            view,
            name=f"trial {trial['number']}",
            identity=(KEY_TAG, short_key(folder.name, summary["started"], trial["number"])),
            params=as_params(trial["settings"]),
            metrics={f"tune/{key}": trial[key] for key in _TRIAL_FIGURES},
            tags={"fate": trial["fate"]},
        )
        for trial in furthest[:_MOST_TRIALS]
    ]
    tuned = tuple(f"{key}." for key in summary["best"])  # the config has a stand-in for each
    params = {key: text for key, text in view.params.items() if not f"{key}.".startswith(tuned)}
    return replace(
        view,
        identity=(KEY_TAG, short_key(folder.name, summary["started"])),
        params=params | as_params({"best": summary["best"]}),
        files=files_in(folder),
        children=children,
    )


def _measured(folder: Path, file: str, summary: Mapping[str, Any], figures: Any) -> View:
    """Show the config in one `file` of an audit or a tuning, with the `figures` that are known."""
    start, end = (datetime.fromisoformat(summary[key]).timestamp() for key in ("started", "ended"))
    config = yaml.safe_load((folder / file).read_bytes())
    labels = ("name", "notes", "tags", "tracking")
    tags = {_tag_key(key): _text(value) for key, value in config["tags"].items()}
    return View(
        folder,
        config["name"],
        (KEY_TAG, short_key(folder.name, file)),
        config,
        as_params({key: value for key, value in config.items() if key not in labels}),
        {key.replace(".", "/", 1): value for key, value in figures.items() if value is not None},
        tags | {NOTE_TAG: as_literal_markdown([folder.name, *config["notes"].splitlines()])},
        start_ms=round(1000 * start),
        end_ms=round(1000 * end),
        tab=f"artifacts/{REPORT}",
    )


# By the folder in results_dir that holds them. `drop7 sync` links to the last one that it logs.
KINDS = {
    "audits": Kind(audit_view, "audit"),
    "tunings": Kind(tuning_view, "tune"),
    "models": Kind(training_view, "train"),
    "runs": Kind(run_view, "config"),
}


def as_params(settings: Mapping[str, Any]) -> dict[str, str]:
    """Flatten nested settings into dotted keys, with each value as text."""
    return {key: _text(value) for key, value in flatten(settings).items()}


def files_in(folder: Path) -> list[Path]:
    """List a folder's files, relative to it, without hidden files or Python's caches."""
    files = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
    return [f for f in files if not any(part.startswith((".", "__pycache__")) for part in f.parts)]


def _name(view: View, original: str | None) -> str:
    """Name a reproduction after its original, and a variant by its swept settings."""
    if original:
        with suppress(ValueError):  # it is a finding, or a run that lies elsewhere
            if beside := read_view(view.folder.with_name(original)):
                original = beside.name
        return f"reproduction of {original}"
    swept = view.swept_params
    keys = [key.removeprefix("candidate.") for key in swept]
    ends = [key.rpartition(".")[2] if key.startswith("candidate.") else key for key in swept]
    if len("".join(keys)) > _SHORT_KEYS and len(set(ends)) == len(ends):
        keys = ends
    values = [view.params[param] for param in swept.values()]
    name = " ".join(f"{key}={value}" for key, value in zip(keys, values, strict=True))
    if len(name) > _SHORT_NAME:  # the table cuts its end, so the variant's number comes first
        number = view.folder.name.removeprefix(f"{view.sweep['id']}-").partition("-")[0]
        return f"#{number} {name}"
    return name or view.name


def _run_tags(run: Run, config: dict[str, Any]) -> dict[str, str]:
    summary = run.summary
    tags = {_tag_key(key): _text(value) for key, value in (config.get("tags") or {}).items()}
    _set_aside(tags, "caveats")  # an older config was free to use the name
    tags["caveats"] = ",".join(dict.fromkeys(caveat.kind for caveat in caveats_of(summary)))
    for key in ("verdict", "preregistered", "attempt", "underpowered"):
        tags[key] = _text(summary.get(key))
    if summary["reproduction_of"]:
        tags["reproduction_of"] = summary["reproduction_of"]
    if summary["gate"]:
        tags |= {"gate": summary["gate"]["name"], "gate_hash": summary["gate"]["hash"]}
    return tags


def _description(run: Run, config: dict[str, Any], caveats: list[str]) -> str:
    gate = run.summary.get("gate")
    lines = [f"Gate {gate['name']}: {run.summary['verdict']}" if gate else "No gate", *caveats]
    lines += [f"  {_condition(result)}" for result in (gate["conditions"] if gate else [])]
    lines += map(str.capitalize, _differences(run))
    lines += ["To play it again:", f"  drop7 reproduce {shlex.quote(str(run.folder))}"]
    notes = (config.get("notes") or "").splitlines()
    return as_literal_markdown([*lines, *map(textwrap.fill, notes)])  # the page wraps no lines


def _condition(result: Mapping[str, Any]) -> str:
    condition, seen = result["condition"], result["seen"]
    outcome = {True: "holds", False: "fails", None: "undecided"}[result["holds"]]
    scale = ", adjusted" if ".adjusted." in condition else ", raw" if "paired." in condition else ""
    return f"{outcome}: {condition}" + ("" if seen is None else f" (saw {seen:,.8g}{scale})")


def _differences(run: Run) -> list[str]:
    paired = run.summary.get("paired") or {}
    blocks = {"raw": paired, "adjusted": paired.get("adjusted")}
    return [f"{scale} difference {b['score_diff']:+,.0f}" for scale, b in blocks.items() if b]


def _set_aside(tags: dict[str, str], key: str) -> None:
    """Free a name by putting `_` before the user's tag that has it."""
    if key in tags:
        _set_aside(tags, f"_{key}")
        tags[f"_{key}"] = tags.pop(key)


def _tag_key(key: str) -> str:
    """Make a user's key safe: MLflow refuses a batch for one odd key, and reserves `mlflow.`."""
    key = re.sub(r"[^\w .-]|^\.", "_", str(key))[:200] or "_"
    return f"_{key}" if key.startswith(("mlflow.", "drop7.")) else key


def _text(value: object) -> str:
    return "none" if value is None else value if isinstance(value, str) else json.dumps(value)
