"""The players of a Dask cluster, whose workers may come and go.

The parent keeps every batch until its turn comes back, so a worker that dies costs that one turn.
"""

import json
import pickle
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from time import monotonic
from typing import Any
from uuid import uuid4

import dask.config
from distributed import Client, Future, KilledWorker

from experiments.config.schema import MAX_WORKERS, Config
from experiments.errors import RunError
from experiments.playing.batch import Batch
from experiments.playing.demand import Demand
from experiments.playing.players import PlayerLost, Turn
from experiments.playing.pool import THREAD_NAME, Pool
from experiments.playing.source import IMPORTED_SOURCE
from experiments.playing.waits import SILENT_SECONDS, duration
from policies import PolicySettings

CONNECT_SECONDS = 10
ROLL_CALL_SECONDS = 1.0
DEATHS = 3  # for each player, with no turn finished in between, before the policy is blamed

_FROZEN = "another takes over once it is killed, or after Dask's worker-ttl"
_CARRY_ON = "Finished games are stored, and the same command carries on"


class ClusterCrew:
    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        self._backend, self._most_players = config.backend, config.workers or MAX_WORKERS
        self.arms: Mapping[str, PolicySettings] = config.arms
        self._warn = warn
        # Settings hold their models and a user's files, as they were when the command read them.
        self._parcel = pickle.dumps((config.arms, config.rules))
        self._players: list[_RemotePlayer] = []
        self._refused: dict[str, str] = {}  # why, by address
        self._last_staffed = monotonic()
        self._said_unstaffed = False
        self._moves = self._losses = self._peak = 0

    def run(self, pool: Pool) -> None:
        client = self._connect()
        threads: dict[str, int] = {}
        try:
            parcel, demand = self._upload(client), Demand(client)
            while not pool.stop.is_set():
                with pool.waits.waiting("scheduler", self._describe_scheduler):
                    threads = self._roll_call(client)
                self._let_go(threads)
                self._check_progress(pool.scheduler.moves)
                self._hire(parcel, threads, pool)
                demand.update(
                    len(self._players), min(self._most_players, pool.scheduler.unfinished)
                )
                self._check_staffed(threads, started=pool.scheduler.moves > 0)
                pool.stop.wait(ROLL_CALL_SECONDS)
            self._let_go(threads)  # for the last refusals
        except Exception as error:  # noted before the stop, which `play` may act on at once
            pool.errors.append(error)
        finally:
            pool.stop.set()
            with suppress(OSError):
                client.close(timeout=2)

    def close(self) -> None:
        """The workers stop their players once `run` has hung up."""

    def _connect(self) -> Client:
        try:
            seconds = min(CONNECT_SECONDS, self._backend.timeout)
            return Client(self._backend.address, timeout=seconds, set_as_default=False)
        except Exception as error:
            raise RunError(
                f"no Dask scheduler answers at {self._backend.address} ({error}); "
                "start one with `dask scheduler`, or correct backend.address"
            ) from error

    def _upload(self, client: Client) -> Future:
        """Once, and as a task: scattered data would be lost with the workers that hold it."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return client.submit(bytes, self._parcel, key=_key("parcel"))

    def _roll_call(self, client: Client) -> dict[str, int]:
        """Each worker's threads, by its address."""
        try:
            return client.nthreads(callback_timeout=self._backend.timeout)
        except Exception as error:
            lost = f"the Dask scheduler at {self._backend.address} has stopped answering"
            raise RunError(f"{lost}. {_CARRY_ON}") from error

    def _describe_scheduler(self, waited: str) -> str:
        return f"waited {waited} for an answer from the Dask scheduler at {self._backend.address}"

    def _let_go(self, present: Mapping[str, int]) -> None:
        self._refused = {each: why for each, why in self._refused.items() if each in present}
        for player in list(self._players):
            if not player.is_alive():
                self._players.remove(player)
                if player.refusal is None:
                    self._losses += 1
                elif player.address not in self._refused:
                    self._refused[player.address] = player.refusal
                    self._warn(f"the Dask worker {player.address} is refused: {player.refusal}")
            elif player.address not in present:
                player.dismiss()

    def _hire(self, parcel: Future, threads: Mapping[str, int], pool: Pool) -> None:
        free = {
            address: count for address, count in threads.items() if address not in self._refused
        }
        for player in self._players:
            free[player.address] = free.get(player.address, 0) - 1
        addresses = [address for address, count in free.items() for _ in range(count)]
        for address in addresses[: min(self._most_players, pool.games) - len(self._players)]:
            self._players.append(_RemotePlayer(address, parcel, pool))
            self._players[-1].start()
        self._peak = max(self._peak, len(self._players))

    def _check_progress(self, moves: int) -> None:
        if moves > self._moves:
            self._moves, self._losses = moves, 0
        if self._losses > DEATHS * self._peak:
            raise RunError(
                "Dask workers keep dying before they finish a turn, perhaps for lack of memory. "
                f"{_CARRY_ON}"
            )

    def _check_staffed(self, threads: Mapping[str, int], *, started: bool) -> None:
        cluster = f"the Dask cluster at {self._backend.address}"
        if any(address not in self._refused for address in threads):
            self._last_staffed, self._said_unstaffed = monotonic(), False
        elif threads and not started:
            raise RunError(f"every worker of {cluster} is refused: {self._refused.popitem()[1]}")
        elif monotonic() - self._last_staffed > self._backend.timeout:
            raise RunError(
                f"{cluster} has had no worker to play on for {self._backend.timeout} s "
                f"(backend.timeout). {_CARRY_ON}"
            )
        elif monotonic() - self._last_staffed > SILENT_SECONDS and not self._said_unstaffed:
            self._said_unstaffed = True
            limit = duration(self._backend.timeout)
            self._warn(f"waiting up to {limit} (backend.timeout) for a worker to join {cluster}")


class _RemotePlayer(threading.Thread):
    """Takes a seat on one worker, and relays the pool's turns to it."""

    def __init__(self, address: str, parcel: Future, pool: Pool) -> None:
        super().__init__(name=THREAD_NAME, daemon=True)
        self.address = address
        self.refusal: str | None = None
        self._parcel, self._pool = parcel, pool
        self._seat: Future | None = None
        self._awaited: Future | None = None

    def run(self) -> None:
        # Local functions travel by value, so the scheduler needs no drop7, and a worker that
        # lacks it says so.
        def sit(source: str, parcel: bytes) -> Any:
            from experiments.playing.seat import Seat

            return Seat(source, parcel)

        try:
            self._seat = self._submit("seat", sit, json.dumps(IMPORTED_SOURCE), self._parcel)
            with self._pool.waits.waiting("start", self._describe_start):
                self._call("ready", lambda seat: None)
            self._pool.employ(self)
        except PlayerLost:
            pass
        except Exception as error:
            known = isinstance(error, RunError)
            self.refusal = str(error) if known else f"it cannot load drop7 ({error})"
        finally:
            self._seat = self._awaited = None

    def whereabouts(self) -> str:
        return f"on the Dask worker {self.address}. If that worker is frozen, {_FROZEN}"

    def _describe_start(self, waited: str) -> str:
        return f"waited {waited} for play to start {self.whereabouts()}"

    def take_turn(self, batch: Batch) -> Turn:
        try:
            packed = self._call(
                "turn", lambda seat, each: seat and seat.take_turn(each), pickle.dumps(batch)
            )
        except RunError as error:
            turn = Turn(batch, error=error)
        else:
            if packed is None:  # all that is left of the seat is a copy
                raise PlayerLost
            turn = pickle.loads(packed)
        if turn.error:
            turn.error = RunError(f"on the Dask worker {self.address}, {turn.error}")
        return turn

    def dismiss(self) -> None:
        """Dask would wait for good for a worker at this address to come back."""
        if awaited := self._awaited:
            awaited.cancel()

    def _call(self, name: str, function: Callable[..., Any], *arguments: bytes) -> Any:
        try:
            self._awaited = self._submit(name, function, self._seat, *arguments)
            return self._awaited.result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise PlayerLost from error

    def _submit(self, name: str, function: Callable[..., Any], *arguments: Any) -> Future:
        client = self._parcel.client
        return client.submit(function, *arguments, key=_key(name), workers=[self.address])


def _key(name: str) -> str:
    return f"drop7_{name}-{uuid4().hex}"
