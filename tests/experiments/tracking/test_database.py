"""drop7 migrates the database that a release of it made, and no other."""

import gzip
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from experiments.tracking.database import check_schema
from experiments.tracking.store import locate_store, mlflow_environment
from tests.formats import SAMPLES

THEIRS = "UPDATE experiments SET artifact_location = '/team/mlruns/0' WHERE experiment_id = 0"
NEWER = "UPDATE alembic_version SET version_num = '0123456789ab'"
KILLED_WHILE_MIGRATING = """
import os, pathlib, sqlalchemy
from experiments.tracking.database import make_current
from experiments.tracking.store import locate_store

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "before_cursor_execute")
def kill(connection, cursor, statement, *_):
    if statement.startswith("UPDATE alembic_version"):
        os.kill(os.getpid(), 9)

make_current(locate_store(pathlib.Path(), None))
"""


@pytest.fixture
def released(tmp_path):
    results = shutil.copytree(SAMPLES / "2", tmp_path / "results")
    (results / "mlflow.db").write_bytes(gzip.decompress((results / "mlflow.db.gz").read_bytes()))
    return results / "mlflow.db"


def execute(file, statement):
    with closing(sqlite3.connect(file)) as database, database:
        return set(database.execute(statement))


@pytest.mark.slow
def test_the_released_database_opens_whole_after_a_kill_and_sync_copies_no_run(released, command):
    queries = (
        *("SELECT run_uuid, status FROM runs", "SELECT run_uuid, key FROM tags"),
        *("SELECT * FROM params", "SELECT * FROM metrics", "SELECT name FROM experiments"),
    )
    before, content = [execute(released, query) for query in queries], released.read_bytes()
    words = [sys.executable, "-c", KILLED_WHILE_MIGRATING]
    assert subprocess.run(words, cwd=released.parent, env=mlflow_environment()).returncode == -9
    assert released.read_bytes() == content

    synced = command("sync")
    assert synced.status == 0 and ": 6 refreshed\n" in synced.out, synced.err
    assert not check_schema(locate_store(released.parent, None))
    for rows, query in zip(before, queries, strict=True):
        assert rows and rows <= execute(released, query)
    assert execute(released, queries[0]) == before[0]


@pytest.mark.parametrize("name", ["sync", "ui"])
@pytest.mark.parametrize("options", ["", "?timeout=5"])
@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ([THEIRS], "is for an older MLflow"),
        (["DELETE FROM experiment_tags", "DELETE FROM tags"], "is for an older MLflow"),
        ([THEIRS, NEWER], "is for a newer MLflow"),
        (["DROP TABLE alembic_version"], "is not an MLflow database"),
    ],
)
def test_another_database_is_refused_and_untouched(
    released, command, tmp_path, name, options, changes, problem
):
    (tmp_path / "team").mkdir()
    theirs = released.rename(tmp_path / "team/mlflow.db")
    for statement in changes:
        execute(theirs, statement)
    content = theirs.read_bytes()
    refused = command(name, f"tracking.uri=sqlite:///{theirs}{options}")
    assert refused.status == 2 and problem in refused.err
    assert theirs.read_bytes() == content and list(theirs.parent.iterdir()) == [theirs]


@pytest.mark.slow
def test_a_run_leaves_another_database_alone_even_in_its_results_dir(released, run):
    execute(released, THEIRS)
    content = released.read_bytes()
    done = run("tracking.enabled=true", "workers=1")
    assert done.status == 0 and "is for an older MLflow" in done.err
    assert released.read_bytes() == content


def test_the_advice_for_a_newer_schema_makes_way_for_a_new_database(released, command):
    execute(released, NEWER)
    content = released.read_bytes()
    subprocess.run(re.search("`(mv .*?)`", command("sync").err)[1], shell=True, check=True)
    assert check_schema(locate_store(released.parent, None))
    assert released.with_name("mlflow.db.0123456789ab").read_bytes() == content
