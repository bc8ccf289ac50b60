from functools import partial

import numpy as np
import pytest

from drop7 import Position, Positions, Rules
from drop7.merging import to_canonical
from policies import Evaluator, FairSettings
from policies.evaluators.fair_leaf import FairLeaf
from policies.keys import node_keys
from policies.search import expectimax
from policies.search.expectimax import Expectimax
from tests.reference import check_values, engine
from tests.reference.leaf import leaf
from tests.reference.search import Search
from tests.samples import RULES, parts, play, played_positions, wild_positions

pytestmark = pytest.mark.exact


def assert_equals_reference(policy, reference, sample):
    batch = Positions.of(sample)
    decision = policy.decide(batch, reasons=True)
    assert np.array_equal(policy.choose(batch), decision.columns)
    for row, position in enumerate(sample):
        values, column = reference.decide(*parts(position))
        expected = [values.get(column, np.nan) for column in range(7)]
        assert np.array_equal(decision.reasons["values"][row], expected, equal_nan=True)
        assert decision.columns[row] == column


def test_the_node_key_is_as_published():
    turned, _ = to_canonical(Positions.of([Position(*check_values.POSITIONS["X"])]).packed)
    assert node_keys(turned, 2)[0] == check_values.X_NODE_KEY


@pytest.mark.parametrize("root", check_values.ROOT_VALUES, ids=lambda root: str(root[:3]))
def test_root_values_are_as_published(root):
    policy = FairSettings(depth=root.depth, strata=root.strata).build(RULES)
    batch = Positions.of([Position(*check_values.POSITIONS[root.position])])
    decision = policy.decide(batch, reasons=True)
    assert decision.reasons["values"][0] == pytest.approx(root.values, abs=6e-5)
    assert decision.columns[0] == policy.choose(batch)[0] == root.column


@pytest.mark.slow
@pytest.mark.parametrize("expected", check_values.FAIR_GAMES, ids=lambda game: str(game[1:4]))
def test_whole_games_are_as_published(expected):
    rules = Rules(expected.level_bonus)
    policy = FairSettings(depth=expected.depth, strata=expected.strata).build(rules)
    [game] = play(policy, [expected.seed], rules)[0].values()
    assert (game.score, game.moves) == (expected.score, expected.moves)
    assert game.columns.startswith(expected.first_columns)


@pytest.mark.parametrize(
    ("depth", "arithmetic", "first_seed", "games", "mean"),
    [
        (1, "plain", 0x3D3A0000, 64, 180_714.531),
        (1, "fused", 0x3D3A0000, 64, 180_713.422),
        (2, "plain", 0x3D3A0000, 64, 241_825.203),
    ],
)
def test_cohorts_have_their_published_means(depth, arithmetic, first_seed, games, mean):
    policy = FairSettings(depth=depth, arithmetic=arithmetic).build(RULES)
    played = play(policy, range(first_seed, first_seed + games))[0].values()
    assert round(np.mean([game.score for game in played]), 3) == mean


@pytest.mark.slow
@pytest.mark.parametrize(
    ("depth", "strata", "samples", "arithmetic", "count"),
    [
        (1, 5, 1, "plain", 30),
        (1, 7, 3, "fused", 10),
        (2, 3, 1, "fused", 3),
        (2, 2, 2, "plain", 2),
        (3, 1, 1, "plain", 2),
    ],
)
def test_values_equal_the_reference_to_the_bit(depth, strata, samples, arithmetic, count):
    settings = FairSettings(
        depth=depth, strata=strata, reveal_samples=samples, arithmetic=arithmetic
    )
    reference = Search(depth, strata, samples, partial(leaf, fused=arithmetic == "fused"), 7000)
    sample = played_positions(count, depth) + wild_positions(count, strata)
    assert_equals_reference(settings.build(Rules(7000)), reference, sample)


def test_depth_five_equals_the_reference_on_a_nearly_full_board():
    position = Position("0888800/5888834/8888888/8888888/8888888/8888888/8888888", 2, 5)
    policy = FairSettings(depth=5, strata=2).build(RULES)
    assert_equals_reference(policy, Search(5, 2), [position])


def test_any_evaluator_can_be_the_leaf():
    class Flatness(Evaluator):
        death_value = -1_000_000.0

        def values(self, boards):
            return -1000.0 * boards.heights.max(axis=1)

    reference = Search(2, 3, leaf=lambda board, *_: -1000.0 * max(engine.heights(board)))
    policy = Expectimax(RULES, Flatness(), depth=2, strata=3)
    assert_equals_reference(policy, reference, played_positions(8, 17))


@pytest.mark.parametrize(("depth", "count"), [(1, 300), (2, 100), (3, 6)])
def test_even_wild_estimates_change_nothing_within_their_tolerance(depth, count):
    class Noisy(FairLeaf):
        tolerance = 1500.0

        def estimates(self, boards):
            noise = np.random.default_rng(0).choice([-1499, 1499], (7, len(boards)))
            return self.values(boards) + noise

    class Unscreened(FairLeaf):
        tolerance, estimates = 0.0, FairLeaf.values

    batch = Positions.of(played_positions(count, 18))
    noisy, exact = (
        Expectimax(RULES, kind(), depth=depth, strata=5) for kind in (Noisy, Unscreened)
    )
    assert np.array_equal(noisy.choose(batch), exact.choose(batch))
    values = (policy.decide(batch, reasons=True).reasons["values"] for policy in (noisy, exact))
    assert np.array_equal(*values, equal_nan=True)


class Roofed(Evaluator):
    """The fair leaf with wild estimates and wilder ceilings. It counts the boards given to each."""

    death_value, tolerance, has_ceilings = FairLeaf.death_value, 200.0, True

    def __init__(self):
        self.leaf, self.rng = FairLeaf(), np.random.default_rng(0)
        self.estimated = self.bounded = 0

    def values(self, boards):
        return self.leaf.values(boards)

    def estimates(self, boards):
        self.estimated += len(boards)
        return self.values(boards) + self.rng.choice([-199, 199], (7, len(boards)))

    def ceilings(self, boards):
        self.bounded += len(boards)
        return self.values(boards).max(axis=0) + self.rng.choice([0, 0, 4000], len(boards))


@pytest.mark.parametrize("kind", [FairLeaf, Roofed])
@pytest.mark.parametrize(
    ("depth", "strata", "samples", "bonus", "count"),
    [(2, 7, 2, 17_000, 40), (3, 3, 1, 1_000_000_000, 10), (4, 2, 1, 0, 3)],
)
def test_pruning_changes_no_column_and_no_value(
    monkeypatch, kind, depth, strata, samples, bonus, count
):
    batch = Positions.of(played_positions(count, 24) + wild_positions(count, 25))
    search = partial(Expectimax, Rules(bonus), depth=depth, strata=strata, reveal_samples=samples)
    monkeypatch.setattr(expectimax, "_PRUNED", np.inf)
    expected = search(FairLeaf()).decide(batch, reasons=True)
    monkeypatch.setattr(expectimax, "_PRUNED", 0)
    monkeypatch.setattr(expectimax, "_CHUNK", 5000)
    pruned = search(kind())
    assert np.array_equal(pruned.choose(batch[:1]), expected.columns[:1])
    assert np.array_equal(pruned.choose(batch), expected.columns)
    found = pruned.decide(batch, reasons=True).reasons["values"]
    assert np.array_equal(found, expected.reasons["values"], equal_nan=True)


def test_a_large_search_estimates_few_of_its_leaves():
    evaluator = Roofed()
    Expectimax(RULES, evaluator, depth=4, strata=3).choose(Positions.of(played_positions(3, 26)))
    assert 0 < evaluator.estimated < evaluator.bounded / 3


def test_a_subclass_of_the_fair_leaf_does_not_inherit_its_ceilings():
    class Contrary(FairLeaf):
        def values(self, boards):
            return -super().values(boards)

    assert FairLeaf().has_ceilings
    assert not Contrary().has_ceilings


def test_the_limits_on_memory_change_nothing(monkeypatch):
    batch = Positions.of(played_positions(5, 19) + wild_positions(5, 20))
    policy = FairSettings(depth=3, strata=2).build(RULES)
    expected = policy.decide(batch, reasons=True)
    for name, size in (("_CHUNK", 100), ("_FOREST", 500), ("_TREE", 300), ("_PRUNED", 0)):
        monkeypatch.setattr(expectimax, name, size)
    policy = FairSettings(depth=3, strata=2).build(RULES)
    found = policy.decide(batch, reasons=True)
    assert np.array_equal(found.reasons["values"], expected.reasons["values"], equal_nan=True)
    assert np.array_equal(policy.choose(batch), expected.columns)


def test_a_position_where_every_column_dies_still_gets_one():
    position = Position("8888880/" + "8888888/" * 6, 1, 3)
    assert FairSettings(depth=3).build(RULES).choose(Positions.of([position]))[0] == 6


def test_an_evaluator_that_gives_too_few_values_is_refused():
    class Short(FairLeaf):
        def estimates(self, boards):
            return np.zeros((7, len(boards) - 1))

    with pytest.raises(ValueError, match="an evaluator gave values of shape"):
        Expectimax(RULES, Short(), depth=1, strata=5).choose(Positions.of(played_positions(1, 0)))


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_decision_does_not_depend_on_those_before_it(depth):
    """The tree's memory is kept between calls, and grows when it must."""
    batch = Positions.of(wild_positions(20, 21) + played_positions(20, 22))
    settings = FairSettings(depth=depth, strata=3)
    used = settings.build(RULES)
    for part in (batch[:1], batch[1:25], batch[:0], batch[30:33], batch, batch[5:6]):
        expected = settings.build(RULES).decide(part, reasons=True)
        assert np.array_equal(used.choose(part), expected.columns)
        found = used.decide(part, reasons=True).reasons["values"]
        assert np.array_equal(found, expected.reasons["values"], equal_nan=True)


def test_an_evaluator_may_keep_the_boards_that_it_is_given():
    kept = []

    class Keeper(FairLeaf):
        def estimates(self, boards):
            kept.append((boards, boards.packed.copy()))
            return super().estimates(boards)

    policy = Expectimax(RULES, Keeper(), depth=1, strata=5)
    for position in played_positions(5, 23):
        policy.choose(Positions.of([position]))
    assert len(kept) == 5
    assert all(np.array_equal(boards.packed, copy) for boards, copy in kept)
