"""Finds, creates, fills and closes the runs of an MLflow store, through MLflow's client.

A run is RUNNING only while a process holds a file lock for it. Those locks lie beside a SQLite
file, or else in the results_dir; that place, as HOST:FOLDER, is called a *site*. An open run is
tagged with its sites, because a server also has runs from other machines, and whether their
commands are alive cannot be told from here.
"""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType
from mlflow.entities import Run as MlflowRun
from mlflow.exceptions import MlflowException

from experiments.tracking import database, limits
from experiments.tracking.database_schema import make_current
from experiments.tracking.ownership import OWNER_TAG, Owner
from experiments.tracking.store import Store
from experiments.tracking.store_lock import StoreLock
from experiments.tracking.view import KEY_TAG, Status, short_key
from experiments.utils.files import ProcessLocks

_SITE_TAG = "drop7.open."  # followed by a hash of its value, which is the site

Texts = dict[str, str]  # params or tags


class MlflowRuns:
    """The runs of one store. Hold `lock` to use it, so that no two commands create the same run."""

    def __init__(self, store: Store, folder: Path, lock: StoreLock, owner: Owner) -> None:
        self.client, self.lock, self.owner = MlflowClient(store.uri), lock, owner
        self.store = store
        self._run_locks = ProcessLocks(folder / ".mlflow-claims")
        self._held: dict[str, ExitStack] = {}  # by run id
        self._site = f"{socket.gethostname()}:{folder}"
        self._site_tag = _SITE_TAG + short_key(self._site)

    def experiment_id(self, wanted: str) -> str:
        """Find or create an experiment. A deleted one keeps its name, so `NAME (2)` is used."""
        wanted = limits.fit(wanted, limits.EXPERIMENT_NAME)
        for number in count(1):
            name = wanted if number == 1 else f"{wanted} ({number})"
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None or experiment.lifecycle_stage == "active":
                break
        if experiment:
            return experiment.experiment_id
        location = self.store.artifacts.as_uri() if self.store.artifacts else None
        tags = {"mlflow.experimentKind": "custom_model_development", KEY_TAG: short_key(name)}
        return self.client.create_experiment(name, location, tags)

    def all_experiments(self) -> list[str]:
        """List the ids of all experiments, deleted ones included."""
        found = _all_results(self.client.search_experiments, ViewType.ALL)
        return [experiment.experiment_id for experiment in found]

    def tagged(self, within: list[str], tag: str, value: str, deleted: bool) -> Iterator[MlflowRun]:
        """Find drop7's runs with this tag, in the experiments `within`, whoever logged them."""
        return self.search(within, f"tags.`{tag}` = '{value}'", deleted)

    def search(self, within: list[str], query: str, deleted: bool = False) -> Iterator[MlflowRun]:
        """Find drop7's runs that match a filter, in the experiments `within`."""
        kind = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
        query += f" and tags.`{KEY_TAG}` != ''"
        return _all_results(self.client.search_runs, within, query, kind)

    def create(self, experiment: str, name: str, tags: Texts, start_ms: int | None) -> MlflowRun:
        """Create a run with the status KILLED, which it keeps if logging is cut off."""
        tags = limits.fit_tags(tags | {self._site_tag: self._site, OWNER_TAG: self.owner.mark})
        name = limits.fit(name, limits.NAME)
        run_id = self.client.create_run(experiment, start_ms, tags, name).info.run_id
        self._close_unless_held(run_id)
        return self.client.get_run(run_id)

    def keep_artifacts_here(self, run: MlflowRun) -> None:
        """Point the run at our results_dir, in a database that several may share.

        MLflow would use the folder of whoever made the experiment. One that drop7 did not make
        keeps the place that was chosen for it.
        """
        if not self.store.results_dir or not self.store.artifacts:
            return
        here = (self.store.artifacts / run.info.run_id / "artifacts").as_uri()
        experiment = self.client.get_experiment(run.info.experiment_id)
        if run.info.artifact_uri != here and KEY_TAG in experiment.tags:
            database.set_artifact_uri(self.store, run.info.run_id, here)

    def write(self, run: MlflowRun, params: Texts, metrics: dict[str, float], tags: Texts) -> None:
        """Write what the run lacks. A param cannot change, so a new value becomes a tag."""
        had, now = run.data, int(1000 * time.time())
        metrics = {limits.fit_key(k): v for k, v in metrics.items()}
        params = {limits.fit_key(k): limits.fit(v, limits.PARAM) for k, v in params.items()}
        changed = {f"now.{k}": v for k, v in params.items() if had.params.get(k, v) != v}
        tags = limits.fit_tags({**tags, **changed})
        self.client.log_batch(
            run.info.run_id,
            [Metric(k, float(v), now, 0) for k, v in metrics.items() if had.metrics.get(k) != v],
            [Param(k, v) for k, v in params.items() if k not in had.params],
            [RunTag(k, v) for k, v in tags.items() if had.tags.get(k) != v],
            synchronous=True,
        )

    def write_step(self, run_id: str, metrics: dict[str, float], step: int) -> None:
        """Add one point to the curve of each metric."""
        points = [Metric(k, float(v), int(1000 * time.time()), step) for k, v in metrics.items()]
        self.client.log_batch(run_id, points, synchronous=True)

    def hold(self, run_id: str) -> None:
        """Mark the run as RUNNING, for as long as this process lives."""
        if run_id not in self._held:
            self._held[run_id] = ExitStack()
            self._held[run_id].enter_context(self._run_locks.holding(run_id))
            self.client.set_tag(run_id, self._site_tag, self._site)
            self.client.update_run(run_id, status="RUNNING")

    def release(self, run_id: str, status: Status) -> None:
        """Give up a held run. If unfinished, it stays open while another command holds it."""
        self._held.pop(run_id, ExitStack()).close()
        if status == "FINISHED":
            self.client.set_terminated(run_id, status)
        if run_id not in self._run_locks.live():
            self._close_unless_held(run_id, status)

    def release_all(self) -> None:
        """Give up every run that this process holds, as killed."""
        for run_id in list(self._held):
            self.release(run_id, "KILLED")

    def close_abandoned(self) -> None:
        """Mark as killed each open run whose command is known to be dead."""
        live = self._run_locks.live()
        for run in list(self.search(self.all_experiments(), "attributes.status = 'RUNNING'")):
            if run.info.run_id not in live:
                self._close_unless_held(run.info.run_id)

    def _close_unless_held(self, run_id: str, status: Status = "KILLED") -> None:
        """Close a run that nobody at this site holds, unless another site does."""
        run = self.client.get_run(run_id)
        sites = {tag: site for tag, site in run.data.tags.items() if tag.startswith(_SITE_TAG)}
        ours = [tag for tag, site in sites.items() if self._can_judge(site)]
        if run.info.status == "RUNNING" and len(ours) == len(sites):
            self.client.set_terminated(run_id, status)
        for tag in ours:
            self.client.delete_tag(run_id, tag)

    def _can_judge(self, site: str) -> bool:
        """Say whether our own locks show if a command is alive at that site."""
        host, _, folder = site.partition(":")
        if self.store.database or site == self._site:
            return True
        try:
            Path(folder).stat()
        except OSError as error:  # if it has moved away, no command can be working in it
            return host == socket.gethostname() and isinstance(error, FileNotFoundError)
        return False


def open_runs(
    store: Store, results_dir: Path, on_wait: Callable[[str | None], None] = lambda _: None
) -> MlflowRuns:
    """Open a store, and make it ready for use. The working directory must be `store.folder`."""
    folder = store.folder if store.database else results_dir
    lock = StoreLock(folder, on_wait)
    with lock.held():
        make_current(store)
        runs = MlflowRuns(store, folder, lock, Owner(results_dir))
        if store.database:
            database.follow_move(store)
        with suppress(MlflowException):  # a login that may not tidy may still log
            runs.close_abandoned()
    return runs


def is_deleted(run: MlflowRun) -> bool:
    """Say whether the run was deleted in MLflow, which only hides it."""
    return run.info.lifecycle_stage != "active"


def _all_results(search: Callable[..., Any], *arguments: object) -> Iterator[Any]:
    """Yield the results of a search, from all its pages."""
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page
