"""Chooses the backend that a config asks for."""

from collections.abc import Callable

from joblib import cpu_count

from experiments.config.schema import Config
from experiments.workers.local import LocalBackend
from experiments.workers.pool import Backend


def backend_of(config: Config, warn: Callable[[str], None]) -> Backend:
    """Make the backend for one pool. `warn` is told of a cluster's troubles."""
    if config.backend.kind == "dask":
        from experiments.workers.cluster import DaskBackend

        return DaskBackend(config, warn)
    return LocalBackend(config.workers or cpu_count())
