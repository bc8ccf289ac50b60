"""Works out how far a block of games has come, and how long the rest will take."""

from dataclasses import dataclass
from time import monotonic

from experiments.storage.rows import ArmRows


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
