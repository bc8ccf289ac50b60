"""Runs a list of independent tasks on a backend's workers."""

from collections import deque
from collections.abc import Callable, Sequence
from threading import Condition
from typing import Any

from experiments.config.schema import Site
from experiments.workers.backends import backend_of
from experiments.workers.pool import Pool
from experiments.workers.worker import Handler, Worker, WorkerLost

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
