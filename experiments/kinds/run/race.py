"""Plays a sweep's candidates in step, and drops each that is shown not to be the best."""

from collections.abc import Sequence

import numpy as np

from drop7 import SettingError
from experiments.config.load import Job
from experiments.config.schema import Config
from experiments.errors import RunError
from experiments.gates.elimination import FIRST_LOOK, beaten, race_looks
from experiments.kinds.run.playthrough import Playthrough, ProgressLine
from experiments.kinds.run.record import Elimination
from experiments.playing.workspace import Workspace
from experiments.statistics.summary import ADJUSTED
from experiments.utils.nested import flatten

_MAY_DIFFER = ("candidate", "name", "notes", "tags")


def why_no_race(job: Job[Config]) -> str | None:
    """Say why the variants of a sweep cannot race, if they cannot."""
    first, *others = (
        flatten({key: value for key, value in each.resolved.items() if key not in _MAY_DIFFER})
        for each in job.variants
    )
    for other in others:
        if differing := [key for key in first | other if first.get(key) != other.get(key)]:
            setting = differing[0].partition(".")[0]
            return f"finds the best candidate, so the variants cannot also differ in {setting}"
    if (gate := job.common.gate) and gate.sequential:
        return f"cannot be used with a sequential gate, and {gate.name} is one"
    return None


def is_race(job: Job[Config]) -> bool:
    """Whether a `job` drops losers. One that asks to, and cannot, raises `SettingError`."""
    if not job.swept or not any(variant.config.eliminate for variant in job.variants):
        return False
    if problem := why_no_race(job):
        raise SettingError("eliminate", problem)
    return True


def idle_warning(job: Job[Config]) -> str | None:
    """Warn where `eliminate=true` can drop nothing. A variant's saved config says it in vain."""
    if not job.common.eliminate or (job.saved and not job.swept):
        return None
    if len(job.variants) == 1:
        return "eliminate has no effect, since there is only one variant"
    if job.common.seeds.games <= FIRST_LOOK:
        return f"eliminate has no effect, since its first look is after {FIRST_LOOK} seeds"
    return None


class Race:
    """Plays candidates as far as each stays in. Their baseline has no part in it.

    Args:
        labels: One for each variant.
        configs: Theirs, which differ only in their candidates.
        workspace: Plays the games.
        line: Shows the progress.
        variants: The size of the sweep, if that is more than these.

    Attributes:
        games: Each variant's so far, by its place.
        errors: Of the variants that failed, by their places.
    """

    def __init__(
        self,
        labels: Sequence[str],
        configs: Sequence[Config],
        workspace: Workspace,
        line: ProgressLine,
        variants: int = 0,
    ) -> None:
        self._labels, self._line, self._variants = labels, line, variants or len(configs)
        self._planned, self._observer = configs[0].seeds.games, workspace.observer
        self._scores: dict[tuple[int, int], np.ndarray] = {}  # by place and games
        self.games = {place: Playthrough(x, workspace, line) for place, x in enumerate(configs)}
        self.errors: dict[int, RunError] = {}

    def results(self) -> dict[int, Elimination]:
        """Play the race, and say how each variant fared that did not fail.

        After a failure it starts again without that variant, on the games that it has. So no
        variant is dropped by one that has no result, and the others alone repeat the race.
        """
        while True:
            failed, results = len(self.errors), self._results()
            if len(self.errors) == failed:
                return results

    def _results(self) -> dict[int, Elimination]:
        looks = race_looks(self._planned)
        left = [place for place in self.games if place not in self.errors]
        kept = Elimination(looks=[*looks, self._planned], dropped_at=None, by=None)
        results = dict.fromkeys(left, kept)
        for games in kept["looks"]:
            for number, place in enumerate(left, 1):
                self._line.heading = f"[{number}/{len(left)} left] {self._labels[place]}"
                try:
                    self._play(place, games)
                except RunError as error:
                    self.errors[place] = error
                    return results
            if games in looks and left:
                ranked, raw = np.stack([self._scores[place, games] for place in left], axis=1)
                for row, better in beaten(ranked, raw, self._variants, looks[games]).items():
                    by = self._labels[left[better]]
                    results[left[row]] = kept | {"dropped_at": games, "by": by}
                left = [place for place in left if not results[place]["dropped_at"]]
                if dropped := len(raw) - len(left):
                    self._observer.note(
                        f"After {games:,} seeds: {dropped:,} dropped, {len(left):,} left."
                    )
        return results

    def _play(self, place: int, games: int) -> None:
        if (place, games) not in self._scores:
            rows = self.games[place].first(games, ["candidate"])["candidate"]
            scores = rows.get(ADJUSTED, rows["score"]), rows["score"]
            self._scores[place, games] = np.array(scores, float)
