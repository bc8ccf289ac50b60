import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from experiments.statistics.bounds import Bootstrap, bootstrap_bounds, mean_bounds, mulberry32
from experiments.statistics.summary import spread, statistic_names, summarise
from experiments.utils.nested import flatten
from tests.experiments.published_games import ROLLOUT_PI, VETO_EXTENSION, VETO_RETEST, arm


def skewed_arm(rng, games):
    moves = 30 + rng.exponential(70, games).astype(int)
    return arm(3400 * moves + rng.integers(5000, size=games), moves)


def test_the_retest_gives_its_published_figures():
    summary = summarise(*VETO_RETEST)
    paired = summary["paired"]
    assert round(summary["candidate"]["mean_score"], 2) == 292_779.56
    assert round(summary["baseline"]["mean_moves"], 3) == 98.656
    assert round(paired["score_diff"], 2) == -46_510.47
    assert (paired["wins"], paired["ties"], paired["losses"]) == (9, 4, 19)
    assert round(paired["bootstrap_lower"], 2) == -91_924.58
    assert paired["moves_bootstrap_lower"] == -24.34375
    assert round(paired["sd"]) == 159_175
    assert (round(paired["bootstrap_upper"]), round(paired["upper"])) == (-1_584, 1_199)


def test_public_rollout_policy_iteration_gives_its_published_figures():
    summary = summarise(*ROLLOUT_PI)
    paired = summary["paired"]
    assert (round(paired["score_ratio"], 4), round(paired["moves_ratio"], 4)) == (1.0697, 1.0256)
    assert (round(paired["lower"], 2), round(paired["moves_lower"], 2)) == (-2_137.01, -4.38)
    assert (paired["wins"], paired["joint_wins"]) == (4, 2)
    assert round(summary["candidate"]["reveals_per_move"], 5) == 0.695
    assert round(summary["baseline"]["reveals_per_move"], 5) == 0.86154


def test_the_extension_keeps_its_published_share_of_the_worse_half():
    share = summarise(*VETO_EXTENSION)["paired"]["worse_half_score_ratio"]
    assert share == pytest.approx(0.8838, abs=1e-4)


@pytest.mark.parametrize("games", [2, 5, 300])
def test_t_bounds_and_quantiles_agree_with_scipy(games):
    rng = np.random.default_rng(games)
    candidate, baseline = skewed_arm(rng, games), skewed_arm(rng, games)
    summary = summarise(candidate, baseline)
    for column, prefix in (("score", ""), ("moves", "moves_")):
        for block, other in (("candidate", 0 * baseline[column]), ("paired", baseline[column])):
            test = stats.ttest_rel(candidate[column], other)
            bounds = summary[block][f"{prefix}lower"], summary[block][f"{prefix}upper"]
            assert bounds == pytest.approx(tuple(test.confidence_interval(0.9)))
        quantiles = [summary["baseline"][f"{q}_{column}"] for q in ("lower_quartile", "median")]
        assert quantiles == pytest.approx(stats.scoreatpercentile(baseline[column], [25, 50]))


def test_bootstrap_bounds_agree_with_scipy_within_resampling_error():
    rng = np.random.default_rng(1)
    games = skewed_arm(rng, 50)
    ours = summarise(games)["candidate"]
    theirs = stats.bootstrap(
        [games["score"]],
        np.mean,
        n_resamples=20_000,
        confidence_level=0.9,
        method="percentile",
        random_state=rng,
    )
    assert (ours["bootstrap_lower"], ours["bootstrap_upper"]) == pytest.approx(
        tuple(theirs.confidence_interval), abs=0.06 * theirs.standard_error
    )


def test_the_vectorised_bootstrap_equals_one_drawn_pick_by_pick():
    def generator(state):
        while True:
            state = (state + 0x6D2B79F5) % 2**32
            a = (state ^ state >> 15) * (state | 1) % 2**32
            a ^= (a + (a ^ a >> 7) * (a | 61)) % 2**32
            yield a ^ a >> 14

    sample = np.random.default_rng(2).integers(10**6, size=333)
    draws = generator(0xFFFFFFF0)
    means = [sum(sample[next(draws) * 333 >> 32] for _ in sample) / 333 for _ in range(250)]
    [bounds] = bootstrap_bounds([sample], 250, 0xFFFFFFF0, tail=0.05)
    assert bounds == pytest.approx(np.quantile(means, [0.05, 0.95]), rel=1e-13)
    assert mulberry32(0xFFFFFFF0, 250 * 333, 1)[0] == next(draws)


def test_an_effect_of_the_detectable_size_is_found_four_times_in_five():
    noise = np.random.default_rng(3).normal(size=(2000, 32))
    effect = np.mean([spread(run)["detectable_diff"] for run in noise])
    assert np.mean([spread(run + effect)["lower"] > 0 for run in noise]) == pytest.approx(
        0.8, abs=0.03
    )


def test_leave_one_out_wins_need_both_score_and_moves_ahead_without_that_game():
    baseline = arm([100, 100, 100, 100], [50, 50, 50, 50])
    candidate = arm([200, 99, 99, 99], [49, 60, 49, 49])  # score needs game 0, moves game 1
    assert summarise(candidate, baseline)["paired"]["leave_one_out_wins"] == 2


def test_clears_are_compared_by_their_pooled_rates():
    baseline = arm([100, 100, 100], [10, 10, 10]) | {"clears": np.array([20, 20, 20])}
    candidate = arm([101, 101, 101], [20, 10, 10]) | {"clears": np.array([50, 19, 19])}
    paired = summarise(candidate, baseline)["paired"]
    assert paired["clears_ratio"] == pytest.approx(2.2 / 2)
    assert paired["leave_one_out_clears_wins"] == 2  # without the first, 1.9 clears a move


def test_rates_are_pooled_and_counters_totalled():
    games = arm(
        [5, 9],
        [10, 90],
        clears=[40, 90],
        seconds=[0.1, 0.4],
        censored=[False, True],
        rollout_triggers=[3, 5],
        rollout_switches=[0, 2],
    )
    block = summarise(games)["candidate"]
    assert (block["clears_per_move"], block["ms_per_move"], block["censored"]) == (1.3, 5.0, 1)
    assert block["rollout"] == {"triggers": 8, "switches": 2, "switch_rate": 0.25}


def test_a_search_policys_counters_are_not_filed_as_a_rollouts():
    block = summarise(arm([5, 9], counter_nodes=[3, 4], counter_leaf_calls=[1, 1]))["candidate"]
    assert (block["counters"], "rollout" in block) == ({"nodes": 7, "leaf_calls": 2}, False)
    assert "candidate.counters.nodes" in statistic_names(["nodes"])


@pytest.mark.parametrize("variants", [1, 20])
def test_a_bound_is_never_narrower_than_scipys_t_bound_and_tends_to_it(variants):
    for games, close in ((40, False), (400_000, True)):
        values = np.random.default_rng(5).exponential(size=games)
        low, high = stats.ttest_1samp(values, 0).confidence_interval(1 - 0.1 / variants)
        lower, upper = mean_bounds(
            values.mean(), values.std(ddof=1), stats.skew(values), games, variants
        )
        assert lower <= low + 1e-12 and upper > high
        assert (upper - lower < 1.01 * (high - low)) == close


@pytest.mark.parametrize("games", [2, 3, 8, 32, 1000])
def test_worse_skew_or_more_variants_never_raise_a_lower_bound(games):
    skews = np.linspace(1, -1, 201) * (games - 2) / (games - 1) ** 0.5  # all that a sample can have
    lowers = np.array([mean_bounds(0, 1, skews, games, each)[0] for each in (1, 2, 20, 1000)])
    assert (np.diff(lowers, axis=0) < 0).all() and (np.diff(lowers, axis=1) <= 1e-12).all()


def test_unsigned_columns_do_not_wrap_round():
    worse, better = (arm(np.array(scores, np.uint32)) for scores in ([1, 2], [3, 8]))
    assert summarise(worse, better)["paired"]["score_diff"] == -4


def test_what_is_undefined_is_null():
    summary = json.loads(json.dumps(summarise(arm([7]), arm([0])), allow_nan=False))
    undefined = {name for name, value in summary["paired"].items() if value is None}
    assert {"lower", "sd", "bootstrap_lower", "score_ratio", "leave_one_out_wins"} <= undefined
    assert summary["paired"]["score_diff"] == 7


def test_large_runs_skip_the_bootstrap_unless_it_is_asked_for():
    games = skewed_arm(np.random.default_rng(4), 5001)
    assert summarise(games)["candidate"]["bootstrap_lower"] is None
    asked = summarise(games, bootstrap=Bootstrap(resamples=200))["candidate"]
    assert asked["bootstrap_lower"] == pytest.approx(asked["lower"], rel=0.01)


def test_the_names_known_beforehand_are_those_of_a_real_summary():
    assert set(statistic_names(["triggers", "switches"])) == set(flatten(summarise(*VETO_RETEST)))


@pytest.mark.parametrize("arms", [(arm([]), None), (arm([1, 2]), arm([1]))])
def test_empty_or_unequal_arms_are_refused(arms):
    with pytest.raises(ValueError, match="same seeds"):
        summarise(*arms)


def test_vetting_a_gate_loads_no_heavy_library():
    code = (
        "import sys; from experiments.gates import shipped_gate;"
        "shipped_gate('million').check_statistics((), None);"
        "print(*{'scipy', 'pandas', 'numba', 'mlflow'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
