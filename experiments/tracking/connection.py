"""Starts the process that runs MLflow, sends it calls, and watches that it makes progress.

A thread would not do: MLflow's seconds of importing would hold the GIL against the games, and a
call that hangs could not be stopped.
"""

import contextlib
import json
import queue
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from experiments.tracking.settings import DEFAULT_PORT
from experiments.tracking.store import PYTHON_MODULE, locate_store, mlflow_environment, redact
from experiments.utils.text import printable

# The process is idle while it neither answers nor computes: it is stopped, or waits for another.
_NOTICE_SECONDS = 5  # of idling, before the user is told
_IDLE_SECONDS = 60  # before a command gives up; `drop7 sync` waits for _ANSWER_SECONDS
_BUSY_NOTICE_SECONDS = 30
_ANSWER_SECONDS = 300  # for one answer; a new database on a busy machine can take a minute
_GRACE_SECONDS = 1.0  # to mark open runs as killed; failing that, the next command does

Method = Literal["use_experiment", "begin_sweep", "log_folder", "end_sweep", "latest_page"]


@dataclass(frozen=True)
class Link:
    """The address of a page in MLflow's UI."""

    url: str
    command: str | None  # starts the UI that `url` points at; None for a tracking server


class Connection:
    """Calls the methods of a `Recorder` in another process, which starts with the first `send`.

    No method raises for a fault. Only `wait` and `ask` block, for a limited time, and they explain
    a long wait on stderr.

    Args:
        results_dir: Holds the folders to log.
        uri: MLflow's tracking URI, if the user gave one.
        warn: Told of each fault once, possibly on another thread.
        syncing: True for `drop7 sync`; see `Recorder`.
    """

    def __init__(
        self, results_dir: Path, uri: str | None, warn: Callable[[str], None], syncing: bool = False
    ) -> None:
        self._results_dir, self._uri = Path(results_dir).absolute(), uri
        self.store = locate_store(self._results_dir, uri)
        self.faults: list[str] = []
        self.disk_full = False
        self._warn = warn
        self._process: subprocess.Popen[str] | None = None
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._unsent: list[object] = [[str(self._results_dir), uri, syncing]]
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._unanswered = self._idle_seconds = 0
        self._idle_limit = _ANSWER_SECONDS if syncing else _IDLE_SECONDS
        self._waiting_for: str | None = None
        self._stopped = False

    def queue(self, method: Method, *arguments: object) -> None:
        """Keep a call until the next `send`."""
        self._unsent.append([method, arguments])

    def ask(self, method: Method, *arguments: object) -> Any:
        """Make a call and return its result, or None after a fault."""
        self.queue(method, *arguments)
        return self.wait()

    def send(self) -> None:
        """Send the queued calls, without waiting for their answers."""
        messages, self._unsent = self._unsent, []
        if self._stopped:
            return
        try:
            self._process = self._process or self._start()
        except OSError as error:
            self._stopped = True
            self._report(str(error))
            return
        self._unanswered += len(messages)
        self._lines.put("".join(json.dumps(message) + "\n" for message in messages))

    def wait(self, *, only_while_working: bool = False) -> Any:
        """Send the queued calls, and return the result of the last one, or None after a fault.

        With `only_while_working`, return early if the process is idle. The calls stay pending.
        """
        self.send()
        answer, silent, waited = None, 0, 0  # counted, since a clock runs on during Ctrl-Z
        while self._unanswered and not self._stopped:
            if only_while_working and self._is_idle and self._answers.empty():
                return None
            try:
                answer = self._answers.get(timeout=1)
            except queue.Empty:
                answer, silent, waited = None, silent + 1, waited + 1
                self._idle_seconds += 1
                self._explain_wait(waited, only_while_working)
                if self._idle_seconds >= self._idle_limit or silent >= _ANSWER_SECONDS:
                    self._report(f"waited {silent} seconds in vain for {self._awaited}")
                    self.close()
                continue
            self._unanswered, silent = self._unanswered - 1, 0
            if answer is None:
                self.close()
        return answer.get("result") if answer else None

    @property
    def _is_idle(self) -> bool:
        return self._idle_seconds >= _NOTICE_SECONDS

    @property
    def _awaited(self) -> str:
        assert self._process
        return self._waiting_for or f"an answer from MLflow's process ({self._process.pid})"

    def _explain_wait(self, waited: int, playing_on: bool) -> None:
        if self._idle_seconds == _NOTICE_SECONDS and playing_on:
            notice = f"Playing on, without waiting for {self._awaited}."
        elif self._idle_seconds == _NOTICE_SECONDS or (self._is_idle and waited == 1):
            notice = (
                f"Waiting up to {self._idle_limit} seconds for {self._awaited}. Ctrl-C loses no "
                f"result: `{self.command('sync')}` logs what is missing."
            )
        elif waited == _BUSY_NOTICE_SECONDS and not self._is_idle:
            notice = f"MLflow is still logging to {self.store.address}."
        else:
            return
        print(printable(notice), file=sys.stderr, flush=True)

    def close(self) -> None:
        """Stop the process at once. Runs that are still open are marked as killed."""
        self._stopped = True
        if self._process is None:
            return
        try:
            self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
        finally:  # after a second Ctrl-C too
            self._process.kill()
            self._process.wait()
            self._lines.put(None)

    def link(self, path: str | None) -> Link | None:
        """Return the link to a path in the UI, or None if there is no path."""
        if path and self.store.is_server:
            return Link(self.store.address + path, None)
        return Link(f"http://127.0.0.1:{DEFAULT_PORT}{path}", self.command("ui")) if path else None

    def command(self, name: Literal["ui", "sync"]) -> str:
        """Return `drop7 NAME` for these runs and this store. It is right from any folder."""
        words = ["drop7", name, f"results_dir={self._results_dir}"]
        database = self.store.database
        if self._uri and not database:
            words.append(f"tracking.uri={redact(self._uri)}")
        elif database and (self._uri or database != self._results_dir / "mlflow.db"):
            words.append(f"tracking.uri=sqlite:///{quote(database.as_posix())}")
        return shlex.join(words)

    def _start(self) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [*PYTHON_MODULE, "experiments.tracking.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=mlflow_environment(),
            start_new_session=True,  # Ctrl-C is for the command, which then calls `close`
        )
        for task in (self._write, self._listen):
            threading.Thread(target=task, args=[process], daemon=True).start()
        return process

    def _write(self, process: subprocess.Popen[str]) -> None:
        """Feed the process. This runs on a thread, because a full pipe blocks its writer."""
        assert process.stdin
        with contextlib.suppress(OSError), process.stdin as pipe:  # `_listen` reports its end
            for lines in iter(self._lines.get, None):
                pipe.write(lines)
                pipe.flush()

    def _listen(self, process: subprocess.Popen[str]) -> None:
        """Read the process's answers and heartbeats, on a thread."""
        assert process.stdout
        try:
            answer: dict[str, Any] = {}
            with process.stdout as lines:
                for message in map(json.loads, lines):
                    if "waiting_for" in message:
                        self._waiting_for = message["waiting_for"]
                        continue
                    self._idle_seconds = 0
                    if "working" in message:
                        continue
                    answer = message
                    if "fault" in answer:
                        self.disk_full |= answer["disk_full"]
                        self._report(answer["fault"])
                    self._answers.put(answer)
            if not self._stopped and "fault" not in answer:
                self._report(f"its process ended with status {process.wait()}")
        finally:
            self._answers.put(None)

    def _report(self, fault: str) -> None:
        if fault not in self.faults:
            self.faults.append(fault)
            self._warn(f"MLflow tracking to {self.store.address} failed: {fault}")
