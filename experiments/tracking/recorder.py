"""Writes entries to MLflow, once each. It imports MLflow, so only `process` loads it."""

import hashlib
import re
import secrets
import socket
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from experiments.tracking import database, ui
from experiments.tracking.entry import (
    ERROR_TAG,
    KEY_TAG,
    NOTE_TAG,
    OWNER_TAG,
    TAG_LIMIT,
    Entry,
    fit,
    fit_key,
    short_key,
)
from experiments.tracking.store import Store
from experiments.utils.files import ProcessLocks, file_lock

_OPENER_TAG = "drop7.open"  # HOST:FOLDER, where the lock of an open run lies
_CONTENT_TAG = "drop7.content"  # a hash of all that the run holds, written last
# Hidden files and caches, and what only an unfinished job reads.
_NOT_COPIED = re.compile(r"(^|/)(\.|__pycache__/)|^checkpoint\.")
_LARGEST_TABLE = 100_000_000  # bytes; a larger one would hold the command up
_EXPERIMENT_LIMIT = 240  # the column holds 256 characters, and " (2)" may be added

# What logging did, in the words that `drop7 sync` prints.
LOGGED, REFRESHED, UNCHANGED = "logged", "refreshed", "up to date"
DELETED = "deleted in MLflow and left so"


class Recorder:
    """Does one command's writes to a store, taking turns with other commands.

    A run is RUNNING only while a process holds a file lock for it. Those locks lie beside a SQLite
    file, or else in the results_dir.

    Args:
        store: It is made ready for use. The working directory must be its `folder`.
        syncing: True for `drop7 sync`, which does no work, and so keeps no run open. It looks for
            runs in all experiments, and among the deleted.
    """

    def __init__(self, store: Store, syncing: bool) -> None:
        self._store, self._syncing = store, syncing
        folder = store.folder if store.database else store.results_dir
        self._turn = file_lock(folder / "mlflow.lock")
        self._claims = ProcessLocks(folder / ".mlflow-claims")
        self._opener = f"{socket.gethostname()}:{folder}"
        self._held: dict[str, ExitStack] = {}  # by run id
        self._new: set[str] = set()  # the ids of the runs that were created and not yet reported
        self._parents: dict[str, str] = {}  # by key: the id of the run that our parts lie under
        self._opened: dict[str, Run] = {}  # and that run, as it last was
        self._parts: dict[str, dict[str, Entry]] = defaultdict(dict)  # by the two runs' ids
        with self._turn:
            database.make_current(store)
            database.follow_move(store)
            self._client = MlflowClient(store.uri)
            self._id = short_key(_folder_id(store.results_dir))
            self._mark = f"{self._id} {short_key(str(store.results_dir.resolve()))}"
            with suppress(MlflowException):  # a login that may not tidy may still log
                self._close_abandoned()

    def log(self, entry: Entry) -> tuple[str, str | None]:
        """Write what MLflow lacks. Returns what that came to, and the path of the page to open."""
        with self._turn:
            parent = self._open_parent(entry, entry.parent) if entry.parent else None
            if parent and _is_deleted(parent):
                return DELETED, None
            run = self._find(entry, parent) or self._create(entry, parent)
            if _is_deleted(run):
                return DELETED, None
            change = REFRESHED if self._update(run, entry, parent) else UNCHANGED
            if run.info.run_id in self._new:
                self._new.remove(run.info.run_id)
                change = LOGGED
            is_news = change != UNCHANGED or not self._syncing
            return change, self._save_tables(entry, run, parent) if is_news else None

    def close(self) -> None:
        """Mark as killed each run that this process still holds, unless another holds it too."""
        for run_id in list(self._held):
            with self._turn:
                self._held.pop(run_id).close()
                if run_id not in self._claims.live():
                    self._end(self._client.get_run(run_id), "KILLED")

    def _update(self, run: Run, entry: Entry, parent: Run | None) -> bool:
        """Make the `run` look like the `entry`, and say whether that changed it."""
        tags = {"mlflow.runName": entry.name} | entry.tags
        if parent:
            tags[ui.PARENT_TAG] = parent.info.run_id
            parts = self._parts[parent.info.run_id]
            parts.pop(run.info.run_id, None)  # so that they end in the order that their whole gives
            parts[run.info.run_id] = entry
        elif parts := self._parts[run.info.run_id]:
            self._delete_mended(run, entry)
            links = ui.links(run.info.experiment_id, run.info.run_id, parts) + "\n\n"
            tags[NOTE_TAG] = links + tags[NOTE_TAG]
            if ui.DESCRIPTION_FILE in entry.files:
                entry.files[ui.DESCRIPTION_FILE] = links.encode() + entry.files[ui.DESCRIPTION_FILE]
        self._keep_artifacts_here(run)
        saved = _files_in(entry.folder) if entry.folder and entry.status != "running" else {}
        hashes = {str(name): _file_hash(file) for name, file in saved.items()}
        content = short_key(hashes, list(entry.files), tags, entry.metrics, entry.curves)
        # Otherwise it is left alone, so that a name or a description edited in the UI stays.
        is_stale = run.data.tags.get(_CONTENT_TAG) != content or self._lacks(run, entry, saved)
        if is_stale:
            self._write(run, entry, tags)
            self._copy_files(run, entry, saved)
            self._client.set_tag(run.info.run_id, _CONTENT_TAG, content)
        return self._set_status(run, entry) or is_stale

    def _open_parent(self, part: Entry, whole: Entry) -> Run:
        """Find or create the run of the `whole`. After a move, only a `part` tells which it is."""
        if self._syncing and whole.key in self._opened:  # a job, which lasts, looks again
            return self._opened[whole.key]
        if whole.key not in self._parents and (earlier := self._find(part, None)):
            self._parents[whole.key] = earlier.data.tags.get(ui.PARENT_TAG, "")
        whole = replace(whole, started=whole.started or part.started)
        run = self._find(whole, None) or self._create(whole, None)
        self._parents[whole.key], self._opened[whole.key] = run.info.run_id, run
        if not _is_deleted(run):
            self._set_status(run, whole)
        return run

    def _delete_mended(self, run: Run, entry: Entry) -> None:
        """Delete the rows of variants that failed in an earlier command, and no longer do."""
        query = f"tags.`{ERROR_TAG}` != '' and {ui.parts_filter(run.info.run_id)}"
        for row in list(self._search([run.info.experiment_id], query)):
            if entry.status != "running" and row.data.tags.get(KEY_TAG) not in entry.failing:
                self._client.delete_run(row.info.run_id)

    def _find(self, entry: Entry, parent: Run | None) -> Run | None:
        """Return our run for an `entry`, if there is one. An active run beats a deleted one."""
        if parent:
            within = [parent.info.experiment_id]
        else:
            within = self._all_experiments() if self._syncing else [self._experiment(entry)]
        runs = self._search(within, f"tags.`{KEY_TAG}` = '{entry.key}'", deleted=self._syncing)
        ours = (run for run in runs if self._is_ours(run, entry, parent))
        return min(ours, key=_is_deleted, default=None)

    def _is_ours(self, run: Run, entry: Entry, parent: Run | None) -> bool:
        """Tell our run from that of another results_dir, since a sweep has one key everywhere.

        It has our mark, or lies under our parent, or records the very work that the `entry` does.
        That last test finds it after the results_dir was moved or copied.
        """
        tags, info = run.data.tags, run.info
        if tags.get(OWNER_TAG) == self._mark or self._parents.get(entry.key) == info.run_id:
            return True
        if parent and tags.get(ui.PARENT_TAG) == parent.info.run_id:
            return True
        has_our_id = tags.get(OWNER_TAG, self._id).startswith(self._id)
        if has_our_id and self._store.database == self._store.results_dir / "mlflow.db":
            return True  # the database has travelled with the folder
        if entry.curves:  # two trainings with the same settings differ only in their CPU seconds
            return has_our_id and any(x.items() <= run.data.metrics.items() for x in entry.curves)
        times = _same_time(entry.started, info.start_time), _same_time(entry.ended, info.end_time)
        return any(times) if has_our_id else all(times)

    def _create(self, entry: Entry, parent: Run | None) -> Run:
        experiment = parent.info.experiment_id if parent else self._experiment(entry)
        tags = {KEY_TAG: entry.key, OWNER_TAG: self._mark, _OPENER_TAG: self._opener}
        run = self._client.create_run(experiment, entry.started, tags, entry.name)
        self._new.add(run.info.run_id)
        return run

    def _experiment(self, entry: Entry) -> str:
        """Find or create an experiment. A deleted one keeps its name, so `NAME (2)` is used."""
        wanted = fit(entry.experiment, _EXPERIMENT_LIMIT)
        for number in count(1):
            name = wanted if number == 1 else f"{wanted} ({number})"
            experiment = self._client.get_experiment_by_name(name)
            if experiment is None:
                break
            if experiment.lifecycle_stage == "active":
                return experiment.experiment_id
        location = self._store.artifacts.as_uri() if self._store.artifacts else None
        tags = {"mlflow.experimentKind": "custom_model_development", KEY_TAG: short_key(name)}
        return self._client.create_experiment(name, location, tags)

    def _write(self, run: Run, entry: Entry, tags: dict[str, str]) -> None:
        """Write the figures and texts that the `run` lacks."""
        had, run_id, now = run.data, run.info.run_id, int(1000 * time.time())
        # A param cannot change, so a new value becomes a tag.
        tags = tags | {f"now.{k}": x for k, x in entry.params.items() if had.params.get(k, x) != x}
        tags = {fit_key(key): fit(text, TAG_LIMIT) for key, text in tags.items()}
        curves = {key for step in entry.curves for key in step}
        history = (x for key in curves for x in self._client.get_metric_history(run_id, key))
        drawn = {(point.key, point.step) for point in history}
        points = [(k, x, n) for n, step in enumerate(entry.curves, 1) for k, x in step.items()]
        points = [(k, x, n) for k, x, n in points if (k, n) not in drawn]
        finals = {k: x for k, x in entry.metrics.items() if k not in curves}
        points += [(k, x, len(entry.curves)) for k, x in finals.items() if had.metrics.get(k) != x]
        metrics = [Metric(key, value, now, step) for key, value, step in points]
        params = [Param(key, text) for key, text in entry.params.items() if key not in had.params]
        new_tags = [RunTag(key, text) for key, text in tags.items() if had.tags.get(key) != text]
        self._client.log_batch(run_id, metrics, params, new_tags, synchronous=True)

    def _lacks(self, run: Run, entry: Entry, saved: dict[Path, Path]) -> bool:
        """Say whether the `run` lacks artifacts, since a database can travel without them."""
        there = {artifact.path for artifact in self._client.list_artifacts(run.info.run_id)}
        return not there >= {*entry.files, *(name.parts[0] for name in saved)}

    def _copy_files(self, run: Run, entry: Entry, saved: dict[Path, Path]) -> None:
        run_id = run.info.run_id
        with TemporaryDirectory() as folder:
            for file_name, data in entry.files.items():
                Path(folder, file_name).write_bytes(data)
                self._client.log_artifact(run_id, str(Path(folder, file_name)))
        for name, file in saved.items():
            self._client.log_artifact(run_id, str(file), "/".join(name.parts[:-1]) or None)

    def _keep_artifacts_here(self, run: Run) -> None:
        """Point the `run` at our results_dir, in a database that several may share.

        MLflow would use the folder of whoever made the experiment. One that drop7 did not make
        keeps the place that was chosen for it.
        """
        if self._store.artifacts and not self._store.database:
            here = (self._store.artifacts / run.info.run_id / "artifacts").as_uri()
            experiment = self._client.get_experiment(run.info.experiment_id)
            if run.info.artifact_uri != here and KEY_TAG in experiment.tags:
                database.set_artifact_uri(self._store, run.info.run_id, here)

    def _set_status(self, run: Run, entry: Entry) -> bool:
        """Hold the `run` open or close it, and say whether it was closed."""
        info, run_id = run.info, run.info.run_id
        if entry.status == "running" and not self._syncing:
            if run_id not in self._held:
                self._held[run_id] = ExitStack()
                self._held[run_id].enter_context(self._claims.holding(run_id))
                self._client.set_tag(run_id, _OPENER_TAG, self._opener)
                self._client.update_run(run_id, status="RUNNING")
            return False
        self._held.pop(run_id, ExitStack()).close()
        status = "KILLED" if entry.status == "running" else entry.status.upper()
        if status == "KILLED":
            is_due = info.status == "RUNNING" and self._is_abandoned(run)
        else:
            is_later = entry.ended is not None and not _same_time(entry.ended, info.end_time)
            is_due = info.status != status or is_later
        if is_due:
            self._end(run, status, entry.ended)
        return is_due

    def _end(self, run: Run, status: str, ended: int | None = None) -> None:
        self._client.set_terminated(run.info.run_id, status, ended)
        for tag in _openers(run):
            self._client.delete_tag(run.info.run_id, tag)

    def _close_abandoned(self) -> None:
        query = f"attributes.status = 'RUNNING' and tags.`{KEY_TAG}` != ''"
        for run in list(self._search(self._all_experiments(), query)):
            if self._is_abandoned(run):
                self._end(run, "KILLED")

    def _is_abandoned(self, run: Run) -> bool:
        """Say whether no command holds an open `run`. Of another machine that cannot be known."""

        def can_judge(opener: str) -> bool:
            host, _, folder = opener.partition(":")
            has_moved = host == socket.gethostname() and not Path(folder).exists()
            return bool(self._store.database) or opener == self._opener or has_moved

        with suppress(OSError):  # another user's folder
            is_judged = all(map(can_judge, _openers(run).values()))
            return is_judged and run.info.run_id not in self._claims.live()
        return False

    def _save_tables(self, entry: Entry, run: Run, parent: Run | None) -> str | None:
        """Save each table that shows the `entry`. Returns the path of the page to open."""
        experiment_id, whole_id = run.info.experiment_id, (parent or run).info.run_id
        tables = {}
        if entry.kind in entry.tags and not parent:
            tables[f"{entry.kind}s"] = ui.table_state([entry], f"tags.`{entry.kind}` != ''")
        if parts := self._parts.get(whole_id):
            tables[whole_id] = ui.table_state(list(parts.values()), ui.parts_filter(whole_id))
        if not tables:
            return None
        for key, state in tables.items():
            self._client.set_experiment_tag(experiment_id, ui.TABLE_TAG + key, state)
        latest = list(tables)[-1] + (ui.CHARTS if entry.curves else "")
        self._client.set_experiment_tag(experiment_id, ui.LATEST_TAG, f"{time.time():.3f} {latest}")
        if self._store.is_server and ui.DESCRIPTION_FILE in entry.files:
            return ui.description_path(experiment_id, whole_id)
        return ui.table_path(experiment_id, latest)

    def _all_experiments(self) -> list[str]:
        return [x.experiment_id for x in _all_pages(self._client.search_experiments, ViewType.ALL)]

    def _search(self, within: list[str], query: str, deleted: bool = False) -> Iterator[Run]:
        stage = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
        return _all_pages(self._client.search_runs, within, query, stage)


def _all_pages(search: Callable[..., Any], *arguments: object) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page


def _is_deleted(run: Run) -> bool:
    return run.info.lifecycle_stage != "active"


def _openers(run: Run) -> dict[str, str]:
    return {tag: text for tag, text in run.data.tags.items() if tag.startswith(_OPENER_TAG)}


def _same_time(ours: int | None, logged: int | None) -> bool:
    return ours is not None and logged is not None and abs(ours - logged) <= 1  # for rounding


def _files_in(folder: Path) -> dict[Path, Path]:
    """Return the files of a `folder` that are worth copying, by their relative paths."""
    files = {x.relative_to(folder): x for x in sorted(folder.rglob("*")) if x.is_file()}
    return {
        name: file
        for name, file in files.items()
        if not _NOT_COPIED.search(name.as_posix())
        and (file.suffix != ".parquet" or file.stat().st_size <= _LARGEST_TABLE)
    }


def _file_hash(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _folder_id(results_dir: Path) -> str:
    """Return the random id in the file `mlflow.id`, which is made if it is missing."""
    file = results_dir / "mlflow.id"
    if not file.exists() or not file.stat().st_size:
        results_dir.mkdir(parents=True, exist_ok=True)
        with file.open("a") as opened:  # of two commands at once, both then read the first line
            opened.write(secrets.token_hex(16) + "\n")
    return file.read_text(errors="replace").partition("\n")[0]
