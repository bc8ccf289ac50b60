"""A base policy, overruled only where the members of an ensemble agree that it is wrong."""

from collections.abc import Sequence

import numpy as np

from drop7.positions import Positions
from policies.bounds import lower_bound, tape_mean
from policies.policy import Decision, Policy, ReasoningPolicy


class Conservative(ReasoningPolicy):
    """Plays a base policy's column, unless an ensemble agrees that another is better.

    Args:
        base: Proposes the column to beat.
        members: Policies that value every column, one for each network of the ensemble.
        confidence: The one-sided confidence of the lower bound on a column's gain, over the
            members.
        threshold: The points that the bound must exceed.
    """

    def __init__(
        self, base: Policy, members: Sequence[Policy], confidence: float, threshold: float
    ) -> None:
        self._base, self._confidence, self._threshold = base, confidence, threshold
        self._members = members

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        """Choose for the `positions`. With `reasons`, give "values" and "bounds" too."""
        proposed, rows = np.asarray(self._base.choose(positions)), np.arange(len(positions))
        decisions = [member.decide(positions, reasons=True) for member in self._members]
        values = np.stack([decision.reasons["values"] for decision in decisions], axis=2)
        bounds = lower_bound(values - values[rows, proposed][:, None], self._confidence)
        bounds[rows, proposed] = np.nan
        passing = np.where(bounds > self._threshold, bounds, -np.inf)
        columns = np.where(passing.max(axis=1) > -np.inf, passing.argmax(axis=1), proposed)
        explained = {"values": tape_mean(values), "bounds": bounds} if reasons else {}
        return Decision(columns.astype(np.int8), reasons=explained)
