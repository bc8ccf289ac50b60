"""A run's games: from the store where it has them, and the rest played and stored."""

from collections.abc import Mapping
from time import monotonic

from joblib import cpu_count

from experiments.config.schema import Config, seed_text
from experiments.fingerprint import Fingerprint
from experiments.playing.pool import play
from experiments.progress import Progress, Watcher
from experiments.rows import ArmRows, Rows
from experiments.store import GameStore


def collect_games(
    config: Config,
    fingerprints: Mapping[str, Fingerprint],
    store: GameStore,
    watcher: Watcher,
) -> tuple[dict[str, Rows], int]:
    """Each arm's rows in seed order, and how many of them came from the store."""
    newest_chunk = store.newest_chunk()
    stored = {arm: ArmRows(config.seeds) for arm in config.arms}
    for arm, games in stored.items():
        for rows in store.read(fingerprints[arm], config.seeds):
            games.add(rows)
    arms = stored if config.reuse else {arm: ArmRows(config.seeds) for arm in stored}
    to_check = {} if config.reuse else stored
    meter = _Meter(arms)

    def keep(finished: dict[str, Rows], moves: int) -> None:
        for arm, rows in finished.items():
            store.add(fingerprints[arm], rows)
            arms[arm].add(rows)
            meter.seconds[arm] += float(rows["seconds"].sum())
            if arm in to_check and len(seeds := to_check[arm].contradicted_by(rows)):
                store.retire(fingerprints[arm], newest_chunk)
                del to_check[arm]
                watcher.warn(
                    f"THE GAME STORE DISAGREES with the {arm}'s fresh game on seed "
                    f"{seed_text(seeds[0])}. This policy's older games stay in {store.path}, "
                    "but are never reused again. Distrust earlier runs with the fingerprint "
                    f"{fingerprints[arm].games}, and check that the policy is deterministic."
                )
        watcher.advanced(meter.read(moves))

    missing = {arm: games.missing_seeds() for arm, games in arms.items()}
    play(config.arms, missing, config.rules, config.workers or cpu_count(), keep)
    return {arm: games.rows for arm, games in arms.items()}, sum(meter.reused.values())


class _Meter:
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
            total=len(self._arms["candidate"].done),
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
