"""Builds the links into MLflow's UI, and the saved tables that they open.

The format of a saved table is private to MLflow. It is kept in this file, under a browser test.
"""

import json
from collections.abc import Sequence

from experiments.tracking.view import View

DEFAULT_PORT = 5007  # of `drop7 ui`; not MLflow's 5000, where another store may be showing
ALL_RUNS = "runs"  # the key of the table that is not one sweep's
HOME_PATH = "/#/experiments?workflowType=machine_learning"
SWEEP_TAG = "drop7.sweep"  # on a variant: the key of its sweep's table
LATEST_TABLE_TAG = "drop7.latest_table"  # on the experiment: "TIME KEY"

_PAIRED = ("paired/score_diff", "paired/lower", "paired/upper", "candidate/mean_score")
_ONE_ARM = ("candidate/mean_score", "candidate/lower", "candidate/upper")


def table_state(views: Sequence[View], key: str) -> str:
    """Return a saved table of these runs. Its filter also lifts variants out of their parent."""
    scores: Sequence[str] = _PAIRED if any(_PAIRED[0] in v.metrics for v in views) else _ONE_ARM
    if all("candidate/adjusted.mean_score" in view.metrics for view in views):
        scores = (*(name.replace("/", "/adjusted.") for name in scores), "candidate/mean_score")
    settings = sorted({param for view in views for param in view.swept_params.values()})
    columns = {  # in the order shown: what matters most must fit a small screen
        "tags": ["verdict", "caveats"],
        "metrics": [*scores, "candidate/ms_per_move"],
        "params": settings or ["candidate.policy", "baseline.policy", "seeds.games"],
    }
    widths = {f"{kind}.`{name}`": 24 + 7 * len(name) for kind in columns for name in columns[kind]}
    widths["tags.`caveats`"] = 140
    rows = "tags.verdict != ''" if key == ALL_RUNS else f"tags.`{SWEEP_TAG}` = '{key}'"
    state = {"selectedColumns": list(widths), "columnOrder": list(widths), "columnWidths": widths}
    order = {"orderByKey": f"metrics.`{scores[0]}`", "orderByAsc": False}
    return json.dumps(state | order | {"searchFilter": rows})


def table_path(experiment_id: str, key: str) -> str:
    """Return the path of a saved table. Without `workflowType`, it would open the GenAI page."""
    query = f"workflowType=machine_learning&viewStateShareKey={key}"
    return f"/#/experiments/{experiment_id}/runs?{query}"
