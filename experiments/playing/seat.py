"""What runs on a Dask worker: a seat for each of its threads, with a forked player in it.

A seat is the result of a task. So Dask drops it however the command that asked for it ends, and
that ends the player and removes its files. No user's code is loaded by the worker itself.
"""

import json
import pickle
import shutil
import tempfile
import weakref
from functools import cached_property, partial

from distributed import get_worker

import drop7.games  # noqa: F401  (now, so that no thread forks while another is importing it)
from experiments.errors import RunError
from experiments.playing.forked import CAN_FORK, ForkedWorker
from experiments.playing.players import Player, ProcessPlayer
from experiments.playing.source import IMPORTED_SOURCE, source_hashes

TURN_SECONDS = 2.0  # each turn costs the parent a task, and a trip over the network


class Seat:
    def __init__(self, source: str, parcel: bytes) -> None:
        _check_source(json.loads(source))
        folder = tempfile.mkdtemp(prefix="drop7-", dir=get_worker().local_directory)
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self._make = partial(_load_player, parcel, folder)
        self._forked = ProcessPlayer(ForkedWorker, self._make) if CAN_FORK else None
        if self._forked:
            weakref.finalize(self, self._forked.close)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy is None: a worker cannot retire until Dask has copied its results to another."""
        return type(None), ()

    @cached_property
    def _in_thread(self) -> Player:
        return self._make()

    def take_turn(self, packed: bytes) -> bytes:
        batch, worker = pickle.loads(packed), get_worker()
        if self._forked is None:
            return pickle.dumps(self._in_thread.take_turn(batch))
        task = worker.state.tasks[worker.get_current_task()]
        return pickle.dumps(self._forked.take_turn(batch, lambda: task.state == "cancelled"))


def _load_player(parcel: bytes, folder: str) -> Player:
    if CAN_FORK:
        tempfile.tempdir = folder  # a forked player is killed, and so cleans nothing up
    arms, rules = pickle.loads(parcel)
    return Player(arms, rules, TURN_SECONDS)


def _check_source(wanted: dict[str, str]) -> None:
    """On disk as well as in memory, since most modules are imported only when they are needed."""
    for found, advice in (
        (source_hashes(), "install the same drop7 there"),
        (IMPORTED_SOURCE, "restart it, since it has loaded an older version"),
    ):
        if names := sorted({name for name, _ in wanted.items() ^ found.items()}):
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            raise RunError(f"its code differs in {names[0]}{more}; {advice}")
