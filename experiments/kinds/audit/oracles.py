"""What the workers of an audit compute: a policy's choices, and the judge's values of columns.

An *oracle* is a pure function from rows of questions to rows of answers. So its answers can be
stored, and do not depend on how the rows are shared out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from time import thread_time
from typing import Any, ClassVar

import numpy as np

from drop7 import Position, Positions, Rules
from drop7.merging import to_canonical
from drop7.rules import SIZE
from drop7.streams import mix32
from experiments.errors import RunError
from experiments.storage.fingerprint import code_hash, fingerprint, user_code_parts
from experiments.utils.nested import digest
from experiments.workers.worker import POLICY_FAULTS
from policies import PolicySettings, RolloutSettings
from policies.bounds import tape_mean
from policies.columns import mirror_columns
from policies.keys import panel_keys
from policies.rollout.outcomes import Simulator
from policies.rollout.tapes import block_tapes

COLUMN, VALUES, BOUNDS = 0, slice(1, 1 + SIZE), slice(1 + SIZE, 1 + 2 * SIZE)  # of a choice
_HALF_TAGS = (0x4A554447, 0x56414C55)
_ROLLOUTS_AT_ONCE = 1 << 15
# Fires any height trigger and reveals discs, yet is cheap: two legal columns, and five moves left.
_TALL = "8800888/8800888/8800888/8899888/8888888/8888888/8888888 disc 5 countdown 5"

Answerer = Callable[[np.ndarray], np.ndarray]  # uint64[row, ...] to float64[row, width]


@dataclass(frozen=True)
class Oracle(ABC):
    """A policy's settings, and what is asked of them.

    Attributes:
        role: What error messages call the policy, such as "candidate".
        settings: The policy.
        rules: The rules that it is built for.
    """

    role: str
    settings: PolicySettings
    rules: Rules
    width: ClassVar[int]  # numbers in an answer

    @cached_property
    def key(self) -> str:
        """A hash of all that decides the answers."""
        self.settings.build(self.rules)  # imports the code that is to be hashed
        games = fingerprint(self.settings, self.rules).games
        return digest([type(self).__name__, games, code_hash(__name__)])[:32]

    @abstractmethod
    def build(self) -> Answerer:
        """Make the function that answers questions."""


class Chooser(Oracle):
    """Answers a packed position with the policy's column."""

    width = 1
    reasons: ClassVar[tuple[str, ...]] = ()

    def build(self) -> Answerer:
        policy = self.settings.build(self.rules)

        def choose(questions: np.ndarray) -> np.ndarray:
            positions = Positions(np.ascontiguousarray(questions[:, :4]))
            shown = Positions(positions.packed.copy())  # a policy may write to it
            decision = policy.decide(shown, reasons=bool(self.reasons))
            is_chosen = np.arange(SIZE) == np.asarray(decision.columns)[:, None]
            for row in np.flatnonzero(~(is_chosen & positions.legal).any(axis=1)).tolist():
                move = f"column {decision.columns[row]} on {positions[row]}"
                raise RunError(f"the {self.role} made an illegal move: {move}")
            unknown = np.full(is_chosen.shape, np.nan)
            tables = (decision.reasons.get(name, unknown) for name in self.reasons)
            return np.column_stack([decision.columns, *tables]).astype(float)

        return choose


class Reasoner(Chooser):
    """Answers with the `COLUMN`, and the policy's own `VALUES` and `BOUNDS`: NaN if it has none."""

    width = 1 + 2 * SIZE
    reasons = ("values", "bounds")


class Judge(Oracle):
    """Answers a packed position and a column with its mean return on each of two sets of tapes.

    The tapes depend on the position alone. So columns that are judged at different times still
    share them.
    """

    settings: RolloutSettings  # with the tapes of one half
    width = len(_HALF_TAGS)

    def build(self) -> Answerer:
        settings, rules = self.settings, self.rules
        continuation = settings.continuation.build(rules)
        tail = settings.tail.build(rules) if settings.tail else None
        simulator = Simulator(rules, continuation, tail, settings.horizon, settings.outcome_in_use)
        count, hidden = settings.tapes, settings.reveals == "hidden"

        def half(questions: np.ndarray, tag: int) -> np.ndarray:
            packed, mirrored = to_canonical(np.ascontiguousarray(questions[:, :4]))
            roots, columns = Positions(packed), questions[:, 4].astype(np.int64)
            # Hashed once more than a policy's keys, so that no salt gives a policy these tapes.
            keys = mix32(panel_keys(packed, settings.salt) ^ np.uint32(tag))
            tapes = block_tapes(roots, keys, range(count), settings.block_size, hidden=hidden)
            starts = roots[np.arange(len(roots)).repeat(count)]
            first_moves = mirror_columns(columns, mirrored).repeat(count)
            outcomes, _ = simulator.play(starts, first_moves, tapes, only_returns=True)
            return tape_mean(outcomes["return"].reshape(-1, count))

        def judge(questions: np.ndarray) -> np.ndarray:
            values, rows = [], max(1, _ROLLOUTS_AT_ONCE // count)
            for start in range(0, len(questions), rows):
                simulator.forget()
                part = questions[start : start + rows]
                values.append(np.column_stack([half(part, tag) for tag in _HALF_TAGS]))
            return np.concatenate(values)

        return judge


class Consultant:
    """The workers' handler. It answers a task, which is an oracle's index and its questions."""

    def __init__(self, oracles: Sequence[Oracle]) -> None:
        self._oracles = oracles
        self._built: dict[int, Answerer] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A pickled copy builds its own policies."""
        return Consultant, (self._oracles,)

    def __call__(self, task: tuple[int, np.ndarray]) -> tuple[np.ndarray, float]:
        """Return the answers, each followed by its CPU seconds; and the seconds of the task."""
        (index, questions), began = task, thread_time()
        try:
            answer = self._prepared(index)
            ready = thread_time()
            answers = answer(questions)
        except RunError:
            raise
        except POLICY_FAULTS as error:
            fault = f"{type(error).__name__}: {error}"
            raise RunError(f"the {self._oracles[index].role} raised {fault}") from error
        ended = thread_time()
        seconds = np.full(len(questions), (ended - ready) / len(questions))
        return np.column_stack([answers, seconds]), ended - began

    def warm_up(self) -> None:
        """Load the kernels of every oracle that runs none of a user's code."""
        for index, oracle in enumerate(self._oracles):
            if not user_code_parts(oracle.settings):
                self._prepared(index)

    def _prepared(self, index: int) -> Answerer:
        """Build an oracle and try it once, so that no answer's time includes loading kernels."""
        if index not in self._built:
            oracle = self._oracles[index]
            self._built[index] = oracle.build()
            if not user_code_parts(oracle.settings):  # which is shown only real positions
                question = np.append(Positions.of([Position.parse(_TALL)]).packed, np.uint64(2))
                with suppress(Exception):  # a fault that matters recurs
                    self._built[index](question[None])
        return self._built[index]
