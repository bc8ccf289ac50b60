"""The harness: runs, audits, tunings and trainings from configs, and their saved results."""

from typing import TYPE_CHECKING

from drop7.lazy import lazy_names
from experiments.errors import RunError

if TYPE_CHECKING:
    from experiments.api.results import plan, report, reproduce
    from experiments.api.work import (
        Runs,
        compare,
        load_policy,
        load_run,
        load_runs,
        pack,
        run_audit,
        run_experiment,
        run_job,
        run_sweep,
        run_training,
        run_tuning,
    )
    from experiments.kinds.run.record import Run
    from experiments.reports.view import View
    from experiments.storage.record import Record
    from experiments.viewer.explain import explain

__all__ = [
    "Record",
    "Run",
    "RunError",
    "Runs",
    "View",
    "compare",
    "explain",
    "load_policy",
    "load_run",
    "load_runs",
    "pack",
    "plan",
    "report",
    "reproduce",
    "run_audit",
    "run_experiment",
    "run_job",
    "run_sweep",
    "run_training",
    "run_tuning",
]

_HOMES = {
    "Record": "storage.record",
    "Run": "kinds.run.record",
    "View": "reports.view",
    "explain": "viewer.explain",
    "plan": "api.results",
    "report": "api.results",
    "reproduce": "api.results",
}
__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "api.work") | _HOMES)
