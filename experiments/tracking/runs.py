"""The runs of an MLflow store: finding, filling and closing them. Importing this takes seconds.

A run is RUNNING only while a process holds a claim on it. Claims are kept in a *home*: beside a
SQLite file, else in the results_dir. An open run is tagged with its homes, because a server also
has runs from other machines, and whether their commands live cannot be told from here.
"""

import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from experiments.tracking import database, limits
from experiments.tracking.ownership import OWNER_TAG, Owner
from experiments.tracking.store import Store
from experiments.tracking.turns import Turns
from experiments.tracking.view import KEY_TAG, short_key
from experiments.utils.locks import ProcessLocks

_HOME_TAG = "drop7.open."  # and a key; its value is HOST:FOLDER


class Runs:
    """Take one of the `turns` to use it, so that two commands cannot both create a run."""

    def __init__(self, store: Store, home: Path, turns: Turns, owner: Owner) -> None:
        self.client, self.turns, self.owner = MlflowClient(store.uri), turns, owner
        self._store = store
        self._claims = ProcessLocks(home / ".mlflow-claims")
        self._held: dict[str, ExitStack] = {}  # by run id
        self._home = f"{socket.gethostname()}:{home}"
        self._home_tag = _HOME_TAG + short_key(self._home)

    def experiment_id(self, wanted: str) -> str:
        """An experiment deleted in the UI keeps its name and stays deleted; we take the next."""
        wanted = limits.fit(wanted, limits.EXPERIMENT_NAME)
        for number in count(1):
            name = wanted if number == 1 else f"{wanted} ({number})"
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None or experiment.lifecycle_stage == "active":
                break
        if experiment:
            return experiment.experiment_id
        location = self._store.artifacts.as_uri() if self._store.artifacts else None
        tags = {"mlflow.experimentKind": "custom_model_development", KEY_TAG: short_key(name)}
        return self.client.create_experiment(name, location, tags)

    def all_experiments(self) -> list[str]:
        found = _pages(self.client.search_experiments, ViewType.ALL)
        return [experiment.experiment_id for experiment in found]

    def tagged(
        self, experiments: Sequence[str], tag: str, value: str, deleted: bool
    ) -> Iterator[Run]:
        """The runs of drop7's that have this tag, whoever logged them."""
        query = f"tags.`{tag}` = '{value}' and tags.`{KEY_TAG}` != ''"
        kind = ViewType.ALL if deleted else ViewType.ACTIVE_ONLY
        return _pages(self.client.search_runs, list(experiments), query, kind)

    def create(self, experiment: str, name: str, tags: dict[str, str], start_ms: int | None) -> Run:
        """It begins as KILLED, and so it stays if logging is cut off."""
        tags = limits.fit_tags(tags | {self._home_tag: self._home, OWNER_TAG: self.owner.mark})
        name = limits.fit(name, limits.NAME)
        run_id = self.client.create_run(experiment, start_ms, tags, name).info.run_id
        self._let_go(run_id)
        return self.client.get_run(run_id)

    def keep_artifacts_here(self, run: Run) -> None:
        """Point the run at our results_dir, in a database that several may share.

        MLflow would use the folder of whoever made the experiment. One that drop7 did not make
        keeps the place that was chosen for it.
        """
        if not self._store.results_dir or not self._store.artifacts:
            return
        here = (self._store.artifacts / run.info.run_id / "artifacts").as_uri()
        experiment = self.client.get_experiment(run.info.experiment_id)
        if run.info.artifact_uri != here and KEY_TAG in experiment.tags:
            database.set_artifact_uri(self._store, run.info.run_id, here)

    def write(
        self,
        run: Run,
        params: Mapping[str, str],
        metrics: Mapping[str, float],
        tags: Mapping[str, str],
    ) -> None:
        """Only what the run lacks. A param cannot change, so a new value becomes a tag."""
        had, now = run.data, int(1000 * time.time())
        metrics = {limits.fit_key(k): v for k, v in metrics.items()}
        params = {limits.fit_key(k): limits.fit(v, limits.PARAM) for k, v in params.items()}
        changed = {f"now.{k}": v for k, v in params.items() if had.params.get(k, v) != v}
        tags = limits.fit_tags({**tags, **changed})
        batch: dict[str, Any] = {
            "metrics": [
                Metric(k, float(v), now, 0) for k, v in metrics.items() if had.metrics.get(k) != v
            ],
            "params": [Param(k, v) for k, v in params.items() if k not in had.params],
            "tags": [RunTag(k, v) for k, v in tags.items() if had.tags.get(k) != v],
        }
        self.client.log_batch(run.info.run_id, **batch, synchronous=True)

    def hold(self, run_id: str) -> None:
        """Mark the run as RUNNING, for as long as this process lives."""
        if run_id not in self._held:
            self._held[run_id] = ExitStack()
            self._held[run_id].enter_context(self._claims.holding(run_id))
            self.client.set_tag(run_id, self._home_tag, self._home)
            self.client.update_run(run_id, status="RUNNING")

    def release(self, run_id: str, status: str) -> None:
        """Unless it is finished, a run stays open for any other command that holds it."""
        self._held.pop(run_id, ExitStack()).close()
        if status == "FINISHED":
            self.client.set_terminated(run_id, status)
        if run_id not in self._claims.live():
            self._let_go(run_id, status)

    def release_all(self) -> None:
        for run_id in list(self._held):
            self.release(run_id, "KILLED")

    def close_abandoned(self) -> None:
        live = self._claims.live()
        query = f"attributes.status = 'RUNNING' and tags.`{KEY_TAG}` != ''"
        for run in list(_pages(self.client.search_runs, self.all_experiments(), query)):
            if run.info.run_id not in live:
                self._let_go(run.info.run_id)

    def _let_go(self, run_id: str, status: str = "KILLED") -> None:
        """Nobody in this home holds the run. It is closed unless another home does."""
        run = self.client.get_run(run_id)
        homes = {tag: home for tag, home in run.data.tags.items() if tag.startswith(_HOME_TAG)}
        ours = [tag for tag, home in homes.items() if self._answers_for(home)]
        if run.info.status == "RUNNING" and len(ours) == len(homes):
            self.client.set_terminated(run_id, status)
        for tag in ours:
            self.client.delete_tag(run_id, tag)

    def _answers_for(self, home: str) -> bool:
        host, _, folder = home.partition(":")
        if self._store.database or home == self._home:
            return True
        try:
            Path(folder).stat()
        except OSError as error:  # if it has moved away, no command can be working in it
            return host == socket.gethostname() and isinstance(error, FileNotFoundError)
        return False


def open_runs(
    store: Store, results_dir: Path, on_wait: Callable[[str | None], None] = lambda _: None
) -> Runs:
    """Make or mend the store. The working directory must be `store.folder`."""
    home = store.folder if store.database else results_dir
    turns = Turns(home, on_wait)
    with turns.taking():
        if store.database and not store.database.exists():
            database.create(store.database)
        runs = Runs(store, home, turns, Owner(results_dir))
        if store.database:
            database.follow_move(store)
        with suppress(MlflowException):  # a login that may not tidy may still log
            runs.close_abandoned()
    return runs


def is_deleted(run: Run) -> bool:
    return run.info.lifecycle_stage != "active"


def _pages(search: Callable[..., Any], *arguments: object) -> Iterator[Any]:
    page = search(*arguments)
    yield from page
    while page.token:
        page = search(*arguments, page_token=page.token)
        yield from page
