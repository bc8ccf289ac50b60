"""A player in a copy of this process, which never outlives it.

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
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from experiments.errors import RunError
from experiments.playing.batch import POLICY_FAULTS, Batch, raised
from experiments.playing.players import Player, Turn

CAN_FORK = sys.platform == "linux"  # elsewhere, system libraries do not survive a fork
_POLL_SECONDS = 0.5

# A copy holds the lifelines of older ones, and so must never hold a younger one's.
_one_at_a_time = threading.Lock()


class ForkedPlayer:
    """`make` is called in the copy, which leads a process group with all that a policy starts."""

    def __init__(self, make: Callable[[], Player]) -> None:
        with _one_at_a_time:
            self._pipe, theirs = Pipe()
            watched, self._lifeline = Pipe(duplex=False)
            self._pid = os.fork()
            if self._pid == 0:
                try:
                    os.setsid()  # which also leaves Ctrl-C to the parent
                    _die_with(watched)
                    self._pipe.close()
                    self._lifeline.close()
                    _serve(theirs, make)
                finally:
                    _kill(os.getpid())
            theirs.close()
            watched.close()

    def take_turn(self, batch: Batch, unwanted: Callable[[], bool] = lambda: False) -> Turn:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            self._pipe.send(batch)
            while not self._pipe.poll(_POLL_SECONDS):
                if self._has_died() or unwanted():
                    break
            else:
                return self._pipe.recv()
        if not self._lifeline.closed:
            _kill(self._pid)
        raise RunError(
            f"a worker process died while it played the {batch.arm}: it was killed, ran out of "
            "memory, or the policy crashed it. Finished games are stored, and the same command "
            "carries on"
        )

    def close(self) -> None:
        if not self._lifeline.closed:
            _kill(self._pid)
            self._lifeline.close()
            with suppress(ChildProcessError):
                os.waitpid(self._pid, 0)

    def _has_died(self) -> bool:
        """The pipe does not tell, if a process that the policy forked holds it open."""
        return os.waitid(os.P_PID, self._pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _kill(leader: int) -> None:
    for kill in (os.killpg, os.kill):  # a copy that has only just begun has no group yet
        with suppress(ProcessLookupError):
            kill(leader, signal.SIGKILL)


def _die_with(lifeline: Connection) -> None:
    """Have Linux itself kill this group once the other end closes, whatever a policy is doing."""
    import fcntl

    with suppress(OSError):  # in a sandbox that lacks this, the copy ends after its turn
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _serve(pipe: Connection, make: Callable[[], Player]) -> None:
    gc.freeze()  # the parent's objects are not this process's to clean up
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    # Standard output is for results. The parent's streams are kept, or they would be flushed.
    _inherited = sys.stdout, sys.stderr
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    player = cache(make)
    while True:
        batch = pipe.recv()
        try:
            turn = player().take_turn(batch)
        except POLICY_FAULTS as error:
            problem = str(error) if isinstance(error, RunError) else raised(batch.arm, error)
            turn = Turn(batch, error=RunError(problem))
        with suppress(OSError, ValueError):
            sys.stderr.flush()
        pipe.send(turn)
