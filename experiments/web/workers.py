"""Runs policies in other processes, so that a slow one holds up nothing and can be stopped."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.exceptions import HTTPException

from experiments.web.limits import MAX_THINKING, MAX_THINKING_SECONDS
from experiments.workers.local import Process, start_process
from experiments.workers.worker import Handler, NoAnswer

_POLL_SECONDS = 0.1


class Workers:
    """Up to `MAX_THINKING` workers, started as they are needed. Use it from one event loop.

    Args:
        handle: Is called in a worker with each question.
    """

    def __init__(self, handle: Handler) -> None:
        self._handle = handle
        self._idle: list[Process] = []
        self._busy: list[Process] = []

    async def ask(self, question: Any, is_unwanted: Callable[[], Awaitable[bool]]) -> Any:
        """Return a worker's answer. The worker is killed if it is late, or `is_unwanted`."""
        if len(self._busy) >= MAX_THINKING:
            raise HTTPException(429, f"policies work on at most {MAX_THINKING} requests at a time")
        worker = self._idle.pop() if self._idle else start_process(self._handle)
        self._busy.append(worker)
        deadline, stop = time.monotonic() + MAX_THINKING_SECONDS, threading.Event()
        waiting = asyncio.create_task(asyncio.to_thread(worker.ask, question, stop.is_set))
        try:
            while not waiting.done():
                await asyncio.wait([waiting], timeout=_POLL_SECONDS)
                if time.monotonic() > deadline or await is_unwanted():
                    stop.set()
            answer = waiting.result()
        except NoAnswer:
            worker.close()
            if time.monotonic() > deadline:
                problem = f"the policy was stopped at the limit of {MAX_THINKING_SECONDS} seconds"
                raise HTTPException(504, problem) from None
            raise HTTPException(503, "the policy's process ended before it answered") from None
        finally:
            stop.set()
            self._busy.remove(worker)
        self._idle.append(worker)
        return answer

    def close(self) -> None:
        """Kill every worker."""
        for worker in (*self._idle, *self._busy):
            worker.close()
