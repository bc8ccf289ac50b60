"""What an MLflow database holds."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit


def stored_runs(results, experiment="drop7"):
    """Read with SQL, which is independent of the client and spares importing it."""
    with closing(sqlite3.connect(results / "mlflow.db")) as database:
        rows = database.execute(
            "SELECT run_uuid, runs.name, status, artifact_uri FROM runs JOIN experiments "
            "USING (experiment_id) WHERE experiments.name = ? AND runs.lifecycle_stage = 'active' "
            "ORDER BY runs.rowid",
            [experiment],
        ).fetchall()
        runs = [dict(zip(("id", "name", "status", "files"), row, strict=True)) for row in rows]
        for run in runs:
            for table in ("params", "tags", "latest_metrics"):
                query = f"SELECT key, value FROM {table} WHERE run_uuid = ?"
                run[table] = dict(database.execute(query, [run["id"]]))
    return runs


def artifacts(run):
    return Path(unquote(urlsplit(run["files"]).path))
