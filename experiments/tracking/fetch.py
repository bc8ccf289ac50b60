"""Finds the record that an MLflow run shows, and downloads its files if they are not here.

MLflow does that in a process of its own: python -m experiments.tracking.fetch.
"""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from drop7.errors import SettingError
from experiments.config.overrides import MAX_VARIANTS
from experiments.storage.pack import check_size, is_inside
from experiments.tracking.entry import OWNER_TAG, RECORD_TAG, short_key
from experiments.tracking.store import (
    PYTHON_MODULE,
    Store,
    is_listening,
    mlflow_environment,
    redact,
)
from experiments.tracking.ui import PARENT_TAG, parts_filter

if TYPE_CHECKING:
    from mlflow.entities import Run

SCHEME = "runs:/"
_TIMEOUT_SECONDS = 1800


def fetch(word: str, store: Store, into: Path) -> Path:
    """Return the folder of the record that `runs:/ID` names, or raise `SettingError`.

    It is in the `store`'s results_dir, or else in the folder `into`, beside any parts that it has.
    """
    from experiments.tracking.database import check_schema

    if not (found := re.fullmatch(rf"{SCHEME}([0-9a-f]{{32}})(/.*)?", word)):
        raise SettingError(word, f"must be {SCHEME} and the 32 digits of a Run ID in MLflow")
    if store.database and not store.database.is_file():
        advice = "set results_dir, or MLFLOW_TRACKING_URI"
        raise SettingError(
            word, f"cannot be looked up, since there is no {store.address}; {advice}"
        )
    if check_schema(store):
        raise SettingError(word, f"is in an older database; `{store.command('sync')}` updates it")
    if store.is_server and not is_listening(store.address):
        raise SettingError(word, f"cannot be looked up, since {store.address} does not answer")
    try:
        done = subprocess.run(
            [*PYTHON_MODULE, __name__],
            input=pickle.dumps((store, found[1], into)),
            capture_output=True,
            cwd=store.folder,
            env=mlflow_environment(),
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
        answer = json.loads(done.stdout)
    except subprocess.SubprocessError as error:
        answer = {"fault": str(error)}
    if "fault" in answer:
        raise SettingError(word, f"cannot be fetched from {store.address}: {answer['fault']}")
    return Path(answer["folder"])


def _find(store: Store, run_id: str, into: Path) -> Path:
    from mlflow import MlflowClient
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    client = MlflowClient(store.uri)
    run = client.get_run(run_id)
    if not _place(run) and PARENT_TAG in run.data.tags:  # a trial, or a variant of an audit
        run = client.get_run(run.data.tags[PARENT_TAG])
    if not (place := _place(run)):
        advice = "if drop7 logged it, `drop7 sync` beside its folder mends that"
        raise SettingError(run_id, f"it names no record; {advice}")
    if _is_ours(run, store) and (store.results_dir / place).is_dir():
        return store.results_dir / place

    within, query = [run.info.experiment_id], parts_filter(run.info.run_id)
    files = [
        (into / own, source, file)
        for each in (run, *client.search_runs(within, query, max_results=MAX_VARIANTS))
        if (own := _place(each))
        for source in [get_artifact_repository(_artifacts_of(each, store), store.uri)]
        for file in source.list_artifacts()
        if not file.is_dir and _is_name(file.path)
    ]
    check_size((file.file_size or 0 for *_, file in files), run_id)
    for folder, source, file in files:
        folder.mkdir(parents=True, exist_ok=True)
        source.download_artifacts(file.path, str(folder))
    return into / place


def _place(run: "Run") -> str | None:
    """Return PLACE/ID of a `run`'s record. An earlier release tagged only a run with its id."""
    tags = run.data.tags
    names = tags.get(RECORD_TAG, f"runs/{tags.get('run', '')}").split("/")
    return "/".join(names) if len(names) == 2 and all(map(_is_name, names)) else None


def _is_name(name: str) -> bool:
    return is_inside(name) and not re.search(r"[/\\]", name)


def _is_ours(run: "Run", store: Store) -> bool:
    """A sweep has the same id in every results_dir, so a folder of that name may be another's."""
    file = store.results_dir / "mlflow.id"
    mark = file.is_file() and short_key(file.read_text(errors="replace").partition("\n")[0])
    return run.data.tags.get(OWNER_TAG, "").partition(" ")[0] == mark


def _artifacts_of(run: "Run", store: Store) -> str:
    """A database that was moved with its artifacts still has their old paths."""
    beside = store.artifacts and store.artifacts / run.info.run_id / "artifacts"
    return beside.as_uri() if beside and beside.is_dir() else run.info.artifact_uri


if __name__ == "__main__":
    sys.stdout = sys.stderr  # MLflow prints progress of its own
    try:
        reply = {"folder": str(_find(*pickle.load(sys.stdin.buffer)))}
    except Exception as fault:  # each store has errors of its own
        reply = {"fault": redact(" ".join(str(getattr(fault, "problem", fault)).split()))[:600]}
    os.write(1, json.dumps(reply).encode())
    os._exit(0)  # tearing MLflow down would keep the command waiting
