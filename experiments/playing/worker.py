"""A worker: another process, which answers one request at a time."""

import os
import sys
from collections.abc import Callable
from typing import Any, Protocol

POLL_SECONDS = 0.5  # how often a wait for an answer asks whether it is still wanted

Handler = Callable[[Any], Any]  # called in the worker with each request; it must not raise


class NoAnswer(Exception):
    """The worker died, or was killed because its answer was no longer wanted."""


class Worker(Protocol):
    @property
    def pid(self) -> int: ...

    def is_stopped(self) -> bool:
        """Whether a signal such as SIGSTOP has suspended it, where the system tells."""

    def ask(self, request: Any, unwanted: Callable[[], bool] = ...) -> Any:
        """Wait for the handler's answer, until the worker dies or `unwanted` returns true."""

    def close(self) -> None:
        """Kill the worker, and any program that it started."""


def print_to_stderr() -> None:
    """Send all that this process prints to standard error. Standard output is for results."""
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
