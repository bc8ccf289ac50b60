from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from drop7 import IllegalMove, Position, Positions, Rules, SettingError
from policies import (
    CentreSettings,
    FairLeafSettings,
    FairSettings,
    OutcomeSettings,
    Policy,
    PolicySettings,
    ReplaySettings,
    RolloutSettings,
    SwitchSettings,
)
from policies.rollout import rollout
from policies.rollout.switching import lower_bound
from tests.reference import check_values, engine
from tests.reference import rollout as reference
from tests.reference.search import Search
from tests.samples import RULES, parts, play, played_positions

pytestmark = pytest.mark.exact
D1, LEAF, MEAN = FairSettings(depth=1), FairLeafSettings(), SwitchSettings(rule="mean")
PLAIN = RolloutSettings(base=D1, continuation=D1, tail=LEAF, tapes=20, horizon=3)
VETO = RolloutSettings(
    base=FairSettings(depth=4),
    continuation=FairSettings(depth=2),
    tail=LEAF,
    tapes=7,
    horizon=25,
    trigger=4,
    band=17_000,
    switch=SwitchSettings(confidence=0.975, guards=["survival", "clears"]),
    replay=ReplaySettings(
        panel_tag=0x44325254, reveal_tag=0x44325256, disc_tag=0x44325653, tie_frame="real"
    ),
)
SAMPLE = played_positions(60, 21)
BATCH = Positions.of(SAMPLE)


def policy_iteration(arithmetic):
    return RolloutSettings(
        base=None,
        continuation=FairSettings(depth=1, arithmetic=arithmetic),
        tail=FairLeafSettings(arithmetic=arithmetic),
        tapes=15,
        horizon=50,
        switch=MEAN,
        replay=ReplaySettings(panel_tag=0x50525049, reveal_tag=0x50525256, disc_tag=0x50525653),
    )


def decide(settings, batch=BATCH):
    return settings.build(RULES).decide(batch, reasons=True)


def centre(board, *_):
    return engine.centre_first(engine.legal_columns(board))[0]


def test_the_veto_plays_the_published_short_game_with_its_counters():
    expected = check_values.VETO_GAME
    games, counters = play(VETO.build(RULES), [expected["seed"]])
    [game] = games.values()
    assert (game.score, game.columns) == (expected["score"], expected["columns"])
    counters["searches"] = counters["continuations"]
    assert {name: counters[name] for name in expected["counters"]} == expected["counters"]


@pytest.mark.slow
def test_the_pilot_makes_its_first_published_switch_on_move_19():
    for cap, switches in ((18, 0), (19, 1)):
        rules = Rules(7000, cap)
        _, counters = play(replace(VETO, band=7000).build(rules), [0x3DED0000], rules)
        assert counters["switches"] == switches


def test_one_veto_decision_has_the_published_figures():
    expected = check_values.VETO_DECISION
    decision = decide(VETO, Positions.of([Position(*expected["position"])]))
    values, bounds, base = (
        decision.reasons[name][0] for name in ("values", "bounds", "base_values")
    )
    assert decision.columns[0] == expected["column"]
    for column, challenger in expected["challengers"].items():
        assert values[column] - values[6] == pytest.approx(challenger.mean, rel=1e-8)
        bound = challenger.mean - 2.446912 * challenger.deviation / 7**0.5
        assert bounds[column] == pytest.approx(bound, rel=1e-8)
        assert base[6] - base[column] == pytest.approx(challenger.value_loss, rel=1e-8)


@pytest.mark.parametrize("arithmetic", ["fused", "plain"])
def test_policy_iteration_opens_with_the_published_means(arithmetic):
    opening = check_values.PI_OPENING
    decision = decide(policy_iteration(arithmetic), Positions.of([Position(*opening["position"])]))
    assert decision.reasons["values"][0] == pytest.approx(opening["means"][arithmetic], abs=6e-5)


def test_policy_iteration_plays_the_published_game():
    expected = check_values.PI_GAME
    [game] = play(policy_iteration("fused").build(RULES), [expected["seed"]])[0].values()
    assert (game.score, game.columns) == (expected["score"], expected["columns"])


@pytest.mark.slow
def test_a_veto_equals_the_reference_in_choice_and_counters():
    settings = replace(VETO, base=D1, continuation=CentreSettings(), horizon=4, band=3000)
    decision = decide(settings)
    rollouts = reference.Rollouts(centre, 7, 4, reference.VETO_TAGS)
    counters = decision.counters | {"searches": decision.counters["continuations"]}
    assert counters["switches"].any() and not counters["triggers"].all()
    for row, position in enumerate(SAMPLE):
        expected = reference.veto(*parts(position), Search(1).decide, rollouts, band=3000)
        assert decision.columns[row] == expected.column
        assert {name: counters[name][row] for name in expected.counters} == expected.counters


def test_the_bound_is_students():
    gains = np.random.default_rng(0).normal(5, 30, (4, 12))
    expected = stats.ttest_1samp(gains, 0, axis=1, alternative="greater").confidence_interval(0.9)
    assert lower_bound(gains, 0.9) == pytest.approx(expected.low, abs=1e-4)


def test_candidates_share_their_tapes():
    """A 1 pops at once in any of the five empty columns, so their futures must be the same."""
    values = decide(PLAIN, Positions.of([Position("8800000/8800000", 1, 4)])).reasons["values"][0]
    assert len(set(values[3:])) == 1 and values[0] != values[3]


def test_a_switch_is_to_the_largest_bound_above_the_threshold():
    decision = decide(replace(PLAIN, switch=SwitchSettings(confidence=0.8, threshold=300)))
    bounds = np.nan_to_num(decision.reasons["bounds"], nan=-np.inf)
    switched = decision.columns != D1.build(RULES).choose(BATCH)
    assert 0 < switched.sum() < len(BATCH)
    assert np.array_equal(switched, bounds.max(axis=1) > 300)
    assert np.array_equal(switched, decision.counters["switches"])
    assert np.array_equal(
        bounds[switched, decision.columns[switched]], bounds[switched].max(axis=1)
    )


@pytest.mark.parametrize("base", [D1, None])
def test_the_mean_rule_plays_the_best_mean(base):
    decision = decide(replace(PLAIN, base=base, switch=MEAN))
    values = decision.reasons["values"]
    assert values[range(len(BATCH)), decision.columns] == pytest.approx(np.nanmax(values, axis=1))


def test_without_a_tail_one_move_is_worth_its_points_or_death():
    position = Position("8000000/" * 6 + "8880000", 1, 1)
    outcome = OutcomeSettings(death=-50)
    settings = replace(PLAIN, tail=None, horizon=1, outcome=outcome)
    values = decide(settings, Positions.of([position, replace(position, countdown=2)])).reasons[
        "values"
    ]
    assert values[:, [1, 6]].tolist() == [[-50, -43], [0, 7]]


def test_candidates_are_the_best_by_the_bases_values_and_within_the_band():
    decision = decide(replace(PLAIN, candidates=3, band=2000))
    for values, base in zip(
        decision.reasons["values"], decision.reasons["base_values"], strict=True
    ):
        best = np.sort(base[~np.isnan(base)])[::-1][:3]
        best = best[best[0] - best <= 2000]
        assert sorted(base[~np.isnan(values)], reverse=True) == (
            list(best) if len(best) > 1 else []
        )
    assert decision.counters["failed_band"].any()


def test_a_rollout_can_continue_another():
    inner = replace(PLAIN, tapes=2, horizon=2)
    outer = decide(replace(PLAIN, base=inner, continuation=inner, tapes=3), BATCH[:6])
    assert BATCH[:6].legal[range(6), outer.columns].all()
    assert outer.counters["continuations"].max() == 7 * 3 * 2


def test_a_decision_is_the_same_alone_in_a_batch_and_in_small_parts(monkeypatch):
    settings = replace(PLAIN, trigger=3, candidates=4)
    whole = decide(settings)
    alone = [decide(settings, BATCH[row : row + 1]).columns[0] for row in range(len(BATCH))]
    monkeypatch.setattr(rollout, "_ROLLOUTS_AT_ONCE", 1000)
    in_parts = decide(settings)
    assert whole.columns.tolist() == alone == in_parts.columns.tolist()
    assert np.array_equal(whole.reasons["values"], in_parts.reasons["values"], equal_nan=True)


@pytest.mark.parametrize("role", ["base", "continuation"])
def test_an_illegal_column_from_a_part_is_an_error(role):
    class OffTheBoard(Policy, PolicySettings):
        def build(self, rules):
            return self

        def choose(self, positions):
            return np.full(len(positions), 7)

    with pytest.raises(IllegalMove, match="column 7"):
        decide(replace(PLAIN, **{role: OffTheBoard()}))


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"tapes": 1}, "tapes"),
        ({"horizon": 0}, "horizon"),
        ({"base": None}, "switch.rule"),
        ({"base": None, "switch": MEAN, "trigger": 4}, "trigger"),
        ({"base": CentreSettings(), "candidates": 3}, "candidates"),
        ({"band": float("nan")}, "band"),
    ],
)
def test_impossible_settings_are_refused_by_name(changes, setting):
    with pytest.raises(SettingError) as raised:
        replace(PLAIN, **changes)
    assert raised.value.setting == setting
