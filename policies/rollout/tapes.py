"""Tapes: the imagined futures on which a decision's candidates are played out.

A tape fixes every disc to come and every value to be revealed. It depends on the position alone,
never on the game's seed. So all candidates of a position get the same tapes (common random
numbers), and a policy cannot learn what the real game will bring. To measure what that sharing is
worth, `common_random_numbers=false` makes a tape depend on the candidate's column too.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from drop7.draws import EVENTS_PER_STEP, Draws, hidden_draws
from drop7.engine import Step
from drop7.positions import Positions
from drop7.rules import SIZE
from drop7.settling import STRATIFIED
from drop7.streams import MOVE_FACTOR, mix32
from policies.keys import panel_keys
from policies.rollout.stratification import block_values, covered_values

_PANEL_TAG, _REVEAL_TAG, _COLUMN_TAG = 0x524F4C4C, 0x52455645, 0x434F4C53
# Events of a block: discs from 0 on, by step; then the cells of the root; then each step's reveals.
_CELL_EVENTS, _STEP_EVENTS = 1 << 16, 1 << 17


class TapeSpec(NamedTuple):
    """Which tapes a stage imagines.

    Attributes:
        total: Tapes for each position.
        block_size: Tapes that are stratified together.
        salt: Another salt gives independent tapes.
        hidden: True puts a value under each gray disc. False matches reveals by their order.
        shared: Whether all the columns of a position get the same tapes.
    """

    total: int
    block_size: int
    salt: int
    hidden: bool
    shared: bool = True


class RolloutTapes(ABC):
    """One tape for each rollout of a batch."""

    @abstractmethod
    def draws(self, step: int) -> Draws:
        """Return what chance brings to each rollout on move number `step`, counted from 0."""

    @abstractmethod
    def after(self, transition: Step, kept: np.ndarray | slice) -> "RolloutTapes":
        """Return the tapes of the rollouts in the rows `kept`, as they are after `transition`."""


def make_tapes(
    roots: Positions, columns: np.ndarray, numbers: range, spec: TapeSpec
) -> RolloutTapes:
    """Make some of a stage's tapes for each candidate in turn.

    Args:
        roots: Canonical positions, one for each candidate column.
        columns: Those columns, on the canonical board.
        numbers: Which of the stage's tapes to make, such as those of one round.
        spec: The stage's tapes.
    """
    keys = tape_keys(roots, columns, _PANEL_TAG ^ spec.salt, shared=spec.shared)
    return block_tapes(roots, keys, numbers, spec.block_size, hidden=spec.hidden)


def tape_keys(roots: Positions, columns: np.ndarray, tag: int, *, shared: bool) -> np.ndarray:
    """Hash each root with a `tag` into a uint32 key; and with its column, unless `shared`."""
    keys = panel_keys(roots.packed, tag)
    return keys if shared else mix32(keys ^ mix32(columns.astype(np.uint32) + _COLUMN_TAG))


def block_tapes(
    roots: Positions, keys: np.ndarray, numbers: range, size: int, *, hidden: bool
) -> RolloutTapes:
    """Make stratified tapes for each root in turn, from random keys that the caller chooses.

    Args:
        roots: The positions that the rollouts start from.
        keys: uint32[root]. Roots with one key share their tapes.
        numbers: Which of each key's tapes to make.
        size: Tapes in a block.
        hidden: As in `TapeSpec`.
    """
    tapes = tape_numbers(numbers, len(keys))
    keys, places = mix32(keys.repeat(len(numbers)) + tapes // size * MOVE_FACTOR), tapes % size
    if not hidden:
        return _Blocks(keys, places, size, None)
    grays = roots.packed[:, 3].repeat(len(numbers))
    return _Blocks(keys, places, size, covered_values(keys, places, size, _CELL_EVENTS, grays))


def tape_numbers(numbers: range, roots: int) -> np.ndarray:
    """Return `numbers` as uint32, repeated for this many `roots`."""
    return np.tile(np.arange(numbers.start, numbers.stop, dtype=np.uint32), roots)


@dataclass(frozen=True, eq=False)
class _Blocks(RolloutTapes):
    keys: np.ndarray  # uint32: of each tape's block
    places: np.ndarray  # of each tape in its block
    size: int
    hidden: np.ndarray | None  # None: reveals are matched by their order within a move

    def draws(self, step: int) -> Draws:
        discs = self._values(step, 1)[:, 0]
        reveal_event = _STEP_EVENTS + SIZE * step
        if self.hidden is not None:
            return hidden_draws(self.hidden, self._values(reveal_event, SIZE), discs)
        scenarios = self._values(reveal_event, 1)[:, 0].astype(np.uint32) - 1
        keys = self.keys ^ _REVEAL_TAG
        return Draws(STRATIFIED, discs, keys, scenarios, SIZE, EVENTS_PER_STEP * step)

    def after(self, transition: Step, kept: np.ndarray | slice) -> RolloutTapes:
        hidden = None if self.hidden is None else transition.hidden[kept]
        return replace(self, keys=self.keys[kept], places=self.places[kept], hidden=hidden)

    def _values(self, first_event: int, events: int) -> np.ndarray:
        return block_values(self.keys, self.places, self.size, first_event, events)
