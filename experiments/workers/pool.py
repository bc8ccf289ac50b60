"""Shares out work among a backend's workers, while the calling thread is free to save and stop.

A worker answers one request at a time, by calling a handler.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from time import monotonic
from typing import Any, NamedTuple, Protocol

from experiments.errors import RunError
from experiments.storage.watching import Seen, Watcher, record_inputs
from experiments.workers import keep_workers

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


THREAD_NAME = "drop7-games"
REPORT_SECONDS = 1.0
STOP_SECONDS = 0.7  # the wait for workers to finish their move
SILENT_SECONDS = 15.0  # a longer wait gets a warning
CARRY_ON = "What is finished is stored, and the same command carries on"


class Backend(Protocol):
    """Starts and stops the workers of this machine, or of a cluster."""

    def run(self, pool: "Pool") -> None:
        """Give each worker a thread in `pool.employ`, and return once the pool has stopped."""

    def close(self) -> None:
        """Stop at once any worker that is still busy. Called on another thread than `run`."""


class Pool(ABC):
    """Work for many workers. A subclass says what they are asked, and keeps their answers.

    Args:
        size: The most workers that the work could keep busy.
        has_user_code: Whether the handler runs a user's code, which may print, crash, or start
            threads and programs, and so always gets a process of its own.
    """

    def __init__(self, size: int, has_user_code: bool) -> None:
        self.size, self.has_user_code = size, has_user_code
        self.errors: list[BaseException] = []
        self.stop = threading.Event()
        self._waits: dict[object, tuple[float, str]] = {}  # since when, and for what

    @abstractmethod
    def handler(self, slice_seconds: float) -> Handler:
        """Make the workers' handler, which can be pickled. It should answer in `slice_seconds`."""

    @abstractmethod
    def warm_up(self, handler: Any) -> None:
        """Load the kernels that a `handler` needs here, so that no two workers compile them."""

    @abstractmethod
    def serve(self, worker: Worker) -> None:
        """Send `worker` requests until all is done. After `WorkerLost`, its request is kept."""

    @abstractmethod
    def report(self) -> None:
        """Pass on what has been finished since the last call."""

    @abstractmethod
    def counts(self) -> tuple[int, int]:
        """Return a count that grows while work gets done, and how many pieces are unfinished."""

    @keep_workers()
    def run(self, backend: Backend, warn: Callable[[str], None]) -> None:
        """Do the work on `backend`, and `warn` of a long wait. Finished work is always reported."""
        running, has_warned = self.start_thread(backend.run, self), False
        try:
            while not self.stop.wait(REPORT_SECONDS):
                self.report()
                if not has_warned and (awaited := self._overdue()):
                    warn(long_wait(awaited))
                    has_warned = True
        finally:
            self.halt()
            try:
                running.join(STOP_SECONDS)
            finally:
                backend.close()
            self.report()
        if self.errors:
            raise self.errors[0]

    def start_thread(self, work: Callable[..., None], *arguments: Any) -> threading.Thread:
        """Call `work` on a new thread. If it raises, the pool stops with that error."""

        def guarded() -> None:
            try:
                work(*arguments)
            except BaseException as error:
                self.errors.append(error)
                self.halt()

        thread = threading.Thread(None, copy_context().run, THREAD_NAME, [guarded], daemon=True)
        thread.start()
        return thread

    def employ(self, worker: Worker, prefix: str = "") -> None:
        """Serve a worker until all is over or it is lost. `prefix` goes before its errors."""
        try:
            self.serve(worker)
        except WorkerLost:
            raise
        except BaseException as error:
            is_placed = prefix and isinstance(error, RunError)
            self.errors.append(RunError(f"{prefix}{error}") if is_placed else error)
        self.halt()

    def halt(self) -> None:
        """Hand out no more work."""
        self.stop.set()

    def ask(self, worker: Worker, request: Any, activity: str) -> Any:
        """Ask a worker. Messages about it name its `activity`: "played the baseline"."""
        with (
            self.waiting(f"a worker that {activity} {worker.whereabouts}"),
            naming_deaths(activity),
        ):
            return worker.ask(request)

    @contextmanager
    def waiting(self, awaited: str) -> Iterator[None]:
        """Note a wait for what is `awaited`, which gets a warning if it is the first long one."""
        self._waits[token := object()] = monotonic(), awaited
        try:
            yield
        finally:
            del self._waits[token]

    def _overdue(self) -> str | None:
        from drop7.compiling import last_compiled  # a worker loads numba its own, quicker way

        began, awaited = min(self._waits.copy().values(), default=(monotonic(), None))
        since = max(began, last_compiled())  # compiling has its own message
        return awaited if monotonic() - since > SILENT_SECONDS else None


def long_wait(awaited: str) -> str:
    """The warning that something has been `awaited` for `SILENT_SECONDS`."""
    return f"still waiting, after {SILENT_SECONDS:g} s, for {awaited}"


@contextmanager
def naming_deaths(activity: str) -> Iterator[None]:
    """Turn the death of a worker's process into an error that names its `activity`."""
    try:
        yield
    except NoAnswer:
        causes = "it was killed, ran out of memory, or the policy crashed it"
        raise RunError(f"a worker process died while it {activity}: {causes}. {CARRY_ON}") from None
