"""The quick version of docs/figures/error_rates.py, on the scores of fair D1."""

import numpy as np
import pytest

from docs.figures.error_rates import FIXED, SEQUENTIAL, pass_rates, planned_trials
from drop7 import Games, Rules
from policies import FairSettings

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scores():
    policy, games, ended = FairSettings(depth=1).build(Rules()), Games(Rules()), []
    games.start(np.arange(512))
    while len(games):
        ended += games.play(policy.choose(games.positions)).score.tolist()
    return np.array(ended)


def chance(rate, trials):
    """Two and a half standard errors of a simulated rate."""
    return 2.5 * (rate * (1 - rate) / trials) ** 0.5


@pytest.mark.parametrize(
    ("gate", "games", "trials"),
    [(FIXED, 32, 600), (FIXED, 2000, 600), (SEQUENTIAL, 32, 600), (SEQUENTIAL, 2000, 300)],
)
def test_equal_policies_pass_at_most_one_time_in_twenty(scores, gate, games, trials):
    rate, _ = pass_rates(gate, scores, scores, games, trials, np.random.default_rng(games))
    assert 0.01 < rate <= 0.05 + chance(0.05, trials)


@pytest.mark.parametrize(("gate", "pilot"), [(FIXED, 0), (FIXED, 32), (SEQUENTIAL, 0)])
def test_the_planned_games_find_a_real_effect_four_times_in_five(scores, gate, pilot):
    rate, planned, played = planned_trials(gate, scores, 0.15, pilot, 400, np.random.default_rng(1))
    assert rate == pytest.approx(0.8, abs=chance(0.8, 400))
    assert (played < planned) == (gate is SEQUENTIAL)


def test_a_steadier_candidate_passes_too_often_but_not_without_a_caveat(scores):
    skewed = (scores.astype(float) ** 1.3 / 50).astype(int)
    steady = scores // 4 + round(skewed.mean() - (scores // 4).mean())
    passes, plain = pass_rates(FIXED, steady, skewed, 32, 1500, np.random.default_rng(0))
    assert passes > 0.07 and plain <= 0.06 + chance(0.06, 1500) and plain < 0.85 * passes
