"""Rollouts over the learned value: expected outcomes, races and the allowance for choice."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from drop7 import Positions, SettingError
from drop7.engine import step
from drop7.merging import to_canonical
from policies import (
    CentreSettings,
    FairLeafSettings,
    FairSettings,
    LearnedSettings,
    LearnedValueSettings,
    OutcomeSettings,
    RaceSettings,
    RolloutSettings,
    SwitchSettings,
)
from policies.rollout.tapes import TapeSpec, make_tapes
from tests.samples import RULES, played_positions

GREEDY, VALUE = LearnedSettings(), LearnedValueSettings()
PLAIN = RolloutSettings(
    base=GREEDY,
    continuation=GREEDY,
    tail=VALUE,
    tapes=28,
    block=7,
    reveals="hidden",
    horizon=3,
    outcome=OutcomeSettings(expected=True, fade=0.5),
    switch=SwitchSettings(rule="mean"),
)
PLAN, FAIR = replace(PLAIN, tapes=7, horizon=2), FairSettings(depth=1)
BATCH = Positions(to_canonical(Positions.of(played_positions(24, 8)).packed)[0])
ROWS = np.arange(len(BATCH))


def decide(settings, batch=BATCH):
    return settings.build(RULES).decide(batch, reasons=True)


def expected_returns(root, column, settings=PLAIN, played=1):
    """The return on each of PLAIN's tapes, with no merging and nothing remembered."""
    greedy, value = GREEDY.build(RULES), VALUE.build(RULES)
    second = (settings.second_move or GREEDY).build(RULES)
    tapes, positions = (
        make_tapes(root, np.array([column]), range(28), TapeSpec(28, 7, 0, True)),
        root[np.zeros(28, int)],
    )
    transition = step(positions, np.full(28, column), tapes.draws(0), RULES)
    returns, live = transition.points.astype(float), np.arange(28)
    for number in range(1, settings.horizon):
        kept = np.flatnonzero(~transition.over)
        live, positions, tapes = (
            live[kept],
            transition.positions[kept],
            tapes.after(transition, kept),
        )
        decision = (second if number == 1 else greedy).decide(positions, reasons=True)
        transition = step(positions, decision.columns, tapes.draws(number), RULES)
        worth = transition.points
        if number >= played:
            worth = np.fmax.reduce(decision.reasons["values"], axis=1)
        if number > played:
            worth -= value.values(positions)
        returns[live] += 0.5 ** max(number - played, 0) * worth
    return returns


@pytest.fixture(scope="module")
def returns():
    table = np.full((len(BATCH), 7, 28), np.nan)
    for row, column in zip(*np.nonzero(BATCH.legal), strict=True):
        table[row, column] = expected_returns(BATCH[row : row + 1], column)
    return table


def test_an_expected_outcome_adds_the_faded_errors_of_the_value(returns):
    values = decide(PLAIN).reasons["values"]
    rolled = BATCH.legal.sum(axis=1) > 1
    assert values[rolled] == pytest.approx(returns.mean(axis=2)[rolled], nan_ok=True)


@pytest.mark.parametrize(
    ("second_move", "played"),
    [(replace(GREEDY, reveal_samples=4, independent_reveals=True), 1), (PLAN, 2), (FAIR, 2)],
    ids=["more reveal samples", "a plan", "another evaluator"],
)
def test_another_policy_makes_the_second_move_and_only_a_like_search_values_it(second_move, played):
    settings, roots = replace(PLAIN, second_move=second_move, horizon=4), BATCH[:3]
    found = settings.build(RULES).returns(roots)
    for row, column in zip(*np.nonzero(roots.legal), strict=True):
        expected = expected_returns(roots[row : row + 1], column, settings, played)
        assert found[row, column] == pytest.approx(expected)
    assert not np.allclose(found, replace(PLAIN, horizon=4).build(RULES).returns(roots))


def test_an_expected_last_move_is_the_mean_of_a_played_one():
    def values(outcome):
        careful = replace(GREEDY, reveal_samples=49)
        settings = replace(PLAIN, continuation=careful, tapes=1372, horizon=2, outcome=outcome)
        return decide(settings, BATCH[:6]).reasons["values"][BATCH[:6].legal]

    played, expected = values(OutcomeSettings()), values(OutcomeSettings(expected=True))
    # A search's scenarios are exact for one reveal, but stay a sample where a move has several.
    assert 0 < np.median(np.abs(expected - played)) < 1000
    assert np.array_equal(values(OutcomeSettings(expected=True, played=2)), played)


@pytest.mark.parametrize("best_of_several", [False, True])
def test_the_bound_is_over_blocks_and_can_allow_for_the_rivals(returns, best_of_several):
    switch = SwitchSettings(confidence=0.9, best_of_several=best_of_several)
    bounds = decide(replace(PLAIN, switch=switch)).reasons["bounds"]
    gains = returns - returns[ROWS, GREEDY.build(RULES).choose(BATCH)][:, None]
    blocks = gains.reshape(len(BATCH), 7, 4, 7).mean(axis=3)
    rivals = np.maximum(BATCH.legal.sum(axis=1, keepdims=True) - 1, 1) if best_of_several else 1
    expected = blocks.mean(axis=2) - stats.t.ppf(1 - 0.1 / rivals, 3) * stats.sem(blocks, axis=2)
    tried = ~np.isnan(bounds)
    assert tried.sum() > 100 and bounds[tried] == pytest.approx(expected[tried], abs=0.05)


def test_halving_keeps_the_better_half_after_each_round(returns):
    decision = decide(replace(PLAIN, race=RaceSettings(rounds=3)))
    for row in ROWS:
        left = np.flatnonzero(BATCH.legal[row])
        for tapes in (7, 14):
            order = np.argsort(-returns[row, left, :tapes].mean(axis=1))
            left = left[order[: max(2, (len(left) + 1) // 2)]]
        best = returns[row, left].mean(axis=1).max()
        assert returns[row, decision.columns[row]].mean() == pytest.approx(best)
    assert decision.counters["moves"].sum() < 0.6 * decide(PLAIN).counters["moves"].sum()


def test_a_bound_drops_the_columns_that_are_clearly_behind(returns):
    race = RaceSettings(rounds=2, halving=False, confidence=0.9, margin=100)
    decision, stopped = decide(replace(PLAIN, race=race)), 0
    for row in ROWS:
        early = returns[row, BATCH.legal[row], :14]
        gains = early - early[early.mean(axis=1).argmax()]
        left = gains.mean(axis=1) + stats.t.ppf(0.9, 13) * stats.sem(gains, axis=1) > 100
        left[early.mean(axis=1).argmax()] = True
        stopped += left.sum() == 1
        best = returns[row, BATCH.legal[row]][left].mean(axis=1).max()
        assert returns[row, decision.columns[row]].mean() == pytest.approx(best)
    assert 0 < stopped < len(BATCH)


def test_another_switch_rule_is_given_the_returns_and_decides_the_move(returns):
    switch = SwitchSettings(rule="python", target=lambda each, _: np.nanargmax(each.min(2), 1))
    columns, worst = decide(replace(PLAIN, switch=switch)).columns, returns.min(axis=2)
    assert worst[ROWS, columns] == pytest.approx(np.nanmax(worst, axis=1))
    assert (columns != decide(PLAIN).columns).any()


def test_a_model_is_the_same_tail_however_its_path_is_spelt(tmp_path):
    (tmp_path / "copy.npz").write_bytes(VALUE.loaded.to_bytes())
    tail = LearnedValueSettings(model=str(tmp_path / "copy.npz"))
    settings = replace(PLAIN, tail=tail, outcome=OutcomeSettings(expected=None))
    assert settings.outcome_in_use.expected
    assert not replace(settings, continuation=CentreSettings()).outcome_in_use.expected
    fair = replace(settings, continuation=FairSettings(depth=1), tail=FairLeafSettings())
    assert not fair.outcome_in_use.expected


def test_a_race_never_drops_the_base_column_that_a_bound_protects():
    settings = replace(PLAIN, switch=SwitchSettings(confidence=0.7))
    raced, whole = decide(replace(settings, race=RaceSettings(rounds=3))), decide(settings)
    finalists = ~np.isnan(raced.reasons["bounds"])
    assert raced.counters["switches"].any()
    assert np.array_equal(raced.reasons["bounds"][finalists], whole.reasons["bounds"][finalists])


@pytest.mark.exact
def test_a_raced_decision_is_the_same_alone_and_in_a_batch():
    settings = replace(PLAIN, candidates=4, race=RaceSettings(rounds=3, confidence=0.9))
    alone = [decide(settings, BATCH[row : row + 1]).reasons["values"][0] for row in ROWS]
    assert np.array_equal(decide(settings).reasons["values"], alone, equal_nan=True)


@pytest.mark.parametrize(
    ("tapes", "rule", "size"),
    [(49, "mean", 49), (49, "bound", 7), (70, "mean", 49), (10, "bound", 1)],
)
def test_blocks_are_the_largest_that_fit(tapes, rule, size):
    settings = replace(PLAIN, tapes=tapes, block=343, switch=SwitchSettings(rule=rule))
    assert settings.block_size == size


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"block": 8}, "block"),
        ({"reveals": "hiden"}, "reveals"),
        ({"continuation": replace(GREEDY, depth=2)}, "outcome.expected"),
        ({"outcome": OutcomeSettings(expected=None, fade=0.5, death=0)}, "outcome.fade"),
        ({"tail": None}, "outcome.expected"),
        ({"continuation": CentreSettings()}, "outcome.expected"),
    ],
)
def test_impossible_settings_are_refused_by_name(changes, setting):
    with pytest.raises(SettingError) as raised:
        replace(PLAIN, **changes)
    assert raised.value.setting == setting
