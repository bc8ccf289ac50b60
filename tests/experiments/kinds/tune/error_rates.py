"""Simulates how often the bounds of a tuning are wrong, when all its trials are equally strong.

Run it with `python -m tests.experiments.kinds.tune.error_rates [TUNINGS]`, in about three
CPU-minutes. docs/laboratory.md has the figures. The study is the real one, but it proposes trials
at random. Each trial has noise of its own, which is when picking the best flatters it most.
"""

import sys
from itertools import product
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from experiments.kinds.tune import study
from experiments.kinds.tune.measures import Measure, Measured
from experiments.kinds.tune.settings import TuneSettings
from experiments.kinds.tune.space import listing
from experiments.statistics.bounds import FEWEST_SWITCHES, clustered_mean

# The values of each setting, the units that there are, and the units that the budget pays for.
CASES = {
    "2 trials": ((2,), 8192, 10_000),
    "2 trials, with units to spare": ((2,), 32_768, 10**7),
    "9 trials": ((3, 3), 8192, 30_000),
    "64 trials that use every unit": ((64,), 256, 10**7),
    "64 trials of two settings that use every unit": ((8, 8), 256, 10**7),
}


class Equals:
    """A measure on which every policy has a true mean of 0, and a unit takes a millisecond."""

    moves_a_unit, first, least = 1, 64, 256
    gaps = Measure.gaps

    def __init__(self, most, chance):
        self.most, self.chance, self.step = most, chance, 1
        self.values, self.paid, self.seconds = {}, {}, 0.0

    def costs(self, policies, positions):
        return [1.0] * len(policies)

    def turn_round(self):
        self.step, self.paid = -1, {}

    def measure(self, policies, units):
        for policy in policies:
            if policy not in self.values:  # skewed, as gains and scores are
                self.values[policy] = self.chance.exponential(size=self.most) - 1
            self.seconds += max(0, units - self.paid.get(policy, 0)) / 1000
            self.paid[policy] = max(units, self.paid.get(policy, 0))
        return [Measured(self.values[each][:: self.step][:units], 1, 0.001) for each in policies]

    def mean(self, values, comparisons=1):
        return clustered_mean(values, np.arange(len(values)), comparisons, FEWEST_SWITCHES)


def tuning(sizes, most, budget, chance):
    """Simulate a tuning. Return its trials' figures, its effects, their trials, and its winner."""
    dimensions = {str(at): listing([*range(size)]) for at, size in enumerate(sizes)}
    points = [dict(zip(dimensions, x, strict=True)) for x in product(*map(range, sizes))]
    chance.shuffle(points)
    space = SimpleNamespace(dimensions=dimensions, values=dict, lacking=lambda _: {})
    space.untuned = points.pop()
    proposer = SimpleNamespace(ask=lambda: points.pop() if points else None, tell=lambda *_: None)
    settings, state = TuneSettings(str(budget / 1000), None, "audit", 0, {}), study.State()

    def build(trial):
        trial.key = str(sorted(trial.draws.items()))
        return trial.key

    clocks = dict.fromkeys(["thread_time", "_own_seconds"], float)
    with patch.multiple(study, Proposer=lambda *_: proposer, **clocks):
        running = study.Study(state, Equals(most, chance), build, space, settings, lambda: None)
        winner = running.run()
        ablated = [each.trial for each in running.ablate(winner)]
    return [*map(running.figures, state.trials)], running.effects(winner, ablated), ablated, winner


def error_rates(case, tunings):
    """Shares of tunings with a wrong bound: on an effect, on a gap, and below the strength."""
    chance, found = np.random.default_rng(0), []
    for _ in range(tunings):
        trials, effects, *_ = tuning(*case, chance)
        found.append(
            [
                any((each["lower"] or 0) > 0 or (each["upper"] or 0) < 0 for each in effects),
                any((each.get("gap_upper") or 0) < 0 for each in trials),
                any((each.get("strength_lower") or 0) > 0 for each in trials),
            ]
        )
    return np.mean(found, axis=0)


if __name__ == "__main__":
    print("case: wrong effect, wrong gap, wrong strength")
    for name, case in CASES.items():
        rates = error_rates(case, int(sys.argv[1]) if sys.argv[1:] else 1000)
        print(f"{name}:", *(f"{rate:.1%}" for rate in rates), flush=True)
