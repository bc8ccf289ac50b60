import numpy as np
import pytest

from drop7 import Positions
from drop7.expansion import GAME_OVER, expand
from drop7.merging import distinct, to_canonical
from tests.reference import engine, streams
from tests.samples import parts, played_positions, wild_positions

pytestmark = pytest.mark.exact
SAMPLE = played_positions(45, 6) + wild_positions(30, 7)


@pytest.mark.parametrize("scenarios", [1, 5])
def test_every_scenario_of_every_wanted_column_equals_the_reference(scenarios):
    rng = np.random.default_rng(8)
    keys = rng.integers(0, 2**32, len(SAMPLE), np.uint32)
    wanted = rng.integers(0, 128, len(SAMPLE), np.uint8) | np.uint8([0, 0, 127] * 25)
    moves = expand(Positions.of(SAMPLE).packed, wanted, keys, scenarios, 17_000)
    boards = Positions(moves.boards)
    texts = [(cells + ord("0")).tobytes().decode() for cells in boards.cells]
    assert moves.forked.any() and GAME_OVER in moves.links
    for row, position in enumerate(SAMPLE):
        columns = [column for column in position.legal_columns if wanted[row] >> column & 1]
        assert moves.columns[row] == sum(1 << column for column in columns)
        for column, scenario in ((c, s) for c in columns for s in range(scenarios)):
            key = int(keys[row])
            reveals = (streams.draw(key, 0, event, scenario, scenarios) for event in range(1, 64))
            move = engine.play(*parts(position), column, reveals)
            outcome = moves.first[row, column] + scenario * int(moves.forked[row, column])
            link = moves.links[outcome]
            assert (moves.points[outcome], link == GAME_OVER) == (move.points, move.over)
            assert moves.forked[row, column] == (move.reveals > 0)
            if not move.over:
                assert texts[link] == engine.canonical(move.board)
                assert boards.countdowns[link] == move.countdown


def test_canonical_orientation_equals_the_reference():
    turned, mirrored = to_canonical(Positions.of(SAMPLE).packed)
    expected = [(engine.canonical(position.board), *parts(position)[1:]) for position in SAMPLE]
    assert [parts(position) for position in Positions(turned)] == expected
    assert mirrored.tolist() == [engine.canonical(p.board) != p.board for p in SAMPLE]


def test_merging_loses_no_position_and_removes_nearly_all_repeats():
    packed = Positions.of(wild_positions(300, 9)).packed
    repeated = packed[np.random.default_rng(0).integers(0, 300, 3000)]
    different, rows = distinct(repeated)
    assert np.array_equal(different[rows], repeated)
    assert len(different) < 400
