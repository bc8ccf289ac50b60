"""Shows an export in the terminal: a bar for the games being played, then one for their rows."""

from experiments.cli.terminal.display import Display
from experiments.playing.progress import Callback, Progress


class ExportDisplay(Display, Callback):
    """Draws an export's progress, and prints its warnings. Use it in a `with` block."""

    def advanced(self, progress: Progress) -> None:
        """Show how many games of the block in play are over."""
        status = f"played {progress.done:,}/{progress.total:,} games"
        self._show_progress(progress.done / progress.total, status)

    def exported(self, done: int, total: int) -> None:
        """Show that the rows of `done` games, of `total`, are saved."""
        self._show_progress(done / total, f"exported {done:,}/{total:,} games")

    def warn(self, message: str) -> None:
        """Print a warning."""
        self.say(f"warning: {message}")
