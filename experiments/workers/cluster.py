"""The backend of a Dask cluster, whose workers may come and go.

The parent keeps every request until it is answered, so a worker that dies costs that one request.
"""

import json
import pickle
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import suppress
from math import ceil
from time import monotonic
from typing import Any
from uuid import uuid4

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker

from experiments.config.schema import MAX_WORKERS, Site
from experiments.errors import RunError
from experiments.workers import kept
from experiments.workers.pool import (
    CARRY_ON,
    SILENT_SECONDS,
    STOP_SECONDS,
    THREAD_NAME,
    Pool,
    WorkerLost,
    long_wait,
    naming_deaths,
    unwrap,
)
from experiments.workers.process import pack
from experiments.workers.remote import IMPORTED_SOURCE

SLICE_SECONDS = 4.0  # a request costs the command and the scheduler about 3 ms of CPU each
CONNECT_SECONDS = 10
POLL_SECONDS = 1.0
DEATHS = 3  # for each worker, with no progress in between, before the policy is blamed
MOST_NEW_THREADS = 256  # asked of an adaptive cluster at a time
MOST_NEW_PLACEHOLDERS = 100  # at each poll, since thousands at once would hold up the requests


class _Connection:
    """A command's client, and its idle slots by their worker's address. `kept` makes it."""

    def __init__(self, address: str, timeout: float) -> None:
        self.idle: dict[str, list[Future]] = {}
        try:
            seconds = min(CONNECT_SECONDS, timeout)
            self.client = Client(address, timeout=seconds, set_as_default=False)
        except Exception as error:
            raise RunError(
                f"no Dask scheduler answers at {address} ({error}); "
                "start one with `dask scheduler`, or correct backend.address"
            ) from error
        # Handlers and requests may hold models, which are large and have no other way to travel.
        self._quiet = dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"})

    def close(self) -> None:
        """Hang up, whereupon the workers drop this command's slots."""
        with self._quiet, suppress(OSError):
            self.client.close(timeout=2)


class DaskBackend:
    """Runs a pool on the cluster that a `site` names, and `warn`s of workers that it refuses."""

    def __init__(self, site: Site, warn: Callable[[str], None]) -> None:
        self._backend, self._most_workers = site.backend, site.workers or MAX_WORKERS
        self._warn = warn
        self._remotes: list[_RemoteWorker] = []
        self._refused: dict[str, str] = {}  # why, by address
        self._last_available = monotonic()
        self._said_unavailable = False
        self._progress = self._losses = self._peak = 0

    def run(self, pool: Pool) -> None:
        connection = kept(_Connection, self._backend.address, self._backend.timeout)
        client, threads = connection.client, dict[str, int]()
        payload, demand = self._upload(client, pool), _Demand(client)
        try:
            while not pool.stop.is_set():
                threads = self._poll(client)
                self._remove_gone(threads)
                progress, unfinished = pool.counts()
                self._check_progress(progress)
                self._start_workers(connection, payload, threads, pool)
                demand.update(len(self._remotes), min(self._most_workers, unfinished))
                self._check_available(threads, started=progress > 0)
                pool.stop.wait(POLL_SECONDS)
        finally:
            demand.update(0, 0)
        for remote in self._remotes:
            remote.join(STOP_SECONDS)
        self._remove_gone(threads)  # for the last refusals

    def close(self) -> None:
        for remote in list(self._remotes):
            remote.cancel()

    def _upload(self, client: Client, pool: Pool) -> Future:
        """Once, and as a task: scattered data would be lost with the workers that hold it."""
        # Settings hold their models and a user's files, as they were when the command read them.
        payload = pack(pool.handler(SLICE_SECONDS))
        return client.submit(bytes, payload, key=_key("payload"))

    def _poll(self, client: Client) -> dict[str, int]:
        """Each worker's threads, by its address."""
        try:
            return client.nthreads(callback_timeout=self._backend.timeout)
        except Exception as error:
            lost = f"the Dask scheduler at {self._backend.address} has stopped answering"
            raise RunError(f"{lost}. {CARRY_ON}") from error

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

    def _start_workers(
        self, connection: _Connection, payload: Future, threads: Mapping[str, int], pool: Pool
    ) -> None:
        free = {
            address: count for address, count in threads.items() if address not in self._refused
        }
        for remote in self._remotes:
            free[remote.address] = free.get(remote.address, 0) - 1
        addresses = [address for address, count in free.items() for _ in range(count)]
        for address in addresses[: min(self._most_workers, pool.size) - len(self._remotes)]:
            idle = connection.idle.setdefault(address, [])
            self._remotes.append(_RemoteWorker(address, idle, payload, pool))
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
            self._warn(long_wait(f"a worker to join {cluster}"))


class _RemoteWorker(threading.Thread):
    """Relays a pool's requests to a slot on one Dask worker: one that is `idle`, or a new one."""

    def __init__(self, address: str, idle: list[Future], payload: Future, pool: Pool) -> None:
        super().__init__(name=THREAD_NAME, daemon=True)
        self.address, self.whereabouts = address, f"on the Dask worker {address}"
        self.refusal: str | None = None
        self._idle, self._payload, self._pool = idle, payload, pool
        self._slot = idle.pop() if idle else None
        self._awaited: Future | None = None

    def run(self) -> None:
        # Local functions travel by value, so the scheduler needs no drop7, and a worker that
        # lacks it says so.
        def open_slot(source: str) -> Any:
            from experiments.workers.remote import Slot

            return Slot(source)

        try:
            if self._slot is None:
                self._slot = self._submit("slot", open_slot, json.dumps(IMPORTED_SOURCE))
            with naming_deaths("started"):
                self._exchange(self._payload, is_handler=True)
            self._pool.employ(self, f"{self.whereabouts}, ")
            if not self._pool.errors:
                self._idle.append(self._slot)
        except WorkerLost:
            pass
        except Exception as error:
            known = isinstance(error, RunError)
            self.refusal = str(error) if known else f"it cannot load drop7 ({error})"
        finally:
            self._slot = self._awaited = None

    def ask(self, request: Any) -> Any:
        return self._exchange(pickle.dumps(request), is_handler=False)

    def cancel(self) -> None:
        """Stop waiting: Dask would wait for good for a worker at this address to come back."""
        if awaited := self._awaited:
            with suppress(OSError):
                awaited.cancel()

    def _exchange(self, message: bytes | Future, *, is_handler: bool) -> Any:
        def relay(slot: Any, message: bytes) -> bytes | None:
            return slot and slot.exchange(message, is_handler)

        try:
            self._awaited = self._submit("request", relay, self._slot, message)
            reply = self._awaited.result()
        except (CancelledError, KilledWorker, OSError) as error:
            raise WorkerLost from error
        if reply is None:  # all that is left of the slot is a copy
            raise WorkerLost
        return unwrap(pickle.loads(reply))

    def _submit(self, name: str, function: Callable[..., Any], *arguments: Any) -> Future:
        client = self._payload.client
        return client.submit(function, *arguments, key=_key(name), workers=[self.address])


class _Demand:
    """Tells an adaptive cluster that a pool could use more workers.

    Dask sizes such a cluster by the tasks that wait, but a pool gives each thread one task at a
    time. So it also keeps placeholders waiting, which ask for a resource that no worker has.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._placeholders: list[Future] = []
        # Dask wants a thread for each `target` seconds of work, and guesses a new task's length.
        target = parse_timedelta(dask.config.get("distributed.adaptive.target-duration"))
        guess = parse_timedelta(dask.config.get("distributed.scheduler.unknown-task-duration"))
        self._tasks_a_thread = target / guess

    def update(self, playing: int, usable: int) -> None:
        """Ask for twice the threads that are playing, but no more than are `usable`."""
        wanted = min(usable, playing + min(playing, MOST_NEW_THREADS))
        count = ceil(wanted * self._tasks_a_thread) if wanted > playing else 0
        del self._placeholders[count:]  # Dask forgets a task with its future
        if more := range(min(count - len(self._placeholders), MOST_NEW_PLACEHOLDERS)):
            keys = [f"drop7_wanted-{uuid4().hex}" for _ in more]
            self._placeholders += self._client.map(int, more, key=keys, resources={"drop7": 1})


def _key(name: str) -> str:
    return f"drop7_{name}-{uuid4().hex}"
