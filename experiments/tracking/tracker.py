"""A command's handle on MLflow.

MLflow runs in a process of its own. On a thread, its seconds of importing would hold the GIL
against the games, and a call that hangs could not be stopped.
"""

import contextlib
import json
import queue
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from experiments.tracking.store import (
    PYTHON_MODULE,
    locate_store,
    mlflow_environment,
    without_passwords,
)
from experiments.tracking.view import DEFAULT_PORT

_PATIENCE_SECONDS = 300  # for one answer; a new database on a busy machine can take a minute
_GRACE_SECONDS = 1.5  # to mark an interrupted sweep as killed


@dataclass(frozen=True)
class Link:
    url: str
    command: str | None  # starts the UI that `url` points at; None for a tracking server


def _print_warning(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


class Tracker:
    """Logs finished run folders. No method raises for a tracking fault: it goes to `warn`.

    `warn` gets one line of plain text, possibly on another thread. With `beside_games=False`,
    MLflow works only while a method of this class waits for it, so the two need one core in all.
    """

    def __init__(
        self,
        results_dir: Path,
        *,
        uri: str | None = None,
        experiment: str = "drop7",
        warn: Callable[[str], None] = _print_warning,
        beside_games: bool = True,
    ) -> None:
        self._results_dir, self._uri = Path(results_dir).absolute(), uri
        self._store = locate_store(self._results_dir, uri)
        self._warn, self._beside_games = warn, beside_games
        self._process: subprocess.Popen[str] | None = None
        self._answers: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._unsent: list[object] = [
            {"results_dir": str(self._results_dir), "uri": uri, "experiment": experiment}
        ]
        self._unanswered = 0
        self._stopped = self._warned = False
        if beside_games:
            self._send()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def begin_sweep(self, sweep_id: str, name: str, swept_keys: Sequence[str]) -> None:
        """Runs logged from now on are its variants. The same id continues the same MLflow runs."""
        self._unsent.append(["begin_sweep", [sweep_id, name, list(swept_keys)]])
        if self._beside_games:
            self._send()

    def log_run(self, run_dir: Path) -> None:
        """Log a finished folder. Logging it again adds nothing."""
        self._log("log_run", run_dir)

    def log_training(self, folder: Path) -> None:
        """Log the laps that a training has finished, if they are not logged yet."""
        self._log("log_training", folder)

    def _log(self, method: str, folder: Path) -> None:
        self._unsent.append([method, [str(Path(folder).absolute())]])
        self._send()
        if not self._beside_games:
            self._wait()

    def finish(self, failed_variants: int = 0) -> Link | None:
        """Wait until all is logged, and stop. Gives the link to the table of results, if any."""
        self._unsent.append(["finish", [failed_variants]])
        self._send()
        path = self._wait()
        self.close()
        if path is None:
            return None
        if self._store.is_server:
            return Link(self._store.address + path, None)
        return Link(f"http://127.0.0.1:{DEFAULT_PORT}{path}", self._ui_command())

    def close(self) -> None:
        """Stop at once. A sweep that was not finished is marked as killed."""
        self._stopped = True
        if self._process is None:
            return
        self._process.terminate()
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()

    def _send(self) -> None:
        messages, self._unsent = self._unsent, []
        if self._stopped:
            return
        try:
            self._process = self._process or self._start()
        except OSError as error:
            self._stopped = True
            self._report(str(error))
            return
        assert self._process.stdin
        self._unanswered += len(messages)
        with contextlib.suppress(BrokenPipeError):  # it has ended, which `_listen` reports
            self._process.stdin.writelines(json.dumps(message) + "\n" for message in messages)
            self._process.stdin.flush()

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
        threading.Thread(target=self._listen, args=[process], daemon=True).start()
        return process

    def _listen(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        try:
            with process.stdout as lines:
                for answer in map(json.loads, lines):
                    if "fault" in answer:
                        self._report(answer["fault"])
                    self._answers.put(answer)
            if not self._stopped and not self._warned:
                self._report(f"its process ended with status {process.wait()}")
        finally:
            self._answers.put(None)

    def _wait(self) -> Any:
        """The result of the last message sent, or None after a fault."""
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

    def _report(self, fault: str) -> None:
        self._warned = True
        self._warn(
            f"MLflow tracking to {self._store.address} failed: {fault}. "
            "Run folders are not affected; the same command logs them once this is mended."
        )

    def _ui_command(self) -> str:
        words = ["drop7", "ui"]
        if self._uri:
            words.append(f"tracking.uri={without_passwords(self._uri)}")
        elif self._results_dir != Path("results").absolute():
            words.append(f"results_dir={self._results_dir}")
        return shlex.join(words)
