"""The cores of the process that trains. A learner borrows those that no other task is using."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Cores:
    """Runs tasks in the order given, at most `count` at a time, on threads with this `name`."""

    def __init__(self, count: int, name: str = "") -> None:
        self._count, self._threads = count, ThreadPoolExecutor(count, name)
        self._unfinished: set[object] = set()

    def submit(self, task: Callable[..., T], *arguments: Any) -> Future[T]:
        """Call `task(*arguments)` once a core is free."""

        def counted() -> T:
            try:
                return task(*arguments)
            finally:  # before the future is done, so that whoever waits for it finds the core idle
                self._unfinished.discard(token)

        self._unfinished.add(token := object())
        future = self._threads.submit(counted)
        future.add_done_callback(lambda _: self._unfinished.discard(token))  # if it is cancelled
        return future

    def share(self, work: Callable[[int, int], T], most: int) -> T:
        """Call `work(part, parts)` for every part, and return the result of the first.

        The calling task takes one part, and each idle core another, up to `most` in all. So the
        outcome must not depend on how many parts there are.
        """
        parts = max(1, min(most, 1 + self._count - len(self._unfinished)))
        others = {part: self.submit(work, part, parts) for part in range(1, parts)}
        first = work(0, parts)
        for part, other in others.items():
            if (
                other.cancel()
            ):  # another task took its core, and may in turn be waiting for this one
                work(part, parts)
            else:
                other.result()
        return first

    def close(self) -> None:
        """Drop the tasks that have not begun, without waiting for the others."""
        self._threads.shutdown(wait=False, cancel_futures=True)
