"""The backend of a Dask cluster, whose workers may come and go.

The parent keeps every request until it is answered, so a worker that dies costs that one request.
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
from experiments.workers.demand import Demand
from experiments.workers.pool import CARRY_ON, THREAD_NAME, Pool
from experiments.workers.source import IMPORTED_SOURCE
from experiments.workers.waits import SILENT_SECONDS, duration
from experiments.workers.worker import WorkerLost

SLICE_SECONDS = 2.0  # each request costs the parent a task, and a trip over the network
CONNECT_SECONDS = 10
POLL_SECONDS = 1.0
DEATHS = 3  # for each worker, with no progress in between, before the policy is blamed

_FROZEN = "another takes over once it is killed, or after Dask's worker-ttl"


class DaskBackend:
    """Runs a pool on the cluster that `config` names, and `warn`s of workers that it refuses."""

    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        self._backend, self._most_workers = config.backend, config.workers or MAX_WORKERS
        self._warn = warn
        self._remotes: list[_RemoteWorker] = []
        self._refused: dict[str, str] = {}  # why, by address
        self._last_available = monotonic()
        self._said_unavailable = False
        self._progress = self._losses = self._peak = 0

    def run(self, pool: Pool) -> None:
        client = self._connect()
        threads: dict[str, int] = {}
        try:
            payload, demand = self._upload(client, pool), Demand(client)
            while not pool.stop.is_set():
                with pool.waits.waiting("scheduler", self._describe_scheduler):
                    threads = self._poll(client)
                self._remove_gone(threads)
                progress, unfinished = pool.counts()
                self._check_progress(progress)
                self._start_workers(payload, threads, pool)
                demand.update(len(self._remotes), min(self._most_workers, unfinished))
                self._check_available(threads, started=progress > 0)
                pool.stop.wait(POLL_SECONDS)
            self._remove_gone(threads)  # for the last refusals
        except Exception as error:  # noted before the stop, which the pool may act on at once
            pool.errors.append(error)
        finally:
            pool.stop.set()
            with suppress(OSError):
                client.close(timeout=2)

    def close(self) -> None:
        """The workers end their processes once `run` has hung up."""

    def _connect(self) -> Client:
        try:
            seconds = min(CONNECT_SECONDS, self._backend.timeout)
            return Client(self._backend.address, timeout=seconds, set_as_default=False)
        except Exception as error:
            raise RunError(
                f"no Dask scheduler answers at {self._backend.address} ({error}); "
                "start one with `dask scheduler`, or correct backend.address"
            ) from error

    def _upload(self, client: Client, pool: Pool) -> Future:
        """Once, and as a task: scattered data would be lost with the workers that hold it."""
        # Settings hold their models and a user's files, as they were when the command read them.
        payload = pickle.dumps(pool.handler(SLICE_SECONDS))
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            return client.submit(bytes, payload, key=_key("payload"))

    def _poll(self, client: Client) -> dict[str, int]:
        """Each worker's threads, by its address."""
        try:
            return client.nthreads(callback_timeout=self._backend.timeout)
        except Exception as error:
            lost = f"the Dask scheduler at {self._backend.address} has stopped answering"
            raise RunError(f"{lost}. {CARRY_ON}") from error

    def _describe_scheduler(self, waited: str) -> str:
        return f"waited {waited} for an answer from the Dask scheduler at {self._backend.address}"

    def _remove_gone(self, present: Mapping[str, int]) -> None:
        self._refused = {each: why for each, why in self._refused.items() if each in present}
        for remote in list(self._remotes):
            if not remote.is_alive():
                self._remotes.remove(remote)
                if remote.refusal is None:
                    self._losses += 1
                elif remote.address not in self._refused:
                    self._refused[remote.address] = remote.refusal
                    self._warn(f"the Dask worker {remote.address} is refused: {remote.refusal}")
            elif remote.address not in present:
                remote.cancel()

    def _start_workers(self, payload: Future, threads: Mapping[str, int], pool: Pool) -> None:
        free = {
            address: count for address, count in threads.items() if address not in self._refused
        }
        for remote in self._remotes:
            free[remote.address] = free.get(remote.address, 0) - 1
        addresses = [address for address, count in free.items() for _ in range(count)]
        for address in addresses[: min(self._most_workers, pool.size) - len(self._remotes)]:
            self._remotes.append(_RemoteWorker(address, payload, pool))
            self._remotes[-1].start()
        self._peak = max(self._peak, len(self._remotes))

    def _check_progress(self, progress: int) -> None:
        if progress > self._progress:
            self._progress, self._losses = progress, 0
        if self._losses > DEATHS * self._peak:
            raise RunError(
                "Dask workers keep dying before they answer, perhaps for lack of memory. "
                f"{CARRY_ON}"
            )

    def _check_available(self, threads: Mapping[str, int], *, started: bool) -> None:
        cluster = f"the Dask cluster at {self._backend.address}"
        if any(address not in self._refused for address in threads):
            self._last_available, self._said_unavailable = monotonic(), False
        elif threads and not started:
            raise RunError(f"every worker of {cluster} is refused: {self._refused.popitem()[1]}")
        elif monotonic() - self._last_available > self._backend.timeout:
            raise RunError(
                f"{cluster} has had no worker to play on for {self._backend.timeout} s "
                f"(backend.timeout). {CARRY_ON}"
            )
        elif monotonic() - self._last_available > SILENT_SECONDS and not self._said_unavailable:
            self._said_unavailable = True
            limit = duration(self._backend.timeout)
            self._warn(f"waiting up to {limit} (backend.timeout) for a worker to join {cluster}")


class _RemoteWorker(threading.Thread):
    """Opens a slot on one Dask worker, and relays the pool's requests to it."""

    def __init__(self, address: str, payload: Future, pool: Pool) -> None:
        super().__init__(name=THREAD_NAME, daemon=True)
        self.address = address
        self.refusal: str | None = None
        self._payload, self._pool = payload, pool
        self._slot: Future | None = None
        self._awaited: Future | None = None

    def run(self) -> None:
        # Local functions travel by value, so the scheduler needs no drop7, and a worker that
        # lacks it says so.
        def open_slot(source: str, payload: bytes) -> Any:
            from experiments.workers.remote import Slot

            return Slot(source, payload)

        try:
            self._slot = self._submit("slot", open_slot, json.dumps(IMPORTED_SOURCE), self._payload)
            with self._pool.waits.waiting("start", self._describe_start):
                self._call("ready", lambda slot: None)
            self._pool.employ(self, f"on the Dask worker {self.address}, ")
        except WorkerLost:
            pass
        except Exception as error:
            known = isinstance(error, RunError)
            self.refusal = str(error) if known else f"it cannot load drop7 ({error})"
        finally:
            self._slot = self._awaited = None

    def whereabouts(self) -> str:
        return f"on the Dask worker {self.address}. If that worker is frozen, {_FROZEN}"

    def _describe_start(self, waited: str) -> str:
        return f"waited {waited} for play to start {self.whereabouts()}"

    def ask(self, request: Any) -> Any:
        packed = pickle.dumps(request)
        answer = self._call("request", lambda slot, each: slot and slot.ask(each), packed)
        if answer is None:  # all that is left of the slot is a copy
            raise WorkerLost
        return pickle.loads(answer)

    def cancel(self) -> None:
        """Stop waiting: Dask would wait for good for a worker at this address to come back."""
        if awaited := self._awaited:
            awaited.cancel()

    def _call(self, name: str, function: Callable[..., Any], *arguments: bytes) -> Any:
        try:
            self._awaited = self._submit(name, function, self._slot, *arguments)
            return self._awaited.result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise WorkerLost from error

    def _submit(self, name: str, function: Callable[..., Any], *arguments: Any) -> Future:
        client = self._payload.client
        return client.submit(function, *arguments, key=_key(name), workers=[self.address])


def _key(name: str) -> str:
    return f"drop7_{name}-{uuid4().hex}"
