"""Guards and repairs MLflow's database. Call `check_schema` before MLflow opens one.

Left to itself, MLflow migrates an older database in place, and its owners' MLflow then refuses it.
So drop7 opens only a database that has its own MLflow's schema, and migrates only a SQLite file
that it made. Checking does not import MLflow, which takes seconds.
"""

import re
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import distribution, version
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, inspect, text

from drop7.errors import SettingError
from experiments.tracking.entry import KEY_TAG
from experiments.tracking.store import Store, redact, sqlite_uri

_LOCK_WAIT_SECONDS = 20
_OURS = f"run_uuid IN (SELECT run_uuid FROM tags WHERE key = '{KEY_TAG}')"
_USE_A_SERVER = (
    "serve it with its own MLflow, and give that server as tracking.uri=http://HOST:PORT"
)


def check_schema(store: Store) -> bool:
    """Say whether the `store` is a SQLite file that `make_current` must first create or migrate.

    Raises:
        SettingError: The database cannot be read, or MLflow cannot use it as it is and drop7 may
            not change it.
    """
    file = store.database
    if not store.artifacts:  # a server looks after its own
        return False
    if file and _is_missing(file):
        return True
    try:
        url = URL.create("sqlite", database=str(file)) if file else store.uri
        with create_engine(url, poolclass=NullPool).connect() as database:
            if not (tables := inspect(database).get_table_names()):
                return False  # MLflow fills an empty database
            is_mlflows = {"alembic_version", "experiments", "runs"} <= set(tables)
            found = is_mlflows and database.scalar(text("SELECT version_num FROM alembic_version"))
            known, current = _revisions()
            if found == current:
                return False
            is_ours = bool(found and file and _drop7_made(database, file))
    except Exception as error:  # each driver has errors of its own, and may be missing
        said = redact(str(error).partition("\n")[0])
        raise SettingError("tracking.uri", f"cannot open {store.address}: {said}") from None
    if is_ours and found in known:
        return True
    ours = f"drop7's MLflow {version('mlflow')}"
    if not found:
        problem = "is not an MLflow database; name another"
    elif found in known:
        problem = (
            f"is for an older MLflow than {ours}, and drop7 migrates only a file that it made; "
            f"{_USE_A_SERVER}, or ask its owners to back it up and run `mlflow db upgrade`"
        )
    elif file and is_ours:
        move = shlex.join(["mv", "-n", str(file), f"{file}.{found}"])
        problem = (
            f"was migrated by a newer MLflow than {ours}; set it aside with `{move}`, and "
            "`drop7 sync` builds another from the saved folders"
        )
    else:
        problem = f"is for a newer MLflow than {ours}; {_USE_A_SERVER}"
    raise SettingError("tracking.uri", f"{store.address} {problem}")


def make_current(store: Store) -> None:
    """Create or migrate the `store`'s SQLite file, if `check_schema` says so.

    Hold the store's lock, and work in its folder. MLflow works on a draft, because a file that it
    leaves half done never opens again.
    """
    if not check_schema(store):
        return
    from mlflow.store.db.utils import _upgrade_db
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    assert store.database and store.artifacts
    with _draft_of(store.database) as draft:
        if _is_missing(store.database):
            _remove(store.database)  # a deleted database's journal would be played into the new one
            # Disposing closes the file, and Windows cannot rename one that is open.
            SqlAlchemyStore(sqlite_uri(draft), store.artifacts.absolute().as_uri()).engine.dispose()
            draft.replace(store.database)
        else:
            _copy(store.database, draft)
            _upgrade_db(create_engine(sqlite_uri(draft), poolclass=NullPool))
            _copy(draft, store.database)


def follow_move(store: Store) -> None:
    """Point the absolute artifact paths of drop7's experiments at the store's present folder."""
    if not store.database:
        return
    with closing(sqlite3.connect(store.database, _LOCK_WAIT_SECONDS)) as database, database:
        for experiment, old, new in _moved(database, store):
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE experiment_id = :id AND substr({column}, 1, length(:old)) = :old",
                    {"id": experiment, "old": old, "new": new},
                )


def set_artifact_uri(store: Store, run_id: str, uri: str) -> None:
    """Change where a run's artifacts are kept."""
    update = text("UPDATE runs SET artifact_uri = :uri WHERE run_uuid = :id")
    with create_engine(store.uri, poolclass=NullPool).begin() as connection:
        connection.execute(update, {"uri": uri, "id": run_id})


def needs_repair(store: Store) -> bool:
    """Say whether a SQLite file has moved, or has open runs, whose commands may be dead."""
    if not store.database:
        return False
    with closing(sqlite3.connect(store.database, _LOCK_WAIT_SECONDS)) as database:
        try:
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


def _revisions() -> tuple[set[str], str]:
    """Return every schema that the installed MLflow knows, and the one that it uses."""
    folder = Path(str(distribution("mlflow").locate_file("mlflow/store/db_migrations/versions")))
    scripts = "\n".join(file.read_text("utf-8") for file in folder.glob("*.py"))
    known = set(re.findall(r"""^revision\b.*= ["'](\w+)""", scripts, re.M))
    earlier = " ".join(re.findall(r"^down_revision\b.*", scripts, re.M))
    (current,) = known - set(re.findall(r"\w+", earlier))
    return known, current


def _drop7_made(database: Connection, file: Path) -> bool:
    """Say whether drop7 made a database, and did not just log to it.

    MLflow's experiment 0 records where the maker wanted artifacts, and the maker's own comes next.
    """
    query = "SELECT experiment_id, artifact_location FROM experiments ORDER BY 1 LIMIT 2"
    default, *others = database.execute(text(query)).all()
    if not re.fullmatch("file:.*/mlartifacts/0", default.artifact_location):
        return False
    if not others:
        return file.with_name("mlflow.id").exists()
    query = (
        "SELECT experiment_id FROM experiment_tags WHERE key = :key "
        "UNION SELECT experiment_id FROM runs JOIN tags USING (run_uuid) WHERE key = :key"
    )
    return others[0].experiment_id in database.scalars(text(query), {"key": KEY_TAG}).all()


def _copy(source: Path, target: Path) -> None:
    """Copy in one transaction, so that a kill leaves the `target` as it was."""
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@contextmanager
def _draft_of(file: Path) -> Iterator[Path]:
    draft = file.with_name(f"{file.name}.new")
    _remove(draft)
    try:
        yield draft
    finally:
        _remove(draft)


def _is_missing(file: Path) -> bool:
    return not file.exists() or not file.stat().st_size


def _remove(file: Path) -> None:
    for suffix in ("", "-journal", "-wal", "-shm"):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
