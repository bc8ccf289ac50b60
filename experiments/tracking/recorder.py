"""Write run folders to an MLflow store. Importing this takes seconds; see `process.py`."""

import time
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag

from experiments.tracking import view
from experiments.tracking.store import Store, sqlite_uri

_KEY_TAG = "drop7.key"  # finds a run again, so that nothing is logged twice
_CONTENT_TAG = "drop7.content"  # written last: says what the run holds, in full


@dataclass
class _Sweep:
    key: str
    name: str
    swept_keys: list[str]
    run_id: str


@dataclass
class Recorder:
    """One command's writes. The working directory must be `store.folder`."""

    client: MlflowClient
    experiment_id: str
    lock: FileLock
    sweep: _Sweep | None = None
    logged: list[view.RunView] = field(default_factory=list)
    curves: str | None = None  # the path of a training's page
    unfinished: str | None = None  # the id of a training's run, until its last lap

    def begin_sweep(self, sweep_id: str, name: str, swept_keys: list[str]) -> None:
        key = view.short_key(sweep_id)
        run_id = self._find_or_create(key, name, {}, None).info.run_id
        self.sweep = _Sweep(key, name, swept_keys, run_id)
        self.client.update_run(run_id, status="RUNNING", name=name)

    def log_run(self, run_dir: str) -> None:
        folder, sweep = Path(run_dir), self.sweep
        shown = view.read_run(folder, sweep.swept_keys if sweep else ())
        tags = shown.tags
        if sweep:
            key = view.short_key(sweep.key, shown.name, shown.params)
            tags = tags | {view.SWEEP_TAG: sweep.key, "mlflow.parentRunId": sweep.run_id}
            tags |= {"sweep": sweep.name}
        else:
            key = view.short_key(folder.name, shown.params)
        files = sorted(path for path in folder.iterdir() if path.is_file())
        content = view.short_key(shown.name, shown.metrics, tags, [path.name for path in files])

        run = self._find_or_create(key, shown.name, tags, shown.start_ms)
        run_id = run.info.run_id
        if run.data.tags.get(_CONTENT_TAG) != content:
            self.client.set_terminated(run_id, "KILLED")  # and so it stays, if logging is cut off
            self._log(run_id, shown.params, shown.metrics, tags | {"mlflow.runName": shown.name})
            for path in files:
                self.client.log_artifact(run_id, str(path))
            self.client.set_terminated(run_id, "FINISHED", shown.end_ms)
            self.client.set_tag(run_id, _CONTENT_TAG, content)
        self.logged.append(shown)
        self._save_table()  # after every run, so that a long sweep can be watched

    def log_training(self, training_dir: str) -> None:
        folder = Path(training_dir)
        shown = view.read_training(folder)
        key = view.short_key(folder.name, shown.params)
        run = self._find_or_create(key, shown.name, {"training": folder.name}, None)
        run_id, now = run.info.run_id, int(1000 * time.time())
        self.client.update_run(run_id, status="RUNNING")
        self.unfinished = run_id
        self._log(run_id, shown.params, {}, {})
        for lap in shown.laps[int(run.data.metrics.get("lap", 0)) :]:
            points = [Metric(name, float(lap[name]), now, int(lap["lap"])) for name in lap]
            self.client.log_batch(run_id, metrics=points, synchronous=True)
        if shown.finished:
            for name in ("config.yaml", "laps.json", "model.npz"):
                self.client.log_artifact(run_id, str(folder / name))
            self.client.set_terminated(run_id, "FINISHED")
            self.unfinished = None
        self.curves = f"/#/experiments/{self.experiment_id}/runs/{run_id}/model-metrics"

    def finish(self, failed_variants: int) -> str | None:
        """Close the sweep, if any. Gives the path of the table to open, if there is one."""
        path = view.table_path(self.experiment_id, self._table_key) if self.logged else self.curves
        self.end_sweep("FAILED" if failed_variants else "FINISHED")
        return path

    def abandon(self) -> None:
        """The command has gone. Whatever it left open is marked as killed."""
        self.end_sweep("KILLED")
        if self.unfinished:
            self.client.set_terminated(self.unfinished, "KILLED")

    def end_sweep(self, status: str) -> None:
        sweep, self.sweep = self.sweep, None
        if sweep is None:
            return
        self.client.set_terminated(sweep.run_id, status)
        if self.logged:
            lines = [f"A sweep over {', '.join(sweep.swept_keys)}"]
            lines += [f"  {run.name}: verdict {run.tags['verdict']}" for run in self.logged]
            params = view.shared_params(self.logged, sweep.swept_keys)
            note = {"mlflow.note.content": view.as_literal_markdown(lines)}
            self._log(sweep.run_id, params, {"variants": len(self.logged)}, note)

    @property
    def _table_key(self) -> str:
        return self.sweep.key if self.sweep else view.ALL_RUNS

    def _save_table(self) -> None:
        state = view.table_state(self.logged, self.sweep.key if self.sweep else None)
        tags = {
            f"mlflow.sharedViewState.{self._table_key}": state,
            view.LATEST_TABLE_TAG: f"{time.time():.3f} {self._table_key}",
        }
        with self.lock:
            for key, value in tags.items():
                self.client.set_experiment_tag(self.experiment_id, key, value)

    def _find_or_create(
        self, key: str, name: str, tags: dict[str, str], start_ms: int | None
    ) -> Run:
        with self.lock:
            found = self.client.search_runs([self.experiment_id], f"tags.`{_KEY_TAG}` = '{key}'")
            if found:
                return found[0]
            tags = tags | {_KEY_TAG: key}
            return self.client.create_run(self.experiment_id, start_ms, tags=tags, run_name=name)

    def _log(
        self, run_id: str, params: dict[str, str], metrics: dict[str, float], tags: dict[str, str]
    ) -> None:
        now = int(1000 * time.time())
        self.client.log_batch(
            run_id,
            metrics=[Metric(key, float(value), now, 0) for key, value in metrics.items()],
            params=[Param(key, value) for key, value in params.items()],
            tags=[RunTag(key, value) for key, value in tags.items()],
            synchronous=True,
        )


def open_recorder(store: Store, experiment: str, results_dir: Path) -> Recorder:
    lock = FileLock((store.folder if store.database else results_dir) / "mlflow.lock")
    with lock:
        if store.database and not store.database.exists():
            _create_database(store.database)
        client = MlflowClient(store.uri)
        return Recorder(client, _experiment_id(client, experiment, store), lock)


def _create_database(database: Path) -> None:
    """A half-migrated database never opens again, so it gets its name only once it is whole."""
    unfinished = database.with_name(f"{database.name}.new")
    for suffix in ("", "-journal"):
        Path(f"{unfinished}{suffix}").unlink(missing_ok=True)
    MlflowClient(sqlite_uri(unfinished)).search_experiments()
    unfinished.replace(database)


def _experiment_id(client: MlflowClient, wanted: str, store: Store) -> str:
    """An experiment deleted in the UI keeps its name. It stays deleted; we take the next one."""
    for number in count(1):
        name = wanted if number == 1 else f"{wanted} ({number})"
        experiment = client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage == "active":
            break
    if experiment:
        return experiment.experiment_id
    location = store.artifacts.as_uri() if store.artifacts else None
    return client.create_experiment(
        name, location, tags={"mlflow.experimentKind": "custom_model_development"}
    )
