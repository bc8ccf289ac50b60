"""Tells a results_dir's own MLflow runs from those of others that log to the same store.

A sweep, its variants and a training have the same names wherever they are run, so a name is not
enough. A run is ours if it has our mark, or if it records the very games or laps of our folder.
The second test finds runs after a move, and those that were logged without a mark.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from mlflow.entities import Run as MlflowRun

from experiments.tracking.kinds import KINDS, read_view
from experiments.tracking.view import View, short_key

OWNER_TAG = "drop7.owner"


class Owner:
    """Identifies one results_dir in a store.

    Attributes:
        mark: The `OWNER_TAG` of its runs. It hashes the random id in the file `mlflow.id`, and
            the folder's path, which sets a copy apart from the original.
    """

    def __init__(self, results_dir: Path) -> None:
        self._results_dir = results_dir
        self._id = short_key(_read_or_make_id(results_dir / "mlflow.id"))
        self.mark = f"{self._id} {short_key(str(results_dir.resolve()))}"

    def marked(self, run: MlflowRun) -> bool:
        """Say whether the run has our mark."""
        return run.data.tags.get(OWNER_TAG) == self.mark

    def owns(self, run: MlflowRun, view: View) -> bool:
        """Say whether a run that has the view's identity was logged from our folder."""
        return view.unique or self.marked(run) or self._records(run, view)

    def has_folder_of(self, variant: MlflowRun) -> bool:
        """Say whether one of our folders holds the work that a sweep's variant records."""
        view = self.view_of(variant)
        return view is not None and self._records(variant, view)

    def view_of(self, run: MlflowRun) -> View | None:
        """Read our folder of the name that a run was logged from, if we have one."""
        name = Path(run.data.tags.get("run", "")).name
        for kind in KINDS:
            with suppress(ValueError):  # it is missing or damaged
                if view := read_view(self._results_dir / kind / name):
                    return view
        return None

    def _records(self, run: MlflowRun, view: View) -> bool:
        logged = run.data.metrics.items()
        has_another_id = not run.data.tags.get(OWNER_TAG, self._id).startswith(self._id)
        if view.steps:  # two trainings with the same settings differ only in CPU seconds, if at all
            return not has_another_id and any(step.items() <= logged for step in view.steps)
        if has_another_id and not _without_answer(view.metrics).items() <= logged:
            return False  # another folder's games ended in the same millisecond
        if run.info.status == "FINISHED":
            return run.info.end_time == view.end_ms
        return run.info.start_time == view.start_ms  # logging was cut off before it gave the end


def _without_answer(metrics: dict[str, float]) -> dict[str, float]:
    """Leave out the metrics that an earlier release did not log."""
    return {key: value for key, value in metrics.items() if not key.startswith("answer/")}


def _read_or_make_id(file: Path) -> str:
    if not file.exists() or not file.stat().st_size:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:  # of two commands at once, both then read the first line
            opened.write(secrets.token_hex(16) + "\n")
    return file.read_text(errors="replace").partition("\n")[0]
