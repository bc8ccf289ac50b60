"""The backend of this machine, and the choice between it and a cluster."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from joblib import cpu_count

from experiments.config.schema import Site
from experiments.workers import kept
from experiments.workers.pool import Backend, Pool, naming_deaths
from experiments.workers.process import WorkerProcess, pack
from experiments.workers.worker import InlineWorker, NoAnswer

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
