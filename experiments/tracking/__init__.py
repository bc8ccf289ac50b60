"""Copies views to MLflow, and serves its UI. MLflow holds nothing that `drop7 sync` cannot rebuild.

MLflow takes seconds to import, so it runs in a process of its own. A view travels like this:

    tracker     takes it in the command's process, and writes it to a pipe
    entry       is the plain data in that pipe: one MLflow run as it should look
    process     reads the pipe, and reports faults
    recorder    finds or creates the run, and writes what it lacks

`store` says where MLflow keeps its runs, `database` guards a database before MLflow opens it, and
`ui` has the links, the saved tables and the server. `fetch` goes the other way, from a run's id to
its record.
"""

from experiments.tracking.tracker import Link, Tracker, tracker_for

__all__ = ["Link", "Tracker", "tracker_for"]
