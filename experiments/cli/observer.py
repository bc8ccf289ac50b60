"""Shows a job in the terminal: a progress bar and messages, and then each result or its JSON."""

import json
from time import monotonic
from typing import TYPE_CHECKING, Self

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from drop7.compiling import on_compile
from experiments.playing.observer import Observer
from experiments.reports.console import make_console, print_view
from experiments.reports.view import View
from experiments.storage.record import REPORT, Record
from experiments.utils.text import printable

if TYPE_CHECKING:
    from experiments.tracking import Link

_PLAIN_LINE_SECONDS = 15  # between progress lines, where there is no terminal to redraw


class Terminal(Observer):
    """Prints results on standard output, and all else on standard error.

    Args:
        as_json: Print each result as lines of JSON, and nothing else on standard output.
    """

    def __init__(self, *, as_json: bool = False) -> None:
        self._as_json = as_json
        self._messages = make_console(stderr=True)
        self._results = self._messages if as_json else make_console()
        self._bar: Live | None = None
        self._last_line = monotonic()

    def __enter__(self) -> Self:
        on_compile(
            lambda: self.note("Compiling the kernels. This happens once, and takes a while.")
        )
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def progress(self, share: float, status: str, heading: str = "") -> None:
        """Redraw the bar. In a file or a pipe, print the status now and then instead."""
        if self._messages.is_interactive:
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(1, share, width=16), status)
            self._bar = self._bar or Live(
                console=self._messages, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.start()
            self._bar.update(Group(printable(heading), line) if heading else line, refresh=True)
        elif monotonic() - self._last_line >= _PLAIN_LINE_SECONDS:
            self._last_line = monotonic()
            self.note(f"{heading} {status}".strip())

    def note(self, message: str) -> None:
        """Print a message that stays on the screen."""
        self._messages.print(*map(printable, message.split("\n")), sep="\n", soft_wrap=True)

    def warn(self, message: str) -> None:
        """Print a warning on one line."""
        self.note(f"warning: {printable(message)}")

    def failed(self, label: str, error: Exception) -> None:
        """Print why a variant could not be finished."""
        self.__exit__()
        self.note(f"drop7: {printable(label)} failed: {error}")

    def saved(self, record: Record, view: View) -> None:
        """Print a whole result. A part of one, or one that is under way, gets a line."""
        self.__exit__()
        if self._as_json and view.status != "running":
            for line in record.json_lines():
                print(json.dumps(line), flush=True)
        elif view.parent or view.status == "running":
            if view.line:
                self.note(printable(view.line))
        else:
            print_view(view, self._results)
            place = f"Saved in {printable(str(record.folder))} (its {REPORT} has the full results)"
            self._results.print("", place, sep="\n", soft_wrap=True)

    def logged(self, link: "Link") -> None:
        """Say where to see the results in MLflow."""
        lead = (
            f"To see it in MLflow, start `{link.command}` and open" if link.command else "MLflow:"
        )
        self._results.print(printable(lead), link.url, sep="\n", soft_wrap=True)
