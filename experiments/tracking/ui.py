"""MLflow's UI: the links into it, the saved tables that they open, and its server.

All that rests on MLflow's private formats is in this file, under a browser test.
"""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode

import psutil

from drop7 import SettingError
from experiments.errors import RunError
from experiments.tracking.entry import ERROR_TAG, Entry
from experiments.tracking.store import HOST, PYTHON_MODULE, Store, mlflow_environment, redact

PARENT_TAG = "mlflow.parentRunId"
TABLE_TAG = "mlflow.sharedViewState."  # on an experiment, followed by the key of a saved table
LATEST_TAG = "drop7.latest_table"  # on an experiment: "TIME KEY"
CHARTS = "&compareRunsMode=CHART"  # after a table's key, opens its charts
DESCRIPTION_FILE = "variants.md"  # a sweep's description as an artifact, which is never folded

_MODE = "workflowType=machine_learning"  # without it, a new browser opens on the GenAI pages
HOME_PATH = f"/#/experiments?{_MODE}"
_MOST_COMPARED = 20  # runs side by side
_MOST_SETTINGS = 5  # with a column and a chart each; a saved table holds 5,000 characters
_MOST_CURVES = 8
_SECTION = {"uuid": "main", "name": "a first look", "display": True, "columns": 2}  # sorts first
_START_SECONDS = 300

# MLflow opens a saved table only from an address without a filter or an order, and then writes
# the table's own into the address. So Reload and Back would lose the table. This script takes them
# out before MLflow looks, and afterwards puts the reader's back and has MLflow read them.
# The style unfolds a run's description, and wraps a command that would leave the screen.
_SCRIPT = """<script>
localStorage["mlflow.assistant.fab.autoOpenedOnFirstLoad_v1"] = "true";
localStorage["mlflow.workflowType_v1"] ??= '"machine_learning"';
(() => {
  const facets = ["searchFilter", "orderByKey", "orderByAsc", "startTime", "lifecycleFilter",
    "modelVersionFilter", "datasetsFilter"];
  const replace = history.replaceState.bind(history);
  let own = [];
  function reopen() {
    const [path, query] = location.hash.split(/\\?(.*)/);
    const words = new URLSearchParams(query);
    own = [...words].filter(([key]) => words.has("viewStateShareKey") && facets.includes(key));
    own.forEach(([key]) => words.delete(key));
    if (own.length) replace(history.state, "", `${path}?${words}`);
  }
  history.replaceState = (state, title, url) => {
    const [path, query] = String(url).split(/\\?(.*)/);
    const words = new URLSearchParams(query);
    if (!own.length || !words.has("orderByKey")) return replace(state, title, url);
    own.splice(0).forEach(([key, value]) => words.set(key, value));
    replace(state, title, `${path}?${words}`);
    setTimeout(() => dispatchEvent(new PopStateEvent("popstate", {state})));
  };
  addEventListener("popstate", (event) => event.isTrusted && reopen());
  reopen();
})();
</script><style>
div:has(> [data-testid=truncation-gradient]) { max-height: none !important }
[data-testid=truncation-gradient], [data-component-id$=show_comment_text_toggle] { display: none }
.note-view-preview pre { width: max-content; max-width: calc(100vw - 250px);
  white-space: pre-wrap; overflow-wrap: anywhere }
</style>"""


def table_path(experiment_id: str, key: str) -> str:
    """Return the path of a saved table."""
    return f"/#/experiments/{experiment_id}/runs?{_MODE}&viewStateShareKey={key}"


def description_path(experiment_id: str, run_id: str) -> str:
    """Return the path of a sweep's description, which survives Reload on any server."""
    return f"/#/experiments/{experiment_id}/runs/{run_id}/artifacts/{DESCRIPTION_FILE}?{_MODE}"


def links(experiment_id: str, run_id: str, parts: Mapping[str, Entry]) -> str:
    """Return Markdown that links a run to its `parts`, which are given by their runs' ids."""
    table = table_path(experiment_id, run_id)[1:]
    runs = [key for key, part in parts.items() if ERROR_TAG not in part.tags][:_MOST_COMPARED]
    query = urlencode({"runs": json.dumps(runs), "experiments": json.dumps([experiment_id])})
    compare = f"#/compare-runs?{query.replace('+', '')}&{_MODE}"
    return f"[Table]({table}) | [Charts]({table}{CHARTS}) | [Side by side]({compare})"


def parts_filter(run_id: str) -> str:
    """Return the filter that finds the runs nested under one."""
    return f"tags.{PARENT_TAG} = '{run_id}'"


def table_state(rows: Sequence[Entry], search: str) -> str:
    """Return a saved table of the runs that a `search` finds, laid out for runs like these `rows`.

    It leads with their figures, so that those fit a small screen.
    """
    varied = dict.fromkeys(param for row in rows for param in row.varied if len(param) < 60)
    settings = list(varied)[:_MOST_SETTINGS]
    columns = [column for row in rows for column in row.columns]
    columns += [("params", param) for param in settings]
    columns += [("tags", ERROR_TAG) for row in rows if ERROR_TAG in row.tags]
    widths = {f"{kind}.`{name}`": _width(name, kind, rows) for kind, name in dict.fromkeys(columns)}
    longest = max(len(row.name) for row in rows) if len(rows) > 1 else 24
    name = {"attributes.`Run Name`": min(70 + 7 * longest, 300), "runDateAndNestInfo": 40}
    metric = next((name for kind, name in columns if kind == "metrics"), None)
    curves = dict.fromkeys(key for row in rows for step in row.curves for key in step)
    charts = [_line(key) for key in curves][:_MOST_CURVES]
    charts = charts or [_scatter(rows, setting, metric) for setting in settings if metric]
    state = {
        "selectedColumns": list(widths),
        "columnOrder": [*name, *widths],
        "columnWidths": name | widths,
        "searchFilter": search,
        "orderByKey": f"metrics.`{metric}`" if metric else "attributes.start_time",
        "orderByAsc": False,
        "runsHiddenMode": "SHOW_ALL",  # else the charts leave out all but ten runs
        "compareRunSections": [_SECTION] if charts else [],
        "compareRunCharts": [chart | {"metricSectionId": _SECTION["uuid"]} for chart in charts],
    }
    return json.dumps(state, separators=(",", ":"))


def _width(name: str, kind: str, rows: Sequence[Entry]) -> int:
    """Return the pixels that a column needs for its heading, and a tag's for its values."""
    values = [len(row.tags.get(name, "")) for row in rows if kind == "tags"]
    return 22 + round(7.6 * max(len(name), min(max(values, default=0), 20)))


def _line(metric: str) -> dict[str, Any]:
    axes = {"xAxisKey": "step", "scaleType": "linear", "lineSmoothness": 0}
    return {"type": "LINE", "uuid": metric, "metricKey": metric, **axes}


def _scatter(rows: Sequence[Entry], setting: str, metric: str) -> dict[str, Any]:
    is_number = all(f"setting/{setting}" in row.metrics for row in rows if row.metrics)
    key, kind = (f"setting/{setting}", "METRIC") if is_number else (setting, "PARAM")
    axes = {"xaxis": {"key": key, "type": kind}, "yaxis": {"key": metric, "type": "METRIC"}}
    return {"type": "SCATTER", "uuid": setting, **axes}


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
        causes = [line for line in lines if "Exception: " in line or "Error: " in line]
        said = (causes or lines or ["it gave no reason"])[-1]
        return RunError(f"the MLflow UI {what}: {redact(said)}")


@contextlib.contextmanager
def serve(store: Store, port: int) -> Iterator[Server]:
    """Run the UI on loopback, in two processes where `mlflow ui` starts sixteen.

    It lives as long as the block. Port 0 takes any free one.
    """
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
        command += ["--app-name", _register_app(Path(plugins))]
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
        if tag["key"] == LATEST_TAG
    ]
    if not tables:
        return HOME_PATH
    _, key, experiment_id = max(tables, key=lambda table: float(table[0]))
    return table_path(experiment_id, key)


def _register_app(folder: Path) -> str:
    """Make `create_app` a plugin of MLflow wherever `folder` is on Python's path. Returns its name.

    An entry point in pyproject.toml would be missing from a clone that is not installed.
    """
    metadata = folder / "drop7_ui-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: drop7-ui\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[mlflow.app]\ndrop7-ui = {__name__}:create_app\n")
    return "drop7-ui"


def create_app() -> Any:
    """Return MLflow's own app, with `_SCRIPT` in its page."""
    from mlflow.server import app, fastapi_app

    page = Path(str(app.static_folder), "index.html").read_text()
    app.view_functions["serve"] = lambda: page.replace("<title>", _SCRIPT + "<title>")
    return fastapi_app.app
