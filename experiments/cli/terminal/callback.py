"""Shows a job in the terminal: a progress bar, then each run's result or its JSON."""

import json
from pathlib import Path

from experiments.cli.terminal.display import Display
from experiments.cli.terminal.run_result import run_result
from experiments.config.load import Job, Variant
from experiments.errors import RunError
from experiments.kinds.run.compare_tables import conclusion, sweep_table
from experiments.kinds.run.confirmation import confirming_command
from experiments.kinds.run.ranking import rank_runs
from experiments.kinds.run.record import Run
from experiments.kinds.run.runner import Outcome
from experiments.playing.progress import Callback, Progress
from experiments.reports.console import make_console, print_table
from experiments.utils.text import clock, number, printable, score_kind

LONG_RUN_SECONDS = 120  # with this much left, a user may want to stop and plan the run again


class TerminalCallback(Display, Callback):
    """Prints what a job reports as it runs. Use it in a `with` block.

    Args:
        job: The job that is about to run.
        as_json: Print each run's summary as a line of JSON, and all else on standard error.
    """

    def __init__(self, job: Job, *, as_json: bool = False) -> None:
        super().__init__()
        self._job, self._as_json = job, as_json
        self._results = self._messages if as_json else make_console()
        self._heading = self._look = self._forecast = ""
        self._paired = self._alone = False

    def started(self, variant: Variant, index: int, count: int) -> None:
        """Draw an empty bar for a variant."""
        heading = f"[{index + 1}/{count}] {variant.label}" if variant.varied else ""
        self._heading, self._look = printable(heading), ""
        self._paired, self._alone = variant.config.baseline is not None, False
        if self._messages.is_interactive:
            self.advanced(Progress(0, variant.config.seeds.games, 0, None, None, 0))

    def looking(self, before: int, after: int) -> None:
        """Name, beside the bar, the seeds of a sequential gate's next look."""
        self._look = f"seeds {before + 1:,} to {after:,}: "

    def baseline_alone(self) -> None:
        """Say, beside the bar, that the baseline is playing its further seeds."""
        self._look, self._alone = "the baseline's further seeds: ", True

    def forecast(self, message: str) -> None:
        """Keep a forecast of too few games, to be shown if the run proves to be long."""
        self._forecast = message

    def advanced(self, progress: Progress) -> None:
        """Move the bar, and show the time left and the mean so far."""
        left = progress.seconds_left
        if self._forecast and (left or 0) > LONG_RUN_SECONDS:
            self.say(self._forecast)
            self._forecast = ""
        unit = "pairs" if self._paired and not self._alone else "games"
        parts = [f"{progress.done:,}/{progress.total:,} {unit}"]
        parts.append(f"{progress.moves:,} moves" if left is None else f"{clock(left)} left")
        if progress.mean is not None and not self._alone:
            parts.append(f"{self._mean(progress.mean)} over {progress.counted:,}")
        status = self._look + ", ".join(parts)
        self._show_progress(progress.done / progress.total, status, self._heading)

    def adjusting(self) -> None:
        """Say that the games are done, and that their luck is being measured."""
        self._show_progress(1, "adjusting for luck...", self._heading)

    def finished(self, variant: Variant, run: Run) -> None:
        """Print a run's result. A sweep's variant gets one line."""
        self._clear_progress()
        if self._as_json:
            print(json.dumps(run.summary | {"run_dir": str(run.folder)}), flush=True)
        elif variant.varied:
            block = run.summary["paired"] or run.summary["candidate"]
            mean = block.get("adjusted", block)["score_diff" if self._paired else "mean_score"]
            played = f"{run.summary['games_played']:,} games played"
            self.say(f"{self._heading}: {self._mean(mean, 'adjusted' in block)}, {played}")
        else:
            self._results.print(*run_result(variant, run.summary), sep="\n")
            self._saved(run.folder, "its report.html has the full results")

    def failed(self, variant: Variant, error: RunError) -> None:
        """Print why a variant could not be finished."""
        self._clear_progress()
        self.say(f"drop7: {self._heading or 'the run'} failed: {error}")

    def waiting_for_mlflow(self) -> None:
        """Explain the pause at the end, to someone who is watching."""
        if self._messages.is_interactive:
            self.say("Logging to MLflow...")

    def warn(self, message: str) -> None:
        """Print a warning on one line."""
        self.say(f"warning: {printable(message)}")

    def all_finished(self, results: list[Run | RunError]) -> None:
        """Print a sweep's ranking, and the command that confirms its winner."""
        runs = [run for run in results if isinstance(run, Run)]
        if self._job.swept and runs and not self._as_json:
            ranking = rank_runs(runs)
            best = ranking.entries[0].run
            self._results.print()
            print_table(sweep_table(ranking))
            config = self._job.variants[results.index(best)].config
            command = confirming_command(best.folder / "config.yaml", config)
            advice = f"{conclusion(ranking)} To confirm it on fresh seeds:"
            self._results.print(advice, f"  {command}", "", sep="\n", soft_wrap=True)
            self._saved(best.folder.with_name(f"{ranking.sweep}-*"), "each has a report.html")
        if self._job.swept and len(runs) < len(results):
            self.say(f"{len(results) - len(runs)} of {len(results)} variants failed")

    def conclude(self, outcome: Outcome) -> None:
        """Say where to see the runs in MLflow."""
        if outcome.link:
            command = outcome.link.command
            lead = (
                f"To compare runs in MLflow, start `{command}` and open" if command else "MLflow:"
            )
            self._results.print(printable(lead), outcome.link.url, sep="\n", soft_wrap=True)

    def _saved(self, folder: Path, report: str) -> None:
        self._results.print(f"Saved in {printable(str(folder))} ({report})", soft_wrap=True)

    def _mean(self, mean: float, adjusted: bool = False) -> str:
        quantity = f"{score_kind(adjusted)} {'difference' if self._paired else 'mean'}"
        return f"{quantity} {number(mean, signed=self._paired)}"
