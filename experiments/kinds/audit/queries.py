"""What the workers of an audit compute: a policy's choices, and the judge's values of columns.

A *query* is a pure function from rows of inputs to rows of outputs. So its outputs can be stored,
and do not depend on how the rows are shared out. This file's code is a part of their keys.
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
from experiments.kinds.audit.settings import RECHECK_PARTS
from experiments.storage.fingerprint import code_hash, user_code_parts
from experiments.utils.nested import digest
from experiments.workers.pool import POLICY_FAULTS
from policies import PolicySettings, RolloutSettings
from policies.bounds import tape_mean
from policies.columns import mirror_columns
from policies.keys import panel_keys
from policies.rollout.outcomes import simulators
from policies.rollout.tapes import RolloutTapes, TapeSpec, block_tapes, make_tapes

COLUMN, VALUES, BOUNDS = 0, slice(1, 1 + SIZE), slice(1 + SIZE, 1 + 2 * SIZE)  # of a choice
_HALF_TAGS = (0x4A554447, 0x56414C55)
_ROLLOUTS_AT_ONCE = 1 << 15
# Fires any height trigger and reveals discs, yet is cheap: two legal columns, and five moves left.
_TALL = "8800888/8800888/8800888/8899888/8888888/8888888/8888888 disc 5 countdown 5"

Function = Callable[[np.ndarray], np.ndarray]  # uint64[row, ...] to float64[row, width]


@dataclass(frozen=True)
class Query(ABC):
    """A policy's settings, and what is asked of them.

    Attributes:
        role: What error messages call the policy, such as "candidate".
        settings: The policy.
        rules: The rules that it is built for.
        fingerprint: The hash that its games would be stored under.
    """

    role: str
    settings: PolicySettings
    rules: Rules
    fingerprint: str
    width: ClassVar[int]  # numbers in an output

    @cached_property
    def key(self) -> str:
        """A hash of all that decides the outputs."""
        return digest([type(self).__name__, self.fingerprint, code_hash(__name__)])[:32]

    @abstractmethod
    def build(self) -> Function:
        """Make the function that computes the outputs."""


class ColumnQuery(Query):
    """Gives the policy's column in a packed position."""

    width = 1
    reasons: ClassVar[tuple[str, ...]] = ()

    def build(self) -> Function:
        policy = self.settings.build(self.rules)

        def choose(inputs: np.ndarray) -> np.ndarray:
            positions = Positions(np.ascontiguousarray(inputs[:, :4]))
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


class ReasonQuery(ColumnQuery):
    """Gives the `COLUMN`, and the policy's own `VALUES` and `BOUNDS`: NaN if it has none."""

    width = 1 + 2 * SIZE
    reasons = ("values", "bounds")


class JudgeQuery(Query):
    """Gives, for a packed position and a column, its mean return on each of two sets of tapes.

    The tapes depend on the position alone. So columns that are judged at different times still
    share them.
    """

    settings: RolloutSettings  # with the tapes of one half
    width = len(_HALF_TAGS)

    def build(self) -> Function:
        settings = self.settings
        simulator = simulators(self.rules, settings)(settings.horizon, settings.outcome_in_use)
        count = self._tapes_in_part

        def mean_returns(inputs: np.ndarray, part: int) -> np.ndarray:
            packed, mirrored = to_canonical(np.ascontiguousarray(inputs[:, :4]))
            roots, columns = Positions(packed), inputs[:, 4].astype(np.int64)
            tapes = self._tapes(roots, columns, part)
            starts = roots[np.arange(len(roots)).repeat(count)]
            first_moves = mirror_columns(columns, mirrored).repeat(count)
            outcomes, _ = simulator.play(starts, first_moves, tapes, only_returns=True)
            return tape_mean(outcomes["return"].reshape(-1, count))

        def judge(inputs: np.ndarray) -> np.ndarray:
            values, rows = [], max(1, _ROLLOUTS_AT_ONCE // count)
            for start in range(0, len(inputs), rows):
                simulator.forget()
                some = inputs[start : start + rows]
                values.append(np.column_stack([mean_returns(some, at) for at in range(self.width)]))
            return np.concatenate(values)

        return judge

    @property
    def _tapes_in_part(self) -> int:
        return self.settings.tapes

    def _tapes(self, roots: Positions, columns: np.ndarray, part: int) -> RolloutTapes:
        settings, hidden = self.settings, self.settings.reveals == "hidden"
        # Hashed once more than a policy's keys, so that no salt gives a policy these tapes.
        keys = mix32(panel_keys(roots.packed, settings.salt) ^ np.uint32(_HALF_TAGS[part]))
        return block_tapes(roots, keys, range(settings.tapes), settings.block_size, hidden=hidden)


class RecheckQuery(JudgeQuery):
    """Gives a column's mean return on each part of the tapes that the policy itself would use.

    So `drop7 explain` shows the mean of these parts, and their spread gives its error.
    """

    width = RECHECK_PARTS

    @property
    def _tapes_in_part(self) -> int:
        return self.settings.tapes // self.width

    def _tapes(self, roots: Positions, columns: np.ndarray, part: int) -> RolloutTapes:
        settings, count = self.settings, self._tapes_in_part
        hidden = settings.reveals == "hidden"
        spec = TapeSpec(settings.tapes, settings.block_size, settings.salt, hidden)
        return make_tapes(roots, columns, range(part * count, (part + 1) * count), spec)


class QueryRunner:
    """Computes a task in a worker. A task is the index of one of the `queries`, and its inputs."""

    def __init__(self, queries: Sequence[Query]) -> None:
        self._queries = queries
        self._built: dict[int, Function] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A pickled copy builds its own policies."""
        return QueryRunner, (self._queries,)

    def __call__(self, task: tuple[int, np.ndarray]) -> tuple[np.ndarray, float]:
        """Return the outputs, each followed by its CPU seconds; and the seconds of the task."""
        (index, inputs), began = task, thread_time()
        try:
            compute = self._prepared(index)
            ready = thread_time()
            outputs = compute(inputs)
        except RunError:
            raise
        except POLICY_FAULTS as error:
            fault = f"{type(error).__name__}: {error}"
            raise RunError(f"the {self._queries[index].role} raised {fault}") from error
        ended = thread_time()
        seconds = np.full(len(inputs), (ended - ready) / len(inputs))
        return np.column_stack([outputs, seconds]), ended - began

    def warm_up(self) -> None:
        """Load the kernels of every query that runs none of a user's code."""
        for index, query in enumerate(self._queries):
            if not user_code_parts(query.settings):
                self._prepared(index)

    def _prepared(self, index: int) -> Function:
        """Build a query and try it once, so that no output's time includes loading kernels."""
        if index not in self._built:
            query = self._queries[index]
            self._built[index] = query.build()
            if not user_code_parts(query.settings):  # which is shown only real positions
                question = np.append(Positions.of([Position.parse(_TALL)]).packed, np.uint64(2))
                with suppress(Exception):  # a fault that matters recurs
                    self._built[index](question[None])
        return self._built[index]
