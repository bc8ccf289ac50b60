"""The harness from Python."""

from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drop7 import SettingError
from experiments.config.load import Job, load_job
from experiments.config.values import suggest
from experiments.errors import RunError
from experiments.nested import flatten
from experiments.progress import Watcher
from experiments.run_folder import Run, find_run, read_run, results_folder
from experiments.runner import run_job

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | PathLike[str]


class Runs(list[Run]):
    """A list of runs, with tables of them all. A sweep's tables have its swept settings too."""

    def table(self) -> "pd.DataFrame":
        """A row for each run, by its id: summary.json, in columns such as `paired.score_diff`."""
        import pandas as pd

        rows = [_varied(run) | flatten(_figures(run)) for run in self]
        return pd.DataFrame(rows, index=pd.Index([run.folder.name for run in self], name="run"))

    def games(self) -> "pd.DataFrame":
        """Every run's games.csv, a row for each run, arm and seed."""
        import pandas as pd

        parts = [run.games().assign(run=run.folder.name, **_varied(run)) for run in self]
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def run_experiment(*overrides: str, file: AnyPath | None = None, **settings: Any) -> Run:
    """Play one experiment, as `drop7 run [FILE] [overrides]` does, and print nothing.

    `settings` are the top-level keys of an experiment file. Each takes what a file would hold,
    or a settings object: `candidate=policies.FairSettings(depth=2), seeds={"games": 16}`.
    A policy or an evaluator may also be a function or class of your own.
    Raises `drop7.SettingError` for bad input, and `RunError` if the run cannot be finished.
    """
    job = load_job(Path(file) if file else None, overrides, settings=settings)
    if job.swept:
        raise SettingError("sweep", "run_experiment plays one run; use run_sweep")
    return _run(job)[0]


def run_sweep(*overrides: str, file: AnyPath | None = None, **settings: Any) -> Runs:
    """Play a sweep, as `drop7 run -m` does. A variant's error is raised once the rest are done."""
    return _run(load_job(Path(file) if file else None, overrides, multirun=True, settings=settings))


def load_run(run: AnyPath, results_dir: AnyPath = "results") -> Run:
    """A saved run, by its folder, its id or the start of that, or a finding's name."""
    return find_run(fspath(run), fspath(results_dir))


def load_runs(results_dir: AnyPath = "results", *, sweep: str | None = None) -> Runs:
    """The runs saved in `results_dir`, in the order of their ids: all, or those of one sweep."""
    folder = results_folder(fspath(results_dir)) / "runs"
    if not folder.is_dir():
        raise SettingError("results_dir", f"holds no runs: there is no folder {folder}")
    runs = Runs(read_run(file.parent) for file in sorted(folder.glob("*/summary.json")))
    if sweep is None:
        return runs
    sweeps: dict[str, Runs] = {}
    for run in runs:
        if run.summary.get("sweep"):
            sweeps.setdefault(run.summary["sweep"]["id"], Runs()).append(run)
    if sweep not in sweeps:
        raise SettingError("sweep", f"{folder} has no sweep {sweep}; {suggest(sweep, sweeps)}")
    return sweeps[sweep]


def _run(job: Job) -> Runs:
    runs = Runs()
    for result in run_job(job, Watcher()).results:
        if isinstance(result, RunError):
            raise result
        runs.append(result)
    return runs


def _varied(run: Run) -> dict[str, Any]:
    return (run.summary.get("sweep") or {}).get("varied", {})


def _figures(run: Run) -> dict[str, Any]:
    """A block that a run lacks, such as `paired` with one arm, makes no column."""
    left_out = ("id", "format", "provenance")
    kept = {k: v for k, v in run.summary.items() if v is not None and k not in left_out}
    return kept | ({"sweep": kept["sweep"]["id"]} if "sweep" in kept else {})
