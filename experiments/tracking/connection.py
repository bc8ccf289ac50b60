"""A command's line to the process that runs MLflow.

On a thread, MLflow's seconds of importing would hold the GIL against the games, and a call that
hangs could not be stopped.
"""

import contextlib
import json
import queue
import shlex
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.tracking.store import (
    PYTHON_MODULE,
    locate_store,
    mlflow_environment,
    without_passwords,
)
from experiments.tracking.view import DEFAULT_PORT

_PATIENCE_SECONDS = 300  # for one answer; a new database on a busy machine can take a minute
_GRACE_SECONDS = 1.0  # to mark open runs as killed; failing that, the next command does


@dataclass(frozen=True)
class Link:
    url: str
    command: str | None  # starts the UI that `url` points at; None for a tracking server


class Connection:
    """Calls methods of a `Recorder`. The process starts with the first `send`.

    No method raises for a fault. It goes to `on_fault`, once, and possibly on another thread.
    """

    def __init__(
        self,
        results_dir: Path,
        uri: str | None,
        on_fault: Callable[[str], None],
        *,
        syncing: bool = False,
    ) -> None:
        self._results_dir, self._uri = Path(results_dir).absolute(), uri
        self.store = locate_store(self._results_dir, uri)
        self.faults: list[str] = []
        self.disk_full = False
        self._on_fault = on_fault
        self._process: subprocess.Popen[str] | None = None
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._unsent: list[object] = [
            {"results_dir": str(self._results_dir), "uri": uri, "syncing": syncing}
        ]
        self._unanswered = 0
        self._stopped = False

    def queue(self, method: str, *arguments: object) -> None:
        self._unsent.append([method, arguments])

    def ask(self, method: str, *arguments: object) -> Any:
        self.queue(method, *arguments)
        return self.wait()

    def send(self) -> None:
        messages, self._unsent = self._unsent, []
        if self._stopped:
            return
        try:
            process = self._process or self._start()
        except OSError as error:
            self._stopped = True
            self._report(str(error))
            return
        assert process.stdin
        self._unanswered += len(messages)
        with contextlib.suppress(BrokenPipeError):  # it has ended, which `_listen` reports
            process.stdin.writelines(json.dumps(message) + "\n" for message in messages)
            process.stdin.flush()

    def wait(self) -> Any:
        """Send all that is queued. Gives the result of the last call, or None after a fault."""
        self.send()
        answer = None
        while self._unanswered and not self._stopped:
            try:
                answer = self._answers.get(timeout=_PATIENCE_SECONDS)
            except queue.Empty:
                answer = None
                self._report(f"no answer in {_PATIENCE_SECONDS} seconds")
            self._unanswered -= 1
            if answer is None:
                self.close()
        return answer.get("result") if answer else None

    def close(self) -> None:
        """Stop at once. Runs that are still open are marked as killed."""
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
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def link(self, path: str | None) -> Link | None:
        if path is None:
            return None
        if self.store.is_server:
            return Link(self.store.address + path, None)
        return Link(f"http://127.0.0.1:{DEFAULT_PORT}{path}", self.command("ui"))

    def command(self, name: str) -> str:
        """`drop7 NAME`, with the settings that lead it to these runs and this store."""
        words = ["drop7", name]
        if self._results_dir != Path("results").resolve():
            words.append(f"results_dir={self._results_dir}")
        if self._uri:
            words.append(f"tracking.uri={without_passwords(self._uri)}")
        return shlex.join(words)

    def _start(self) -> subprocess.Popen[str]:
        self._process = subprocess.Popen(
            [*PYTHON_MODULE, "experiments.tracking.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=mlflow_environment(),
            start_new_session=True,  # Ctrl-C is for the command, which then calls `close`
        )
        threading.Thread(target=self._listen, args=[self._process], daemon=True).start()
        return self._process

    def _listen(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        try:
            answer: dict[str, Any] = {}
            with process.stdout as lines:
                for answer in map(json.loads, lines):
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
            self._on_fault(f"MLflow tracking to {self.store.address} failed: {fault}")
