"""A run's games: from the store where it has them, and the rest played and stored."""

from collections.abc import Mapping
from dataclasses import replace
from time import monotonic

import numpy as np

from experiments.config.schema import Config, Seeds, seed_text
from experiments.errors import RunError
from experiments.gates import Ledger
from experiments.playing.batch import GameSource
from experiments.playing.checkpoint import Checkpoint
from experiments.playing.game_pool import GamePool, Report
from experiments.playing.progress import Callback, Progress
from experiments.storage.fingerprint import Fingerprint
from experiments.storage.game_store import GameStore
from experiments.storage.rows import ArmRows, Rows, join
from experiments.storage.user_code import may_reuse, user_code_parts
from experiments.workers.backends import backend_of


def collect_games(
    config: Config,
    fingerprints: Mapping[str, Fingerprint],
    store: GameStore,
    ledger: Ledger,
    callback: Callback,
) -> tuple[dict[str, Rows], int]:
    """Return each arm's games in seed order, and how many of them came from the store.

    Args:
        config: The arms, the seeds, and where to play.
        fingerprints: The name of each arm's games in the store.
        store: Gives the games that it has, and receives the others as they end.
        ledger: Is told which policies have seen the seeds.
        callback: Is told of progress.
    """
    games, reused = _on_same_seeds(config, fingerprints, store, ledger, callback)
    if config.baseline and config.baseline_factor > 1:
        seeds = Seeds(config.seeds.stop, config.all_seeds.games - config.seeds.games)
        alone = replace(
            config, candidate=config.baseline, baseline=None, seeds=seeds, baseline_factor=1
        )
        callback.baseline_alone()
        own = {"candidate": fingerprints["baseline"]}
        more, stored = _on_same_seeds(alone, own, store, ledger, callback)
        games["baseline"], reused = join([games["baseline"], more["candidate"]]), reused + stored
    return games, reused


def _on_same_seeds(
    config: Config,
    fingerprints: Mapping[str, Fingerprint],
    store: GameStore,
    ledger: Ledger,
    callback: Callback,
) -> tuple[dict[str, Rows], int]:
    stored = _StoredGames(config, fingerprints, store, callback)

    arms = {arm: ArmRows(config.seeds) for arm in config.arms}
    if config.reuse:
        arms |= stored.take()
    meter, block = _Meter(arms), config.seeds.block

    def keep(finished: dict[str, Rows], moves: int) -> None:
        for arm, rows in finished.items():
            ledger.record_seen(block, fingerprints[arm].player)
            store.add(fingerprints[arm], rows)
            arms[arm].add(rows)
            meter.seconds[arm] += float(rows["seconds"].sum())
        stored.check(finished)
        callback.advanced(meter.read(moves))

    missing = {arm: games.missing_seeds() for arm, games in arms.items()}
    checkpoints = {}
    for arm, settings in config.arms.items():
        if not user_code_parts(settings):  # whose moves so far nothing could vouch for
            name = fingerprints[arm].games, store.retired_chunks(fingerprints[arm]), arm
            file = f"{'-'.join(map(str, name))}-{seed_text(config.seeds.start)}.npz"
            checkpoints[arm] = Checkpoint(store.path.with_name("unfinished") / file)
            if config.reuse:
                checkpoints[arm].load(missing[arm])
    _play(config, callback, missing, keep, checkpoints)
    if unplayed := sum(len(games.missing_seeds()) for games in arms.values()):
        raise RunError(f"play ended with {unplayed:,} games unfinished; run the command again")
    return {arm: games.rows for arm, games in arms.items()}, sum(meter.reused.values())


def check_user_code(
    config: Config, fingerprints: Mapping[str, Fingerprint], store: GameStore, callback: Callback
) -> None:
    """Replay a stored game of each arm with a user's code, which may read what no hash covers.

    If it differs, that arm's games are retired. Call this before anything rests on them.
    """
    if any(map(user_code_parts, config.arms.values())):
        stored = _StoredGames(config, fingerprints, store, callback)
        _play(config, callback, stored.samples(), lambda finished, _: stored.check(finished))


def _play(
    config: Config,
    callback: Callback,
    seeds: dict[str, np.ndarray],
    report: Report,
    checkpoints: Mapping[str, Checkpoint] = {},
) -> None:
    source = GameSource(config.rules, config.tape.source)
    pool = GamePool(config.arms, seeds, source, report, checkpoints)
    if pool.size:
        pool.run(backend_of(config, callback.warn), callback.warn)


class _StoredGames:
    """What the store holds of a run, for as long as no fresh game contradicts it."""

    def __init__(
        self,
        config: Config,
        fingerprints: Mapping[str, Fingerprint],
        store: GameStore,
        callback: Callback,
    ) -> None:
        self._settings, self._fingerprints = config.arms, fingerprints
        self._store, self._callback = store, callback
        self._newest_chunk = store.newest_chunk()
        self._arms = {
            arm: ArmRows(config.seeds) for arm, each in config.arms.items() if may_reuse(each)
        }
        for arm, games in self._arms.items():
            for rows in store.read(fingerprints[arm], config.seeds):
                games.add(rows)

    def samples(self) -> dict[str, np.ndarray]:
        return {
            arm: games.rows["seed"][games.done][:1]
            for arm, games in self._arms.items()
            if games.count and user_code_parts(self._settings[arm])
        }

    def take(self) -> dict[str, ArmRows]:
        """For reuse. Their seeds are not played again, so nothing is left to check."""
        taken, self._arms = self._arms, {}
        return taken

    def check(self, fresh: Mapping[str, Rows]) -> None:
        for arm, rows in fresh.items():
            if arm in self._arms and len(seeds := self._arms[arm].contradicted_by(rows)):
                self._retire(arm, seeds[0])

    def _retire(self, arm: str, seed: int) -> None:
        self._store.retire(self._fingerprints[arm], self._newest_chunk)
        del self._arms[arm]
        self._callback.warn(
            f"THE GAME STORE DISAGREES with the {arm}'s fresh game on seed {seed_text(seed)}. "
            f"This policy's older games stay in {self._store.path}, but are never reused again. "
            f"Distrust earlier runs with the fingerprint {self._fingerprints[arm].games}, "
            "and check that the policy is deterministic."
        )


class _Meter:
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
