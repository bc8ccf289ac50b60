"""The backend of this machine, the choice between it and a cluster, and tasks run on either."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import Condition
from time import monotonic
from typing import Any

from joblib import cpu_count

from experiments.config.schema import Site
from experiments.workers import kept
from experiments.workers.pool import (
    Backend,
    Handler,
    InlineWorker,
    NoAnswer,
    Pool,
    Worker,
    WorkerLost,
    naming_deaths,
)
from experiments.workers.process import WorkerProcess, pack

SLICE_SECONDS = 0.25  # sending a full batch to a process and back takes about 10 ms
ALONE_SECONDS = 0.3  # of a command's work; less would be over before a second worker had started


def backend_of(site: Site, warn: Callable[[str], None]) -> Backend:
    """Make the backend for one pool. `warn` is told of a cluster's troubles."""
    if site.backend.kind == "dask":
        from experiments.workers.cluster import DaskBackend

        return DaskBackend(site, warn)
    return LocalBackend(site.workers or cpu_count())


class Processes:
    """The worker processes of one command, which `kept` makes.

    Attributes:
        seconds: How long the command's pools have worked.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._all: list[WorkerProcess] = []
        self._lent: set[WorkerProcess] = set()
        self._lock = threading.Lock()
        self._is_closed = False

    @contextmanager
    def lend(self) -> Iterator[WorkerProcess]:
        """Lend the oldest process that is idle, or else a new one."""
        with self._lock:
            if self._is_closed:
                raise NoAnswer("the command has ended")
            idle = (each for each in self._all if each not in self._lent and each.is_alive)
            if (process := next(idle, None)) is None:
                self._all.append(process := WorkerProcess())
            self._lent.add(process)
        try:
            yield process
        finally:
            self._lent.remove(process)

    def kill_lent(self) -> None:
        """Kill those that are still at work."""
        for process in self._lent.copy():
            process.close()

    def close(self) -> None:
        """Kill them all."""
        with self._lock:
            self._is_closed = True
        for process in self._all:
            process.close()


class LocalBackend:
    """Runs a pool on up to `workers` cores.

    The first worker is a thread of this process, unless the pool has a user's code. It works while
    the others start, and each of those joins in once it is ready.
    """

    def __init__(self, workers: int) -> None:
        self._workers = workers

    def run(self, pool: Pool) -> None:
        processes, handler = kept(Processes), pool.handler(SLICE_SECONDS)
        pool.warm_up(handler)
        if pool.has_user_code:
            packed = pack(handler)
            with processes.lend() as first, naming_deaths("started"):
                first.wait_until_ready(pool.stop.is_set)
            threads = [pool.start_thread(_employ_process, pool, processes, packed)]
        else:
            threads = [pool.start_thread(pool.employ, InlineWorker(handler))]
        began, others = monotonic(), range(min(self._workers, pool.size) - 1)
        if others and not pool.stop.wait(ALONE_SECONDS - processes.seconds):
            packed = packed if pool.has_user_code else pack(handler)
            threads += [pool.start_thread(_employ_process, pool, processes, packed) for _ in others]
        for thread in threads:
            thread.join()
        processes.seconds += monotonic() - began

    def close(self) -> None:
        kept(Processes).kill_lent()


def _employ_process(pool: Pool, processes: Processes, handler: bytes) -> None:
    if pool.stop.is_set():
        return
    with processes.lend() as process:
        try:
            with naming_deaths("started"):
                if not process.wait_until_ready(pool.stop.is_set):
                    return
                process.load(handler)
        except Exception:
            if pool.stop.is_set():  # the others did all the work, and it was killed
                return
            raise
        pool.employ(process)


# Called about once a second with the newly finished tasks' results, by each task's index.
Keep = Callable[[dict[int, Any]], None]


def run_tasks(
    function: Handler,
    tasks: Sequence[Any],
    site: Site,
    warn: Callable[[str], None],
    *,
    activity: str,
    keep: Keep = lambda finished: None,
    warm_up: Callable[[], object] = lambda: None,
    has_user_code: bool = False,
) -> list[Any]:
    """Return `function(task)` for each of the `tasks`, in their order.

    A task should take about a second, and may be run twice if a worker is lost.

    Args:
        function: A pure function. It, the tasks and the results must pickle.
        tasks: Its arguments.
        site: Gives `workers` and `backend`.
        warn: Is told of long waits, and of a cluster's troubles.
        activity: What a worker does, for messages: "judged positions".
        keep: Receives results on the calling thread, even if the work is cut short. After Ctrl-C
            it may receive one twice.
        warm_up: Loads the kernels in this process, so that no two workers compile them.
        has_user_code: Whether `function` runs a user's code, and so needs a process of its own.
    """
    pool = _TaskPool(function, tasks, activity, keep, warm_up, has_user_code)
    if tasks:
        pool.run(backend_of(site, warn), warn)
    return [pool.results[index] for index in range(len(tasks))]


class _TaskPool(Pool):
    def __init__(
        self,
        function: Handler,
        tasks: Sequence[Any],
        activity: str,
        keep: Keep,
        warm_up: Callable[[], object],
        has_user_code: bool,
    ) -> None:
        super().__init__(len(tasks), has_user_code)
        self._function, self._tasks, self._activity = function, tasks, activity
        self._keep, self._warm_up = keep, warm_up
        self._waiting, self._changed = deque(range(len(tasks))), Condition()
        self._unreported: list[int] = []
        self.results: dict[int, Any] = {}

    def handler(self, slice_seconds: float) -> Handler:
        return self._function

    def warm_up(self, handler: Handler) -> None:
        self._warm_up()

    def serve(self, worker: Worker) -> None:
        while (index := self._take()) is not None:
            try:
                result = self.ask(worker, self._tasks[index], self._activity)
            except WorkerLost:
                with self._changed:
                    self._waiting.appendleft(index)
                    self._changed.notify()
                raise
            with self._changed:
                self.results[index] = result
                self._unreported.append(index)

    def _take(self) -> int | None:
        """An idle worker stays to the end, since another may be lost and leave its task."""
        with self._changed:
            while not self.stop.is_set() and len(self.results) < self.size:
                if self._waiting:
                    return self._waiting.popleft()
                self._changed.wait()
        return None

    def report(self) -> None:
        finished = self._unreported[:]
        self._keep({index: self.results[index] for index in finished})
        del self._unreported[: len(finished)]

    def counts(self) -> tuple[int, int]:
        return len(self.results), self.size - len(self.results)

    def halt(self) -> None:
        super().halt()
        with self._changed:
            self._changed.notify_all()
