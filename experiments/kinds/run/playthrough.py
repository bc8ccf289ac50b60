"""Plays a variant's seeds in order, a stretch at a time, and shows how far it has come."""

from collections.abc import Collection
from time import monotonic

from experiments.config.schema import Config, Seeds
from experiments.gates.standard import RULES_VERSION
from experiments.kinds.run.registration import game_specs
from experiments.playing.luck import adjust_arms
from experiments.playing.observer import Observer, Progress
from experiments.playing.workspace import Played, Workspace
from experiments.storage.game_store import Rows, join, select
from experiments.utils.text import clock, number, score_kind
from policies.learned.luck import Terms

LONG_RUN_SECONDS = 120  # with this much left, a user may want to stop and plan the run again


class ProgressLine:
    """Tells an observer how far a variant's games have come.

    Attributes:
        heading: Names the variant, in a sweep.
        forecast: Says that the games may be too few. It is shown once, if the run proves long.
    """

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self.heading = self.forecast = ""

    def show(self, progress: Progress, part: str, *, paired: bool, has_mean: bool = True) -> None:
        """Show the time left and the mean so far, after the `part` of the seeds that is played."""
        left = progress.seconds_left
        if self.forecast and (left or 0) > LONG_RUN_SECONDS:
            self._observer.note(self.forecast)
            self.forecast = ""
        words = [f"{progress.done:,}/{progress.total:,} {'pairs' if paired else 'games'}"]
        words.append(f"{progress.moves:,} moves" if left is None else f"{clock(left)} left")
        if progress.mean is not None and has_mean:
            mean = f"{'difference' if paired else 'mean'} {number(progress.mean, signed=paired)}"
            words.append(f"{score_kind(False)} {mean} over {progress.counted:,}")
        status = part + ", ".join(words)
        self._observer.progress(progress.done / progress.total, status, self.heading)


def play_arms(
    config: Config,
    seeds: Seeds,
    workspace: Workspace,
    line: ProgressLine,
    part: str = "",
    arms: Collection[str] = ("candidate", "baseline"),
) -> Played:
    """Return the games of the `arms` on these `seeds`, and the baseline's on its further ones."""
    specs = {arm: spec for arm, spec in game_specs(config, seeds).items() if arm in arms}
    paired = len(specs) > 1
    line.show(Progress(0, seeds.games, 0, None, None, 0), part, paired=paired)
    games, reused = workspace.games(specs, lambda seen: line.show(seen, part, paired=paired))
    if config.baseline_factor > 1 and "baseline" in specs:
        further = Seeds(seeds.stop, seeds.games * (config.baseline_factor - 1))
        alone = {"baseline": specs["baseline"]._replace(seeds=further)}
        part = "the baseline's further seeds: "
        more = workspace.games(alone, lambda x: line.show(x, part, paired=False, has_mean=False))
        games["baseline"] = join([games["baseline"], more.games["baseline"]])
        reused += more.reused
    return Played(games, reused)


class Playthrough:
    """One variant's games so far. No seed is played twice, even under `reuse=false`.

    Attributes:
        played: How many of them were played for it.
        reused: How many came from the store.
        seconds: The time that they took, by the clock.
    """

    def __init__(self, config: Config, workspace: Workspace, line: ProgressLine) -> None:
        self._config, self._workspace, self._line = config, workspace, line
        self._games: dict[str, Rows] = {}
        self._luck: dict[str, list[Terms]] = {arm: [] for arm in config.arms}
        self._done = dict.fromkeys(config.arms, 0)
        self.played = self.reused = 0
        self.seconds = 0.0

    def first(
        self, count: int, arms: Collection[str], rules_version: int = RULES_VERSION
    ) -> dict[str, Rows]:
        """Play on until the `arms` have their first `count` seeds, and return those games.

        They are adjusted for luck afresh, since the weights depend on all the games so far.
        """
        config = self._config
        for done in sorted({self._done[arm] for arm in arms if self._done[arm] < count}):
            self._play([arm for arm in arms if self._done[arm] == done], done, count)
        # A race that starts again may drop a candidate sooner than it did.
        kept = {arm: slice(count if self._done[arm] > count else None) for arm in arms}
        games = {arm: select(self._games[arm], kept[arm]) for arm in arms}
        if not config.luck_adjust:
            return games
        terms = {arm: Terms(*(x[kept[arm]] for x in Terms.join(self._luck[arm]))) for arm in arms}
        return adjust_arms(games, terms, config.luck, rules_version)

    def _play(self, arms: list[str], done: int, count: int) -> None:
        config, workspace, began = self._config, self._workspace, monotonic()
        seeds = Seeds(config.seeds.start + done, count - done)
        part = f"seeds {done + 1:,} to {count:,}: " if seeds != config.seeds else ""
        games, reused = play_arms(config, seeds, workspace, self._line, part, arms)
        self.played += sum(len(rows["seed"]) for rows in games.values()) - reused
        self.reused += reused
        for arm, rows in games.items():
            self._games[arm] = join([self._games[arm], rows]) if done else rows
            self._done[arm] = count
            if config.luck_adjust:
                workspace.observer.progress(1, "adjusting for luck...", self._line.heading)
                luck = workspace.luck(rows, config.luck, config.rules, config.tape.source)
                self._luck[arm].append(luck)
        self.seconds += monotonic() - began
