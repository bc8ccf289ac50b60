"""The judge against exact values, and the statistics against simulations."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from drop7 import Position, Positions
from experiments.config.load import Request
from experiments.kinds.audit import figures
from experiments.kinds.audit.laboratory import Judged
from experiments.kinds.audit.positions import Sample
from experiments.kinds.audit.queries import JudgeQuery
from experiments.kinds.audit.settings import load_audit
from experiments.statistics.bounds import clustered_mean
from tests.experiments.kinds.audit import error_rates
from tests.reference import engine
from tests.samples import RULES

PLAIN = ("audit.judge.continuation=centre", "audit.judge.tail=none")


def half_judge(*words):
    return load_audit(Request(overrides=words)).common.audit.half_judge


def judged(position, *words):
    judge = JudgeQuery("judge", half_judge(*words), RULES, "").build()
    packed = Positions.of([position] * 7).packed
    return judge(np.column_stack([packed, np.arange(7, dtype=np.uint64)]))


def outcomes(board, disc, countdown, column, reveals=()):
    """Every way that a move can go, with its chance."""
    try:
        return [(7.0 ** -len(reveals), engine.play(board, disc, countdown, column, iter(reveals)))]
    except StopIteration:
        longer = ((*reveals, value) for value in range(1, 8))
        return [each for more in longer for each in outcomes(board, disc, countdown, column, more)]


@cache
def exact(board, disc, countdown, column, moves):
    """The expected points of a column, and then of the centre column."""
    total = 0.0
    for chance, move in outcomes(board, disc, countdown, column):
        later = (exact(move.board, each, move.countdown, 3, moves - 1) for each in range(1, 8))
        total += chance * (move.points + (sum(later) / 7 if moves > 1 else 0))
    return total


@pytest.mark.parametrize("board", ["0000500/0706640", "0050000/0466070"])
def test_the_judge_is_exact_where_its_tapes_hold_every_future(board):
    position = Position(board, 3, 5)  # no gray disc, so a block of 49 has every future of 3 moves
    values = [exact(position.board, 3, 5, column, 3) for column in range(7)]
    assert len(set(values)) > 3
    found = judged(position, *PLAIN, "audit.judge.horizon=3")
    assert found == pytest.approx(np.column_stack([values, values]))


@pytest.mark.slow
def test_an_audits_figures_approach_the_exact_ones(command):
    seeds, gains, regrets = range(0x22000000, 0x22000006), [], []

    def choose(board, disc, countdown):
        values = [exact(board, disc, countdown, column, 1) for column in range(7)]
        gains.append(values[0] - values[3])
        regrets.append(max(values) - values[0])
        return 3

    for seed in seeds:
        engine.play_game(seed, choose, max_moves=4)
    with open("left.py", "w") as file:  # noqa: PTH123
        file.write("def pick(position): return 0")
    words = ["candidate=python", "candidate.target=left.py:pick", "audit.player=centre", *PLAIN]
    words += ["audit.judge.horizon=1", "audit.judge.tapes=2744", "audit.judge.block=343"]
    words += ["rules.max_moves=4", "seeds.games=6", "tracking.enabled=false", "--json"]
    found = command("audit", *words).summaries[0]["audit"]
    assert (found["positions"], found["switch_rate"]) == (24, 1)
    assert np.mean(regrets) > 1 < abs(np.mean(gains))
    assert found["gain"] == pytest.approx(np.mean(gains), abs=0.2)
    assert found["regret"] == pytest.approx(np.mean(regrets), abs=0.2)


def test_no_half_of_the_judge_has_the_tapes_of_the_same_policy():
    position = Position("0000900/3588488", 6, 3)
    halves = judged(position, "audit.judge.horizon=3")
    policy = half_judge("audit.judge.horizon=3").build(RULES)
    own = policy.decide(Positions.of([position]), reasons=True).reasons["values"][0]
    assert np.column_stack([own, own]) == pytest.approx(halves, rel=0.05)
    assert len(np.unique([own, *halves.T])) == 21


def simulated(truth, noise, choices, confidence=None):
    """Decisions over a baseline of column 0, before a judge with this `noise` in each half."""
    count = len(truth)
    halves = truth[:, :, None] + np.random.default_rng(1).normal(0, noise, (count, 7, 2))
    sample = Sample(np.zeros((count, 4), np.uint64), np.arange(count), *np.ones((4, count)))
    base = np.zeros(count, int)
    return figures.figures_of(
        figures.Decisions(sample, choices, base, Judged(halves, 0), True, confidence)
    )


def test_a_noisy_judge_finds_no_regret_among_equal_columns():
    found = simulated(np.zeros((4000, 7)), 1000, np.zeros((4000, 16)))
    assert abs(found["regret"]) < 3 * found["regret_error"] < 100  # the plain maximum gives 950


def test_wrong_and_missed_switches_are_counted_among_switches_and_among_the_rest():
    truth = np.zeros((5, 7))
    truth[:, 1] = [10, 20, -60, 40, -5]
    choices = np.full((5, 16), np.nan)
    choices[:, 0], choices[:, -1] = [1, 1, 1, 0, 0], 0.002
    found = simulated(truth, 0, choices)
    expected = {"gain": -6, "regret": 20, "missed_gain": 8, "ms_per_move": 2}
    expected |= {"switch_rate": 0.6, "wrong_switch_rate": 1 / 3, "missed_switch_rate": 0.5}
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("true_error", "shortfall"), [(1, 0), (3, 0.15)])
def test_only_a_true_bound_holds_as_often_as_expected_before_a_noisy_judge(true_error, shortfall):
    choices = np.zeros((4000, 16))
    choices[:, 2:8] = np.random.default_rng(2).normal(0, true_error, (4000, 6))
    choices[:, 8], choices[:, 9:15] = np.nan, choices[:, 2:8] - stats.norm.ppf(0.9)
    found = simulated(np.zeros((4000, 7)), 1, choices, confidence=0.9)
    assert found["challenger_bound_expected"] == pytest.approx(0.818, abs=0.01)
    assert found["challenger_bound_held"] == pytest.approx(0.818 - shortfall, abs=0.02)


def test_bounds_take_the_game_as_the_unit():
    means = np.random.default_rng(3).normal(size=12)
    found = clustered_mean(np.tile(means, 50), np.tile(np.arange(12), 50))
    interval = stats.ttest_1samp(means, 0).confidence_interval(0.9)
    assert found.error == pytest.approx(stats.sem(means))
    assert found.lower <= interval.low < interval.high <= found.upper
    assert found == pytest.approx(clustered_mean(means, np.arange(12)))
    assert clustered_mean(means, np.zeros(12)).lower is None


@pytest.mark.parametrize(("switches", "has_bounds"), [(0, False), (29, False), (30, True)])
def test_bounds_on_few_switches_are_withheld(switches, has_bounds):
    choices = np.zeros((100, 16))
    choices[:switches, 0] = 1
    found = simulated(np.zeros((100, 7)), 1, choices)
    assert [found[key] is not None for key in ("gain_lower", "gain_upper")] == [has_bounds] * 2


def skewed_gains(variants):
    """Like a rollout's: three positions in four gain nothing, and the skewness is about 6."""
    chance, shape = np.random.default_rng(4), (variants, 40_000)
    gains = (chance.random(shape) < 0.25) * (chance.gamma(0.5, 2, shape) - 0.1)
    return np.arange(shape[1]) // 32, gains


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_both_bounds_of_a_skewed_gain_hold(sign):
    games, [gains] = skewed_gains(1)
    assert 5.5 < stats.skew(gains) < 7
    student, ours = error_rates.gain_rates(games, sign * gains, 500, trials=2000)
    assert ours[:2].max() <= 0.055 < 0.065 < student[:2].max()
    assert ours[2] > 0.99


@pytest.mark.slow
def test_one_of_two_equal_variants_is_seldom_shown_to_be_behind():
    population = error_rates.made_equal(*skewed_gains(2))
    student, ours = error_rates.gap_rates(*population, 500, trials=1500)
    assert ours.max() <= 0.055 < 0.08 < student[2]
