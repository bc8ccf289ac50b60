"""Repairs MLflow's database by SQL, where its client has no call for the job."""

import re
import sqlite3
from contextlib import closing

from experiments.tracking.store import Store
from experiments.tracking.view import KEY_TAG

_LOCK_WAIT_SECONDS = 20
_OURS = f"run_uuid IN (SELECT run_uuid FROM tags WHERE key = '{KEY_TAG}')"


def follow_move(store: Store) -> None:
    """Point the absolute artifact paths of drop7's experiments at the store's present folder."""
    with closing(_connect(store)) as database, database:
        for experiment, old, new in _moved(database, store):
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE experiment_id = :id AND substr({column}, 1, length(:old)) = :old",
                    {"id": experiment, "old": old, "new": new},
                )


def set_artifact_uri(store: Store, run_id: str, uri: str) -> None:
    """Change where a run's artifacts are kept."""
    from sqlalchemy import NullPool, create_engine, text

    update = text("UPDATE runs SET artifact_uri = :uri WHERE run_uuid = :id")
    with create_engine(store.uri, poolclass=NullPool).begin() as connection:
        connection.execute(update, {"uri": uri, "id": run_id})


def may_need_repair(store: Store) -> bool:
    """Say whether the database has moved, or has open runs, whose commands may be dead."""
    try:
        with closing(_connect(store)) as database:
            running = database.execute(f"SELECT 1 FROM runs WHERE status = 'RUNNING' AND {_OURS}")
            return bool(running.fetchall() or _moved(database, store))
    except sqlite3.Error:
        return False  # MLflow will say what is wrong with it


def _moved(database: sqlite3.Connection, store: Store) -> list[tuple[int, str, str]]:
    """List drop7's experiments whose artifacts are said to be elsewhere: id, old root, new root."""
    assert store.artifacts
    here = store.artifacts.as_uri()
    rows = database.execute(
        "SELECT experiment_id, artifact_location FROM experiments WHERE experiment_id IN "
        f"(SELECT experiment_id FROM runs WHERE {_OURS} "
        f"UNION SELECT experiment_id FROM experiment_tags WHERE key = '{KEY_TAG}')"
    )
    root = re.compile(rf"(file:.*/{store.artifacts.name})(/\d+)?")
    roots = ((experiment, root.fullmatch(location)) for experiment, location in rows)
    return [(experiment, old[1], here) for experiment, old in roots if old and old[1] != here]


def _connect(store: Store) -> sqlite3.Connection:
    assert store.database
    return sqlite3.connect(store.database, timeout=_LOCK_WAIT_SECONDS)
