import numpy as np
import pytest
from hypothesis import given

from drop7 import Position, Positions
from tests.reference import engine
from tests.samples import positions, seeded, wild_positions


@seeded
@given(positions)
def test_a_position_survives_printing_and_packing(position):
    assert Position.parse(str(position)) == position
    assert list(Positions.of([position])) == [position]


@pytest.mark.parametrize(
    "text", ["0030000/8888888", "0030000 8888888", " 0030000\r\n8888888\n", "00300008888888"]
)
def test_rows_may_be_typed_in_several_ways(text):
    assert Position(text, 1, 5).board == "0" * 35 + "00300008888888"


@pytest.mark.parametrize(
    ("board", "disc", "countdown", "cause"),
    [
        ("0030000/8808888", 1, 5, "the 3 in column 2 at elevation 2 has nothing under it"),
        ("888888", 1, 5, "a row is 7 digits"),
        ("88888x8", 1, 5, "the 'x' in column 5 at elevation 1 is no disc"),
        ("8888888/" * 8, 1, 5, "at most 7 rows"),
        ("8888888", 8, 5, "disc"),
        ("8888888", 1, 0, "countdown"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(board, disc, countdown, cause):
    with pytest.raises(ValueError, match=cause):
        Position(board, disc, countdown)


def test_a_batch_reads_heights_and_legal_columns_as_the_reference_does():
    sample = wild_positions(100, 4)
    batch = Positions.of(sample)
    assert batch.heights.tolist() == [engine.heights(position.board) for position in sample]
    legal = [engine.legal_columns(position.board) for position in sample]
    assert [np.flatnonzero(row).tolist() for row in batch.legal] == legal
    assert [list(position.legal_columns) for position in sample] == legal


def test_a_batch_is_indexed_like_an_array():
    sample = wild_positions(6, 5)
    batch = Positions.of(sample)
    assert batch[-1] == sample[-1]
    assert list(batch[::2]) == list(batch[np.arange(6) % 2 == 0]) == sample[::2]
    assert list(batch[np.array([4, 4, 1])]) == [sample[4], sample[4], sample[1]]


def test_arrays_that_kernels_would_misread_are_refused():
    batch = Positions.of(wild_positions(6, 5))
    for packed in (np.zeros((9, 1), np.uint64), np.zeros((9, 4)), batch.packed[::2]):
        with pytest.raises(ValueError, match="uint64"):
            Positions(packed)
    with pytest.raises(IndexError, match="for 6 positions"):
        batch[np.array([True, False])]
