"""The one holder of a job's ledger, stores and workers. Every kind of job works through it."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, chdir
from functools import cache, cached_property, partial
from time import thread_time
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from joblib import cpu_count

from drop7 import Rules, SettingError
from drop7.tapes import SEEDED, Tapes
from experiments.config.schema import Luck, Seeds, Site, seed_text
from experiments.errors import RunError
from experiments.playing import purity
from experiments.playing.batch import GameSource
from experiments.playing.observer import Meter, Observer, Progress
from experiments.playing.scheduler import Checkpoint, GamePool, Report
from experiments.seeds import SeedBlock, refuse_reserved, reserved_range
from experiments.storage.fingerprint import Fingerprint, fingerprint, may_reuse, user_code_parts
from experiments.storage.game_store import ArmRows, GameStore, Rows
from experiments.storage.ledger import Ledger
from experiments.storage.record import results_folder
from experiments.storage.watching import Revision
from experiments.utils.nested import records
from experiments.workers import keep_workers
from experiments.workers.backends import Keep, backend_of, run_tasks
from experiments.workers.feed import Feed
from policies import PolicySettings
from policies.user.settings import UserCode

if TYPE_CHECKING:
    from policies.learned.luck import Terms

T = TypeVar("T")
R = TypeVar("R")

_LUCK_GAMES = {1: 256, 2: 64}  # in one task, by the depth of the adjustment


class GameSpec(NamedTuple):
    """All that decides a block of games."""

    policy: PolicySettings
    rules: Rules
    tapes: Tapes
    seeds: Seeds


class Played(NamedTuple):
    """Each arm's games in seed order, and how many games in all came from the store."""

    games: dict[str, Rows]
    reused: int


class Workspace:
    """Plays, stores and shares out a job's work, inside a `with` block that ends its workers.

    Attributes:
        site: Where the job is done.
        observer: Is told of its progress and its troubles.
        results_dir: The site's folder, as an absolute path. It is made when it is first needed.
        seconds: The CPU time so far of games and of their luck. What was stored has cost nothing.
    """

    def __init__(self, site: Site, observer: Observer) -> None:
        self.site, self.observer = site, observer
        self.results_dir = results_folder(str(site.results_dir))
        self.seconds = 0.0
        self._closing = ExitStack()
        self._revision_of = cache(partial(Revision, str(self.results_dir)))
        self._known: dict[tuple[int, Rules, str], tuple[Any, Sequence[str], Fingerprint]] = {}
        self._pure: set[Fingerprint] = set()
        self._checked: set[Fingerprint] = set()
        self._faults: dict[Fingerprint, RunError] = {}  # met by `check_stored`, for `games`
        self._luck: dict[tuple[Any, ...], Terms] = {}

    def __enter__(self) -> Self:
        if self.site.working_folder:
            self._closing.enter_context(chdir(self.site.working_folder))
        self._closing.enter_context(keep_workers())
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @cached_property
    def ledger(self) -> Ledger:
        """The record of which seeds have been seen, and of which gates are frozen."""
        ledger = Ledger(self.results_dir)
        if damage := ledger.damage():
            self.observer.warn(damage)
        return ledger

    @cached_property
    def store(self) -> GameStore:
        """Every finished game."""
        try:
            self.results_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = f"cannot make {self.results_dir}: {error.strerror}"
            raise SettingError("results_dir", problem) from None
        return GameStore(self.results_dir, self.observer.warn)

    def fingerprint(
        self, policy: PolicySettings, rules: Rules, tapes: Tapes = SEEDED
    ) -> Fingerprint:
        """Name all that decides a `policy`'s answers, or raise `SettingError` if it is invalid."""
        return self._know(policy, rules, tapes)[2]

    def counters(
        self, policy: PolicySettings, rules: Rules, tapes: Tapes = SEEDED
    ) -> Sequence[str]:
        """List the counters that a `policy` adds to its games."""
        return self._know(policy, rules, tapes)[1]

    def may_reuse(self, policy: PolicySettings) -> bool:
        """Whether what is stored under a `policy`'s fingerprint may stand in for new work."""
        return self.site.reuse and may_reuse(policy)

    def refuse_impure(self, policies: Mapping[str, PolicySettings], rules: Rules) -> None:
        """Raise `SettingError`, under a policy's name, if it gives two answers for one position."""
        for name, policy in policies.items():
            if (known := self.fingerprint(policy, rules)) not in self._pure:
                purity.refuse_impure(name, policy, rules, self.observer.warn)
                self._pure.add(known)

    def repeats(self, arm: str, spec: GameSpec, games: Rows) -> bool:
        """Whether a policy chooses as it did when asked again about some of its `games`."""
        return purity.repeats(arm, spec.policy, spec.rules, spec.tapes, games, self.observer.warn)

    def check_stored(self, arms: Mapping[str, GameSpec]) -> None:
        """Replay a stored game of each arm that has a user's code, and retire them if it differs.

        That is the last defence against an input that went unseen. Call it before anything rests
        on the stored games. If the replay fails, `games` raises that error.
        """
        for arm, spec in arms.items():
            self._checked.add(self._name(spec))
            if user_code_parts(spec.policy) and (stored := self._stored(spec)).count:
                check = partial(self._check, {arm: spec}, {arm: stored}, self.store.newest_chunk())
                try:
                    self._play({arm: spec}, {arm: stored.rows["seed"][stored.done][:1]}, check, {})
                except RunError as error:
                    self._faults[self._name(spec)] = error

    def games(
        self, arms: Mapping[str, GameSpec], watch: Callable[[Progress], None] | None = None
    ) -> Played:
        """Return games from the store where it has them, and play and store the rest.

        It refuses reserved seeds that the protocol has not opened, and checks a user's code unless
        the caller has done so.

        Args:
            arms: One arm or two, which differ only in their policies.
            watch: Is told of progress about once a second. The default tells the observer.
        """
        names = {arm: self._name(spec) for arm, spec in arms.items()}
        for arm, spec in arms.items():
            self._refuse_reserved(spec.seeds.block)
            if names[arm] not in self._checked:
                self.refuse_impure({arm: spec.policy}, spec.rules)
                self.check_stored({arm: spec})
        for name in self._faults.keys() & names.values():
            raise self._faults[name]
        newest, stored = self.store.newest_chunk(), {a: self._stored(x) for a, x in arms.items()}
        found = {arm: ArmRows(spec.seeds) for arm, spec in arms.items()}
        if self.site.reuse:  # those seeds are not played again, so nothing is left to check
            found, stored = stored, {}
        meter = Meter(found)

        def keep(finished: dict[str, Rows], moves: int) -> None:
            for arm, rows in finished.items():
                self.ledger.record_seen(arms[arm].seeds.block, names[arm].player)
                self.store.add(names[arm], rows)
                found[arm].add(rows)
                meter.seconds[arm] += float(rows["seconds"].sum())
                self.seconds += float(rows["seconds"].sum())
            self._check(arms, stored, newest, finished)
            (watch or self._tell)(meter.read(moves))

        missing = {arm: games.missing_seeds() for arm, games in found.items()}
        checkpoints = {
            arm: self._checkpoint(arm, spec, missing[arm])
            for arm, spec in arms.items()
            if not user_code_parts(spec.policy)  # whose moves so far nothing could vouch for
        }
        self._play(arms, missing, keep, checkpoints)
        if unplayed := sum(len(games.missing_seeds()) for games in found.values()):
            raise RunError(f"play ended with {unplayed:,} games unfinished; run the command again")
        return Played({arm: games.rows for arm, games in found.items()}, sum(meter.reused.values()))

    def luck(self, games: Rows, luck: Luck, rules: Rules, tapes: Tapes) -> "Terms":
        """Measure the luck of each of some `games`, which depends on that game alone."""
        from policies.learned.luck import Terms

        seeds, columns = games["seed"], games["columns"]
        method = luck.loaded.hash, luck.depth, luck.fixed_weights is None
        key = (
            hashlib.sha256(seeds.tobytes() + " ".join(columns).encode()).digest(),
            rules,
            tapes.key,
            method,
        )
        if key not in self._luck:  # a sweep's variants mostly share their baseline
            measure = partial(_timed_luck, rules, luck, tapes)
            shared_out = -(-len(seeds) // (self.site.workers or cpu_count()))
            size = min(_LUCK_GAMES[luck.depth or 1], shared_out)
            cuts = range(0, len(seeds), size)
            tasks = [(seeds[at : at + size], columns[at : at + size]) for at in cuts]
            warm_up = partial(measure, (seeds[:1], columns[:1]))
            found = self.map(measure, tasks, activity="measured luck", warm_up=warm_up)
            self.seconds += sum(seconds for _, seconds in found)
            self._luck[key] = Terms.join([terms for terms, _ in found])
        return self._luck[key]

    def map(
        self,
        work: Callable[[T], R],
        tasks: Sequence[T],
        *,
        activity: str,
        keep: Keep = lambda finished: None,
        warm_up: Callable[[], object] = lambda: None,
        has_user_code: bool = False,
    ) -> list[R]:
        """Return `work(task)` for each of the `tasks`, in their order, from the site's workers.

        A task should take about a second, and may be done twice if a worker is lost.

        Args:
            work: A pure function. It, the tasks and the results must pickle.
            tasks: Its arguments.
            activity: What a worker does, for messages: "judged positions".
            keep: Receives results by their tasks' places, about once a second, even if the work is
                cut short. After Ctrl-C it may receive one twice.
            warm_up: Loads the kernels in this process, so that no two workers compile them.
            has_user_code: Whether `work` runs a user's code, and so needs a process of its own.
        """
        options = {"activity": activity, "keep": keep, "warm_up": warm_up}
        warn = self.observer.warn
        return run_tasks(work, tasks, self.site, warn, has_user_code=has_user_code, **options)  # type: ignore[arg-type]

    def running(self, feed: Feed) -> AbstractContextManager[Feed]:
        """Put the site's workers to a `feed` of tasks, for as long as a `with` block lasts."""
        return feed.running(backend_of(self.site, self.observer.warn), self.observer.warn)

    def _know(
        self, policy: PolicySettings, rules: Rules, tapes: Tapes
    ) -> tuple[Any, Sequence[str], Fingerprint]:
        # By identity, since the variants of a sweep share the settings that they do not vary.
        if (key := (id(policy), rules, tapes.key)) not in self._known:
            # Building imports the code now, on this thread, so it is the code that is hashed.
            counters = policy.build(rules).counters
            for part in records(policy):
                if isinstance(part, UserCode) and part.snapshot:
                    part.revision = self._revision_of(part.snapshot.hash)
            self._known[key] = policy, counters, fingerprint(policy, rules, tapes)
        return self._known[key]

    def _refuse_reserved(self, block: SeedBlock) -> None:
        opened = (each.block for each in self.ledger.attempts()) if reserved_range(block) else ()
        if not any(each.start <= block.start and block.stop <= each.stop for each in opened):
            refuse_reserved(block.start, block.games, setting="seeds.start")

    def _name(self, spec: GameSpec) -> Fingerprint:
        return self.fingerprint(spec.policy, spec.rules, spec.tapes)

    def _stored(self, spec: GameSpec) -> ArmRows:
        games = ArmRows(spec.seeds)
        for rows in self.store.read(self._name(spec), spec.seeds) if may_reuse(spec.policy) else ():
            games.add(rows)
        return games

    def _checkpoint(self, arm: str, spec: GameSpec, missing: np.ndarray) -> Checkpoint:
        name = self._name(spec)
        file = f"{name.games}-{self.store.retired_chunks(name)}-{arm}-{seed_text(spec.seeds.start)}"
        checkpoint = Checkpoint(self.results_dir / "unfinished" / f"{file}.npz")
        if self.site.reuse:
            checkpoint.load(missing)
        return checkpoint

    def _play(
        self,
        arms: Mapping[str, GameSpec],
        seeds: dict[str, np.ndarray],
        report: Report,
        checkpoints: Mapping[str, Checkpoint],
    ) -> None:
        first, policies = next(iter(arms.values())), {a: x.policy for a, x in arms.items()}
        pool = GamePool(policies, seeds, GameSource(first.rules, first.tapes), report, checkpoints)
        if pool.size:
            pool.run(backend_of(self.site, self.observer.warn), self.observer.warn)

    def _check(
        self,
        arms: Mapping[str, GameSpec],
        stored: dict[str, ArmRows],
        newest_chunk: int,
        fresh: Mapping[str, Rows],
        _moves: int = 0,
    ) -> None:
        """Retire an arm's `stored` games, up to that chunk, if a `fresh` game contradicts one."""
        for arm, rows in fresh.items():
            if arm in stored and len(seeds := stored[arm].contradicted_by(rows)):
                self.store.retire(name := self._name(arms[arm]), newest_chunk)
                del stored[arm]
                self.observer.warn(
                    f"THE GAME STORE DISAGREES with the {arm}'s fresh game on seed "
                    f"{seed_text(seeds[0])}. This policy's older games stay in {self.store.path}, "
                    f"but are never reused again. Distrust earlier runs with the fingerprint "
                    f"{name.games}, and check that the policy is deterministic."
                )

    def _tell(self, progress: Progress) -> None:
        status = f"played games: {progress.done:,}/{progress.total:,}"
        self.observer.progress(progress.done / progress.total, status)


def _timed_luck(
    rules: Rules, luck: Luck, tapes: Tapes, task: tuple[np.ndarray, np.ndarray]
) -> "tuple[Terms, float]":
    from experiments.playing.luck import luck_terms

    began = thread_time()
    return luck_terms(*task, rules, luck, tapes), thread_time() - began
