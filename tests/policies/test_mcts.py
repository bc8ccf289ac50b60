from dataclasses import fields, replace
from itertools import pairwise

import numpy as np
import pytest

from drop7 import Position, Positions, SettingError
from policies import CentreSettings, FairLeafSettings, MctsSettings, RandomSettings
from policies.mcts import mcts
from tests.reference import engine
from tests.reference.leaf import leaf
from tests.reference.mcts import Mcts
from tests.samples import RULES, parts, played_positions, shipped

FAIR = FairLeafSettings()
SMALL = MctsSettings(iterations=90, horizon=3, strata=2, playout=None, evaluator=FAIR, death=None)
# Not canonical, with a full column, and one move from losing.
PERILOUS = Position.parse(
    "8000000/9000000/8100000/8900030/8880590/8888888/8888888 disc 7 countdown 2"
)
SAMPLE = [PERILOUS, *played_positions(4, seed=5)]


def centre(board, *_):
    return engine.centre_first(engine.legal_columns(board))[0]


@pytest.mark.parametrize(
    ("changes", "reference"),
    [
        ({}, Mcts(90, 3, 2, leaf, -1_000_000)),
        (
            {"horizon": 1, "strata": 7, "exploration": 0.3, "death": -5},
            Mcts(90, 1, 7, leaf, -5, exploration=0.3),
        ),
        ({"playout": CentreSettings()}, Mcts(90, 3, 2, leaf, -1_000_000, centre)),
        (
            {"playout": CentreSettings(), "playouts": 2, "horizon": 6, "evaluator": None},
            Mcts(90, 6, 2, lambda *_: 0, 0, centre, playouts=2),
        ),
    ],
    ids=["evaluator", "one move", "both", "playouts"],
)
def test_visits_values_and_choices_equal_those_of_a_plain_recursion(changes, reference):
    decision = replace(SMALL, **changes).build(RULES).decide(Positions.of(SAMPLE), reasons=True)
    for row, position in enumerate(SAMPLE):
        chances, column = reference.decide(*parts(position))
        for reason, figure in ("visits", "visits"), ("values", "mean"):
            expected = [getattr(chances.get(each), figure, np.nan) for each in range(7)]
            assert decision.reasons[reason][row] == pytest.approx(expected, nan_ok=True)
        assert decision.columns[row] == column


def test_a_decision_is_the_same_alone_and_in_a_batch_of_several_forests(monkeypatch):
    monkeypatch.setattr(mcts, "_NODES_AT_ONCE", 2 * SMALL.iterations)
    policy, batch = replace(SMALL, playout=RandomSettings()).build(RULES), Positions.of(SAMPLE)
    together = policy.decide(batch, reasons=True)
    for row in range(len(batch)):
        alone = policy.decide(batch[row : row + 1], reasons=True)
        assert alone.columns[0] == together.columns[row]
        assert alone.counters["nodes"][0] == together.counters["nodes"][row]
        np.testing.assert_array_equal(alone.reasons["values"][0], together.reasons["values"][row])
    assert len(policy.choose(batch[:0])) == 0


def test_another_salt_imagines_other_futures():
    one, other = (replace(SMALL, salt=salt).build(RULES).tree(SAMPLE[1]) for salt in (0, 1))
    assert one.values[0] != other.values[0]


def test_the_tree_shows_the_decision_on_the_board_as_given():
    policy = SMALL.build(RULES)
    tree, decision = policy.tree(PERILOUS), policy.decide(Positions.of([PERILOUS]), reasons=True)
    top = np.flatnonzero(tree.parents == 0)
    assert tree.positions[0] == PERILOUS
    assert sorted(tree.columns[top]) == list(PERILOUS.legal_columns)
    for name in "visits", "values":
        assert np.array_equal(
            getattr(tree, name)[top], decision.reasons[name][0, tree.columns[top]]
        )
    assert set(tree.kinds) == {"decision", "chance", "end"}
    assert (tree.kinds != "chance").sum() == 1 + decision.counters["nodes"][0]
    for node in np.flatnonzero(tree.scenarios >= 0).tolist():
        chance = int(tree.parents[node])
        move = engine.play(*parts(tree.positions[chance]), tree.columns[chance], iter([7] * 49))
        if not move.reveals:
            assert (tree.points[node], tree.kinds[node] == "end") == (move.points, move.over)
            assert move.over or tree.positions[node].board == move.board


def test_a_chance_node_is_the_mean_of_outcomes_that_it_visits_in_turn():
    tree = SMALL.build(RULES).tree(PERILOUS)
    for chance in np.flatnonzero(tree.kinds == "chance"):
        below = tree.parents == chance
        visits, returns = tree.visits[below], (tree.points + tree.values)[below]
        assert visits.sum() == tree.visits[chance]
        assert np.ptp(visits) <= 1
        assert tree.values[chance] == pytest.approx(np.average(returns, weights=visits))


def test_each_iteration_follows_the_best_uct_score_of_the_tree_before_it():
    trees = list(SMALL.build(RULES).growth(SAMPLE[1]))
    assert [tree.visits[0] for tree in trees] == list(range(1, 91))
    for before, after in pairwise(trees[6:]):
        top, node = np.flatnonzero(before.parents == 0), after.leaf
        values, visits = before.values[top], before.visits[top]
        uct = (values - values.min()) / np.ptp(values) + 1.4 * np.sqrt(
            np.log(visits.sum()) / visits
        )
        assert before.scores[top] == pytest.approx(uct, abs=1e-5)
        while after.parents[node]:
            node = after.parents[node]
        assert node == top[before.scores[top].argmax()]
        assert np.array_equal(after.parents[: len(before)], before.parents)


def test_a_tree_after_some_iterations_is_that_of_a_shorter_search():
    policy = SMALL.build(RULES)
    early, short = (
        policy.tree(PERILOUS, 30),
        replace(SMALL, iterations=30).build(RULES).tree(PERILOUS),
    )
    for member in fields(early):
        if member.name != "positions":
            np.testing.assert_array_equal(getattr(early, member.name), getattr(short, member.name))
    assert len(policy.tree(PERILOUS, 0)) == 1
    with pytest.raises(SettingError, match="iterations"):
        policy.tree(PERILOUS, 91)


def test_the_shipped_policy_has_the_default_settings():
    assert shipped("mcts") == MctsSettings()


@pytest.mark.parametrize(
    "bad",
    [
        {"iterations": 6},
        {"exploration": -1},
        {"horizon": 0},
        {"strata": 0},
        {"death": float("nan")},
        {"evaluator": None},
        {"playouts": 2},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(bad):
    with pytest.raises(SettingError) as refusal:
        replace(SMALL, **bad)
    assert [refusal.value.setting] == list(bad)
