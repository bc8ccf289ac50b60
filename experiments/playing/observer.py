"""What a job tells whoever is watching it, such as the terminal or a notebook."""

import sys
import warnings
from dataclasses import dataclass
from html import escape
from time import monotonic
from typing import TYPE_CHECKING, Any, Self

from experiments.storage.game_store import ArmRows

if TYPE_CHECKING:
    from experiments.reports.view import View
    from experiments.storage.record import Record

_UPDATE_SECONDS = 0.5


class Observer:
    """Receives a job's events, inside a `with` block. This one is silent but for warnings."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Clear away any progress that is shown."""

    def progress(self, share: float, status: str, heading: str = "") -> None:
        """A `share` of some step is done, from 0 to 1. `heading` names its variant, if any."""

    def note(self, message: str) -> None:
        """Say something that only a person who is waiting needs to know."""

    def warn(self, message: str) -> None:
        """Tell the user of something that does not stop the job."""
        warnings.warn(message, stacklevel=1)

    def failed(self, label: str, error: Exception) -> None:
        """The variant of this `label` could not be finished. The job goes on with the next."""

    def saved(self, record: "Record", view: "View") -> None:
        """A `record` was saved or updated, and this is its `view`."""

    def logged(self, link: Any) -> None:
        """The job's records are in MLflow, at this `link`."""


class Notebook(Observer):
    """Shows a progress bar below a notebook's cell, once the work has proved long."""

    def __init__(self) -> None:
        self._bar: Any = None
        self._next_update = monotonic() + _UPDATE_SECONDS

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.update({"text/html": "", "text/plain": ""}, raw=True)

    def progress(self, share: float, status: str, heading: str = "") -> None:
        """Redraw the bar."""
        if monotonic() < self._next_update:
            return
        self._next_update, text = monotonic() + _UPDATE_SECONDS, f"{heading} {status}".strip()
        html = f'<progress value="{share:.3f}"></progress> {escape(text)}'
        shown = {"text/html": html, "text/plain": f"{share:.0%} {text}"}
        if self._bar:
            self._bar.update(shown, raw=True)
        else:
            self._bar = sys.modules["IPython"].display.display(shown, raw=True, display_id=True)


def default_observer() -> Observer:
    """Return the observer of a Python call: a progress bar in a notebook, and else a silent one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return Notebook() if hasattr(shell, "kernel") else Observer()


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


class Meter:
    """Works out the `Progress` of some arms' games."""

    def __init__(self, arms: dict[str, ArmRows]) -> None:
        self._arms = arms
        self.reused = {arm: games.count for arm, games in arms.items()}
        self.seconds = dict.fromkeys(arms, 0.0)  # of CPU, in the games finished by this command
        self._playing_since: float | None = None
        self._counted = 0
        self._total = 0

    def read(self, moves: int) -> Progress:
        if self._playing_since is None or not moves:  # compiling says nothing of the time left
            self._playing_since = monotonic()
        counted = min(games.unbroken() for games in self._arms.values())
        if counted > self._counted:
            for sign, games in zip((1, -1), self._arms.values(), strict=False):
                self._total += sign * int(games.rows["score"][self._counted : counted].sum())
            self._counted = counted
        return Progress(
            done=min(games.count for games in self._arms.values()),
            total=len(next(iter(self._arms.values())).done),
            moves=moves,
            seconds_left=self._seconds_left(monotonic() - self._playing_since),
            mean=self._total / counted if counted else None,
            counted=counted,
        )

    def _seconds_left(self, elapsed: float) -> float | None:
        """By each arm's own cost, since one arm's games may cost a thousand of the other's."""
        work_left = 0.0
        for arm, games in self._arms.items():
            played, left = games.count - self.reused[arm], len(games.done) - games.count
            if left and not played:
                return None
            work_left += self.seconds[arm] * left / max(played, 1)
        return elapsed * work_left / max(sum(self.seconds.values()), 1e-9)
