"""Shows the progress of an audit or a tuning, and logs its folder to MLflow."""

from pathlib import Path

from experiments.cli.terminal.display import Display
from experiments.config.schema import Config
from experiments.kinds.audit.laboratory import Watcher
from experiments.playing.progress import Progress
from experiments.storage.record import REPORT
from experiments.tracking import Tracker
from experiments.utils.text import printable


class LaboratoryDisplay(Display, Watcher):
    """Draws a bar for each step of the work. Use it in a `with` block."""

    def advanced(self, progress: Progress) -> None:
        """Show how many of the player's games are finished."""
        self.answered("played games", progress.done, progress.total)

    def answered(self, activity: str, done: int, total: int) -> None:
        """Show how far an `activity` has come."""
        self._show_progress(done / total, f"{activity}: {done:,}/{total:,}")

    def warn(self, message: str) -> None:
        """Print a warning on one line."""
        self.say(f"warning: {printable(message)}")

    def conclude(self, folder: Path, config: Config) -> None:
        """Say where the saved `folder` is, and log it to MLflow if `config` asks for that."""
        self.say(f"Saved in {printable(str(folder))} (its {REPORT} has the charts)")
        if not (tracking := config.tracking).enabled:
            return
        with Tracker(
            folder.parents[1], uri=tracking.uri, experiment=tracking.experiment, warn=self.warn
        ) as tracker:
            tracker.log_folder(folder)
            link = tracker.finish()
        if link:
            start = f"start `{link.command}` and " if link.command else ""
            self.say(f"To see it in MLflow, {start}open\n{link.url}")


class TuningDisplay(LaboratoryDisplay):
    """Draws one bar for the whole budget of a tuning."""

    def answered(self, activity: str, done: int, total: int) -> None:
        """A tuning has too many steps to show each."""

    def spent(self, seconds: float, budget: float, trials: int) -> None:
        """Show how much of the budget is used."""
        status = f"{seconds:,.0f}/{budget:,.0f} CPU seconds, {trials:,} trials"
        self._show_progress(min(seconds / budget, 1), status)
