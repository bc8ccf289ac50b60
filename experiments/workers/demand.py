"""Tells an adaptive Dask cluster that a run could use more workers.

Dask sizes such a cluster by the tasks that wait, but a run gives each thread one task at a time. So
it also keeps placeholder tasks waiting. They ask for a resource that no worker has, and never run.
"""

from math import ceil
from uuid import uuid4

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, Future

MOST_NEW_THREADS = 256  # asked for at a time


class Demand:
    """The placeholder tasks of one `client`."""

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
        if more := range(count - len(self._placeholders)):
            keys = [f"drop7_wanted-{uuid4().hex}" for _ in more]
            self._placeholders += self._client.map(int, more, key=keys, resources={"drop7": 1})
