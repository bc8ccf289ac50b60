"""A pool for tasks that become known one after another, such as those of a training's rounds."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Condition
from typing import Any, Self

from experiments.errors import RunError
from experiments.workers.pool import Backend, Handler, Pool, Worker, WorkerLost


class Feed(Pool):
    """Keeps its workers while it is `running`, and has them call `work(shared, task)`.

    Args:
        work: A pure function. It, its arguments and its results must pickle.
        size: The most tasks that may be out at once.
        activity: What a worker does, for messages: "played training games".
        warm_up: Loads the kernels in this process, so that no two workers compile them.
        has_user_code: Whether `work` runs a user's code, and so needs a process of its own.
    """

    def __init__(
        self,
        work: Callable[[Any, Any], Any],
        size: int,
        activity: str,
        warm_up: Callable[[], object],
        has_user_code: bool,
    ) -> None:
        super().__init__(size, has_user_code)
        self._work, self._activity, self._warm_up = work, activity, warm_up
        self._waiting: deque[tuple[Future[Any], Any, Any]] = deque()
        self._unanswered: set[Future[Any]] = set()
        self._changed, self._answers = Condition(), 0

    @contextmanager
    def running(self, backend: Backend, warn: Callable[[str], None]) -> Iterator[Self]:
        """Run on a `backend` for as long as this block lasts, and `warn` of a long wait."""
        thread = self.start_thread(self.run, backend, warn)
        try:
            yield self
        finally:
            self.halt()
            thread.join()

    def submit(self, shared: Any, task: Any) -> Future[Any]:
        """Hand out a `task`. A worker is not sent the same `shared` object twice running."""
        with self._changed:
            if self.stop.is_set():
                raise self._why_stopped()
            future: Future[Any] = Future()
            self._unanswered.add(future)
            self._waiting.append((future, shared, task))
            self._changed.notify()
        return future

    def handler(self, slice_seconds: float) -> Handler:
        work, held = self._work, list[Any]()

        def handle(request: tuple[list[Any], Any]) -> Any:
            shared, task = request
            held[:] = shared or held
            return work(held[0], task)

        return handle

    def warm_up(self, handler: Handler) -> None:
        self._warm_up()

    def serve(self, worker: Worker) -> None:
        sent = object()
        while taken := self._take():
            future, shared, task = taken
            try:
                result = self.ask(
                    worker, ([] if shared is sent else [shared], task), self._activity
                )
            except WorkerLost:
                with self._changed:
                    self._waiting.appendleft(taken)
                    self._changed.notify()
                raise
            with self._changed:
                sent, self._answers = shared, self._answers + 1
                if future in self._unanswered:
                    self._unanswered.remove(future)
                    future.set_result(result)

    def _take(self) -> tuple[Future[Any], Any, Any] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self.stop.is_set())
            return None if self.stop.is_set() else self._waiting.popleft()

    def report(self) -> None:
        """Each answer has already gone to its future."""

    def counts(self) -> tuple[int, int]:
        return self._answers, self.size

    def halt(self) -> None:
        super().halt()
        with self._changed:
            while self._unanswered:
                self._unanswered.pop().set_exception(self._why_stopped())
            self._changed.notify_all()

    def _why_stopped(self) -> BaseException:
        return self.errors[0] if self.errors else RunError("the workers were stopped")
