"""Serves MLflow's UI on loopback, in two processes, where `mlflow ui` starts sixteen."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import psutil

from drop7 import SettingError
from experiments.errors import RunError
from experiments.tracking.mlflow_ui import HOME_PATH, LATEST_TABLE_TAG, register_app, table_path
from experiments.tracking.store import PYTHON_MODULE, Store, mlflow_environment, redact

HOST = "127.0.0.1"
_START_SECONDS = 300


@dataclass(frozen=True)
class Server:
    """A running MLflow server."""

    address: str
    process: subprocess.Popen[bytes]
    log: IO[bytes]
    workers: list[psutil.Process] = field(default_factory=list)  # they can outlive their parent

    def latest_link(self) -> str:
        """Wait for the server to answer, and return the link to the table last logged to."""
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                experiments = self._experiments()
            except OSError:
                time.sleep(0.2)
            else:
                self._note_workers()
                return self.address + _latest_path(experiments)
        raise self._failure("did not start")

    def wait(self) -> None:
        """Serve until interrupted."""
        self.process.wait()
        raise self._failure("stopped")

    def stop(self) -> None:
        """Kill the server and all that it started. Its database is safe at any moment."""
        if self.process.poll() is None:
            psutil.Process(self.process.pid).suspend()  # so that it starts no more
            self._note_workers()
        self.process.kill()
        for worker in self.workers:
            with contextlib.suppress(psutil.Error):
                worker.kill()
        self.process.wait()

    def _note_workers(self) -> None:
        self.workers.extend(psutil.Process(self.process.pid).children(recursive=True))

    def _experiments(self) -> list[dict[str, Any]]:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.address}/api/2.0/mlflow/experiments/search?max_results=1000"
        with direct.open(url, timeout=30) as response:
            return json.load(response).get("experiments", [])

    def _failure(self, what: str) -> RunError:
        self.log.seek(0)
        lines = self.log.read().decode(errors="replace").strip().splitlines()
        # A store with an older schema is refused here, with MLflow's advice on upgrading it.
        causes = [line for line in lines if "Exception: " in line or "Error: " in line]
        said = (causes or lines or ["it gave no reason"])[-1]
        return RunError(f"the MLflow UI {what}: {redact(said)}")


@contextlib.contextmanager
def serve(store: Store, port: int) -> Iterator[Server]:
    """Run the UI for the length of the block; port 0 takes any free one."""
    port = _free_port(port)
    command = [*PYTHON_MODULE, "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1"]
    if store.artifacts:  # plain files, as when a command writes to the database itself
        command += ["--no-serve-artifacts", "--default-artifact-root", store.artifacts.as_uri()]
    environment = mlflow_environment() | {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # not an argument, which would show its password
    }
    environment.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryFile("a+b") as log, tempfile.TemporaryDirectory() as plugins:
        command += ["--app-name", register_app(Path(plugins))]
        paths = filter(None, [plugins, environment.get("PYTHONPATH")])
        environment["PYTHONPATH"] = os.pathsep.join(paths)
        process = subprocess.Popen(
            command,
            cwd=store.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C is for the command, which then calls `stop`
        )
        server = Server(f"http://{HOST}:{port}", process, log)
        try:
            yield server
        finally:
            server.stop()


def _free_port(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        raise SettingError(
            "--port",
            f"cannot use {port} ({os.strerror(error.errno or 0)}); "
            "stop the `drop7 ui` that has it, or choose another",
        ) from None


def _latest_path(experiments: list[dict[str, Any]]) -> str:
    tables = [
        (*tag["value"].split(), experiment["experiment_id"])
        for experiment in experiments
        for tag in experiment.get("tags", [])
        if tag["key"] == LATEST_TABLE_TAG
    ]
    if not tables:
        return HOME_PATH
    _, key, experiment_id = max(tables, key=lambda table: float(table[0]))
    return table_path(experiment_id, key)
