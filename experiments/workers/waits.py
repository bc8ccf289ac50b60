"""Tells the user what a run is waiting for, whenever a wait is long. It never changes a game."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from drop7.compiling import last_compiled

SILENT_SECONDS = 15.0
BACKOFF = 4  # each later warning on a subject needs a wait this many times as long

Describe = Callable[[str], str]  # a sentence, given how long the wait has been


class Waits:
    """Any thread notes its waits, and one thread asks which are overdue."""

    def __init__(self) -> None:
        self._current: dict[object, tuple[str, float, Describe]] = {}
        self._patience: dict[str, float] = {}  # seconds, by subject

    @contextmanager
    def waiting(self, subject: str, describe: Describe) -> Iterator[None]:
        """Note a wait. Those on one `subject` share their warnings, so 64 slow workers make one."""
        token = object()
        self._current[token] = subject, monotonic(), describe
        try:
            yield
        finally:
            del self._current[token]

    def overdue(self) -> Iterator[str]:
        """Yield a warning for each subject that has been waited for too long."""
        for subject, began, describe in self._current.copy().values():
            seconds = monotonic() - max(began, last_compiled())  # compiling has its own message
            if seconds > self._patience.get(subject, SILENT_SECONDS):
                self._patience[subject] = BACKOFF * seconds
                yield describe(duration(seconds))


def duration(seconds: float) -> str:
    """Write a length of time roughly, as in "3 hours"."""
    for unit, size in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"
