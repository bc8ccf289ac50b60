"""Locates the store, MLflow's database or server, and sets up processes that import MLflow."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

# -P: such a process runs in the user's results folder, which must not shadow any module.
PYTHON_MODULE = (sys.executable, "-P", "-m")
_DATABASE_SCHEME = r"(?:postgresql|mysql|mssql|sqlite)(?:\+\w+)?://"
_DATABASE_PASSWORD = re.compile(rf"({_DATABASE_SCHEME}[^:/\s]*):[^@\n]*@(?:[^/\s]*@)?")
_WEB_LOGIN = re.compile(r"(\b(?:https?|ftp|sftp)://)[^/\s]*@")  # a token can be the user's name
_QUERY_PASSWORD = re.compile(r"(?<=[?&])(?:\w*passw(?:or)?d|pwd|odbc_connect)=[^&\s]*&?", re.I)


@dataclass(frozen=True)
class Store:
    """Where MLflow keeps its runs: a SQLite file, another database, or a server.

    `uri` is valid in a process whose working directory is `folder`. A SQLite file is named relative
    to that folder, so that no character of its path can upset the URI.
    """

    uri: str
    folder: Path
    database: Path | None = None  # the file, if this is SQLite
    results_dir: Path | None = None  # which keeps the artifacts, if this is any other database

    @property
    def is_server(self) -> bool:
        """Whether the store is reached over HTTP."""
        return self.uri.startswith(("http://", "https://"))

    @property
    def artifacts(self) -> Path | None:
        """The folder that holds the artifacts, or None for a server, which keeps them itself."""
        parent = self.folder if self.database else self.results_dir
        return parent / "mlartifacts" if parent else None

    @property
    def address(self) -> str:
        """The store's path or URI without any password, for links and messages."""
        return str(self.database or redact(self.uri).rstrip("/"))


def locate_store(results_dir: Path, uri: str | None) -> Store:
    """Return the store at `uri`, else at MLFLOW_TRACKING_URI, else a file in `results_dir`."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI")
    if not uri:
        database = Path(results_dir).absolute() / "mlflow.db"
    elif file := re.fullmatch(r"sqlite:///([^?]+)", uri):
        database = Path(unquote(file[1])).absolute()
    elif re.match(_DATABASE_SCHEME, uri):
        return Store(uri, Path.cwd(), results_dir=Path(results_dir).absolute())
    else:
        return Store(uri, Path.cwd())
    return Store(sqlite_uri(database), database.parent, database)


def sqlite_uri(database: Path) -> str:
    """Return the URI of a SQLite file, relative to its own folder."""
    return f"sqlite:///{quote(database.name)}"


def redact(text: str) -> str:
    """Remove passwords and tokens from the URIs in a text. A database's user name stays."""
    text = _WEB_LOGIN.sub(r"\1", _DATABASE_PASSWORD.sub(r"\1@", text))
    text, found = _QUERY_PASSWORD.subn("", text)
    return text.rstrip("?&") if found else text


def mlflow_environment() -> dict[str, str]:
    """Return the environment for a process that imports MLflow: short timeouts, no telemetry."""
    timeouts = {  # its defaults block for four minutes on a server that has gone
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    }
    privacy = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    return timeouts | dict(os.environ) | privacy
