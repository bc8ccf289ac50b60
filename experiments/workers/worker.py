"""What all workers have in common. A worker answers one request at a time, by calling a handler."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from experiments.errors import RunError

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


def answer(handle: Handler, request: Any) -> Any:
    """Call a handler in a worker's process. A fault is returned, as a `RunError` that pickles."""
    try:
        return handle(request)
    except POLICY_FAULTS as error:
        return _as_run_error(error)


def _as_run_error(error: BaseException) -> RunError:
    kind = "" if isinstance(error, RunError) else f"{type(error).__name__}: "
    return RunError(f"{kind}{error}")


def unwrap(answered: Any) -> Any:
    """Return what `answer` returned, or raise it if it is a fault."""
    if isinstance(answered, RunError):
        raise answered
    return answered
