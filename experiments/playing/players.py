"""Who plays a worker's turns: this process, or a copy of it.

Kernels release the GIL, but the Python between them does not, and threads that share it were
measured at 1.3 to 1.9 times one core. A forked copy shares nothing, starts at once with the kernels
already loaded, and needs no policy to be pickled.
"""

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from time import monotonic

from drop7 import Rules
from experiments.errors import RunError
from experiments.playing.batch import Batch
from experiments.rows import Rows
from policies import Policy, PolicySettings

CAN_FORK = sys.platform == "linux"  # elsewhere, system libraries do not survive a fork
# A worker's time with one batch. Sending a full batch to a copy and back takes about 10 ms.
TURN_SECONDS = 0.5

Recall = Callable[[Batch], bool]  # asked after each move: whether to end the turn early


@dataclass
class Turn:
    batch: Batch
    ended: list[Rows] = field(default_factory=list)
    moves: int = 0
    error: RunError | None = None  # what cut it short; the games that had ended still count


class Player:
    def __init__(self, arms: Mapping[str, PolicySettings], rules: Rules, recall: Recall) -> None:
        self._arms, self._rules, self._recall = arms, rules, recall
        self._policies: dict[str, Policy] = {}

    def take_turn(self, batch: Batch) -> Turn:
        if batch.arm not in self._policies:
            self._policies[batch.arm] = self._arms[batch.arm].build(self._rules)
        turn, deadline = Turn(batch), monotonic() + TURN_SECONDS
        try:
            while len(batch):
                turn.moves += len(batch)
                if rows := batch.move(self._policies[batch.arm]):
                    turn.ended.append(rows)
                if monotonic() > deadline or self._recall(batch):
                    break
        except RunError as error:
            turn.error = error
        return turn

    def close(self) -> None:
        pass


class ForkedPlayer(Player):
    def __init__(self, arms: Mapping[str, PolicySettings], rules: Rules, recall: Recall) -> None:
        super().__init__(arms, rules, recall)
        self._pipe, theirs = Pipe()
        self._pid = os.fork()
        if self._pid:
            theirs.close()
            return
        try:
            # The parent's death must end the pipe. Later copies hold this end too, but each ends
            # in turn, the youngest first.
            self._pipe.close()
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            gc.freeze()  # the parent's objects are not this process's to clean up
            while True:
                theirs.send(self._turn_or_error(theirs.recv()))
        finally:
            os._exit(0)

    def _turn_or_error(self, batch: Batch) -> Turn:
        try:
            return super().take_turn(batch)
        except Exception as error:
            problem = f"the {batch.arm} raised {type(error).__name__}: {error}"
            return Turn(batch, error=RunError(problem))

    def take_turn(self, batch: Batch) -> Turn:
        try:
            self._pipe.send(batch)
            return self._pipe.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            raise RunError(
                "a worker process died, perhaps for lack of memory. "
                "Finished games are stored, and the same command carries on"
            ) from None

    def close(self) -> None:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
