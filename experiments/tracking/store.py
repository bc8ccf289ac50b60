"""Where MLflow keeps its view, and how a process that imports MLflow must be started."""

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
    """`uri` is for MLflow, in a process whose working directory is `folder`.

    A SQLite file is named relative to that folder, so no character of its path can upset a URI.
    """

    uri: str
    folder: Path
    database: Path | None = None  # the file, if this is SQLite
    results_dir: Path | None = None  # which keeps the artifacts, if this is any other database

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def artifacts(self) -> Path | None:
        """None for a server, which keeps them itself."""
        home = self.folder if self.database else self.results_dir
        return home / "mlartifacts" if home else None

    @property
    def address(self) -> str:
        """For links and messages."""
        return str(self.database or without_passwords(self.uri).rstrip("/"))


def locate_store(results_dir: Path, uri: str | None) -> Store:
    """`uri`, else MLFLOW_TRACKING_URI, else a SQLite file in `results_dir`."""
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
    return f"sqlite:///{quote(database.name)}"


def without_passwords(text: str) -> str:
    """A database's URI keeps the user's name, without which it would lead elsewhere."""
    text = _WEB_LOGIN.sub(r"\1", _DATABASE_PASSWORD.sub(r"\1@", text))
    text, found = _QUERY_PASSWORD.subn("", text)
    return text.rstrip("?&") if found else text


def mlflow_environment() -> dict[str, str]:
    """MLflow reads these as it is imported."""
    patience = {  # its defaults block for four minutes on a server that has gone
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    }
    privacy = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    return patience | dict(os.environ) | privacy
