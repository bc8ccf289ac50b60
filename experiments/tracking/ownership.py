"""Tells a results_dir's own MLflow runs from those of others that log to the same store.

A sweep, its variants and a training have the same names wherever they are run, so a name is not
enough. A run is ours if it has our mark, or if it records the very games or laps of our folder.
The second test finds runs after a move, and those that were logged before there were marks.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from mlflow.entities import Run

from experiments.tracking import view

OWNER_TAG = "drop7.owner"


class Owner:
    """Its mark is the random id in `mlflow.id` and the folder's path, in which a copy differs."""

    def __init__(self, results_dir: Path) -> None:
        self._results_dir = results_dir
        file = results_dir / "mlflow.id"
        self._id = view.short_key(_read_or_make_id(file))
        self.mark = f"{self._id} {view.short_key(str(results_dir.resolve()))}"

    def marked(self, run: Run) -> bool:
        return run.data.tags.get(OWNER_TAG) == self.mark

    def owns_variant(self, run: Run, shown: view.RunView) -> bool:
        return self.marked(run) or self._records(run, shown)

    def has_folder_of(self, variant: Run) -> bool:
        name = Path(variant.data.tags.get("run", "")).name
        with suppress(OSError, ValueError, KeyError, TypeError):  # it is missing or damaged
            return self._records(variant, view.read_run(self._results_dir / "runs" / name))
        return False

    def owns_training(self, run: Run, shown: view.TrainingView) -> bool:
        """Two trainings with the same settings differ only in their CPU seconds, if at all."""
        logged = run.data.metrics.items()
        same_lap = any(lap.items() <= logged for lap in shown.laps)
        return self.marked(run) or (same_lap and not self._has_another_id(run))

    def _records(self, run: Run, shown: view.RunView) -> bool:
        if self._has_another_id(run) and not shown.metrics.items() <= run.data.metrics.items():
            return False  # another folder's games ended in the same millisecond
        if run.info.status == "FINISHED":
            return run.info.end_time == shown.end_ms
        return run.info.start_time == shown.start_ms  # logging was cut off before it gave the end

    def _has_another_id(self, run: Run) -> bool:
        return not run.data.tags.get(OWNER_TAG, self._id).startswith(self._id)


def _read_or_make_id(file: Path) -> str:
    if not file.exists() or not file.stat().st_size:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:  # of two commands at once, both then read the first line
            opened.write(secrets.token_hex(16) + "\n")
    return file.read_text(errors="replace").partition("\n")[0]
