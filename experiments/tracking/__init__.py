"""MLflow, as a view of run folders. Importing this package does not import MLflow.

with Tracker(results_dir, uri=None, experiment="drop7", warn=show) as tracker:  # before the games
    tracker.begin_sweep(sweep_id, name, swept_keys)  # for a sweep only
    tracker.log_run(run_dir)                         # each finished folder, reused or not
    link = tracker.finish(failed_variants=0)         # None if nothing could be logged

Print `link.url`, and that `link.command` (unless None) starts the UI behind it.
"""

from experiments.tracking.connection import Link
from experiments.tracking.tracker import Tracker

__all__ = ["Link", "Tracker"]
