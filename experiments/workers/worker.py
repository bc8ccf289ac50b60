"""What all workers have in common. A worker answers one request at a time, by calling a handler."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

from experiments.errors import RunError
from experiments.storage.inputs import record_inputs
from experiments.storage.watching import Seen, Watcher

POLICY_FAULTS = (Exception, SystemExit)

Handler = Callable[[Any], Any]


class NoAnswer(RunError):
    """The worker's process died, or was killed because its answer was no longer wanted."""


class WorkerLost(Exception):
    """The worker has gone through no fault of the work, and another may take over its request."""


class Worker(Protocol):
    """Something that answers requests: this thread, another process, or a cluster's worker."""

    @property
    def whereabouts(self) -> str:
        """Where it runs, for the warning of a long wait: "in process 4021"."""

    def ask(self, request: Any) -> Any:
        """Return the handler's answer to `request`. Raises `RunError` if the handler raised."""


class InlineWorker(NamedTuple):
    """Calls its handler on the calling thread. It is for shipped code only."""

    handle: Handler
    whereabouts: str = "in this process"

    def ask(self, request: Any) -> Any:
        try:
            return self.handle(request)
        except POLICY_FAULTS as error:
            raise _as_run_error(error) from error


def answer(handle: Handler, request: Any) -> tuple[Any, Seen]:
    """Call a handler in a worker's process. Return its result, and what users' code has read.

    A fault is returned too, as a `RunError` that pickles.
    """
    watcher = _watcher()
    try:
        result = handle(request)
    except POLICY_FAULTS as error:
        result = _as_run_error(error)
    return result, watcher.seen()


def unwrap(answered: tuple[Any, Seen]) -> Any:
    """Take an `answer` in the command's process. Record its inputs; return or raise its result."""
    result, seen = answered
    record_inputs(seen)
    if isinstance(result, RunError):
        raise result
    return result


@cache
def _watcher() -> Watcher:
    return Watcher()


def _as_run_error(error: BaseException) -> RunError:
    kind = "" if isinstance(error, RunError) else f"{type(error).__name__}: "
    return RunError(f"{kind}{error}")
