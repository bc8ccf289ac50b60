"""A job as the terminal shows it: a progress bar, then each run's report or its JSON."""

import json
from pathlib import Path
from time import monotonic
from typing import Self

from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from drop7.compiling import on_compile
from experiments.cli.terminal.console import make_console
from experiments.cli.terminal.ranking import Ranking
from experiments.cli.terminal.run_result import run_result
from experiments.config.load import Job, Variant
from experiments.errors import RunError
from experiments.playing.progress import Callback, Progress
from experiments.running.confirmation import confirming_command
from experiments.running.runner import Outcome
from experiments.storage.run_folder import Run
from experiments.utils.text import clock, number, printable, score_kind

COMPILING = "Compiling the kernels. This happens once, and takes a while."
PLAIN_LINE_SECONDS = 15  # between progress lines, where there is no terminal to redraw
LONG_RUN_SECONDS = 120  # with this much left, a user may want to stop and plan the run again


class TerminalCallback(Callback):
    """Use it in a `with` block, which clears the bar however the job ends."""

    def __init__(self, job: Job, *, as_json: bool = False) -> None:
        self._job = job
        self._as_json = as_json
        self._messages = make_console(stderr=True)
        self._results = self._messages if as_json else make_console()
        self._bar: Live | None = None
        self._heading = ""
        self._look = ""
        self._forecast = ""
        self._paired = False
        self._last_line = monotonic()

    def __enter__(self) -> Self:
        on_compile(lambda: self._say(COMPILING))
        return self

    def __exit__(self, *_: object) -> None:
        self._clear_bar()

    def started(self, variant: Variant, index: int, count: int) -> None:
        self._heading = (
            printable(f"[{index + 1}/{count}] {variant.label}") if variant.varied else ""
        )
        self._look = ""
        self._paired = variant.config.baseline is not None
        if self._messages.is_interactive:
            self._bar = Live(
                console=self._messages, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self._bar.start()
            self.advanced(Progress(0, variant.config.seeds.games, 0, None, None, 0))

    def looking(self, before: int, after: int) -> None:
        self._look = f"seeds {before + 1:,} to {after:,}: "

    def forecast(self, message: str) -> None:
        self._forecast = message

    def advanced(self, progress: Progress) -> None:
        if self._forecast and (progress.seconds_left or 0) > LONG_RUN_SECONDS:
            self._say(printable(self._forecast))
            self._forecast = ""
        status = self._status(progress)
        if self._bar:
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(progress.total, progress.done, width=16), status)
            lines = Table.grid()
            for row in (self._heading, line) if self._heading else (line,):
                lines.add_row(row)
            self._bar.update(lines, refresh=True)
        elif monotonic() - self._last_line >= PLAIN_LINE_SECONDS:
            self._last_line = monotonic()
            self._say(f"{self._heading} {status}".strip())

    def adjusting(self) -> None:
        if self._bar:
            self._bar.update(f"{self._heading} Adjusting for luck...".strip(), refresh=True)

    def finished(self, variant: Variant, run: Run) -> None:
        self._clear_bar()
        if self._as_json:
            print(json.dumps(run.summary | {"run_dir": str(run.folder)}), flush=True)
        elif variant.varied:
            block = run.summary["paired"] or run.summary["candidate"]
            mean = block.get("adjusted", block)["score_diff" if self._paired else "mean_score"]
            played = f"{run.summary['games_played']:,} games played"
            self._say(f"{self._heading}: {self._mean(mean, 'adjusted' in block)}, {played}")
        else:
            self._results.print(*run_result(variant, run.summary), sep="\n")
            self._saved(run.folder, "its report.html has the full results")

    def failed(self, variant: Variant, error: RunError) -> None:
        self._clear_bar()
        self._say(f"drop7: {self._heading or 'the run'} failed: {error}")

    def waiting_for_mlflow(self) -> None:
        if self._messages.is_interactive:
            self._say("Logging to MLflow...")

    def warn(self, message: str) -> None:
        self._say(f"warning: {printable(message)}")

    def all_finished(self, results: list[Run | RunError]) -> None:
        pairs = zip(self._job.variants, results, strict=True)
        runs = [(variant, run) for variant, run in pairs if isinstance(run, Run)]
        if self._job.swept and runs and not self._as_json:
            self._rank(runs)
        if self._job.swept and len(runs) < len(results):
            self._say(f"{len(results) - len(runs)} of {len(results)} variants failed")

    def conclude(self, outcome: Outcome) -> None:
        """Say where to see the runs in MLflow."""
        if outcome.link:
            command = outcome.link.command
            lead = (
                f"To compare runs in MLflow, start `{command}` and open" if command else "MLflow:"
            )
            self._results.print(printable(lead), outcome.link.url, sep="\n", soft_wrap=True)

    def _rank(self, runs: list[tuple[Variant, Run]]) -> None:
        ranking = Ranking(runs, len(self._job.variants))
        variant, best, *_ = ranking.standings[0]
        self._results.print("", ranking.table(self._job.swept), "", sep="\n")
        command = confirming_command(best, variant.config)
        advice = f"{ranking.conclusion()} To confirm it on fresh seeds:"
        self._results.print(advice, f"  {command}", "", sep="\n", soft_wrap=True)
        folders = best.folder.with_name(best.summary["sweep"]["id"] + "-*")
        self._saved(folders, "each has a report.html")

    def _saved(self, folder: Path, report: str) -> None:
        self._results.print(f"Saved in {printable(str(folder))} ({report})", soft_wrap=True)

    def _status(self, progress: Progress) -> str:
        parts = [f"{progress.done:,}/{progress.total:,} {'pairs' if self._paired else 'games'}"]
        if progress.seconds_left is None:
            parts.append(f"{progress.moves:,} moves")
        else:
            parts.append(f"{clock(progress.seconds_left)} left")
        if progress.mean is not None:
            parts.append(f"{self._mean(progress.mean)} over {progress.counted:,}")
        return self._look + ", ".join(parts)

    def _mean(self, mean: float, adjusted: bool = False) -> str:
        quantity = f"{score_kind(adjusted)} {'difference' if self._paired else 'mean'}"
        return f"{quantity} {number(mean, signed=self._paired)}"

    def _say(self, message: str) -> None:
        self._messages.print(message, soft_wrap=True)

    def _clear_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
