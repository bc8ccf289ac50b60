import numpy as np
import pytest

from drop7 import Position, Positions
from drop7.lanes import SCALAR
from policies.evaluators.fair_leaf import FairLeaf
from tests.reference import check_values
from tests.reference.leaf import leaf
from tests.samples import parts, played_positions, stacked, wild_positions

pytestmark = pytest.mark.exact


@pytest.mark.parametrize("name", check_values.LEAVES)
def test_the_check_positions_have_their_published_values(name):
    position = Position(*check_values.POSITIONS[name])
    value = FairLeaf().values(Positions.of([position]))[position.disc - 1, 0]
    assert value == pytest.approx(check_values.LEAVES[name], abs=5e-7)


@pytest.mark.slow
@pytest.mark.parametrize("fused", [False, True])
def test_values_equal_the_reference_to_the_bit(fused):
    sample = played_positions(400, 10) + wild_positions(400, 11)
    values = FairLeaf(fused=fused).values(Positions.of(sample))
    assert [values[position.disc - 1, row] for row, position in enumerate(sample)] == [
        leaf(*parts(position), fused=fused) for position in sample
    ]


def test_the_two_arithmetics_differ():
    batch = Positions.of(played_positions(50, 12))
    assert not np.array_equal(FairLeaf().values(batch), FairLeaf(fused=True).values(batch))


@pytest.fixture(scope="module")
def batch():
    extremes = [
        Position(stacked([[code] * h] * 7), 1, 1) for code in range(1, 10) for h in range(8)
    ]
    return Positions.of(wild_positions(20_000, 13) + played_positions(500, 14) + extremes)


@pytest.mark.slow
@pytest.mark.skipif(SCALAR, reason="the scalar path makes no estimates")
def test_estimates_are_within_the_tolerance_that_search_relies_on(batch):
    evaluator = FairLeaf()
    errors = np.abs(evaluator.estimates(batch)[:, : len(batch)] - evaluator.values(batch))
    assert 0 < errors.max() < evaluator.tolerance / 4


@pytest.mark.slow
@pytest.mark.skipif(SCALAR, reason="the scalar path makes no estimates")
def test_no_board_exceeds_its_ceiling_in_any_company(batch):
    evaluator = FairLeaf()
    slack = evaluator.ceilings(batch) - evaluator.values(batch).max(axis=0)
    assert slack.min() > 0
    assert np.median(slack) < 1500  # a looser one would be right, but would rule out little
    sample = batch[::50]
    alone = [evaluator.ceilings(sample[row : row + 1])[0] for row in range(len(sample))]
    assert np.array_equal(alone, evaluator.ceilings(sample))


def test_an_estimate_does_not_depend_on_the_boards_before_it():
    """Scratch memory is reused, so a low board must not see what a tall one left there."""
    evaluator = FairLeaf()
    for position in wild_positions(200, 15) + played_positions(200, 16):
        alone = Positions.of([position])
        assert np.array_equal(evaluator.estimates(alone)[:, 0], FairLeaf().estimates(alone)[:, 0])
