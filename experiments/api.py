"""The harness from Python."""

from os import PathLike
from pathlib import Path
from typing import Any

from drop7 import SettingError
from experiments.config.load import Job, load_job
from experiments.errors import RunError
from experiments.progress import Watcher
from experiments.run_folder import Run
from experiments.runner import run_job


def run_experiment(
    *overrides: str, file: str | PathLike[str] | None = None, **settings: Any
) -> Run:
    """Play one experiment, as `drop7 run [FILE] [overrides]` does, and print nothing.

    `settings` are the top-level keys of an experiment file. Each takes what a file would hold,
    or a settings object: `candidate=policies.FairSettings(depth=2), seeds={"games": 16}`.
    Raises `drop7.SettingError` for bad input, and `RunError` if the run cannot be finished.
    """
    job = load_job(Path(file) if file else None, overrides, settings=settings)
    if job.swept:
        raise SettingError("sweep", "run_experiment plays one run; use run_sweep")
    return _run(job)[0]


def run_sweep(
    *overrides: str, file: str | PathLike[str] | None = None, **settings: Any
) -> list[Run]:
    """Play a sweep, as `drop7 run -m` does. A variant's error is raised once the rest are done."""
    return _run(load_job(Path(file) if file else None, overrides, multirun=True, settings=settings))


def _run(job: Job) -> list[Run]:
    runs = []
    for result in run_job(job, Watcher()).results:
        if isinstance(result, RunError):
            raise result
        runs.append(result)
    return runs
