"""The harness: paired experiments from a config, judged by a frozen gate."""

from typing import TYPE_CHECKING

from drop7.lazy import lazy_names
from experiments.errors import RunError

if TYPE_CHECKING:
    from experiments.api import Runs, load_policy, load_run, load_runs, run_experiment, run_sweep
    from experiments.kinds.run.record import Run

__all__ = [
    "Run",
    "RunError",
    "Runs",
    "load_policy",
    "load_run",
    "load_runs",
    "run_experiment",
    "run_sweep",
]

__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "api"))
