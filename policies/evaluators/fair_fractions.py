"""The fractional half of the fair leaf's estimate: lane programs with 16 bits for each board.

Along its row a disc either grows towards its value or shrinks towards it, never both. So its row
escape is one of the two, likewise for its column, and a single product of the two escapes gives
its growth, shrinkage and activity.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from drop7.lanes import Lanes, forget, high_half, load, lookup, store, when, while_loop
from drop7.rules import CRACKED, SIZE, SOLID
from drop7.tracing import program
from policies.evaluators.fair_counts import (
    BOARDS,
    CENTRAL,
    CODE,
    COLUMN_HALVINGS,
    COLUMN_SURPLUS,
    COLUMNS,
    LANE_OF,
    ROW_HALVINGS,
    ROW_SURPLUS,
    as_float,
    offset,
)
from policies.evaluators.fair_features import FIRST_NEIGHBOUR, SECOND_NEIGHBOUR, WEIGHTS

HALF = BOARDS // 2
ONE = 1 << 13  # so that a sum of seven fractions fits 16 bits
FRACTION_GRIDS = 4
GROWTH, ROW_ESCAPE, COLUMN_ESCAPE, INACTIVITY = range(FRACTION_GRIDS)
INACTIVE = -4 * ONE  # INACTIVITY holds 4 * (ONE - activity), read as unsigned

_SORTING_NETWORKS = {
    3: ((0, 2), (0, 1), (1, 2)),
    7: (
        *((0, 6), (2, 3), (4, 5), (0, 2), (1, 4), (3, 6), (0, 1), (2, 5)),
        *((3, 4), (1, 2), (4, 6), (2, 3), (4, 5), (1, 2), (3, 4), (5, 6)),
    ),
}
_TWICE = 0x0101  # a byte in both halves of 16 bits
_ZERO = np.zeros(HALF, np.int16)


class _Half:
    """The fraction grids, which hold half of the boards, and that half's part of the rest."""

    def __init__(self, octets: Any, fractions: Any, totals: Any, which: Any) -> None:
        self.octets, self.fractions, self.totals = octets, fractions, totals
        self.which = which  # 0 or 1

    def __getitem__(self, key: tuple[int, Any, Any]) -> Lanes:
        return load(self.fractions, offset(*key, HALF), HALF)

    def __setitem__(self, key: tuple[int, Any, Any], values: Lanes) -> None:
        store(self.fractions, offset(*key, HALF), values)

    def whole(self, grid: int, row: Any, column: Any) -> Lanes:
        """From a byte grid, times _TWICE: doubling a byte is the cheapest way to widen it."""
        octets = load(self.octets, offset(grid, row, column, BOARDS) + 8 * self.which, BOARDS)
        return octets[LANE_OF[:HALF].repeat(2)].view(np.int16)

    def score(self, *terms: tuple[float, Lanes]) -> None:
        """Add weighted sums of fractions to the totals."""
        total = reduce(np.add, [as_float(x.view(np.uint16)) * (w / ONE) for w, x in terms])
        first = self.which * HALF
        store(self.totals, first, load(self.totals, first, HALF) + total)


def _halved(halvings: Lanes) -> Lanes:
    """ONE >> halvings. One table serves both bytes: the high one is the low one 8 halvings on."""
    indices = (halvings + 0x7800).view(np.uint8)
    return lookup([ONE >> count & 0xFF for count in range(16)], indices).view(np.int16)


def _product(a: Lanes, b: Lanes) -> Lanes:
    return high_half(a.view(np.uint16) << 2, b.view(np.uint16) << 1).view(np.int16)


def _falling(values: Sequence[Lanes]) -> list[Lanes]:
    ordered = list(values)
    for i, j in _SORTING_NETWORKS[len(ordered)]:
        a, b = ordered[i], ordered[j]
        ordered[i], ordered[j] = np.maximum(a, b), np.minimum(a, b)
    return ordered


def _shrinkage(ordered: Sequence[Lanes], own: Lanes, surplus: Lanes, ranks: range) -> Lanes:
    """The surplus-th largest growth of a line's other discs, halved, for surpluses in `ranks`."""
    found = _ZERO
    for rank in ranks:
        this, following = ordered[rank - 1], ordered[rank]
        other = np.where(this > own, this >> rank - 1, following >> rank - 1)
        found = found | np.where(surplus == rank * _TWICE, other, 0)
    return found


@program()
def blank_row(fractions: Any, row: Any) -> None:
    """A row without numbered discs."""
    for column in COLUMNS:
        store(fractions, offset(GROWTH, row, column, HALF), _ZERO)
        store(fractions, offset(INACTIVITY, row, column, HALF), _ZERO + INACTIVE)


@program()
def score_row(octets: Any, fractions: Any, totals: Any, which: Any, row: Any) -> None:
    """Growths, and shrinkage along the row."""
    half = _Half(octets, fractions, totals, which)
    growth_sum = _ZERO
    for column in COLUMNS:
        in_row = half[ROW_ESCAPE, row, column] = _halved(half.whole(ROW_HALVINGS, row, column))
        in_column = _halved(half.whole(COLUMN_HALVINGS, row, column))
        half[GROWTH, row, column] = growth = in_row + in_column - _product(in_row, in_column)
        growth_sum = growth_sum + growth
    forget()

    def members(columns: range, column: int) -> Lanes:
        central = half.whole(CENTRAL, row, column)
        return central if len(columns) == SIZE else ~central

    def shrink(columns: range, ordered: list[Lanes], ranks: range, total: Lanes) -> list[Lanes]:
        forget()
        for column in columns:
            surplus = half.whole(ROW_SURPLUS, row, column) & members(columns, column)
            found = _shrinkage(ordered, half[GROWTH, row, column], surplus, ranks)
            half[ROW_ESCAPE, row, column] = half[ROW_ESCAPE, row, column] + found
            total = total + found
        return [total]

    # A run of two or more holds the centre column, or else lies within three columns at one side.
    total = _ZERO
    for columns in (COLUMNS, COLUMNS[:3], COLUMNS[4:]):
        ordered = _falling([half[GROWTH, row, c] & members(columns, c) for c in columns])
        for first in range(1, len(columns), 2):  # few runs have many growing discs
            part = partial(shrink, columns, ordered, range(first, first + 2))
            [total] = when(ordered[first - 1].any(), part, total)
    half.score((WEIGHTS["growth"], growth_sum), (WEIGHTS["shrinkage"], total))


@program()
def score_column(
    octets: Any, fractions: Any, totals: Any, which: Any, column: Any, top: Any, bottom: Any
) -> None:
    """Shrinkage down the column, and then each disc's activity."""
    half = _Half(octets, fractions, totals, which)
    ordered = _falling([half[GROWTH, row, column] for row in range(SIZE)])
    crowded = ordered[3].any()

    def finish_cell(row: Any, shrinkage: Lanes, buried: Lanes) -> list[Lanes]:
        own, surplus = half[GROWTH, row, column], half.whole(COLUMN_SURPLUS, row, column)
        found = _shrinkage(ordered, own, surplus, range(1, 4))
        [found] = when(
            crowded, lambda f: [f | _shrinkage(ordered, own, surplus, range(4, 7))], found
        )
        in_row = half[ROW_ESCAPE, row, column]
        in_column = _halved(half.whole(COLUMN_HALVINGS, row, column)) + found
        half[COLUMN_ESCAPE, row, column] = in_column
        overlap = _product(in_row, in_column)
        inactivity = ONE + overlap - in_row - in_column
        half[INACTIVITY, row, column] = inactivity << 2
        shrinks_both_ways = np.minimum(surplus, half.whole(ROW_SURPLUS, row, column)) > 0
        is_buried = shrinks_both_ways & (half.whole(CODE, row, column) < 3 * _TWICE)
        shrinkage = shrinkage + found - np.where(shrinks_both_ways, overlap, 0)
        return [row + 1, shrinkage, buried + np.where(is_buried, inactivity, 0)]

    _, shrinkage, buried = while_loop(lambda row, *_: row <= bottom, finish_cell, top, _ZERO, _ZERO)
    half.score((WEIGHTS["shrinkage"], shrinkage), (WEIGHTS["buried_low_numbers"], buried))


@program()
def score_gray_discs(octets: Any, fractions: Any, totals: Any, which: Any, row: Any) -> None:
    half = _Half(octets, fractions, totals, which)
    cracked = nearest = second = _ZERO
    for column in COLUMNS:
        cells = (row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)
        up, down, left, right = (half[INACTIVITY, r, c].view(np.uint16) for r, c in cells)
        code = half.whole(CODE, row, column)
        untouched = high_half(high_half(up, down), high_half(left, right)).view(np.int16) << 1
        cracked = cracked + np.where(code == CRACKED * _TWICE, ONE - untouched, 0)
        stacked, beside = np.minimum(up, down), np.minimum(left, right)
        runners_up = np.maximum(stacked, beside), np.maximum(up, down), np.maximum(left, right)
        lowest_two = np.minimum(stacked, beside), reduce(np.minimum, runners_up)
        a, b = (
            np.where(code == SOLID * _TWICE, ONE - (low >> 2), 0).view(np.int16)
            for low in lowest_two
        )
        nearest, second = nearest + a, second + b
    half.score(
        (WEIGHTS["cracked_exposure"], cracked),
        (WEIGHTS["solid_exposure"] * FIRST_NEIGHBOUR, nearest),
        (WEIGHTS["solid_exposure"] * SECOND_NEIGHBOUR, second),
    )


def _line_scorer(value: int, weight: float) -> Any:
    """Scores the lines of `value + 1` discs of that value that start in a row."""

    @program()
    def score(octets: Any, fractions: Any, totals: Any, which: Any, row: Any) -> None:
        half, steps = _Half(octets, fractions, totals, which), range(value + 1)
        across = [[(row, first + step) for step in steps] for first in range(SIZE - value)]
        down = [[(row + step, column) for step in steps] for column in COLUMNS]
        sums = []
        for escape, lines in ((COLUMN_ESCAPE, across), (ROW_ESCAPE, down)):
            total = _ZERO
            for line in lines:
                matches = [half.whole(CODE, *cell) == value * _TWICE for cell in line]
                best = reduce(np.maximum, [half[escape, r, c] for r, c in line])
                total = total + np.where(reduce(np.bitwise_and, matches), ONE - best, 0)
            sums.append((weight, total))
        half.score(*sums)

    return score


score_ones = _line_scorer(1, WEIGHTS["touching_ones"])
score_twos = _line_scorer(2, WEIGHTS["lines_of_twos"])  # right for lines of exactly three
