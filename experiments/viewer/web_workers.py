"""Runs policies in other processes, so that a slow one holds up nothing and can be stopped."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.exceptions import HTTPException

from experiments.viewer.web_limits import MAX_THINKING, MAX_THINKING_SECONDS
from experiments.workers.process import Unwanted, WorkerProcess, pack
from experiments.workers.worker import Handler, NoAnswer

_POLL_SECONDS = 0.1


class Workers:
    """Up to `MAX_THINKING` workers, each started before it is needed. Use it from one event loop.

    Args:
        handle: Is called in a worker with each question.
    """

    def __init__(self, handle: Handler) -> None:
        self._handler = pack(handle)
        self._idle = [WorkerProcess()]
        self._busy: list[WorkerProcess] = []

    async def ask(self, question: Any, is_unwanted: Callable[[], Awaitable[bool]]) -> Any:
        """Return a worker's answer. The worker is killed if it is late, or `is_unwanted`."""
        if len(self._busy) >= MAX_THINKING:
            raise HTTPException(429, f"policies work on at most {MAX_THINKING} requests at a time")
        worker = self._idle.pop() if self._idle else WorkerProcess()
        self._busy.append(worker)
        if not self._idle and len(self._busy) < MAX_THINKING:  # this one may have to be killed
            self._idle.append(WorkerProcess())
        deadline, stop = time.monotonic() + MAX_THINKING_SECONDS, threading.Event()
        waiting = asyncio.create_task(asyncio.to_thread(self._ask, worker, question, stop.is_set))
        try:
            while not waiting.done():
                await asyncio.wait([waiting], timeout=_POLL_SECONDS)
                if time.monotonic() > deadline or await is_unwanted():
                    stop.set()
            answer = waiting.result()
        except NoAnswer:
            if time.monotonic() > deadline:
                problem = f"the policy was stopped at the limit of {MAX_THINKING_SECONDS} seconds"
                raise HTTPException(504, problem) from None
            raise HTTPException(503, "the policy's process ended before it answered") from None
        finally:
            stop.set()
            self._busy.remove(worker)
        self._idle.append(worker)
        return answer

    def _ask(self, worker: WorkerProcess, question: Any, unwanted: Unwanted) -> Any:
        if not worker.is_ready:  # this is its first question
            worker.load(self._handler, unwanted)
        return worker.ask(question, unwanted)

    def close(self) -> None:
        """Kill every worker."""
        for worker in (*self._idle, *self._busy):
            worker.close()
