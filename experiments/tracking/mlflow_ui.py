"""Builds the links into MLflow's UI, the saved tables that they open, and the app that serves it.

All that rests on MLflow's private formats is in this file, under a browser test.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from experiments.tracking.answer import BOUNDS_TAG, DIFFERENCE, LOWER, MEAN_SCORE, UPPER
from experiments.tracking.sweep_page import ranking_metric
from experiments.tracking.view import View

ALL_RUNS = "runs"  # the key of the table that is not one sweep's
SWEEP_TAG = "drop7.sweep"  # on a variant: the key of its sweep's table
LATEST_TABLE_TAG = "drop7.latest_table"  # on the experiment: "TIME KEY"

_MODE = "workflowType=machine_learning"  # without it, a new browser opens on the GenAI pages
HOME_PATH = f"/#/experiments?{_MODE}"
_MOST_COMPARED = 20  # runs side by side
_MOST_SETTINGS = 5  # with a column and a chart each; a saved table holds 5,000 characters
# Sections of charts are sorted by name, and this one comes before `answer`.
_SECTION = {"uuid": "settings", "name": "against each setting", "display": True, "columns": 2}

# MLflow opens a saved table only from an address without a filter or an order, and then writes
# both into the address. So Reload and Back lose the table. This script takes them out before
# MLflow looks, and puts the reader's own back in place of those that MLflow then writes.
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
  };
  addEventListener("popstate", reopen);
  reopen();
})();
</script>"""


def table_path(experiment_id: str, key: str) -> str:
    """Return the path of a saved table."""
    return f"/#/experiments/{experiment_id}/runs?{_MODE}&viewStateShareKey={key}"


def run_path(experiment_id: str, run_id: str, tab: str = "") -> str:
    """Return the path of a run's page, or of a tab such as `artifacts/report.html`."""
    return f"/#/experiments/{experiment_id}/runs/{run_id}{tab and '/'}{tab}?{_MODE}"


def compare_path(experiment_id: str, run_ids: Sequence[str]) -> str:
    """Return the path of MLflow's page that sets runs side by side."""
    query = {
        "runs": json.dumps(run_ids[:_MOST_COMPARED]),
        "experiments": json.dumps([experiment_id]),
    }
    return f"/#/compare-runs?{urlencode(query).replace('+', '')}&{_MODE}"


def table_tag(key: str) -> str:
    """Return the experiment's tag that holds a saved table."""
    return f"mlflow.sharedViewState.{key}"


def table_state(views: Sequence[View], key: str) -> str:
    """Return a saved table of these runs, with its charts. Its filter lifts out nested runs."""
    swept = {param for view in views for param in view.swept_params.values()}
    settings = sorted(param for param in swept if len(param) < 60)[:_MOST_SETTINGS]
    shown = settings or ["candidate.policy", "baseline.policy", "seeds.games"]
    longest = max(len(view.name) for view in views) if swept else 28
    name = {"attributes.`Run Name`": min(60 + 7 * longest, 300), "runDateAndNestInfo": 40}
    metric = ranking_metric(views) if swept else DIFFERENCE  # runs without one come last
    widths = {  # in pixels, and in the order shown: what matters most must fit a small screen
        "tags.`verdict`": max(72, *(20 + 7 * len(view.tags.get("verdict", "")) for view in views)),
        f"metrics.`{metric}`": 144,
        f"metrics.`{LOWER}`": 104,
        f"metrics.`{UPPER}`": 104,
        **({} if swept else {f"metrics.`{MEAN_SCORE}`": 104}),
        "tags.`caveats`": 130,
        f"tags.`{BOUNDS_TAG}`": 135,
        f"metrics.`{MEAN_SCORE}`": 104,
        "metrics.`candidate/ms_per_move`": 180,
        **{f"params.`{param}`": 25 + 7 * len(param) for param in shown},
        **({} if swept else {"tags.`sweep`": 120}),
    }
    rows = "tags.verdict != ''" if key == ALL_RUNS else f"tags.`{SWEEP_TAG}` = '{key}'"
    state = {
        "selectedColumns": list(widths),
        "columnOrder": [*name, *widths],
        "columnWidths": name | widths,
        "searchFilter": rows,
        "orderByKey": f"metrics.`{metric}`",
        "orderByAsc": False,
        "runsHiddenMode": "SHOW_ALL",  # else the charts leave out all but ten runs
        "compareRunSections": [_SECTION] if settings else [],
        "compareRunCharts": [_scatter(views, setting, metric) for setting in settings],
    }
    return json.dumps(state, separators=(",", ":"))


def _scatter(views: Sequence[View], setting: str, metric: str) -> dict[str, Any]:
    is_number = all(f"setting/{setting}" in view.metrics for view in views)
    key, kind = (f"setting/{setting}", "METRIC") if is_number else (setting, "PARAM")
    axes = {"xaxis": {"key": key, "type": kind}, "yaxis": {"key": metric, "type": "METRIC"}}
    return {"type": "SCATTER", "uuid": setting, "metricSectionId": _SECTION["uuid"], **axes}


def register_app(folder: Path) -> str:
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
