"""What all workers have in common. A worker answers one request at a time, by calling a handler."""

import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from experiments.errors import RunError

POLL_SECONDS = 0.5  # how often a wait for an answer asks whether it is still wanted
POLICY_FAULTS = (Exception, SystemExit)

Handler = Callable[[Any], Any]


class NoAnswer(RunError):
    """The worker's process died, or was killed because its answer was no longer wanted."""


class WorkerLost(Exception):
    """The worker has gone through no fault of the work, and another may take over its request."""


class Worker(Protocol):
    """Something that answers requests: this thread, another process, or a cluster's worker."""

    def whereabouts(self) -> str:
        """Say where it runs, as the end of a sentence about a long wait."""

    def ask(self, request: Any) -> Any:
        """Return the handler's answer to `request`. Raises `RunError` if the handler raised."""


class InlineWorker(NamedTuple):
    """Calls `ask`, its handler, on the calling thread."""

    ask: Handler

    def whereabouts(self) -> str:
        return "in this process"


def answer(handle: Handler, request: Any) -> Any:
    """Call a handler in a worker's process. A fault is returned, as a `RunError` that pickles."""
    try:
        return handle(request)
    except POLICY_FAULTS as error:
        kind = "" if isinstance(error, RunError) else f"{type(error).__name__}: "
        return RunError(f"{kind}{error}")


def unwrap(answered: Any) -> Any:
    """Return what `answer` returned, or raise it if it is a fault."""
    if isinstance(answered, RunError):
        raise answered
    return answered


def print_to_stderr() -> None:
    """Send all that this process prints to standard error. Standard output is for results."""
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
