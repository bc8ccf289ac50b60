"""Locates the store, MLflow's database or server, and checks that it can be reached."""

import getpass
import os
import re
import shlex
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, unquote

from drop7.errors import SettingError, check_choice
from experiments.storage.record import results_folder

HOST = "127.0.0.1"
DEFAULT_PORT = 5007  # of `drop7 ui`; not MLflow's 5000, where another store may be showing
DISK_FULL = "the disk is full"  # the one fault of tracking that ends a command with an error
# -P: such a process runs in the user's results folder, which must not shadow any module.
PYTHON_MODULE = (sys.executable, "-P", "-m")
_DATABASE_SCHEME = r"(?:postgresql|mysql|mssql|sqlite)(?:\+\w+)?://"
_DATABASE_PASSWORD = re.compile(rf"({_DATABASE_SCHEME}[^:/\s]*):[^@\n]*@(?:[^/\s]*@)?")
_WEB_LOGIN = re.compile(r"(\b(?:https?|ftp|sftp)://)[^/\s]*@")  # a token can be the user's name
_QUERY_PASSWORD = re.compile(r"(?<=[?&])(?:\w*passw(?:or)?d|pwd|odbc_connect)=[^&\s]*&?", re.I)
_HEALTH_SECONDS = 3
_GATEWAY_ERRORS = (502, 503, 504)  # from a proxy with no server behind it


@dataclass(frozen=True)
class Store:
    """Where MLflow keeps the runs of a results_dir: a SQLite file, another database, or a server.

    Attributes:
        uri: Valid in a process whose working directory is `folder`. A SQLite file is named
            relative to that, so that no character of its path can upset the URI.
        database: The file, if this is SQLite.
        is_named: Whether `tracking.uri` named it, so that a later command must name it too.
    """

    results_dir: Path
    uri: str
    folder: Path
    database: Path | None = None
    is_named: bool = False

    @property
    def is_server(self) -> bool:
        """Whether the store is reached over HTTP."""
        return self.uri.startswith(("http://", "https://"))

    @property
    def artifacts(self) -> Path | None:
        """The folder that holds a database's artifacts. Any other store keeps them itself."""
        parent = self.folder if self.database else self.results_dir
        return parent / "mlartifacts" if re.match(_DATABASE_SCHEME, self.uri) else None

    @property
    def address(self) -> str:
        """The store's path or URI without any password, for links and messages."""
        return str(self.database or redact(self.uri).rstrip("/"))

    def command(self, name: str) -> str:
        """Return `drop7 NAME` for this store and its results. It is right from any folder."""
        words = ["drop7", name, f"results_dir={self.results_dir}"]
        if self.is_named and not self.database:
            words.append(f"tracking.uri={redact(self.uri)}")
        elif self.database and (self.is_named or self.database != self.results_dir / "mlflow.db"):
            words.append(f"tracking.uri=sqlite:///{quote(self.database.as_posix())}")
        return shlex.join(words)


def locate_store(results_dir: Path, uri: str | None) -> Store:
    """Return the store at `uri`, else at MLFLOW_TRACKING_URI, else a file in `results_dir`."""
    results_dir, is_named = results_dir.absolute(), bool(uri)
    if not (uri := uri or os.environ.get("MLFLOW_TRACKING_URI")):
        database = results_dir / "mlflow.db"
    elif file := re.fullmatch(r"sqlite:///([^?]+)", uri):
        database = Path(unquote(file[1])).absolute()
    else:
        return Store(results_dir, uri, Path.cwd(), is_named=is_named)
    return Store(results_dir, sqlite_uri(database), database.parent, database, is_named)


def read_settings(words: Iterable[str], *more: str) -> tuple[Store, dict[str, str]]:
    """Read a command's `SETTING=VALUE` words: the store that they name, and the `more` settings."""
    settings = {"results_dir": "results", "tracking.uri": ""} | dict.fromkeys(more, "")
    for word in words:
        key, _, value = word.partition("=")
        check_choice("setting", key, settings)
        if not value.strip():
            raise SettingError(key, f"needs a value, as in {key}=VALUE")
        quoted = len(value) > 2 and value[0] == value[-1] and value[0] in "'\""
        settings[key] = value[1:-1] if quoted else value
    uri = None if settings["tracking.uri"].lower() in ("null", "none") else settings["tracking.uri"]
    store = locate_store(results_folder(settings["results_dir"]), uri)
    return _with_typed_password(store), settings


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


def is_listening(address: str) -> bool:
    """Say whether a server answers at all. MLflow itself would retry for minutes."""
    import requests

    insecure = os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    try:
        answer = requests.get(
            f"{address}/health",
            timeout=_HEALTH_SECONDS,
            cert=os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH"),
            verify=os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or not insecure,
        )
    except requests.RequestException as error:
        return isinstance(error, requests.exceptions.SSLError)
    except OSError:  # a certificate's file is missing, which says nothing about the server
        return True
    return answer.status_code not in _GATEWAY_ERRORS  # else it answered, if only to ask for a login


def _with_typed_password(store: Store) -> Store:
    """Ask at the terminal for a password that the database wants. No printed command has one."""
    if store.database or not store.artifacts or not sys.stdin.isatty():
        return store
    from sqlalchemy import NullPool, create_engine, make_url

    try:
        create_engine(store.uri, poolclass=NullPool).connect().close()
    except Exception as error:  # any other fault is reported when the store is opened
        if "password" in str(error) and (url := make_url(store.uri)).password is None:
            url = url.set(password=getpass.getpass(f"Password for {store.address}: "))
            return replace(store, uri=url.render_as_string(hide_password=False))
    return store
