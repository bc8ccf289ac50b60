"""The quick version of docs/figures/error_rates.py, on the scores of real games."""

import numpy as np
import pytest

from docs.figures.error_rates import (
    FIXED,
    SEQUENTIAL,
    choice_errors,
    drop_rate,
    effect_errors,
    grown_rates,
    judged,
    pass_rates,
    planned_trials,
    real_scores,
)
from experiments.gates import judge
from experiments.gates.standard import Standard
from experiments.statistics.bounds import Bootstrap
from experiments.statistics.summary import REQUIRED_COLUMNS, summarise

LEARNED, STEADY = real_scores()


def chance(rate, trials):
    """Two and a half standard errors of a simulated rate."""
    return 2.5 * (rate * (1 - rate) / trials) ** 0.5


@pytest.mark.parametrize(("gate", "variants"), [(FIXED, 1), (FIXED, 20), (SEQUENTIAL, 3)])
def test_the_simulation_judges_as_a_run_is_judged(gate, variants):
    rng, standard, outcomes = np.random.default_rng(0), Standard(variants=variants), set()
    for gain in np.linspace(-100_000, 150_000, 30).round():
        drawn = {"candidate": rng.choice(STEADY, 128) + gain, "baseline": rng.choice(LEARNED, 128)}
        for count in gate.looks(128):
            unused = dict.fromkeys(REQUIRED_COLUMNS, np.ones(count, int))
            arms = (unused | {"score": scores[:count]} for scores in drawn.values())
            run = judge(gate, summarise(*arms, Bootstrap(resamples=0)), 128, standard)
            if run["verdict"] != "inconclusive":
                break
        (passed,), (played,) = judged(gate, np.subtract(*drawn.values())[None], variants)
        assert (passed, played) == (run["verdict"] == "pass", run["paired"]["games"])
        outcomes.add(passed)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("gate", "games", "variants", "trials"),
    [
        (FIXED, 16, 1, 20_000),
        (FIXED, 32, 1, 20_000),
        (FIXED, 256, 1, 10_000),
        (FIXED, 32, 20, 4_000),
        (SEQUENTIAL, 256, 1, 5_000),
        (SEQUENTIAL, 64, 20, 2_000),
    ],
)
def test_a_steadier_candidate_with_an_equal_mean_passes_one_time_in_twenty_at_most(
    gate, games, variants, trials
):
    rng = np.random.default_rng(games)
    rate, plain = pass_rates(gate, STEADY, LEARNED, games, trials, rng, variants)
    assert 0.005 < rate <= 0.055 < plain


def test_any_of_twenty_equal_variants_passes_one_time_in_twenty_at_most():
    rate, plain = pass_rates(FIXED, LEARNED, LEARNED, 32, 4_000, np.random.default_rng(0), 20)
    assert 0.005 < rate <= 0.055 and plain > 0.25


@pytest.mark.parametrize(
    ("gate", "pilot", "variants"),
    [(FIXED, 0, 1), (FIXED, 32, 1), (FIXED, 0, 20), (SEQUENTIAL, 0, 1)],
)
def test_the_planned_games_find_a_real_effect_four_times_in_five(gate, pilot, variants):
    rng = np.random.default_rng(1)
    rate, planned, played = planned_trials(gate, LEARNED, 0.15, pilot, 400, rng, variants)
    assert rate == pytest.approx(0.8, abs=chance(0.8, 400))
    assert (played < planned) == (gate is SEQUENTIAL)


@pytest.mark.parametrize(("variants", "trials"), [(2, 600), (6, 150)])
def test_a_race_seldom_drops_a_long_tailed_best_among_steady_equals(variants, trials):
    assert drop_rate(LEARNED, STEADY, variants, 128, trials, np.random.default_rng(0)) <= 0.05
    assert drop_rate(0.5 * LEARNED, STEADY, variants, 128, 10, np.random.default_rng(0)) == 1


@pytest.mark.parametrize(("variants", "trials"), [(1, 20_000), (4, 4_000)])
def test_a_sweep_that_grows_until_it_passes_keeps_its_error_rate(variants, trials):
    rng = np.random.default_rng(0)
    rate, careless = grown_rates(FIXED, STEADY, LEARNED, (16, 32, 64), trials, rng, variants)
    assert 0.005 < rate <= 0.055 and careless > 1.7 * rate


@pytest.mark.parametrize(("shape", "games"), [((2,), 16), ((2, 2), 32)])
def test_all_the_effects_of_a_skewed_grid_lie_within_their_bounds(shape, games):
    rate = effect_errors(shape, (LEARNED, STEADY), games, 1_500, np.random.default_rng(0))
    assert 0.005 < rate <= 0.055


@pytest.mark.parametrize("games", [16, 64])
def test_a_pair_allows_for_choosing_between_raw_and_adjusted_scores(games):
    rate, free = choice_errors(STEADY, LEARNED, games, 20_000, np.random.default_rng(0))
    assert 0.03 < rate <= 0.055 < free
