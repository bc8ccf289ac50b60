"""A base policy, overruled only where the members of an ensemble agree that it is wrong."""

from collections.abc import Sequence

import numpy as np

from drop7.positions import Positions
from drop7.rules import Rules
from policies.learned.evaluator import search_over
from policies.learned.network import Network
from policies.policy import Decision, Policy
from policies.rollout.switching import lower_bound, tape_mean


class Conservative(Policy):
    def __init__(
        self,
        rules: Rules,
        base: Policy,
        networks: Sequence[Network],
        confidence: float,
        threshold: float,
    ) -> None:
        self._base, self._confidence, self._threshold = base, confidence, threshold
        self._members = [search_over([network], rules) for network in networks]

    def choose(self, positions: Positions) -> np.ndarray:
        return self.decide(positions).columns

    def decide(self, positions: Positions, *, reasons: bool = False) -> Decision:
        proposed, rows = np.asarray(self._base.choose(positions)), np.arange(len(positions))
        opinions = [each.decide(positions, reasons=True).reasons for each in self._members]
        values = np.stack([opinion["values"] for opinion in opinions], axis=2)
        bounds = lower_bound(values - values[rows, proposed][:, None], self._confidence)
        bounds[rows, proposed] = np.nan
        passing = np.where(bounds > self._threshold, bounds, -np.inf)
        columns = np.where(passing.max(axis=1) > -np.inf, passing.argmax(axis=1), proposed)
        explained = {"values": tape_mean(values), "bounds": bounds} if reasons else {}
        return Decision(columns.astype(np.int8), reasons=explained)
