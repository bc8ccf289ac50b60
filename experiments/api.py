"""Runs experiments, builds policies by name, and reads saved runs, from Python."""

import re
import warnings
from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drop7 import Rules, SettingError
from experiments.config.catalogue import using_config_dir
from experiments.config.load import Job, load_job
from experiments.config.trust import trusting
from experiments.errors import RunError
from experiments.kinds.run.names import find_run, find_sweep
from experiments.kinds.run.record import DamagedRun, Run, read_runs, run_folders
from experiments.kinds.run.runner import run_job
from experiments.playing.progress import Callback
from experiments.storage.record import results_folder
from experiments.utils.nested import flatten
from experiments.workers import keep_workers
from policies import Policy

if TYPE_CHECKING:
    import pandas as pd

AnyPath = str | PathLike[str]


class Runs(list[Run]):
    """A list of runs, with tables of them all. A sweep's tables have its swept settings too."""

    def table(self) -> "pd.DataFrame":
        """A row for each run, by its id, with its results and then its settings.

        The columns are dotted names: `paired.score_diff`, `candidate.tapes`, `tags.study`.
        """
        import pandas as pd

        rows = [_varied(run) | flatten(_figures(run)) for run in self]
        for row, run in zip(rows, self, strict=True):
            try:
                row |= {key: value for key, value in _settings(run).items() if key not in row}
            except DamagedRun as error:
                warnings.warn(f"a run's settings are left out. {error}", stacklevel=2)
        return pd.DataFrame(rows, index=pd.Index([run.folder.name for run in self], name="run"))

    def games(self) -> "pd.DataFrame":
        """Every run's games.csv, a row for each run, arm and seed.

        A run whose file is damaged is left out, with a warning that names it.
        """
        import pandas as pd

        parts = []
        for run in self:
            try:
                parts.append(run.games().assign(run=run.folder.name, **_varied(run)))
            except DamagedRun as error:
                warnings.warn(f"a damaged run is left out. {error}", stacklevel=2)
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def run_experiment(
    *overrides: str,
    file: AnyPath | None = None,
    config_dir: AnyPath | None = None,
    trust: bool = False,
    **settings: Any,
) -> Run:
    """Play one experiment, as `drop7 run [FILE] [overrides]` does, and print nothing.

    `settings` are the top-level keys of an experiment file. Each takes what a file would hold,
    or a settings object: `candidate=policies.FairSettings(depth=2), seeds={"games": 16}`.
    A policy or an evaluator may also be a function or class of your own.
    `config_dir` is your config folder, as `--config-dir` is. The default is DROP7_CONFIG_DIR.
    `trust` consents to run the code that a saved config names, as `--trust` does.
    Raises `drop7.SettingError` for bad input, and `RunError` if the run cannot be finished.
    """
    job = _load(file, overrides, config_dir, settings, multirun=False, trust=trust)
    if job.swept:
        raise SettingError("sweep", "run_experiment plays one run; use run_sweep")
    return _run(job)[0]


def run_sweep(
    *overrides: str,
    file: AnyPath | None = None,
    config_dir: AnyPath | None = None,
    trust: bool = False,
    **settings: Any,
) -> Runs:
    """Play a sweep, as `drop7 run -m` does. A variant's error is raised once the rest are done."""
    return _run(_load(file, overrides, config_dir, settings, multirun=True, trust=trust))


def load_policy(
    name: str, *overrides: str, rules: Rules | None = None, config_dir: AnyPath | None = None
) -> Policy:
    """Build the policy that `candidate=NAME` would play: `load_policy("rollout", "tapes=14")`.

    Args:
        name: A shipped policy, or one in your config folder.
        overrides: Changes to its settings, without the leading `candidate.`.
        rules: The rules that it plays under. The default is the standard ones.
        config_dir: Your config folder. The default is DROP7_CONFIG_DIR.
    """
    rules = rules or Rules()
    words = [re.sub(r"^[+~]*", r"\g<0>candidate.", word) for word in overrides]
    settings = {"candidate": name, "baseline": None, "rules": rules}
    try:
        job = _load(None, words, config_dir, settings, multirun=False)
    except SettingError as error:
        setting = "name" if error.setting == "candidate" else error.setting
        raise SettingError(
            *(x.replace("candidate.", "") for x in (setting, error.problem))
        ) from None
    return job.common.candidate.build(rules)


def load_run(run: AnyPath, results_dir: AnyPath = "results") -> Run:
    """Return one saved run.

    Args:
        run: Its folder, its name, or its id or the start of that, as on the command line.
        results_dir: Where runs are looked for.
    """
    return find_run(fspath(run), fspath(results_dir))


def load_runs(results_dir: AnyPath = "results", *, sweep: str | None = None) -> Runs:
    """Return saved runs, in the order of their ids. A damaged run is left out, with a warning.

    Args:
        results_dir: The folder that holds them.
        sweep: Gives only one sweep's runs. It is the sweep's name, or its id or the start of that.
    """
    results = results_folder(fspath(results_dir))
    if not (results / "runs").is_dir():
        raise SettingError("results_dir", f"holds no runs: there is no folder {results / 'runs'}")
    folders = run_folders(results / "runs") if sweep is None else find_sweep(sweep, results)
    return Runs(read_runs(folders, lambda message: warnings.warn(message, stacklevel=4)))


def _load(
    file: AnyPath | None,
    overrides: Iterable[str],
    config_dir: AnyPath | None,
    settings: dict[str, Any],
    *,
    multirun: bool,
    trust: bool = False,
) -> Job:
    with using_config_dir(config_dir), trusting(trust):
        job = load_job(
            Path(file) if file else None, overrides, multirun=multirun, settings=settings
        )
    for message in job.warnings:
        warnings.warn(message, stacklevel=3)
    return job


@keep_workers()
def _run(job: Job) -> Runs:
    runs = Runs()
    for result in run_job(job, Callback()).results:
        if isinstance(result, RunError):
            raise result
        runs.append(result)
    return runs


def _varied(run: Run) -> dict[str, Any]:
    return run.summary["sweep"]["varied"] if run.summary["sweep"] else {}


def _settings(run: Run) -> dict[str, Any]:
    """A part that a run lacks, such as its baseline, makes no column."""
    return flatten({k: v for k, v in run.config.items() if v is not None and k != "format"})


def _figures(run: Run) -> dict[str, Any]:
    """A block that a run lacks, such as `paired` with one arm, makes no column."""
    left_out = ("id", "format", "provenance")
    kept = {k: v for k, v in run.summary.items() if v is not None and k not in left_out}
    return kept | ({"sweep": run.summary["sweep"]["id"]} if run.summary["sweep"] else {})
