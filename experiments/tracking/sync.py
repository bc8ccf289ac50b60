"""Brings MLflow up to date with the folders of a results_dir, for `drop7 sync`."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from drop7 import SettingError
from experiments.config import library
from experiments.tracking.connection import Connection
from experiments.tracking.kinds import KINDS, read_view
from experiments.tracking.view import Change, Status, View


def sync(
    results_dir: Path, mlflow: Connection, experiment: str | None, warn: Callable[[str], None]
) -> Iterator[tuple[Path, Change]]:
    """Log each saved folder, and yield it with what became of it.

    Args:
        results_dir: The folder that holds runs/, models/ and the other kinds.
        mlflow: The connection to log through.
        experiment: The MLflow experiment for all missing runs, in place of each folder's own.
        warn: Told of each folder that cannot be read.
    """
    by_sweep: dict[str, list[View]] = defaultdict(list)  # under "": all that is in no sweep
    for kind in KINDS:
        for folder in sorted((results_dir / kind).glob("[!.]*/")):
            try:
                if view := read_view(folder):
                    by_sweep[view.sweep.get("id", "")].append(view)
            except SettingError as error:
                warn(str(error))
                yield folder, Change.FAILED

    mlflow.wait()  # opening the store repairs it, even if there is nothing to log
    for sweep_id, views in sorted(by_sweep.items()):
        mlflow.queue("use_experiment", experiment or _experiment_of(views[0]))
        began = min((view.start_ms for view in views if view.start_ms), default=None)
        if sweep_id and not mlflow.ask("begin_sweep", sweep_id, views[0].config["name"], began):
            yield from ((view.folder, Change.FAILED) for view in views)
            continue
        for view in views:
            mlflow.queue("use_experiment", experiment or _experiment_of(view))
            yield view.folder, Change(mlflow.ask("log_folder", str(view.folder)) or Change.FAILED)
        mlflow.ask("end_sweep", _sweep_status(views))


def _sweep_status(variants: list[View]) -> Status | None:
    """Say how a sweep ended, or None if its folders do not say how many variants were planned."""
    planned = variants[0].sweep.get("variants")
    return planned and ("FINISHED" if len(variants) >= planned else "KILLED")


def _experiment_of(view: View) -> str:
    """Return the experiment that the user chose for the folder, or else today's default."""
    defaults = KINDS[view.folder.parent.name].defaults
    saved = (view.config.get("tracking") or {}).get("experiment")
    if saved in (None, library.shipped_experiment_name(defaults)):
        return library.defaults(defaults)["tracking"]["experiment"]
    return saved
