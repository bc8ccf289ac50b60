"""Shows a training in the terminal: a progress bar, and a line for each lap (iteration)."""

from time import monotonic
from typing import Any, Self

from experiments.cli.terminal.display import Display
from experiments.reports.console import make_console
from experiments.utils.text import clock, number

_WIDTHS = {"lap": 3, "samples": 13, "score": 9, "incumbent": 9, "lower bound": 11, "": 8}


class TrainingDisplay(Display):
    """Prints a table of laps as they finish, and a progress bar between them.

    Args:
        as_json: Print the table on standard error, to leave standard output for JSON.
    """

    def __init__(self, *, as_json: bool = False) -> None:
        super().__init__()
        self._results = self._messages if as_json else make_console()
        self._first: tuple[float, float] | None = None  # time and progress

    def __enter__(self) -> Self:
        self._row(*_WIDTHS)
        return super().__enter__()

    def advanced(self, progress: float, samples: int) -> None:
        """Show the share of the training that is done, from 0 to 1, and the time left."""
        status = f"{progress:.0%}, {samples:,} samples"
        if self._first and progress > self._first[1]:
            pace = (monotonic() - self._first[0]) / (progress - self._first[1])
            status += f", {clock(pace * (1 - progress))} left"
        elif samples:  # compiling says nothing of the time left
            self._first = self._first or (monotonic(), progress)
        self._show_progress(progress, status)

    def lap(self, report: dict[str, Any]) -> None:
        """Print a finished lap's row, and below it the metrics of each ranker."""
        self._clear_progress()
        self._row(
            *(number(report[key]) for key in ("lap", "samples", "mean_score", "incumbent_score")),
            number(report["lower"], signed=True),
            "replaces" if report["replaced"] else "no gain",
        )
        for ranker in dict.fromkeys(key.rpartition("/")[0] for key in report if "/" in key):
            scores = (
                f"{key.rpartition('/')[2]} {number(value, 0 if abs(value) >= 100 else 3)}"
                for key, value in report.items()
                if key.startswith(f"{ranker}/")
            )
            self._results.print(f"     {ranker}: {', '.join(scores)}")

    def _row(self, *cells: str) -> None:
        pairs = zip(cells, _WIDTHS.values(), strict=True)
        self._results.print("  ".join(cell.rjust(width) for cell, width in pairs).rstrip())
