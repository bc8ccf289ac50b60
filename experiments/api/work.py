"""Does jobs, builds policies by name, and opens, compares and packs saved results, from Python."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drop7 import Rules, SettingError
from experiments import records
from experiments.config.catalogue import using_config_dir
from experiments.config.load import Request, load_job
from experiments.config.trust import trusting
from experiments.errors import RunError
from experiments.jobs import execute
from experiments.kinds import KINDS, kind_named
from experiments.kinds.audit import RUN_SETTING
from experiments.kinds.run.ranking import rank_runs
from experiments.kinds.run.record import Run, Sweep
from experiments.playing.observer import Observer, default_observer
from experiments.records import AnyPath
from experiments.storage.pack import is_pack
from experiments.storage.packing import Packed, write_pack
from experiments.storage.record import Damaged, Record, results_folder
from experiments.utils.nested import flatten
from experiments.utils.text import suggest
from policies import Policy

if TYPE_CHECKING:
    import pandas as pd

    from experiments.kinds.audit.record import Audit
    from experiments.kinds.train.record import Training
    from experiments.kinds.tune.record import Tuning


class Runs(list[Run]):
    """A list of runs, with tables of them all. A sweep's tables have its swept settings too."""

    def table(self) -> "pd.DataFrame":
        """A row for each run, by its id: its place in their ranking, its results and its settings.

        The ranking's columns come first, such as `place`, `difference` and `lower`. The others are
        dotted names: `paired.score_diff`, `candidate.tapes`, `tags.study`.
        """
        import pandas as pd

        ranked: dict[str, dict[str, Any]] = {}
        with suppress(Damaged):  # of which the loop below warns
            ranked = {row.pop("run"): row for row in rank_runs(self).rows()} if self else {}
        rows = [ranked.get(x.folder.name, {}) | _varied(x) | flatten(_figures(x)) for x in self]
        for row, run in zip(rows, self, strict=True):
            try:
                row |= {key: value for key, value in _settings(run).items() if key not in row}
            except Damaged as error:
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
            except Damaged as error:
                warnings.warn(f"a damaged run is left out. {error}", stacklevel=2)
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

    def _repr_html_(self) -> str | None:
        return compare(self)._repr_html_() if self else None


def run_job(
    kind: str,
    *overrides: str,
    file: AnyPath | None = None,
    multirun: bool = False,
    config_dir: AnyPath | None = None,
    trust: bool = False,
    observer: Observer | None = None,
    **settings: Any,
) -> list[Record]:
    """Do a job of any `kind`, as `drop7 KIND [-m] [FILE] [overrides]` does, and return its results.

    Bad input raises `drop7.SettingError`, and work that cannot be finished raises `RunError`.

    Args:
        kind: "run", "audit", "tune" or "train".
        overrides: Words such as "seeds.games=8".
        file: A config file, or a pack or PACK/NAME, which stands for its record's.
        multirun: Whether an override may list several values, to make a sweep.
        config_dir: Your config folder, as `--config-dir` is. The default is DROP7_CONFIG_DIR.
        trust: Consents to run the code that a saved config names, as `--trust` does.
        observer: Is told of the progress. The default only draws a bar in a notebook.
        settings: The top-level keys of a config file. Each takes what a file would hold, or a
            settings object: `candidate=policies.FairSettings(depth=2), seeds={"games": 16}`.
            A policy or an evaluator may also be a function or class of your own.
    """
    options = {"file": file, "config_dir": config_dir, "trust": trust, "observer": observer}
    return _do(kind, overrides, settings | options, multirun=multirun)


def run_experiment(*overrides: str, **settings: Any) -> Run:
    """Play one experiment, as `drop7 run` does. It takes the words and keywords of `run_job`."""
    return _do(
        "run", overrides, settings, refuse_sweep="run_experiment plays one run; use run_sweep"
    )[0]


def run_sweep(*overrides: str, **settings: Any) -> Runs:
    """Play a sweep, as `drop7 run -m` does. It takes the words and keywords of `run_job`.

    If a variant fails, its error is raised once the others are saved.
    """
    runs = Runs()

    def keep(record: Record) -> None:
        runs.extend([record] if isinstance(record, Run) else [])

    [whole] = _do("run", overrides, settings, multirun=True, each=keep)
    for error in whole.summary["failed"].values() if isinstance(whole, Sweep) else ():
        raise RunError(error)
    return runs


def run_audit(*overrides: "AnyPath | Run", **settings: Any) -> "Audit":
    """Audit a policy or a sweep, as `drop7 audit -m` does. It takes what `run_job` does.

    One of the `overrides` may be a saved run, or its name or folder, whose moves are then audited.
    The result has `.effects()`, `.breakdown()`, and `.positions()`, with a row for each position.
    """
    words = records.with_run(overrides, RUN_SETTING, settings)
    return _do("audit", words, settings, multirun=True)[0]


def run_tuning(*overrides: str, **settings: Any) -> "Tuning":
    """Search for a policy's best settings, as `drop7 tune` does. It takes what `run_job` does."""
    return _do("tune", overrides, settings)[0]


def run_training(*overrides: str, **settings: Any) -> "Training":
    """Train a value network, as `drop7 train` does. It takes what `run_job` does."""
    refusal = 'run_training makes one training; use run_job("train", ..., multirun=True)'
    return _do("train", overrides, settings, refuse_sweep=refusal)[0]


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
        with using_config_dir(config_dir):
            job = load_job(None, words, settings=settings)
    except SettingError as error:
        setting = "name" if error.setting == "candidate" else error.setting
        raise SettingError(
            *(x.replace("candidate.", "") for x in (setting, error.problem))
        ) from None
    for message in job.warnings:
        _warn(message)
    return job.common.candidate.build(rules)


def load_run(run: AnyPath, results_dir: AnyPath = "results") -> Any:
    """Open one saved `Record`: a run, a sweep, an audit, a tuning or a training.

    Args:
        run: Its folder, its name, or its id or the start of that, as on the command line. Or a
            pack of one record, PACK/NAME, or runs:/ID.
        results_dir: Where it is looked for.
    """
    return records.find(fspath(run), fspath(results_dir))


def load_runs(results_dir: AnyPath = "results", *, sweep: str | None = None) -> Runs:
    """Return saved runs, in the order of their ids. A damaged run is left out, with a warning.

    Args:
        results_dir: The folder that holds them, or a pack, which is unpacked into ./results.
        sweep: Gives only one sweep's runs. It is the sweep's name, or its id or the start of that.
    """
    if is_pack(Path(os.path.expanduser(results_dir))):  # noqa: PTH111 (this one never raises)
        results_dir = records.locate_all(results_dir, "results")[0].folder.parents[1]
    results = results_folder(fspath(results_dir))
    if not (results / Run.PLACE).is_dir():
        raise SettingError("results_dir", f"holds no runs: there is no folder {results / 'runs'}")
    folders = Run.saved_in(results)
    if sweep is not None:
        folders = Sweep.open(records.locate(sweep, results, Sweep).folder).run_folders
    opened: list[Any] = records.open_all((records.Saved(Run, x) for x in folders), _warn)
    return Runs(opened)


def compare(
    runs: "AnyPath | Record | Iterable[AnyPath | Record]",
    *,
    raw: bool = False,
    results_dir: AnyPath = "results",
    observer: Observer | None = None,
) -> Any:
    """Set saved results side by side, as `drop7 compare` does, and return their `View`.

    It has `.table()`, the ranking; `.figure()`; `.save(FILE)`; and, for runs, `.pairs()`.

    Args:
        runs: Runs and sweeps, or results of one other kind. Each is a record, its name or a pack.
        raw: Rank on raw scores, though every run is luck-adjusted.
        results_dir: Where names are looked for.
        observer: Is warned of each damaged result that is left out.
    """
    warn = observer.warn if observer else _warn
    found = [
        saved
        for each in records.listed(runs, "runs")
        for saved in records.of_one_kind(str(each), records.locate_all(each, results_dir), warn)
    ]
    return records.compare(records.open_all(found, warn), warn, raw=raw)


def pack(
    what: "AnyPath | Record | Iterable[AnyPath | Record]",
    out: AnyPath,
    *,
    results_dir: AnyPath = "results",
) -> Packed:
    """Write saved results as one zip file, as `drop7 pack` does, and return a `View` of it.

    That has `.file`, and a `.table()` of every file inside. `reproduce`, `compare` and `load_runs`
    take the pack's path.

    Args:
        what: Results of any kind, each a record or its name. A sweep brings its runs.
        out: The file to write. It may replace an earlier pack, but no other file.
        results_dir: Where names are looked for.
    """
    found = (x for each in records.listed(what) for x in records.locate_all(each, results_dir))
    wholes = list(dict.fromkeys(found))
    parts = dict.fromkeys(part for each in wholes for part in records.with_parts(each))
    file = Path(os.path.expanduser(out))  # noqa: PTH111 (this one never raises)
    return write_pack([x.open() for x in wholes], [x.open() for x in parts], file)


def _do(
    name: str,
    overrides: Sequence[str],
    keywords: Mapping[str, Any],
    *,
    multirun: bool = False,
    refuse_sweep: str = "",
    each: Callable[[Record], None] = lambda record: None,
) -> list[Any]:
    if name not in KINDS:
        raise SettingError("kind", f"{name} is not a kind of job; {suggest(name, KINDS)}")
    kind, settings = kind_named(name), dict(keywords)
    file, observer = (
        settings.pop("file", None),
        settings.pop("observer", None) or default_observer(),
    )
    with using_config_dir(settings.pop("config_dir", None)), trusting(settings.pop("trust", False)):
        request = Request(Path(file) if file else None, overrides, multirun, settings)
        job = kind.load(records.with_config(request, observer.warn))
        if job.swept and refuse_sweep:
            raise SettingError("sweep", refuse_sweep)
        for message in job.warnings:
            observer.warn(message)
        return execute(kind, job, observer, each)


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=3)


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
