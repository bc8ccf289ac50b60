"""A training as the terminal shows it: a progress bar, and a line for each lap."""

from time import monotonic
from typing import Any, Self

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from drop7.compiling import on_compile
from experiments.cli.terminal.callback import COMPILING, PLAIN_LINE_SECONDS
from experiments.cli.terminal.console import make_console
from experiments.utils.text import clock, number, printable

_WIDTHS = {"lap": 3, "samples": 13, "score": 9, "incumbent": 9, "lower bound": 11, "": 8}


class TrainingDisplay:
    def __init__(self) -> None:
        self._messages, self._results = make_console(stderr=True), make_console()
        self._bar: Live | None = None
        self._first: tuple[float, float] | None = None  # time and progress
        self._last_line = monotonic()

    def __enter__(self) -> Self:
        on_compile(lambda: self.say(COMPILING))
        self._row(*_WIDTHS)
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_bar()

    def advanced(self, progress: float, samples: int) -> None:
        status = f"{progress:.0%}, {samples:,} samples"
        if self._first and progress > self._first[1]:
            pace = (monotonic() - self._first[0]) / (progress - self._first[1])
            status += f", {clock(pace * (1 - progress))} left"
        elif samples:  # compiling says nothing of the time left
            self._first = self._first or (monotonic(), progress)
        if self._messages.is_interactive:
            if self._bar is None:
                self._bar = Live(console=self._messages, auto_refresh=False, transient=True)
                self._bar.start()
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(1, progress, width=16), status)
            self._bar.update(line, refresh=True)
        elif monotonic() - self._last_line >= PLAIN_LINE_SECONDS:
            self._last_line = monotonic()
            self.say(status)

    def lap(self, report: dict[str, Any]) -> None:
        self._clear_bar()
        self._row(
            *(number(report[key]) for key in ("lap", "samples", "mean_score", "incumbent_score")),
            number(report["lower"], signed=True),
            "replaces" if report["replaced"] else "no gain",
        )
        for ranker in dict.fromkeys(key.rpartition("/")[0] for key in report if "/" in key):
            scores = (
                f"{key.rpartition('/')[2]} {value:.3f}"
                for key, value in report.items()
                if key.startswith(f"{ranker}/")
            )
            self._results.print(f"     {ranker}: {', '.join(scores)}")

    def say(self, message: str) -> None:
        self._messages.print(printable(message), soft_wrap=True)

    def _row(self, *cells: str) -> None:
        pairs = zip(cells, _WIDTHS.values(), strict=True)
        self._results.print("  ".join(cell.rjust(width) for cell, width in pairs).rstrip())

    def _clear_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
