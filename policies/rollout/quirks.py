"""The quirks that replay a published rollout program bit for bit.

None of them has a strategic meaning, and new work needs none. They are on only for a policy that
has `replay` settings, such as `veto` and `rollout_pi`.
"""

from dataclasses import dataclass, replace

import numpy as np

from drop7.draws import Draws, stratified_draws
from drop7.engine import Step
from drop7.positions import Positions
from policies.bounds import lower_bound, tape_mean
from policies.columns import mirror_columns
from policies.policy import CENTRE_FIRST
from policies.rollout.setting_groups import ReplaySettings
from policies.rollout.tapes import RolloutTapes, TapeSpec, tape_keys, tape_numbers


class Quirks:
    """Does the few things that published programs did differently, in their way or the usual one.

    Args:
        replay: The quirks of one published program. With None, every answer is the usual one.
        only_stage: Whether this stage is the policy's only one, and has a built-in switch rule.

    Attributes:
        rolls_out_everything: Whether forced moves, and challengers outside the band, are rolled
            out too. That changes no move, but the published counters include them.
    """

    def __init__(self, replay: ReplaySettings | None, *, only_stage: bool) -> None:
        self._replay, self._termwise = replay, replay is not None and replay.termwise
        self.rolls_out_everything = replay is not None and only_stage

    def mean(self, values: np.ndarray, measure: str = "return") -> np.ndarray:
        """Average `values` of a `measure` over tapes. Survivors were counted, so never rounded."""
        return tape_mean(values, termwise=self._termwise and measure != "survival")

    def lower_bound(self, gains: np.ndarray, confidence: float) -> np.ndarray:
        """Bound the mean of `gains` from below at this `confidence`, rounding as `mean` does."""
        return lower_bound(gains, confidence, termwise=self._termwise)

    def tie_order(self, mirrored: np.ndarray) -> np.ndarray:
        """Order the real columns centre first, as seen on canonical boards that may be `mirrored`.

        Some programs broke ties on the real board instead.
        """
        on_canonical = self._replay is None or self._replay.tie_frame == "canonical"
        return mirror_columns(np.array(CENTRE_FIRST), mirrored[:, None] & on_canonical)

    def panel_tapes(
        self, roots: Positions, columns: np.ndarray, numbers: range, spec: TapeSpec
    ) -> RolloutTapes:
        """Make the published tapes, from the same arguments as `tapes.make_tapes`."""
        replay = self._replay
        assert replay is not None
        keys = tape_keys(roots, columns, replay.panel_tag, shared=spec.shared).repeat(len(numbers))
        scenarios = tape_numbers(numbers, len(roots)) * replay.stride + replay.stride // 2
        return _Panel(keys, scenarios, spec.total * replay.stride, replay)


@dataclass(frozen=True, eq=False)
class _Panel(RolloutTapes):
    """Tapes as published: all those of a decision are the strata of one draw."""

    keys: np.ndarray
    scenarios: np.ndarray
    strata: int
    replay: ReplaySettings

    def draws(self, step: int) -> Draws:
        keys = self.keys ^ self.replay.reveal_tag, self.keys ^ self.replay.disc_tag
        return stratified_draws(*keys, self.scenarios, self.strata, step)

    def after(self, transition: Step, kept: np.ndarray | slice) -> RolloutTapes:
        return replace(self, keys=self.keys[kept], scenarios=self.scenarios[kept])
