"""Where MLflow keeps its view, and how a process that imports MLflow must be started."""

import http.client
import os
import re
import ssl
import sys
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

# -P: such a process runs in the user's results folder, which must not shadow any module.
PYTHON_MODULE = (sys.executable, "-P", "-m")
HEALTH_TIMEOUT_SECONDS = 3
_GATEWAY_ERRORS = (502, 503, 504)  # from a proxy with no server behind it


@dataclass(frozen=True)
class Store:
    """`uri` is for MLflow, in a process whose working directory is `folder`.

    A SQLite file is named relative to that folder, so no character of its path can upset a URI.
    """

    uri: str
    folder: Path
    database: Path | None = None  # the file, if this is SQLite

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def artifacts(self) -> Path | None:
        return self.folder / "mlartifacts" if self.database else None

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
    else:
        return Store(uri, Path.cwd())
    return Store(sqlite_uri(database), database.parent, database)


def sqlite_uri(database: Path) -> str:
    return f"sqlite:///{quote(database.name)}"


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def mlflow_environment() -> dict[str, str]:
    """MLflow reads these as it is imported."""
    patience = {  # its defaults block for four minutes on a server that has gone
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    }
    privacy = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
    return patience | dict(os.environ) | privacy


def is_listening(address: str) -> bool:
    """False if the server refuses connections or stays silent; MLflow reports other faults."""
    try:
        urllib.request.urlopen(f"{address}/health", timeout=HEALTH_TIMEOUT_SECONDS).close()
    except urllib.error.HTTPError as error:
        return error.code not in _GATEWAY_ERRORS  # else it answered, if only to ask for a login
    except (OSError, ValueError, http.client.HTTPException) as error:
        # A private certificate authority may be known to MLflow, though not to this check.
        return isinstance(getattr(error, "reason", None), ssl.SSLError)
    return True
