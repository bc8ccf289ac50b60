"""The imagined futures of a decision. They depend on the position alone, never on a game's seed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.positions import Positions
from drop7.streams import MOVE_FACTOR, mix32
from policies.keys import panel_keys
from policies.rollout.settings import RolloutSettings

_PANEL_TAG, _REVEAL_TAG, _DISC_TAG = 0x524F4C4C, 0x52455645, 0x4E445343


@dataclass(frozen=True, eq=False)
class Tapes:
    """A tape for each rollout. Candidates of one root get the same ones: common random numbers."""

    reveal_keys: np.ndarray
    disc_keys: np.ndarray
    scenarios: np.ndarray
    strata: int

    def __getitem__(self, rows: np.ndarray) -> Tapes:
        return Tapes(
            self.reveal_keys[rows], self.disc_keys[rows], self.scenarios[rows], self.strata
        )

    def draws(self, step: int) -> Draws:
        return stratified_draws(self.reveal_keys, self.disc_keys, self.scenarios, self.strata, step)


def make_tapes(roots: Positions, settings: RolloutSettings) -> Tapes:
    """Every tape for each of these canonical roots, root by root."""
    replay, numbers = settings.replay, np.arange(settings.tapes, dtype=np.uint32)
    if replay is not None:
        keys = panel_keys(roots.packed, replay.panel_tag).repeat(settings.tapes)
        scenarios = np.tile(numbers, len(roots))
        return Tapes(keys ^ replay.reveal_tag, keys ^ replay.disc_tag, scenarios, settings.tapes)
    # A key of its own and a single stratum make each tape independent, as the bound assumes.
    keys = mix32(panel_keys(roots.packed, _PANEL_TAG)[:, None] + numbers * MOVE_FACTOR).ravel()
    return Tapes(keys ^ _REVEAL_TAG, keys ^ _DISC_TAG, np.zeros_like(keys), 1)
