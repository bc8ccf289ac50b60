"""The imagined futures of a decision. They depend on the position alone, never on a game's seed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from drop7.draws import EVENTS_PER_STEP, Draws, hidden_draws, stratified_draws
from drop7.engine import Step
from drop7.positions import Positions
from drop7.rules import SIZE
from drop7.settling import STRATIFIED
from drop7.streams import MOVE_FACTOR, mix32
from policies.keys import panel_keys
from policies.rollout.blocks import block_values, covered_values
from policies.rollout.settings import RolloutSettings

_PANEL_TAG, _REVEAL_TAG = 0x524F4C4C, 0x52455645
# Events of a block: discs from 0 on, by step; then the cells of the root; then each step's reveals.
_CELL_EVENTS, _STEP_EVENTS = 1 << 16, 1 << 17


class Tapes(ABC):
    """A tape for each rollout. Candidates of one root get the same ones: common random numbers."""

    @abstractmethod
    def draws(self, step: int) -> Draws: ...

    @abstractmethod
    def after(self, made: Step, kept: np.ndarray | slice) -> Tapes:
        """The tapes of the rollouts that go on."""


@dataclass(frozen=True, eq=False)
class _Panel(Tapes):
    """As published: all tapes are the strata of one draw."""

    reveal_keys: np.ndarray
    disc_keys: np.ndarray
    scenarios: np.ndarray
    strata: int

    def draws(self, step: int) -> Draws:
        return stratified_draws(self.reveal_keys, self.disc_keys, self.scenarios, self.strata, step)

    def after(self, made: Step, kept: np.ndarray | slice) -> Tapes:
        keys = self.reveal_keys[kept], self.disc_keys[kept]
        return _Panel(*keys, self.scenarios[kept], self.strata)


@dataclass(frozen=True, eq=False)
class _Blocks(Tapes):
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

    def after(self, made: Step, kept: np.ndarray | slice) -> Tapes:
        hidden = None if self.hidden is None else made.hidden[kept]
        return replace(self, keys=self.keys[kept], places=self.places[kept], hidden=hidden)

    def _values(self, first_event: int, events: int) -> np.ndarray:
        return block_values(self.keys, self.places, self.size, first_event, events)


def block_tapes(
    roots: Positions, keys: np.ndarray, numbers: range, size: int, *, hidden: bool
) -> Tapes:
    """For each root in turn, the tapes with these numbers under its key, in blocks of `size`."""
    tapes = _numbered(numbers, len(keys))
    keys, places = mix32(keys.repeat(len(numbers)) + tapes // size * MOVE_FACTOR), tapes % size
    if not hidden:
        return _Blocks(keys, places, size, None)
    grays = roots.packed[:, 3].repeat(len(numbers))
    return _Blocks(keys, places, size, covered_values(keys, places, size, _CELL_EVENTS, grays))


def make_tapes(roots: Positions, numbers: range, settings: RolloutSettings) -> Tapes:
    """For each canonical root in turn, a rollout policy's tapes with these numbers."""
    if (replay := settings.replay) is None:
        keys, hidden = (
            panel_keys(roots.packed, _PANEL_TAG ^ settings.salt),
            settings.reveals == "hidden",
        )
        return block_tapes(roots, keys, numbers, settings.block_size, hidden=hidden)
    keys = panel_keys(roots.packed, replay.panel_tag).repeat(len(numbers))
    scenarios = _numbered(numbers, len(roots)) * replay.stride + replay.stride // 2
    strata = settings.tapes * replay.stride
    return _Panel(keys ^ replay.reveal_tag, keys ^ replay.disc_tag, scenarios, strata)


def _numbered(numbers: range, roots: int) -> np.ndarray:
    return np.tile(np.arange(numbers.start, numbers.stop, dtype=np.uint32), roots)
