"""The interface through which a command that plays or trains logs to MLflow."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Self

from experiments.config.schema import Site
from experiments.errors import RunError
from experiments.reports.view import View
from experiments.storage.record import results_folder
from experiments.tracking.connection import Connection, Link


class Tracker:
    """Logs saved folders to MLflow, inside a `with` block. A fault stops no game.

    Args:
        results_dir: Holds the folders, and the database unless `uri` names another.
        uri: MLflow's tracking URI.
        experiment: The name of the MLflow experiment.
        warn: Given one line of plain text for each fault, possibly on another thread.
        beside_games: If False, MLflow works only while a method of this class waits for it, so
            that the command needs one core in all.
    """

    def __init__(
        self,
        results_dir: Path,
        *,
        uri: str | None = None,
        experiment: str = "drop7",
        warn: Callable[[str], None],
        beside_games: bool = True,
    ) -> None:
        self._beside_games = beside_games
        self._mlflow = Connection(results_dir, uri, lambda fault: warn(f"{fault}. {self._advice}"))
        sync = self._mlflow.command("sync")
        self._advice = f"No result is lost; once this is mended, `{sync}` logs what is missing."
        self._mlflow.queue("use_experiment", experiment)

    def __enter__(self) -> Self:
        try:
            if self._beside_games:
                self._mlflow.send()
        except BaseException:
            self._mlflow.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._mlflow.close()

    def begin_sweep(self, sweep_id: str, name: str) -> None:
        """Nest the folders logged from now on under a parent run. The same id continues it."""
        self._mlflow.queue("begin_sweep", sweep_id, name)
        if self._beside_games:
            self._mlflow.send()

    def log_folder(self, folder: Path) -> None:
        """Log a saved folder of one of the `kinds`. Logging it again adds only what is new."""
        self._mlflow.queue("log_folder", str(folder.absolute()))
        if self._beside_games:
            self._mlflow.send()
        else:
            self._mlflow.wait(only_while_working=True)

    def finish(self, failed_variants: int = 0) -> Link | None:
        """Wait until all is logged, for a limited time, and return the link to the results.

        Raises:
            RunError: The disk is full, which the next command's games would not survive.
        """
        self._mlflow.queue("end_sweep", "FAILED" if failed_variants else "FINISHED")
        path = self._mlflow.ask("latest_page")
        self._mlflow.close()
        if self._mlflow.disk_full:
            raise RunError(f"the disk of {self._mlflow.store.address} is full. {self._advice}")
        return self._mlflow.link(path)


class _ViewTracker(AbstractContextManager["_ViewTracker"]):
    """Logs views by their folders, until the tracker takes views themselves."""

    def __init__(self, site: Site, warn: Callable[[str], None]) -> None:
        self._tracker = None
        if (tracking := site.tracking).enabled:
            self._tracker = Tracker(
                results_folder(str(site.results_dir)),
                uri=tracking.uri,
                experiment=tracking.experiment,
                warn=warn,
                beside_games=site.workers != 1,
            ).__enter__()

    def __exit__(self, *_: object) -> None:
        if self._tracker:
            self._tracker.__exit__()

    def log(self, view: View) -> None:
        if self._tracker and view.folder and view.folder.parent.name != "sweeps":
            self._tracker.log_folder(view.folder)

    def finish(self) -> Link | None:
        return self._tracker.finish() if self._tracker else None


tracker_for = _ViewTracker
