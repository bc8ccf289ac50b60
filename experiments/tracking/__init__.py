"""Logs saved folders (runs, trainings) to MLflow, which is a view that they can rebuild.

Example:
    with Tracker(results_dir, uri=None, experiment="drop7", warn=print) as tracker:
        tracker.begin_sweep(sweep_id, name)  # for a sweep only
        tracker.log_folder(run_dir)          # each finished folder
        link = tracker.finish()              # None if nothing could be logged

MLflow takes seconds to import, so it runs in a process of its own. A folder travels like this:

    tracker, sync   say what to log, in the command's process
    connection      sends each call to MLflow's process, and watches that it makes progress
    process         receives the calls
    kinds           reads the folder into a `View`. Add a new kind of folder here
    recorder        writes the view, once
    mlflow_runs     finds, creates and closes runs through MLflow's client

No database is opened before `database_schema` has checked it.

What a reader sees is decided in `answer` (a run's main figures), `sweep_page` (a sweep's parent
run) and `mlflow_ui` (the links, tables and charts).
"""

from experiments.tracking.connection import Link
from experiments.tracking.tracker import Tracker, tracker_for

__all__ = ["Link", "Tracker", "tracker_for"]
