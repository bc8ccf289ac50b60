"""Runs an external program and exchanges lines with it, under time limits."""

import os
import selectors
import shlex
import signal
import subprocess
import sys
import weakref
from collections import deque
from contextlib import suppress
from time import monotonic

MAX_LINE_BYTES = 1 << 20
EXIT_SECONDS = 1.0  # the wait for a program that should be ending
_QUOTED_BYTES = 400

# Workers are killed outright, and so may any process be. This leads the program's process group,
# and kills the group when its own input closes, which the owner's death brings about too.
_GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"


class EngineError(RuntimeError):
    """Raised when an external program breaks the protocol. The message is for the user."""


class Program:
    """A running program. It ends on `kill`, or with this object or this process at the latest.

    Args:
        words: The program and its arguments.
        quit_line: The line that asks it to exit.

    Attributes:
        owner: The process that started it. A forked copy leaves the program alone.
    """

    def __init__(self, words: list[str], quit_line: str) -> None:
        self._name = shlex.join(words)
        self.owner = os.getpid()
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        self._guard = subprocess.Popen(
            [sys.executable, "-IS", "-c", _GUARD],
            stdin=pipe,
            stdout=null,
            stderr=null,
            process_group=0,
        )
        try:
            self._process = subprocess.Popen(
                words, 0, stdin=pipe, stdout=pipe, stderr=pipe, process_group=self._guard.pid
            )
        except OSError as error:
            self._guard.communicate()
            raise EngineError(f"`{self._name}` cannot be started: {error.strerror}") from None
        self._end = weakref.finalize(self, _end, self.owner, self._guard, self._process, quit_line)
        streams = self._process.stdin, self._process.stdout, self._process.stderr
        self._input, self._output, self._errors = (each.fileno() for each in streams if each)
        os.set_blocking(self._input, False)
        self._selector = selectors.PollSelector()
        for stream in (self._output, self._errors):
            self._selector.register(stream, selectors.EVENT_READ)
        self._lines: deque[bytes] = deque()
        self._unfinished = self._last_output = self._last_errors = b""

    def send(self, text: str) -> None:
        """Send `text`, of a few short lines. Raise `EngineError` if the program is not reading."""
        try:
            os.write(self._input, f"{text}\n".encode())
        except BlockingIOError:
            raise self.error("does not read its input") from None
        except BrokenPipeError:
            pass  # it has gone, and `line` will say how

    def line(self, deadline: float) -> str | None:
        """Return the program's next line of output. Raise `EngineError` if it has exited.

        Args:
            deadline: When to give up and return None, on the clock of `time.monotonic`.
        """
        while not self._lines:
            if self._output not in self._selector.get_map():
                raise self._exit_error()
            if (left := deadline - monotonic()) <= 0:
                return None
            # A child of the program may keep the output open after the program has gone.
            if not self._read(min(left, EXIT_SECONDS)) and self._process.poll() is not None:
                self._read(0)
                if not self._lines:
                    raise self._exit_error()
        return self._pop_line()

    def lines_so_far(self) -> list[str]:
        """Return the lines that the program has printed and nobody has read, without waiting."""
        self._read(0)
        return [self._pop_line() for _ in range(len(self._lines))]

    def error(self, problem: str) -> EngineError:
        """Return an error that states `problem`, and quotes the end of the program's output."""
        ends = {"output": self._last_output, "standard error": self._last_errors}
        quotes = [
            f"\nits {stream} ends: {text.decode(errors='replace').strip()!r}"
            for stream, text in ends.items()
            if text.strip()
        ]
        return EngineError(f"`{self._name}` {problem}{''.join(quotes)}")

    def kill(self) -> None:
        """End the program and its children at once."""
        if self._end.detach():
            _end(self.owner, self._guard, self._process, None)

    def _pop_line(self) -> str:
        return self._lines.popleft().decode("utf-8-sig", errors="replace")

    def _read(self, seconds: float) -> bool:
        ready = self._selector.select(seconds)
        for stream, _ in ready:
            if not (data := os.read(stream.fd, 1 << 16)):
                self._selector.unregister(stream.fd)
            elif stream.fd == self._errors:
                self._last_errors = (self._last_errors + data)[-_QUOTED_BYTES:]
            else:
                self._last_output = (self._last_output + data)[-_QUOTED_BYTES // 4 :]
                *lines, self._unfinished = (self._unfinished + data).split(b"\n")
                self._lines += lines
        if len(self._unfinished) > MAX_LINE_BYTES:
            raise self.error(f"printed over {MAX_LINE_BYTES:,} bytes without ending the line")
        return bool(ready)

    def _exit_error(self) -> EngineError:
        try:
            status = self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            return self.error("closed its output")
        self._read(0)
        if status < 0:
            return self.error(f"was killed by signal {-status} ({signal.strsignal(-status)})")
        return self.error(f"exited with status {status}")


def _end(
    owner: int,
    guard: subprocess.Popen[bytes],
    process: subprocess.Popen[bytes],
    quit_line: str | None,
) -> None:
    if os.getpid() != owner:  # a forked copy: the program is still the parent's
        return
    with guard, process:  # closes their pipes, and waits for them
        try:
            if quit_line and process.stdin:
                with suppress(OSError, subprocess.TimeoutExpired):
                    process.stdin.write(f"{quit_line}\n".encode())
                    process.stdin.close()
                    process.wait(EXIT_SECONDS)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(guard.pid, signal.SIGKILL)
            process.kill()  # in case it has left the group
