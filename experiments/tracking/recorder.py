"""Write folders to MLflow, once each. Importing this takes seconds; see `process.py`."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Run

from experiments.tracking import view
from experiments.tracking.runs import Runs, is_deleted
from experiments.tracking.view import KEY_TAG, Change

_CONTENT_TAG = "drop7.content"  # written last: says what the run holds, in full
_TABLE_TAG = "drop7.table"  # on a sweep's parent: what its variants have as their SWEEP_TAG
_TRAINING_FILES = ("config.yaml", "laps.json", "model.npz")


@dataclass
class _Sweep:
    key: str  # of its table
    name: str
    swept_keys: list[str]
    run: Run
    is_new: bool
    variants: list[view.RunView] = field(default_factory=list)


class Recorder:
    """One command's writes.

    `drop7 sync` plays nothing, so when `syncing` no run is opened. A folder then counts as logged
    in whichever experiment it is, and a run that was deleted in the UI stays deleted.
    """

    def __init__(self, runs: Runs, syncing: bool) -> None:
        self._runs, self._client, self._syncing = runs, runs.client, syncing
        self._owner = runs.owner
        self._experiment = ""
        self._sweep: _Sweep | None = None
        self._singles: list[view.RunView] = []
        self._page: str | None = None

    def call(self, method: str, arguments: list[Any]) -> Any:
        with self._runs.turns.taking():
            return getattr(self, method)(*arguments)

    def use_experiment(self, name: str) -> None:
        self._experiment = name

    def latest_page(self) -> str | None:
        """The path of the table, or the curves, last logged to."""
        return self._page

    def abandon(self) -> None:
        """The command has gone. Whatever it left open is marked as killed."""
        if not self._syncing:
            self.end_sweep("KILLED")
        self._runs.release_all()

    def begin_sweep(self, sweep_id: str, name: str, swept_keys: list[str]) -> bool:
        key, self._sweep = view.short_key(sweep_id), None
        tags = {_TABLE_TAG: view.short_key(sweep_id, self._owner.mark)}
        run, is_new = self._find_or_create(KEY_TAG, key, self._owns_sweep, name, tags, None)
        self._sweep = _Sweep(run.data.tags.get(_TABLE_TAG, key), name, swept_keys, run, is_new)
        if not self._syncing:
            self._runs.hold(run.info.run_id)
        return True

    def end_sweep(self, status: str | None) -> None:
        """None: the folders do not tell whether the sweep was played to its end."""
        sweep, self._sweep = self._sweep, None
        if sweep is None or is_deleted(sweep.run):
            return
        run = self._client.get_run(sweep.run.info.run_id)
        if not self._syncing:
            self._runs.release(run.info.run_id, status or "KILLED")
        elif run.info.status == "KILLED" and (
            status == "FINISHED" or (sweep.is_new and not status)
        ):
            end_ms = max((variant.end_ms for variant in sweep.variants), default=None)
            self._client.set_terminated(run.info.run_id, "FINISHED", end_ms)
        if sweep.variants:
            params = view.shared_params(sweep.variants, sweep.swept_keys)
            note = {"mlflow.note.content": view.sweep_description(sweep.variants, sweep.swept_keys)}
            self._runs.write(run, params, {"variants": len(sweep.variants)}, note)

    def log_run(self, run_dir: str) -> Change:
        folder, sweep = Path(run_dir), self._sweep
        if sweep and is_deleted(sweep.run):
            return Change.DELETED
        shown = view.read_run(folder, sweep.swept_keys if sweep else ())
        tags = shown.tags | {"mlflow.runName": shown.name}
        if sweep:
            tags |= {view.SWEEP_TAG: sweep.key, "sweep": sweep.name}
            tags |= {"mlflow.parentRunId": sweep.run.info.run_id}
        run, is_new = self._find_or_create(
            "run",
            tags["run"],
            lambda run: not sweep or self._owner.owns_variant(run, shown),  # else its id is random
            shown.name,
            tags,
            shown.start_ms,
        )
        if is_deleted(run):
            return Change.DELETED

        files = view.files_of(folder)
        content = _content(folder, files, tags, shown.metrics)
        changed = not self._holds(run, content, folder, files)
        if changed:
            self._runs.write(run, shown.params, shown.metrics, tags)
            self._complete(run, content, folder, files, shown.end_ms)
        (sweep.variants if sweep else self._singles).append(shown)
        if changed or not self._syncing:  # after every run, so that a long sweep can be watched
            self._save_table(run.info.experiment_id)
        return _change(is_new, changed)

    def log_training(self, training_dir: str) -> Change:
        folder = Path(training_dir)
        shown = view.read_training(folder)
        key = view.short_key(folder.name, shown.params)
        run, is_new = self._find_or_create(
            KEY_TAG,
            key,
            lambda run: self._owner.owns_training(run, shown),
            shown.name,
            {"training": folder.name},
            None,
        )
        if is_deleted(run):
            return Change.DELETED

        run_id, now = run.info.run_id, int(1000 * time.time())
        if not shown.finished and not self._syncing:
            self._runs.hold(run_id)
        self._runs.write(run, shown.params, {}, {})
        laps = shown.laps[int(run.data.metrics.get("lap", 0)) :]
        for lap in laps:
            points = [Metric(name, float(lap[name]), now, int(lap["lap"])) for name in lap]
            self._client.log_batch(run_id, metrics=points, synchronous=True)
        changed = bool(laps)
        if shown.finished:
            files = [Path(name) for name in _TRAINING_FILES]
            content = _content(folder, files)
            if not self._holds(run, content, folder, files):
                self._complete(run, content, folder, files, None)
                changed = True
        if changed or not self._syncing:
            self._page = f"/#/experiments/{run.info.experiment_id}/runs/{run_id}/model-metrics"
        return _change(is_new, changed)

    def _find_or_create(
        self,
        tag: str,
        value: str,
        is_ours: Callable[[Run], bool],
        name: str,
        tags: dict[str, str],
        start_ms: int | None,
    ) -> tuple[Run, bool]:
        """Our run with this tag, and whether it is new. A deleted one only if there is no other."""
        parent = self._sweep.run.info.experiment_id if self._sweep else None
        if self._syncing and not parent:
            within = self._runs.all_experiments()
        else:
            within = [parent or self._runs.experiment_id(self._experiment)]
        ours = filter(is_ours, self._runs.tagged(within, tag, value, deleted=self._syncing))
        run = found = min(ours, key=is_deleted, default=None)
        if run is None:
            tags = tags | {KEY_TAG: view.short_key(value), tag: value}
            experiment = parent or self._runs.experiment_id(self._experiment)
            run = self._runs.create(experiment, name, tags, start_ms)
        self._runs.keep_artifacts_here(run)
        return run, found is None

    def _owns_sweep(self, parent: Run) -> bool:
        if self._owner.marked(parent):
            return True
        within, run_id = [parent.info.experiment_id], parent.info.run_id
        variants = self._runs.tagged(within, "mlflow.parentRunId", run_id, deleted=True)
        return any(map(self._owner.has_folder_of, variants))

    def _holds(self, run: Run, content: str, folder: Path, files: list[Path]) -> bool:
        """The copies are checked too, since a database can travel without them."""
        if run.data.tags.get(_CONTENT_TAG) != content or run.info.status != "FINISHED":
            return False
        copies = {
            Path(copy.path): copy.file_size
            for inner in {_inner_folder(file) for file in files}
            for copy in self._client.list_artifacts(run.info.run_id, inner)
        }
        return all(copies.get(file) == (folder / file).stat().st_size for file in files)

    def _complete(
        self, run: Run, content: str, folder: Path, files: list[Path], end_ms: int | None
    ) -> None:
        run_id = run.info.run_id
        for file in files:
            self._client.log_artifact(run_id, str(folder / file), _inner_folder(file))
        self._client.set_terminated(run_id, "FINISHED", end_ms)
        self._client.set_tag(run_id, _CONTENT_TAG, content)

    def _save_table(self, experiment_id: str) -> None:
        sweep = self._sweep
        key, runs = (sweep.key, sweep.variants) if sweep else (view.ALL_RUNS, self._singles)
        tags = {
            f"mlflow.sharedViewState.{key}": view.table_state(runs, key if sweep else None),
            view.LATEST_TABLE_TAG: f"{time.time():.3f} {key}",
        }
        for name, value in tags.items():
            self._client.set_experiment_tag(experiment_id, name, value)
        self._page = view.table_path(experiment_id, key)


def _content(folder: Path, files: list[Path], *shown: object) -> str:
    hashes = {}
    for file in files:
        with (folder / file).open("rb") as opened:
            hashes[file.as_posix()] = hashlib.file_digest(opened, "sha256").hexdigest()
    return view.short_key(hashes, shown)


def _inner_folder(file: Path) -> str | None:
    return file.parent.as_posix() if file.parent.parts else None


def _change(is_new: bool, changed: bool) -> Change:
    return Change.LOGGED if is_new else Change.REFRESHED if changed else Change.UNCHANGED
