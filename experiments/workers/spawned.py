"""A worker in a new interpreter, started by joblib's loky, for systems that cannot fork safely."""

import os
import signal
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, wait
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from experiments.workers.worker import (
    POLL_SECONDS,
    Handler,
    NoAnswer,
    answer,
    print_to_stderr,
    unwrap,
)

_handle: Handler  # set in the worker


class SpawnedWorker:
    """Calls `handle` in a new process, to which it is pickled with the functions that it holds."""

    def __init__(self, handle: Handler) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="drop7-", ignore_cleanup_errors=True)
        watched, self._lifeline = Pipe(duplex=False)
        arguments = handle, self._folder.name, watched
        self._executor = ProcessPoolExecutor(1, initializer=_install, initargs=arguments)
        self._started = self._executor.submit(os.getpid)

    def whereabouts(self) -> str:
        is_up = self._started.done() and not self._started.exception()
        return f"in worker process {self._started.result()}" if is_up else "in a new process"

    def ask(self, request: Any, unwanted: Callable[[], bool] = lambda: False) -> Any:
        """Wait for the answer. Raises `NoAnswer` if the process dies, or once it is `unwanted`."""
        with suppress(BrokenExecutor, CancelledError, RuntimeError):  # the last, once it is closed
            future = self._executor.submit(_answer, request)
            while not (future.done() or unwanted()):
                wait([future], POLL_SECONDS)
            if future.done():
                return unwrap(future.result())
        self.close()
        raise NoAnswer("its worker process died")

    def close(self) -> None:
        """Kill the process, and remove its temporary files."""
        self._executor.shutdown(kill_workers=True)
        self._lifeline.close()
        self._folder.cleanup()


def _install(handle: Handler, folder: str, lifeline: Connection) -> None:
    global _handle
    _handle = handle
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    tempfile.tempdir = folder  # a worker is killed, and so cleans nothing up
    print_to_stderr()
    threading.Thread(target=_die_with, args=(lifeline,), daemon=True).start()


def _die_with(lifeline: Connection) -> None:
    """loky leaves its workers running when their parent is killed."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


def _answer(request: Any) -> Any:
    return answer(_handle, request)
