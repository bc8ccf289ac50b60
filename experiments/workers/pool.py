"""Shares out work among a backend's workers, while the calling thread is free to save and stop."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

from experiments.errors import RunError
from experiments.workers.waits import Waits
from experiments.workers.worker import Handler, NoAnswer, Worker, WorkerLost

THREAD_NAME = "drop7-games"
REPORT_SECONDS = 1.0
STOP_SECONDS = 0.7  # the wait for workers to finish their move
CARRY_ON = "What is finished is stored, and the same command carries on"


class Backend(Protocol):
    """Starts and stops the workers of this machine, or of a cluster."""

    def run(self, pool: "Pool") -> None:
        """Give each worker a thread in `pool.employ`, and return once the pool has stopped."""

    def close(self) -> None:
        """Stop at once any worker that is left. Called on another thread than `run`."""


class Pool(ABC):
    """Work for many workers. A subclass says what they are asked, and keeps their answers.

    Args:
        size: The most workers that the work could keep busy.
        has_user_code: Whether the handler runs a user's code, which may print, crash, or start
            threads and programs, and so always gets a process of its own.
    """

    def __init__(self, size: int, has_user_code: bool) -> None:
        self.size, self.has_user_code = size, has_user_code
        self.waits = Waits()
        self.between_reports = threading.Lock()
        self.errors: list[BaseException] = []
        self.stop = threading.Event()

    @abstractmethod
    def handler(self, slice_seconds: float) -> Handler:
        """Make the workers' handler, which can be pickled. It should answer in `slice_seconds`."""

    @abstractmethod
    def warm_up(self, handler: Any) -> None:
        """Load the kernels that a `handler` needs in this process, once for all forked workers."""

    @abstractmethod
    def serve(self, worker: Worker) -> None:
        """Send `worker` requests until all is done. After `WorkerLost`, its request is kept."""

    @abstractmethod
    def report(self) -> None:
        """Pass on what has been finished since the last call."""

    @abstractmethod
    def counts(self) -> tuple[int, int]:
        """Return a count that grows while work gets done, and how many pieces are unfinished."""

    def run(self, backend: Backend, warn: Callable[[str], None]) -> None:
        """Do the work on `backend`, and `warn` of long waits. Finished work is always reported."""
        stopped = threading.Event()

        def run_backend() -> None:
            try:
                backend.run(self)
            except BaseException as error:
                self.errors.append(error)
            stopped.set()
            self.stop.set()

        try:
            threading.Thread(target=run_backend, name=THREAD_NAME, daemon=True).start()
            while not self.stop.wait(REPORT_SECONDS):
                with self.between_reports:
                    self.report()
                    for message in self.waits.overdue():
                        warn(message)
        finally:
            self.halt()
            try:
                stopped.wait(STOP_SECONDS)
            finally:
                with self.between_reports:
                    backend.close()
            with self.between_reports:
                self.report()
        if self.errors:
            raise self.errors[0]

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


def ask(worker: Worker, request: Any, activity: str) -> Any:
    """Ask a worker. If its process dies, the error names its `activity`: "played the baseline"."""
    try:
        return worker.ask(request)
    except NoAnswer:
        causes = "it was killed, ran out of memory, or the policy crashed it"
        raise RunError(f"a worker process died while it {activity}: {causes}. {CARRY_ON}") from None
