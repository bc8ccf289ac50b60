"""Bring MLflow's view of a results_dir up to date with its folders."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml

from drop7 import SettingError
from drop7.errors import refuse_newer
from experiments.config import library
from experiments.config.load import FORMAT
from experiments.storage.run_folder import read_run
from experiments.tracking.connection import Connection
from experiments.tracking.view import Change


@dataclass(frozen=True)
class _Saved:
    folder: Path
    name: str
    experiment: str
    sweep: dict[str, Any]  # of its summary; empty for a single run or a training


def sync(
    results_dir: Path, mlflow: Connection, experiment: str | None, warn: Callable[[str], None]
) -> Iterator[tuple[Path, Change]]:
    """Log each folder, and say what became of it. `experiment` overrides the folders' own."""

    def log(method: str, saved: _Saved) -> tuple[Path, Change]:
        mlflow.queue("use_experiment", experiment or saved.experiment)
        return saved.folder, Change(mlflow.ask(method, str(saved.folder)) or Change.FAILED)

    readable: dict[str, list[_Saved]] = {"runs": [], "models": []}
    for kind, read in (("runs", _read_run), ("models", _read_training)):
        for folder in sorted((results_dir / kind).glob("[!.]*/")):
            try:
                readable[kind] += read(folder)
            except SettingError as error:
                warn(str(error))
                yield folder, Change.FAILED

    mlflow.wait()  # opening the store mends it, even if there is nothing to log
    for saved in readable["models"]:
        yield log("log_training", saved)
    for sweep_id, group in groupby(sorted(readable["runs"], key=_sweep_id), _sweep_id):
        runs = list(group)
        if sweep_id:
            mlflow.queue("use_experiment", experiment or runs[0].experiment)
            if not mlflow.ask("begin_sweep", sweep_id, runs[0].name, list(runs[0].sweep["varied"])):
                yield from ((saved.folder, Change.FAILED) for saved in runs)
                continue
        for saved in runs:
            yield log("log_run", saved)
        if sweep_id:
            mlflow.ask("end_sweep", _sweep_status(runs))


def _sweep_id(saved: _Saved) -> str:
    return saved.sweep.get("id", "")


def _sweep_status(runs: list[_Saved]) -> str | None:
    """None if the summaries do not say how many variants there were to be."""
    planned = runs[0].sweep.get("variants")
    return planned and ("FINISHED" if len(runs) >= planned else "KILLED")


def _read_run(folder: Path) -> list[_Saved]:
    sweep = read_run(folder).summary.get("sweep") or {}
    return [_with_config(folder, "config", sweep)]


def _read_training(folder: Path) -> list[_Saved]:
    """There is nothing to show until the first lap is over."""
    has_laps = (folder / "laps.json").exists()
    return [_with_config(folder, "train", {})] if has_laps else []


def _with_config(folder: Path, command: str, sweep: dict[str, Any]) -> _Saved:
    file = folder / "config.yaml"
    try:
        config = yaml.safe_load(file.read_bytes())
        refuse_newer("results_dir", file, config["format"], FORMAT)
        experiment = (config.get("tracking") or {}).get("experiment")
        if experiment in (None, library.shipped_experiment_name(command)):  # none was chosen
            experiment = library.defaults(command)["tracking"]["experiment"]
        return _Saved(folder, config["name"], experiment, sweep)
    except (OSError, yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise SettingError(str(file), "is missing or damaged") from None
