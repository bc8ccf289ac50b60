"""Checks quickly whether a store can be reached. MLflow itself would retry for minutes."""

import getpass
import os
import sys

from experiments.tracking.store import Store

_TIMEOUT_SECONDS = 3
_GATEWAY_ERRORS = (502, 503, 504)  # from a proxy with no server behind it


def is_listening(address: str) -> bool:
    """Say whether a server answers at all. Other faults are left for MLflow to report."""
    import requests

    insecure = os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1")
    try:
        answer = requests.get(
            f"{address}/health",
            timeout=_TIMEOUT_SECONDS,
            cert=os.environ.get("MLFLOW_TRACKING_CLIENT_CERT_PATH"),
            verify=os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH") or not insecure,
        )
    except requests.RequestException as error:
        return isinstance(error, requests.exceptions.SSLError)
    except OSError:  # a certificate's file is missing, which says nothing about the server
        return True
    return answer.status_code not in _GATEWAY_ERRORS  # else it answered, if only to ask for a login


def check_database(uri: str) -> None:
    """Connect to a database once, and raise the driver's own error if that fails."""
    from sqlalchemy import NullPool, create_engine

    create_engine(uri, poolclass=NullPool).connect().close()


def with_typed_password(store: Store) -> str | None:
    """Ask at the terminal for a password that the database wants, and return the URI with it.

    The commands that drop7 prints never hold a password. Returns None if none was asked for.
    """
    if not store.results_dir or not sys.stdin.isatty():
        return None
    from sqlalchemy import make_url

    try:
        check_database(store.uri)
    except Exception as error:  # any other fault is reported when the store is opened
        if "password" in str(error) and make_url(store.uri).password is None:
            typed = getpass.getpass(f"Password for {store.address}: ")
            return make_url(store.uri).set(password=typed).render_as_string(hide_password=False)
    return None
