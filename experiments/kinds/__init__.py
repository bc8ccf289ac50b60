"""The kinds of job. Each is a package here, and a line in `KINDS`.

A kind's `__init__` loads no heavy library: its docstring and its `EPILOG` are its command's help.
Its module `kind` has `KIND`, a `jobs.Kind`, and its defaults are in `conf/`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from experiments.jobs import Kind

# By the name of its package and of its command, with what that command does.
KINDS = {
    "run": "play a paired experiment, or a sweep of them",
    "audit": "judge a policy's decisions, in place of its games",
    "tune": "search for a policy's best settings, within a CPU budget",
    "train": "learn a value network by policy iteration",
}


def kind_named(name: str) -> "Kind[Any]":
    """Import one of the `KINDS`."""
    return import_module(f"{__name__}.{name}.kind").KIND
