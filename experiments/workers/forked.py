"""A worker in a copy of this process, which never outlives it.

Kernels release the GIL, but the Python between them does not, and threads that share it were
measured at 1.3 to 1.9 times one core. A forked copy shares nothing, starts at once with the kernels
already loaded, needs no policy to be pickled, and can be stopped in the middle of a move.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from experiments.workers.worker import (
    POLL_SECONDS,
    Handler,
    NoAnswer,
    answer,
    print_to_stderr,
    unwrap,
)

# A copy holds the lifelines of older ones, and so must never hold a younger one's.
_one_at_a_time = threading.Lock()


class ForkedWorker:
    """Calls `handle` in a copy, which leads a process group with all that a policy starts."""

    def __init__(self, handle: Handler) -> None:
        with _one_at_a_time:
            self._pipe, theirs = Pipe()
            watched, self._lifeline = Pipe(duplex=False)
            # Python 3.12 warns of any fork beside another thread, since the copy may inherit a
            # held lock. Callers fork while their threads wait, and the copy has its own streams.
            warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning, __name__)
            self.pid = os.fork()
            if self.pid == 0:
                try:
                    os.setsid()  # which also leaves Ctrl-C to the parent
                    _die_with(watched)
                    self._pipe.close()
                    self._lifeline.close()
                    _serve(theirs, handle)
                finally:
                    _kill(os.getpid())
            theirs.close()
            watched.close()

    def ask(self, request: Any, unwanted: Callable[[], bool] = lambda: False) -> Any:
        """Wait for the answer. Raises `NoAnswer` if the copy dies, or once it is `unwanted`."""
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            self._pipe.send(request)
            while not self._pipe.poll(POLL_SECONDS):
                if self._has_died() or unwanted():
                    break
            else:
                return unwrap(self._pipe.recv())
        if not self._lifeline.closed:
            _kill(self.pid)
        raise NoAnswer("its worker process died")

    def close(self) -> None:
        """Kill the copy, and any program that it started."""
        if not self._lifeline.closed:
            _kill(self.pid)
            self._lifeline.close()
            with suppress(ChildProcessError):
                os.waitpid(self.pid, 0)

    def whereabouts(self) -> str:
        place = f"in worker process {self.pid}"
        with suppress(ChildProcessError):
            if os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT):
                return f"{place}, which is stopped; `kill -CONT {self.pid}` resumes it"
        return place

    def _has_died(self) -> bool:
        """The pipe does not tell, if a process that the policy forked holds it open."""
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _kill(leader: int) -> None:
    for kill in (os.killpg, os.kill):  # a copy that has only just begun has no group yet
        with suppress(ProcessLookupError):
            kill(leader, signal.SIGKILL)


def _die_with(lifeline: Connection) -> None:
    """Have Linux itself kill this group once the other end closes, whatever a policy is doing."""
    import fcntl

    with suppress(OSError):  # in a sandbox that lacks this, the copy ends after its request
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _serve(pipe: Connection, handle: Handler) -> None:
    gc.freeze()  # the parent's objects are not this process's to clean up
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    _inherited = sys.stdout, sys.stderr  # kept, or they would be flushed
    print_to_stderr()
    while True:
        answered = answer(handle, pipe.recv())
        with suppress(OSError, ValueError):
            sys.stderr.flush()
        pipe.send(answered)
