"""Hands views to the process that runs MLflow. A fault there costs a warning, and stops no work.

A thread would not do: MLflow's seconds of importing would hold the GIL against the games, and a
call that hangs could not be stopped.
"""

import json
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

from experiments.config import library
from experiments.errors import RunError
from experiments.reports.view import View
from experiments.storage.record import Warn, results_folder
from experiments.tracking.entry import Entry, description, entries_of
from experiments.tracking.store import (
    DEFAULT_PORT,
    DISK_FULL,
    HOST,
    PYTHON_MODULE,
    Store,
    locate_store,
    mlflow_environment,
)
from experiments.tracking.ui import DESCRIPTION_FILE
from experiments.utils.files import CONF
from experiments.utils.text import printable

if TYPE_CHECKING:
    from experiments.config.schema import Site

TIMEOUT_SECONDS = 180  # for MLflow to log one run; a new database on a busy machine takes a minute
_NOTICE_SECONDS = 30  # of waiting, before the user is told
_GRACE_SECONDS = 2.0  # to mark open runs as killed; failing that, the next command does


class Link(NamedTuple):
    """The address of a page in MLflow's UI."""

    url: str
    command: str | None  # starts the UI that `url` points at; None for a tracking server


class Tracker:
    """Logs views to MLflow, inside a `with` block. Runs that it leaves open end as KILLED.

    Args:
        store: Where to log. None logs nothing.
        warn: Told of each fault once, possibly on another thread.
        experiment: The MLflow experiment of new runs. The default is each view's own.
        one_core: Let MLflow work only while the command waits for it, and not beside the games.
        synced: Given by `drop7 sync`, to be told what became of each folder, by name. A result
            then counts as logged in any experiment, and one that was deleted stays so.

    Attributes:
        faults: Those that it has warned of.
    """

    def __init__(
        self,
        store: Store | None,
        warn: Warn,
        experiment: str = "",
        *,
        one_core: bool = False,
        synced: Callable[[str, str], None] | None = None,
    ) -> None:
        self._store, self._warn, self._experiment = store, warn, experiment
        self._one_core, self._synced = one_core, synced
        self.faults: list[str] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._done = threading.Semaphore(0)  # released for each message that has been dealt with
        self._pending = 0
        self._page: str | None = None
        self._is_over = store is None
        self._send((store, synced is not None))

    def __enter__(self) -> Self:
        if not self._one_core:
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._unsent.put(None)
        if self._process:
            try:
                self._process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_GRACE_SECONDS)
            finally:  # after a second Ctrl-C too
                self._process.kill()
                self._process.wait()

    def log(self, view: View) -> None:
        """Bring the run of a `view` up to date, with its parent and its children."""
        if self._is_over or not view.tracked:
            return
        entries: list[Entry] = []
        files = {}
        try:
            for entry in entries_of(view, self._experiment or _default(view.tracked.experiment)):
                if entries:  # a part, which MLflow logs while the charts of the whole are drawn
                    self._send(entries.pop())
                entries.append(entry)
            for name, content in view.tracked.files() if view.status != "running" else ():
                files[name] = content
        except Exception as error:  # whatever it is, the job's result matters more
            self._fault(f"{view.name} cannot be shown whole: {error!r}")
        if files:
            files[DESCRIPTION_FILE] = description(view).encode()
            entries[-1] = replace(entries[-1], files=files)
        for entry in entries:
            self._send(entry)
        if self._one_core:
            self._one_core = self._wait(_NOTICE_SECONDS)  # if it is stuck, the games go on

    def log_all(self, views: Sequence[View]) -> None:
        """Log saved `views`, the latest last. A part is logged as its whole shows it."""
        shown = {child.folder for view in views for child in view.children} - {None}
        for view in sorted(views, key=_ended):
            if view.folder not in shown:
                self.log(view)

    def finish(self) -> Link | None:
        """Wait until all is logged, for a limited time, and return the link to the latest result.

        Raises:
            RunError: The disk is full, which the next command's games would not survive.
        """
        if not (store := self._store):
            return None
        if not self._wait(_NOTICE_SECONDS):
            waiting = f"Waiting for MLflow to log to {store.address}. Ctrl-C loses no result."
            print(printable(waiting), file=sys.stderr, flush=True)
            if not self._wait(TIMEOUT_SECONDS - _NOTICE_SECONDS):
                self._fault(f"MLflow logged nothing for {TIMEOUT_SECONDS} seconds")
        self.__exit__()
        if DISK_FULL in self.faults:
            raise RunError(f"the disk of {store.address} is full. {_advice(store)}")
        if self._page and store.is_server:
            return Link(store.address + self._page, None)
        local = f"http://{HOST}:{DEFAULT_PORT}{self._page}"
        return Link(local, store.command("ui")) if self._page else None

    def _send(self, message: object) -> None:
        self._unsent.put(pickle.dumps(message))
        self._pending += 1

    def _wait(self, seconds: int) -> bool:
        """Wait until nothing is pending. Returns False if one message takes this many `seconds`."""
        self._start()
        waited = 0  # counted, since a clock runs on during Ctrl-Z
        while self._pending and not self._is_over and waited < seconds:
            if self._done.acquire(timeout=1):
                self._pending, waited = self._pending - 1, 0
            else:
                waited += 1
        return waited < seconds

    def _start(self) -> None:
        if self._process or self._is_over:
            return
        try:
            self._process = subprocess.Popen(
                [*PYTHON_MODULE, "experiments.tracking.process"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=mlflow_environment(),
                start_new_session=True,  # Ctrl-C is for the command, which then stops it
            )
        except OSError as error:
            self._is_over = True
            self._fault(str(error))
            return
        for task in (self._write, self._listen):
            threading.Thread(target=task, args=[self._process], daemon=True).start()

    def _write(self, process: subprocess.Popen[bytes]) -> None:
        """Feed the process. This runs on a thread, because a full pipe blocks its writer."""
        assert process.stdin
        with suppress(OSError), process.stdin as pipe:  # `_listen` reports its end
            for message in iter(self._unsent.get, None):
                pipe.write(message)
                pipe.flush()

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        """Read the process's report on each message, on a thread."""
        assert process.stdout
        try:
            with process.stdout as lines:
                for report in map(json.loads, lines):
                    self._page = report.get("page") or self._page
                    if "fault" in report:
                        self._fault(report["fault"])
                    elif self._synced and report.get("folder"):
                        self._synced(report["folder"], report["change"])
                    if report.get("fatal"):
                        return
                    self._done.release()
            if not self._is_over:
                self._fault(f"its process ended with status {process.wait()}")
        finally:
            self._is_over = True
            self._done.release()

    def _fault(self, fault: str) -> None:
        if self._store and fault not in self.faults:
            self.faults.append(fault)
            failed = f"MLflow tracking to {self._store.address} failed: {fault}"
            self._warn(f"{failed}. {_advice(self._store)}")


def tracker_for(site: "Site", warn: Warn) -> Tracker:
    """Return the tracker of a job that is done at a `site`."""
    tracking, results_dir = site.tracking, results_folder(str(site.results_dir))
    store = locate_store(results_dir, tracking.uri) if tracking.enabled else None
    return Tracker(store, warn, tracking.experiment, one_core=site.workers == 1)


def _ended(view: View) -> float:
    if view.tracked and view.tracked.ended:
        return view.tracked.ended.timestamp()
    return view.folder.stat().st_mtime if view.folder else 0


def _default(saved: str) -> str:
    """Return the experiment that the user chose for a result, or else today's default."""
    for command in (file.stem for file in CONF.glob("*.yaml")):
        if saved == library.shipped_experiment_name(command):
            return library.defaults(command)["tracking"]["experiment"]
    return saved


def _advice(store: Store) -> str:
    sync = store.command("sync")
    return f"No result is lost; once this is mended, `{sync}` logs what is missing."
