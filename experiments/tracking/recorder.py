"""Writes saved folders to MLflow, once each. It imports MLflow, so only `process.py` loads it."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow.entities import Run as MlflowRun

from experiments.tracking import answer, mlflow_ui, sweep_page
from experiments.tracking.kinds import read_view
from experiments.tracking.mlflow_runs import MlflowRuns, Texts, is_deleted
from experiments.tracking.view import KEY_TAG, NOTE_TAG, PARENT_TAG, Change, Status, View, short_key

_CONTENT_TAG = "drop7.content"  # a hash of all that the run holds, written last
_TABLE_TAG = "drop7.table"  # on a sweep's parent: what its variants have as their SWEEP_TAG


@dataclass
class _Sweep:
    """The sweep that is being logged: its parent run, and the variants logged so far."""

    table_key: str
    name: str
    run: MlflowRun
    is_new: bool
    variants: dict[str, View] = field(default_factory=dict)  # by run id


class Recorder:
    """Does one command's writes to MLflow. A `Connection` calls its public methods by name.

    Args:
        runs: The store to write to.
        syncing: True for `drop7 sync`, which plays nothing, and so opens no run. A folder then
            counts as logged in whichever experiment it is, and a deleted run stays deleted.
    """

    def __init__(self, runs: MlflowRuns, syncing: bool) -> None:
        self._runs, self._client, self._syncing = runs, runs.client, syncing
        self._experiment = ""
        self._sweep: _Sweep | None = None
        self._singles: list[View] = []
        self._page: str | None = None

    def call(self, method: str, arguments: list[Any]) -> Any:
        """Call a method of this class while holding the store's lock."""
        with self._runs.lock.held():
            return getattr(self, method)(*arguments)

    def use_experiment(self, name: str) -> None:
        """Choose the MLflow experiment of the runs that are created from now on."""
        self._experiment = name

    def latest_page(self) -> str | None:
        """Return the path of the table, or of the curves, last logged to."""
        return self._page

    def abandon(self) -> None:
        """Mark whatever the command left open as killed."""
        if not self._syncing:
            self.end_sweep("KILLED")
        self._runs.release_all()

    def begin_sweep(self, sweep_id: str, name: str, start_ms: int | None = None) -> bool:
        """Find or create a sweep's parent run. Returns True, since a fault is answered by None."""
        key, self._sweep = short_key(sweep_id), None
        tags = {_TABLE_TAG: short_key(sweep_id, self._runs.owner.mark)}
        parent = View(Path(), name, (KEY_TAG, key), config={}, params={}, start_ms=start_ms)
        run, is_new = self._find_or_create(parent, self._owns_sweep, tags, None)
        self._sweep = _Sweep(run.data.tags.get(_TABLE_TAG, key), name, run, is_new)
        if not self._syncing:
            self._runs.hold(run.info.run_id)
        return True

    def end_sweep(self, status: Status | None) -> None:
        """Close the parent run and summarise its variants. None means that the end is unknown."""
        sweep, self._sweep = self._sweep, None
        if sweep is None or is_deleted(sweep.run):
            return
        run, variants = self._client.get_run(sweep.run.info.run_id), [*sweep.variants.values()]
        is_whole = status == "FINISHED" or (sweep.is_new and not status)
        if not self._syncing:
            self._runs.release(run.info.run_id, status or "KILLED")
        elif run.info.status == "KILLED" and is_whole:
            end_ms = max((each.end_ms for each in variants if each.end_ms), default=None)
            self._client.set_terminated(run.info.run_id, "FINISHED", end_ms)
        if variants:
            self._summarise(sweep, run)

    def log_folder(self, folder: str) -> Change:
        """Log a saved folder of any kind, under the sweep's parent if a sweep has begun."""
        sweep = self._sweep
        if sweep and is_deleted(sweep.run):
            return Change.DELETED
        if (view := read_view(Path(folder))) is None:
            return Change.UNCHANGED
        tags = {mlflow_ui.SWEEP_TAG: sweep.table_key, "sweep": sweep.name} if sweep else {}
        run, change = self._log(view, sweep.run if sweep else None, tags)
        if change == Change.DELETED:
            return change
        if sweep:
            sweep.variants[run.info.run_id] = view
        elif not view.tab:
            self._singles.append(view)
        if change != Change.UNCHANGED or not self._syncing:
            info = run.info
            own = mlflow_ui.run_path(info.experiment_id, info.run_id, view.tab)
            self._page = own if view.tab else self._save_table(info.experiment_id)
        return change

    def _log(self, view: View, parent: MlflowRun | None, tags: Texts) -> tuple[MlflowRun, Change]:
        """Write what the view's run lacks, and then its children."""
        tags = view.tags | tags | ({PARENT_TAG: parent.info.run_id} if parent else {})
        is_ours = partial(self._runs.owner.owns, view=view)
        run, is_new = self._find_or_create(view, is_ours, tags, parent)
        if is_deleted(run):
            return run, Change.DELETED
        run_id = run.info.run_id
        if not view.finished and not self._syncing:
            self._runs.hold(run_id)
        content = view.finished and _content_hash(view, tags)
        stale = content and not self._is_complete(run, view, content)
        if stale or not view.finished:
            self._runs.write(run, view.params, view.metrics, tags)
        new_steps = view.steps[int(run.data.metrics.get(view.step_metric, 0)) :]
        for step in new_steps:
            self._runs.write_step(run_id, step, int(step[view.step_metric]))
        for child in view.children:
            self._log(child, run, {})
        if stale:
            for file in view.files:
                self._client.log_artifact(run_id, str(view.folder / file), _subfolder(file))
            self._client.set_terminated(run_id, "FINISHED", view.end_ms)
            self._client.set_tag(run_id, _CONTENT_TAG, content)
        changed = Change.REFRESHED if stale or new_steps else Change.UNCHANGED
        return run, Change.LOGGED if is_new else changed

    def _find_or_create(
        self, view: View, owns: Callable[[MlflowRun], bool], tags: Texts, parent: MlflowRun | None
    ) -> tuple[MlflowRun, bool]:
        """Return our run for a view, and whether it is new. An active run beats a deleted one."""
        runs, (tag, value) = self._runs, view.identity

        def experiment() -> str:
            return parent.info.experiment_id if parent else runs.experiment_id(self._experiment)

        within = runs.all_experiments() if self._syncing and not parent else [experiment()]
        ours = filter(owns, runs.tagged(within, tag, value, deleted=self._syncing))
        run = found = min(ours, key=is_deleted, default=None)
        if run is None:
            tags = tags | {KEY_TAG: short_key(value), tag: value}
            run = runs.create(experiment(), view.name, tags, view.start_ms)
        runs.keep_artifacts_here(run)
        return run, found is None

    def _owns_sweep(self, parent: MlflowRun) -> bool:
        owner, info = self._runs.owner, parent.info
        variants = self._runs.tagged([info.experiment_id], PARENT_TAG, info.run_id, deleted=True)
        return owner.marked(parent) or any(map(owner.has_folder_of, variants))

    def _is_complete(self, run: MlflowRun, view: View, content: str) -> bool:
        """Check the run's hash, and its artifacts too, since a database can travel without them."""
        if run.data.tags.get(_CONTENT_TAG) != content or run.info.status != "FINISHED":
            return False
        sizes = {
            Path(artifact.path): artifact.file_size
            for subfolder in set(map(_subfolder, view.files))
            for artifact in self._client.list_artifacts(run.info.run_id, subfolder)
        }
        return all(sizes.get(file) == (view.folder / file).stat().st_size for file in view.files)

    def _save_table(self, experiment_id: str) -> str:
        """Save the table after every run, so that a sweep can be watched. Returns the link."""
        sweep = self._sweep
        key = sweep.table_key if sweep else mlflow_ui.ALL_RUNS
        views = [*sweep.variants.values()] if sweep else self._singles
        if not sweep:
            self._add_missing_answers(experiment_id)
        save = self._client.set_experiment_tag
        save(experiment_id, mlflow_ui.table_tag(key), mlflow_ui.table_state(views, key))
        save(experiment_id, mlflow_ui.LATEST_TABLE_TAG, f"{time.time():.3f} {key}")
        if sweep and self._runs.store.is_server:  # only `drop7 ui` keeps a table after Reload
            tab = f"artifacts/{sweep_page.FILE}"
            return mlflow_ui.run_path(experiment_id, sweep.run.info.run_id, tab)
        return mlflow_ui.table_path(experiment_id, key)

    def _add_missing_answers(self, experiment_id: str) -> None:
        """Give the runs that an earlier release logged their figures in today's table, once."""
        tags = self._client.get_experiment(experiment_id).tags
        if answer.LOWER in tags.get(mlflow_ui.table_tag(mlflow_ui.ALL_RUNS), ""):
            return
        owner = self._runs.owner
        for run in list(self._runs.search([experiment_id], "tags.verdict != ''")):
            view = None if answer.BOUNDS_TAG in run.data.tags else owner.view_of(run)
            if view and owner.owns(run, view):
                missing = {k: v for k, v in view.tags.items() if k not in run.data.tags}
                self._runs.write(run, {}, view.metrics, missing)

    def _summarise(self, sweep: _Sweep, parent: MlflowRun) -> None:
        """Give a sweep's parent its shared settings, its description and its files."""
        variants = list(sweep.variants.values())
        experiment_id, run_id = parent.info.experiment_id, parent.info.run_id
        table = mlflow_ui.table_path(experiment_id, sweep.table_key)
        links = {
            "Table": table,
            "Charts": f"{table}&compareRunsMode=CHART",
            "Side by side": mlflow_ui.compare_path(experiment_id, list(sweep.variants)),
        }
        note = sweep_page.description(variants, links)
        shared = sweep_page.shared_params(variants)
        self._runs.write(parent, shared, {"variants": len(variants)}, {NOTE_TAG: note})
        content = short_key(note, [[str(view.folder), view.metrics] for view in variants])
        if parent.data.tags.get(_CONTENT_TAG) == content and self._client.list_artifacts(run_id):
            return
        with TemporaryDirectory() as folder:
            try:
                for name, file in sweep_page.files(variants, note):
                    Path(folder, name).write_bytes(file)
            finally:  # a plot that cannot be drawn must not cost the files before it
                self._client.log_artifacts(run_id, folder)
        self._client.set_tag(run_id, _CONTENT_TAG, content)


def _content_hash(view: View, tags: Texts) -> str:
    hashes = {}
    for file in view.files:
        with (view.folder / file).open("rb") as opened:
            hashes[file.as_posix()] = hashlib.file_digest(opened, "sha256").hexdigest()
    return short_key(hashes, [tags, view.metrics])


def _subfolder(file: Path) -> str | None:
    return file.parent.as_posix() if file.parent.parts else None
