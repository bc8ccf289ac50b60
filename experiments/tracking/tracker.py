"""What a command that plays or trains tells MLflow."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from experiments.errors import RunError
from experiments.tracking.connection import Connection, Link


def print_warning(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


class Tracker:
    """Logs finished folders, in a `with` block. A tracking fault goes to `warn`, and stops nothing.

    `warn` gets one line of plain text, possibly on another thread. With `beside_games=False`,
    MLflow works only while a method of this class waits for it, so the two need one core in all.
    Only `finish` waits for an MLflow that is stuck, and not for long: see `Connection`.
    """

    def __init__(
        self,
        results_dir: Path,
        *,
        uri: str | None = None,
        experiment: str = "drop7",
        warn: Callable[[str], None] = print_warning,
        beside_games: bool = True,
    ) -> None:
        self._beside_games = beside_games
        self._mlflow = Connection(results_dir, uri, lambda fault: warn(f"{fault}. {self._advice}"))
        self._advice = (
            f"No result is lost; once this is mended, `{self._mlflow.command('sync')}` "
            "logs what is missing."
        )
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

    def begin_sweep(self, sweep_id: str, name: str, swept_keys: Sequence[str]) -> None:
        """Runs logged from now on are its variants. The same id continues the same MLflow runs."""
        self._mlflow.queue("begin_sweep", sweep_id, name, list(swept_keys))
        if self._beside_games:
            self._mlflow.send()

    def log_run(self, run_dir: Path) -> None:
        """Log a finished folder. Logging it again adds nothing."""
        self._log("log_run", run_dir)

    def log_training(self, folder: Path) -> None:
        """Log the laps that a training has finished, if they are not logged yet."""
        self._log("log_training", folder)

    def finish(self, failed_variants: int = 0) -> Link | None:
        """Wait until all is logged, and stop. Gives the link to the results, if any.

        A full disk is raised here, after the games: it is the one fault that the next command's
        games would not survive.
        """
        self._mlflow.queue("end_sweep", "FAILED" if failed_variants else "FINISHED")
        path = self._mlflow.ask("latest_page")
        self._mlflow.close()
        if self._mlflow.disk_full:
            raise RunError(f"the disk of {self._mlflow.store.address} is full. {self._advice}")
        return self._mlflow.link(path)

    def _log(self, method: str, folder: Path) -> None:
        self._mlflow.queue(method, str(Path(folder).absolute()))
        if self._beside_games:
            self._mlflow.send()
        else:
            self._mlflow.wait(only_while_working=True)
