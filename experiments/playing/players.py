"""A player takes a batch, moves its games for a short turn, and hands it back."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from time import monotonic
from typing import Protocol

import drop7
from experiments.errors import RunError
from experiments.playing.batch import POLICY_FAULTS, Batch, raised
from experiments.playing.worker import Handler, NoAnswer, Worker
from experiments.storage.rows import Rows, join
from experiments.storage.user_code import user_code_parts
from policies import Policy, PolicySettings

# Fires any height trigger and reveals discs, yet is cheap: two legal columns, and five moves left.
_TALL = "8800888/8800888/8800888/8899888/8888888/8888888/8888888 disc 5 countdown 5"

Recall = Callable[[Batch], bool]  # asked after each move: whether to end the turn early


@dataclass
class Turn:
    batch: Batch
    ended: Rows | None = None
    moves: int = 0
    seconds: float = 0.0  # of CPU
    error: RunError | None = None  # what cut it short; the games that had ended still count


class PlayerLost(Exception):
    """The player has gone through no fault of the policy, and another may take its turn."""


class TakesTurns(Protocol):
    def whereabouts(self) -> str:
        """Where it plays, as the end of a sentence about a long wait."""

    def take_turn(self, batch: Batch) -> Turn: ...


class Player:
    """Plays on the calling thread."""

    def __init__(
        self,
        arms: Mapping[str, PolicySettings],
        rules: drop7.Rules,
        turn_seconds: float,
        recall: Recall = lambda _: False,
    ) -> None:
        self._arms, self._rules = arms, rules
        self._turn_seconds, self._recall = turn_seconds, recall
        self._policies: dict[str, Policy] = {}

    def whereabouts(self) -> str:
        return "in this process"

    def prepare(self, batch: Batch) -> Policy:
        """Build the batch's policy and rehearse it, so that no game pays for loading kernels."""
        if batch.arm not in self._policies:
            settings = self._arms[batch.arm]
            try:
                policy = settings.build(self._rules)
            except POLICY_FAULTS as error:
                raise RunError(raised(batch.arm, error)) from error
            batch.sample().move(policy)
            if not user_code_parts(settings):  # a user's code is shown only real positions
                with suppress(Exception):  # a fault that matters recurs, with a seed to report
                    policy.decide(drop7.Positions.of([drop7.Position.parse(_TALL)]))
            self._policies[batch.arm] = policy
        return self._policies[batch.arm]

    def take_turn(self, batch: Batch) -> Turn:
        turn, ended = Turn(batch), []
        try:
            policy = self.prepare(batch)
            deadline = monotonic() + self._turn_seconds
            while playing := len(batch):
                if rows := batch.move(policy):
                    ended.append(rows)
                turn.moves += playing
                turn.seconds += playing * batch.seconds_a_move
                if monotonic() > deadline or self._recall(batch):
                    break
        except RunError as error:
            turn.error = error
        turn.ended = join(ended) if ended else None
        return turn


class ProcessPlayer:
    """Plays in a worker process, where `make` is called before the first turn."""

    def __init__(self, start: Callable[[Handler], Worker], make: Callable[[], Player]) -> None:
        self._worker = start(_TurnHandler(make))

    def whereabouts(self) -> str:
        pid = self._worker.pid
        stopped = f", which is stopped; `kill -CONT {pid}` resumes it"
        return f"in worker process {pid}{stopped if self._worker.is_stopped() else ''}"

    def take_turn(self, batch: Batch, unwanted: Callable[[], bool] = lambda: False) -> Turn:
        try:
            return self._worker.ask(batch, unwanted)
        except NoAnswer:
            raise RunError(
                f"a worker process died while it played the {batch.arm}: it was killed, ran out "
                "of memory, or the policy crashed it. Finished games are stored, and the same "
                "command carries on"
            ) from None

    def close(self) -> None:
        self._worker.close()


class _TurnHandler:
    def __init__(self, make: Callable[[], Player]) -> None:
        self._make = make

    @cached_property
    def _player(self) -> Player:
        return self._make()

    def __call__(self, batch: Batch) -> Turn:
        try:
            return self._player.take_turn(batch)
        except POLICY_FAULTS as error:
            problem = str(error) if isinstance(error, RunError) else raised(batch.arm, error)
            return Turn(batch, error=RunError(problem))
