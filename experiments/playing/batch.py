"""Games of one policy that move in lockstep, and the workers' handler that plays them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from time import monotonic, thread_time
from typing import Any

import numpy as np

import drop7
from drop7.tapes import SEEDED, Tapes
from experiments.config.schema import seed_text
from experiments.errors import RunError
from experiments.statistics.summary import COUNTER_PREFIX, counter_column
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.game_store import TALLIES, Rows, join, select
from experiments.workers.pool import POLICY_FAULTS
from policies import Decision, Policy, PolicySettings


def raised(arm: str, error: BaseException) -> str:
    """Say what an arm's policy raised."""
    return f"the {arm} raised {type(error).__name__}: {error}"


@dataclass(frozen=True)
class GameSource:
    """The rules and the tapes: all that makes a game of a seed."""

    rules: drop7.Rules
    tapes: Tapes = SEEDED


class Batch:
    """Some games of one `arm`. It holds no policy, so any worker can take over between moves."""

    def __init__(self, arm: str, source: GameSource) -> None:
        self.arm = arm
        self.seconds_a_move = 0.0  # of CPU, for each game on the latest move
        self.unsaved = 0.0  # seconds of CPU since the last `so_far`
        self._games = drop7.Games(source.rules, source.tapes)
        self._seconds = np.zeros(0)  # of CPU, for each game in play
        self._counts: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._seconds)

    @property
    def at_risk(self) -> float:
        """The seconds of work that a kill would lose."""
        return float(self._seconds.sum())

    @property
    def positions(self) -> "drop7.Positions":
        """The position of each game in play."""
        return self._games.positions

    def start(self, seeds: np.ndarray) -> None:
        """Add a new game for each of the `seeds`."""
        if len(seeds):
            self._games.start(seeds)
            self._seconds = np.concatenate((self._seconds, np.zeros(len(seeds))))
            for name, counts in self._counts.items():
                self._counts[name] = np.concatenate((counts, np.zeros(len(seeds), np.int64)))

    def so_far(self) -> Rows:
        """The games in play: seeds, seconds, counts, and their columns as bytes."""
        self.unsaved = 0.0
        columns = self._games.columns
        counts = {COUNTER_PREFIX + name: each for name, each in self._counts.items()}
        seconds = self._seconds.copy()
        return {"seed": self._games.seeds, "seconds": seconds, "columns": columns, **counts}

    def resume(self, games: Rows) -> None:
        """Fill an empty batch from `so_far`. Longer games start sooner, so all catch up at once."""
        games = select(games, np.argsort(-np.char.str_len(games["columns"]), kind="stable"))
        played = games.pop("columns").tolist()
        lengths, seeds = np.array(list(map(len, played))), games.pop("seed")
        for left in range(lengths[0], -1, -1):
            self._games.start(seeds[lengths == left])
            if left:
                self._games.play([each[-left] - ord("0") for each in played[: len(self._games)]])
        self._seconds = games.pop("seconds")
        self._counts = {name.removeprefix(COUNTER_PREFIX): each for name, each in games.items()}

    def split(self) -> "Batch":
        """Give away every other game, so that both halves have old games and young ones."""
        other = copy(self)
        other._keep(np.arange(1, len(self), 2))
        self._keep(np.arange(0, len(self), 2))
        return other

    def sample(self) -> "Batch":
        """A copy of one game, whose moves count for nothing."""
        other = copy(self)
        other._keep(np.arange(1))
        return other

    def trim(self) -> None:
        """Drop the room that finished games took, which would travel with the batch."""
        self._keep(np.arange(len(self)))

    def move(self, policy: Policy) -> Rows | None:
        """Play one move in every game. Gives the games that it ended, if any."""
        began = thread_time()
        decision = self._decide(policy)
        try:
            over = self._games.play(decision.columns)
        except drop7.IllegalMove as error:
            raise RunError(f"the {self.arm} made an illegal move: {error}") from error
        self.seconds_a_move = (thread_time() - began) / len(self)
        self._seconds += self.seconds_a_move
        self.unsaved += self.seconds_a_move * len(self)
        for name in policy.counters:
            self._counts[name] = self._counts.get(name, np.int64(0)) + decision.counters[name]
        return self._retire(over) if len(over.rows) else None

    def _keep(self, rows: np.ndarray) -> None:
        self._games, self._seconds = self._games.only(rows), self._seconds[rows]
        self._counts = {name: counts[rows] for name, counts in self._counts.items()}

    def _retire(self, over: "drop7.GameResults") -> Rows:
        rows = {name: getattr(over, name) for name in ("seed", *TALLIES)}
        rows["seconds"] = self._seconds[over.rows]
        rows["columns"] = np.array(over.columns, object)
        playing = np.ones(len(self), bool)
        playing[over.rows] = False
        self._seconds = self._seconds[playing]
        for name, counts in self._counts.items():
            rows[counter_column(name, self._counts)] = counts[over.rows]
            self._counts[name] = counts[playing]
        return rows

    def _decide(self, policy: Policy) -> Decision:
        try:
            return policy.decide(self._shown(slice(None)))
        except POLICY_FAULTS as error:
            raise RunError(f"{raised(self.arm, error)}\n{self._culprit(policy)}") from error

    def _shown(self, rows: slice) -> "drop7.Positions":
        """A copy, so that a policy which writes to its positions cannot change a game."""
        return drop7.Positions(self._games.positions.packed[rows].copy())

    def _culprit(self, policy: Policy) -> str:
        """A policy is a pure function, so the position that broke it breaks it alone too."""
        games = self._games
        for index in range(len(games)):
            try:
                policy.decide(self._shown(slice(index, index + 1)))
            except POLICY_FAULTS:
                place = f"seed {seed_text(games.seeds[index])}, move {games.moves[index] + 1}"
                return f"at {place}, in this position:\n{games.positions[index]}"
        return f"in a batch of {len(games):,} games, and on none of them alone"


# Fires any height trigger and reveals discs, yet is cheap: two legal columns, and five moves left.
_TALL = "8800888/8800888/8800888/8899888/8888888/8888888/8888888 disc 5 countdown 5"


@dataclass
class TimeSlice:
    """What a worker did with a batch: the games that it `ended`, and the `moves` that it made."""

    batch: Batch
    ended: Rows | None = None
    moves: int = 0
    seconds: float = 0.0  # of CPU
    error: RunError | None = None  # what cut it short; the games that had ended still count


class BatchPlayer:
    """Plays a batch for one time slice each time that it is called.

    Args:
        arms: The policy of each arm.
        rules: The rules that the policies are built for.
        seconds: The length of a time slice. It ends with the first move that is over this.
        preempt: Asked after each move whether to end the slice early.
    """

    def __init__(
        self,
        arms: Mapping[str, PolicySettings],
        rules: drop7.Rules,
        seconds: float,
        preempt: Callable[[Batch], bool] = lambda _: False,
    ) -> None:
        self._arms, self._rules, self._seconds, self._preempt = arms, rules, seconds, preempt
        self._policies: dict[str, Policy] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A pickled copy builds its own policies, and cannot be preempted."""
        return BatchPlayer, (self._arms, self._rules, self._seconds)

    def prepare(self, batch: Batch) -> Policy:
        """Build the batch's policy and warm it up, so that no game pays for loading kernels."""
        if batch.arm not in self._policies:
            settings = self._arms[batch.arm]
            try:
                policy = settings.build(self._rules)
            except POLICY_FAULTS as error:
                raise RunError(raised(batch.arm, error)) from error
            batch.sample().move(policy)
            warm_up(settings, policy)
            self._policies[batch.arm] = policy
        return self._policies[batch.arm]

    def __call__(self, batch: Batch) -> TimeSlice:
        done, ended = TimeSlice(batch), []
        try:
            policy = self.prepare(batch)
            deadline = monotonic() + self._seconds
            while playing := len(batch):
                if rows := batch.move(policy):
                    ended.append(rows)
                done.moves += playing
                done.seconds += playing * batch.seconds_a_move
                if monotonic() > deadline or self._preempt(batch):
                    break
            batch.trim()
        except RunError as error:
            done.error = error
        done.ended = join(ended) if ended else None
        return done


def warm_up(settings: PolicySettings, policy: Policy) -> None:
    """Load the kernels that a `policy` needs only late in a game."""
    if not user_code_parts(settings):  # a user's code is shown only real positions
        with suppress(Exception):  # a fault that matters recurs, with a seed to report
            policy.decide(drop7.Positions.of([drop7.Position.parse(_TALL)]))
