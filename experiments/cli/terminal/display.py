"""Shows a long command's progress bar and messages, on standard error."""

from time import monotonic
from typing import Self

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from drop7.compiling import on_compile
from experiments.reports.console import make_console
from experiments.utils.text import printable

_PLAIN_LINE_SECONDS = 15  # between progress lines, where there is no terminal to redraw


class Display:
    """Draws one progress bar, with messages above it. A `with` block clears the bar at its end."""

    def __init__(self) -> None:
        self._messages = make_console(stderr=True)
        self._bar: Live | None = None
        self._last_line = monotonic()

    def __enter__(self) -> Self:
        on_compile(lambda: self.say("Compiling the kernels. This happens once, and takes a while."))
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_progress()

    def say(self, message: str) -> None:
        """Print a message that stays on the screen."""
        self._messages.print(*map(printable, message.split("\n")), sep="\n", soft_wrap=True)

    def _show_progress(self, share: float, status: str, heading: str = "") -> None:
        """Redraw the bar. In a file or a pipe, print the status now and then instead."""
        if self._messages.is_interactive:
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(1, share, width=16), status)
            self._bar = self._bar or Live(
                console=self._messages, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.start()
            self._bar.update(Group(heading, line) if heading else line, refresh=True)
        elif monotonic() - self._last_line >= _PLAIN_LINE_SECONDS:
            self._last_line = monotonic()
            self.say(f"{heading} {status}".strip())

    def _clear_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
