"""The backend of this machine."""

import sys

from joblib import Parallel, delayed

from experiments.workers.forked import ForkedWorker
from experiments.workers.pool import Pool
from experiments.workers.spawned import SpawnedWorker
from experiments.workers.worker import Handler, InlineWorker, Worker

CAN_FORK = sys.platform == "linux"  # elsewhere, system libraries do not survive a fork
SLICE_SECONDS = 0.5  # sending a full batch to a forked worker and back takes about 10 ms

Process = ForkedWorker | SpawnedWorker


def start_process(handler: Handler) -> Process:
    """Start a worker that runs `handler` in a process of its own."""
    return ForkedWorker(handler) if CAN_FORK else SpawnedWorker(handler)


class LocalBackend:
    """Runs a pool on up to `workers` processes, or in this one if one is enough and safe."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._processes: list[Process] = []

    def run(self, pool: Pool) -> None:
        if workers := self._start(pool, min(self._workers, pool.size)):
            threads = Parallel(len(workers), backend="threading", batch_size=1)
            threads(map(delayed(pool.employ), workers))

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()

    def _start(self, pool: Pool, count: int) -> list[Worker]:
        handler = pool.handler(SLICE_SECONDS)
        if count == 1 and not pool.has_user_code:
            return [InlineWorker(handler)]
        pool.warm_up(handler)
        with pool.between_reports:  # a copy must not begin in the middle of a write
            while len(self._processes) < count and not pool.stop.is_set():
                self._processes.append(start_process(handler))
            return list(self._processes)
