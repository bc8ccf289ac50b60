"""The workers' handler for games: it moves a batch's games for a short time, and hands it back."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

import drop7
from experiments.errors import RunError
from experiments.playing.batch import Batch, raised
from experiments.storage.fingerprint import user_code_parts
from experiments.storage.rows import Rows, join
from experiments.workers.worker import POLICY_FAULTS
from policies import Policy, PolicySettings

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
        except RunError as error:
            done.error = error
        done.ended = join(ended) if ended else None
        return done


def warm_up(settings: PolicySettings, policy: Policy) -> None:
    """Load the kernels that a `policy` needs only late in a game."""
    if not user_code_parts(settings):  # a user's code is shown only real positions
        with suppress(Exception):  # a fault that matters recurs, with a seed to report
            policy.decide(drop7.Positions.of([drop7.Position.parse(_TALL)]))
