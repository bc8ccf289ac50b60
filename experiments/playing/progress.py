"""What a job tells whoever is watching it. The terminal is one such callback."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

from experiments.config.load import Variant
from experiments.errors import RunError

if TYPE_CHECKING:
    from experiments.storage.run_folder import Run


@dataclass(frozen=True)
class Progress:
    """How far a run's games have come."""

    done: int  # seeds, counted in the arm that is behind
    total: int
    moves: int  # played by this command, in unfinished games too
    seconds_left: float | None
    # The mean difference, or one arm's mean score, over the first `counted` seeds. Short games
    # finish first, so a mean over all that have finished would be biased.
    mean: float | None
    counted: int


class Callback:
    """Receives a job's events. This one is silent but for warnings; subclasses show the rest."""

    def started(self, variant: Variant, index: int, count: int) -> None:
        """Work begins on a `variant`, which is number `index`, from 0, of `count`."""

    def looking(self, before: int, after: int) -> None:
        """A sequential gate goes on to `after` seeds. Progress covers those beyond `before`."""

    def forecast(self, message: str) -> None:
        """The run may have too few games for its gate. Only its result can tell for sure."""

    def advanced(self, progress: Progress) -> None:
        """Called about once a second while games are played."""

    def baseline_alone(self) -> None:
        """The progress that follows is of the seeds that only the baseline plays."""

    def adjusting(self) -> None:
        """An arm's scores are being adjusted for luck."""

    def finished(self, variant: Variant, run: "Run") -> None:
        """A variant's `run` has been saved."""

    def failed(self, variant: Variant, error: RunError) -> None:
        """A variant could not be finished. The job goes on with the next."""

    def all_finished(self, results: "list[Run | RunError]") -> None:
        """Every variant has a result, though MLflow may not have it yet."""

    def waiting_for_mlflow(self) -> None:
        """All that is left is to log the runs."""

    def warn(self, message: str) -> None:
        """Tell the user of something that does not stop the job."""
        warnings.warn(message, stacklevel=1)
