"""A worker in a new interpreter, started by joblib's loky, which never outlives this process.

It is never a fork: a copy of a process in which OpenMP has started its threads hangs. And loky,
unlike `multiprocessing`, does not run the main script again, so a script needs no guard.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from joblib.externals.loky.backend import reduction
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.backend.process import LokyProcess
from joblib.externals.loky.backend.utils import kill_process_tree

import drop7
from experiments.errors import RunError
from experiments.workers.pool import Handler, NoAnswer, answer, unwrap

POLL_SECONDS = 0.02  # how often a wait for the process asks whether it is still wanted

# One thread each, however many workers there are: a sum rounds by how it is shared out.
_THREAD_LIMITS = (
    *(f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")),
    "VECLIB_MAXIMUM_THREADS",
)
_HAS_GROUPS = os.name == "posix"
_one_at_a_time = threading.Lock()

Unwanted = Callable[[], bool]


class CannotSend(RunError):
    """A handler holds an object that cannot be pickled."""


def pack(handler: Handler) -> bytes:
    """Pickle a `handler` for a worker. What a script or a notebook defines travels by value."""
    try:
        return bytes(reduction.dumps(handler, {type(cache(int)): _reduce_cached}))
    except Exception as error:
        raise CannotSend(
            f"your code holds an object that cannot be sent to a worker process ({error}). Make "
            "that object in a class's __init__ and give the class, or give FILE.py:NAME"
        ) from error


def _reduce_cached(function: Any) -> Any:
    """`functools.cache` pickles by name, and a worker's `__main__` has no such name."""
    if function.__module__ != "__main__" and "<locals>" not in function.__qualname__:
        return function.__qualname__
    parameters = function.cache_parameters()
    return (lambda inner: lru_cache(**parameters)(inner)), (function.__wrapped__,)


class WorkerProcess:
    """A process that answers with the handler that it last loaded.

    It leads a process group, which holds the programs that a policy starts.

    Args:
        folder: Where its temporary files go, in place of the system's folder for them.
    """

    def __init__(self, folder: str | None = None) -> None:
        self.is_ready = False
        self._closing = threading.Lock()
        self._folder = tempfile.TemporaryDirectory(None, "drop7-", folder, True)
        self._pipe, theirs = multiprocessing.Pipe()
        watched, self._lifeline = multiprocessing.Pipe(duplex=False)
        with theirs, watched, _one_at_a_time:
            self._process = LokyProcess(
                target=_serve,
                args=(theirs, watched, self._folder.name, sys.path, os.getenv("PYTHONSAFEPATH")),
                env={name: os.getenv(name, "1") for name in _THREAD_LIMITS},
                daemon=True,
            )
            with _starting():
                self._process.start()
        self.whereabouts = f"in process {self._process.pid}"

    @property
    def is_alive(self) -> bool:
        """Whether it has neither died nor been closed."""
        return not self._lifeline.closed and self._process.is_alive()

    def wait_until_ready(self, unwanted: Unwanted = lambda: False) -> bool:
        """Wait for it to load the engine. False if it is `unwanted` first; it goes on loading."""
        self.is_ready = self.is_ready or self._receive(unwanted) is not None
        return self.is_ready

    def load(self, handler: bytes, unwanted: Unwanted = lambda: False) -> None:
        """Replace its handler with one from `pack`."""
        unwrap(pickle.loads(self.exchange(handler, unwanted, is_handler=True)))

    def ask(self, request: Any, unwanted: Unwanted = lambda: False) -> Any:
        """Return the handler's answer. Raises `RunError` if the handler raised."""
        return unwrap(pickle.loads(self.exchange(pickle.dumps(request), unwanted)))

    def exchange(self, message: bytes, unwanted: Unwanted, *, is_handler: bool = False) -> bytes:
        """Send a pickled request or handler, and return the pickled answer.

        Raises `NoAnswer` if the process dies, or once it is `unwanted`, which kills it.
        """
        try:
            if self.wait_until_ready(unwanted):
                with suppress(OSError):
                    self._pipe.send((is_handler, message))
                if (reply := self._receive(unwanted)) is not None:
                    return reply
            raise NoAnswer("its worker process was stopped")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Kill the process and the programs that it started, and remove its temporary files."""
        with self._closing:
            if self._lifeline.closed:
                return
            if self._process.is_alive():
                kill_process_tree(self._process)
            _kill_group(self._process.pid)
            self._lifeline.close()
            self._folder.cleanup()

    def _receive(self, unwanted: Unwanted) -> bytes | None:
        with suppress(EOFError, OSError):
            while self.is_alive:  # the pipe does not tell, if a policy's child holds it open
                if self._pipe.poll(POLL_SECONDS):
                    return self._pipe.recv_bytes()
                if unwanted():
                    return None
        raise NoAnswer("its worker process died")


@contextmanager
def _starting() -> Iterator[None]:
    """Set, for a moment, what a new process inherits and loky has no argument for."""
    with ExitStack() as undo:
        # A Dask worker or a user's own pool may be a daemon, which Python allows no children.
        this = multiprocessing.current_process()
        undo.callback(setattr, this, "daemon", this.daemon)
        this.daemon = False
        # Or a random.py in the working folder would be run in place of Python's own.
        undo.callback(_set_safe_path, os.getenv("PYTHONSAFEPATH"))
        _set_safe_path("1")
        if _HAS_GROUPS:  # Ctrl-C reaches the process until it has a group of its own
            resource_tracker.ensure_running()  # first, since these two unblock the signal
            loky_tracker.ensure_running()
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _set_safe_path(value: str | None) -> None:
    if value is None:
        os.environ.pop("PYTHONSAFEPATH", None)
    else:
        os.environ["PYTHONSAFEPATH"] = value


def _kill_group(leader: int) -> None:
    if _HAS_GROUPS:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _serve(
    pipe: Connection, lifeline: Connection, folder: str, path: list[str], safe_path: str | None
) -> None:
    """The whole life of a worker's process."""
    _die_with(lifeline)
    _set_safe_path(safe_path)
    multiprocessing.current_process().daemon = False
    sys.path[:] = path  # loky takes "" for the folder that the parent began in
    tempfile.tempdir = folder  # this process is killed, and so cleans nothing up
    os.dup2(2, 1)  # standard output is for results
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    _load_engine()
    handlers: list[Handler] = []

    def load(handler: bytes) -> None:
        handlers.clear()
        handlers.append(pickle.loads(handler))

    with suppress(EOFError, ConnectionError):
        pipe.send_bytes(b"ready")
        while True:
            is_handler, message = pipe.recv()
            reply = (
                answer(load, message) if is_handler else answer(handlers[0], pickle.loads(message))
            )
            with suppress(OSError, ValueError):
                sys.stderr.flush()
            pipe.send_bytes(pickle.dumps(reply))


def _load_engine() -> None:
    """Load numba and a first kernel, which is most of a start, before any work waits for it."""
    gc.disable()  # searching numba's many lasting objects for cycles is slow, and finds none
    drop7.Games(drop7.Rules()).start(np.zeros(1, np.uint32))
    gc.freeze()
    gc.enable()


def _die_with(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and kill this process's group once the `lifeline` closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if _HAS_GROUPS:
        os.setsid()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform == "linux":  # which can do it itself, even while a policy holds the GIL
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
            fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        _kill_group(os.getpid())
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
