"""The fractional half of the fair leaf's estimate: lane programs with 16 bits for each board.

Along its row a disc either grows towards its value or shrinks towards it, never both. So its row
escape is one of the two, likewise for its column, and a single product of the two escapes gives
its growth, shrinkage and activity.

Boards side by side are mostly siblings, so only the cells that matter on one of them are visited.
Every other cell must hold no GROWTH and full INACTIVITY, which `blank_cells` restores.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from drop7.board import LEFT_COLUMN, TOP_ROW
from drop7.lanes import Lanes, for_each_bit, high_half, load, lookup, lowest_bit, store, when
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
from policies.evaluators.fair_features import DOWN, FIRST_NEIGHBOUR, SECOND_NEIGHBOUR, WEIGHTS

HALF = BOARDS // 2
ONE = 1 << 13  # so that a sum of seven fractions fits 16 bits
FRACTION_GRIDS = 4
GROWTH, ROW_ESCAPE, COLUMN_ESCAPE, INACTIVITY = range(FRACTION_GRIDS)
INACTIVE = -4 * ONE  # INACTIVITY holds 4 * (ONE - activity), read as unsigned

# The running sums, by their weights. Lines have one sum across and then one down.
SUM_WEIGHTS = (
    WEIGHTS["growth"],
    *[WEIGHTS["shrinkage"]] * 2,
    WEIGHTS["buried_low_numbers"],
    WEIGHTS["cracked_exposure"],
    *(WEIGHTS["solid_exposure"] * share for share in (FIRST_NEIGHBOUR, SECOND_NEIGHBOUR)),
    *[WEIGHTS["touching_ones"]] * 2,
    *[WEIGHTS["lines_of_twos"]] * 2,
)
_GROWTH, _ROW_SHRINKAGE, _COLUMN_SHRINKAGE, _BURIED, _CRACKED, _NEAREST, _SECOND = range(7)
_ONES, _TWOS = 7, 9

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

    def __init__(self, octets: Any, fractions: Any, sums: Any, which: Any) -> None:
        self.octets, self.fractions, self.sums = octets, fractions, sums
        self.which = which  # 0 or 1

    def __getitem__(self, key: tuple[int, Any, Any]) -> Lanes:
        return load(self.fractions, offset(*key, HALF), HALF)

    def __setitem__(self, key: tuple[int, Any, Any], values: Lanes) -> None:
        store(self.fractions, offset(*key, HALF), values)

    def whole(self, grid: int, row: Any, column: Any) -> Lanes:
        """From a byte grid, times _TWICE: doubling a byte is the cheapest way to widen it."""
        octets = load(self.octets, offset(grid, row, column, BOARDS) + 8 * self.which, BOARDS)
        return octets[LANE_OF[:HALF].repeat(2)].view(np.int16)

    def add(self, feature: int, fractions: Lanes) -> None:
        """Add a sum of up to seven fractions. In eighths, a whole board's still fits 16 bits."""
        first = feature * HALF
        eighth = fractions.view(np.uint16) + 4 >> 3
        store(self.sums, first, load(self.sums, first, HALF) + eighth)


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


def _shrinkage_in(growths: Sequence[Lanes]) -> Callable[[Lanes, Lanes], Lanes]:
    """Make the shrinkage function of a line with these `growths`.

    From a disc's growth and its surplus x, it gives the x-th largest other growth, halved x - 1
    times.
    """
    ordered = _falling(growths)
    longer = {rank: ordered[rank - 1].any() for rank in range(3, len(ordered), 2)}

    def from_rank(first: int, own: Lanes, surplus: Lanes, found: Lanes = _ZERO) -> list[Lanes]:
        for rank in (first, first + 1):
            this, following = ordered[rank - 1], ordered[rank]
            other = np.where(this > own, this >> rank - 1, following >> rank - 1)
            found = found | np.where(surplus == rank * _TWICE, other, 0)
        if first + 2 not in longer:
            return [found]
        # Few lines have many growing discs.
        return when(longer[first + 2], partial(from_rank, first + 2, own, surplus), found)

    return lambda own, surplus: from_rank(1, own, surplus)[0]


@program()
def blank_cells(fractions: Any, cells: Any) -> None:
    """Reset the flagged `cells` of the `fractions` grids to no growth and full inactivity."""

    def blank(cell: Any) -> list[Lanes]:
        store(fractions, offset(GROWTH, 0, cell, HALF), _ZERO)
        store(fractions, offset(INACTIVITY, 0, cell, HALF), _ZERO + INACTIVE)
        return []

    for_each_bit(cells, blank)


@program()
def score_row(octets: Any, fractions: Any, sums: Any, which: Any, row: Any, cells: Any) -> None:
    """Add up the growth of the flagged `cells` in one `row`, and their shrinkage along it."""
    half, present = _Half(octets, fractions, sums, which), cells >> row * DOWN & TOP_ROW

    def grow(column: Any, total: Lanes) -> list[Lanes]:
        in_row = half[ROW_ESCAPE, row, column] = _halved(half.whole(ROW_HALVINGS, row, column))
        in_column = _halved(half.whole(COLUMN_HALVINGS, row, column))
        half[GROWTH, row, column] = growth = in_row + in_column - _product(in_row, in_column)
        return [total + growth]

    def shrink_run(columns: range, total: Lanes) -> list[Lanes]:
        def within(column: Any, values: Lanes) -> Lanes:
            central = half.whole(CENTRAL, row, column)
            return values & (central if columns == COLUMNS else ~central)

        shrinkage = _shrinkage_in([within(c, half[GROWTH, row, c]) for c in columns])

        def shrink(column: Any, total: Lanes) -> list[Lanes]:
            surplus = within(column, half.whole(ROW_SURPLUS, row, column))
            found = shrinkage(half[GROWTH, row, column], surplus)
            half[ROW_ESCAPE, row, column] = half[ROW_ESCAPE, row, column] + found
            return [total + found]

        return for_each_bit(present & _bits(columns), shrink, total)

    half.add(_GROWTH, *for_each_bit(present, grow, _ZERO))
    # A run of two or more holds the centre column, or else lies within three columns at one side.
    total = _ZERO
    for columns, inner in ((COLUMNS, None), (COLUMNS[:3], 1), (COLUMNS[4:], 5)):
        possible = np.bitwise_count(present & _bits(columns)) > 1
        if inner is not None:
            possible = (
                possible & (half.whole(CODE, row, inner) & ~half.whole(CENTRAL, row, inner)).any()
            )
        [total] = when(possible, partial(shrink_run, columns), total)
    half.add(_ROW_SHRINKAGE, total)


def _bits(columns: range) -> int:
    return sum(1 << column for column in columns)


@program()
def score_column(
    octets: Any, fractions: Any, sums: Any, which: Any, column: Any, cells: Any
) -> None:
    """Add up the shrinkage of the flagged `cells` down one `column`, and then their activity."""
    half, present = _Half(octets, fractions, sums, which), cells & LEFT_COLUMN << column

    def few() -> list[Lanes]:
        left, growths = present, []
        for _ in range(3):  # with none left, this reads cell 64, which is in the border
            growths.append(half[GROWTH, 0, lowest_bit(left)])
            left = left & left - 1
        return _finish_cells(half, present, growths)

    def many() -> list[Lanes]:
        return _finish_cells(half, present, [half[GROWTH, row, column] for row in range(SIZE)])

    when(np.bitwise_count(present) <= 3, few)
    when(np.bitwise_count(present) > 3, many)


def _finish_cells(half: _Half, cells: Any, growths: Sequence[Lanes]) -> list[Lanes]:
    shrinkage = _shrinkage_in(growths)

    def finish(cell: Any, total: Lanes, buried: Lanes) -> list[Lanes]:
        surplus = half.whole(COLUMN_SURPLUS, 0, cell)
        found = shrinkage(half[GROWTH, 0, cell], surplus)
        in_row = half[ROW_ESCAPE, 0, cell]
        in_column = _halved(half.whole(COLUMN_HALVINGS, 0, cell)) + found
        half[COLUMN_ESCAPE, 0, cell] = in_column
        overlap = _product(in_row, in_column)
        inactivity = ONE + overlap - in_row - in_column
        half[INACTIVITY, 0, cell] = inactivity << 2
        shrinks_both_ways = np.minimum(surplus, half.whole(ROW_SURPLUS, 0, cell)) > 0
        is_buried = shrinks_both_ways & (half.whole(CODE, 0, cell) < 3 * _TWICE)
        total = total + found - np.where(shrinks_both_ways, overlap, 0)
        return [total, buried + np.where(is_buried, inactivity, 0)]

    total, buried = for_each_bit(cells, finish, _ZERO, _ZERO)
    half.add(_COLUMN_SHRINKAGE, total)
    half.add(_BURIED, buried)
    return []


@program()
def score_gray_discs(octets: Any, fractions: Any, sums: Any, which: Any, cells: Any) -> None:
    """Add up how exposed the gray discs in `cells` are to neighbours that may pop."""
    half = _Half(octets, fractions, sums, which)

    def expose(cell: Any, cracked: Lanes, nearest: Lanes, second: Lanes) -> list[Lanes]:
        neighbours = (half[INACTIVITY, 0, cell + step] for step in (-DOWN, DOWN, -1, 1))
        up, down, left, right = (inactivity.view(np.uint16) for inactivity in neighbours)
        code = half.whole(CODE, 0, cell)
        untouched = high_half(high_half(up, down), high_half(left, right)) >> 2
        stacked, beside = np.minimum(up, down), np.minimum(left, right)
        runners_up = np.maximum(stacked, beside), np.maximum(up, down), np.maximum(left, right)
        lowest, next_lowest = np.minimum(stacked, beside), reduce(np.minimum, runners_up)
        return [
            cracked + np.where(code == CRACKED * _TWICE, ONE // 8 - untouched, 0),
            nearest + np.where(code == SOLID * _TWICE, ONE // 8 - (lowest >> 5), 0),
            second + np.where(code == SOLID * _TWICE, ONE // 8 - (next_lowest >> 5), 0),
        ]

    # Their weights are small, so these are in eighths from the start.
    in_eighths = for_each_bit(cells, expose, *[_ZERO.view(np.uint16)] * 3)
    for feature, total in zip((_CRACKED, _NEAREST, _SECOND), in_eighths, strict=True):
        store(sums, feature * HALF, total)


def _line_scorer(value: int, first_sum: int) -> Any:
    """Scores the lines of `value + 1` discs of that value that start in a row."""

    @program()
    def score(octets: Any, fractions: Any, sums: Any, which: Any, row: Any) -> None:
        half, steps = _Half(octets, fractions, sums, which), range(value + 1)
        across = [[(row, first + step) for step in steps] for first in range(SIZE - value)]
        down = [[(row + step, column) for step in steps] for column in COLUMNS]
        for index, (escape, lines) in enumerate(((COLUMN_ESCAPE, across), (ROW_ESCAPE, down))):
            total = _ZERO
            for line in lines:
                matches = [half.whole(CODE, *cell) == value * _TWICE for cell in line]
                best = reduce(np.maximum, [half[escape, r, c] for r, c in line])
                total = total + np.where(reduce(np.bitwise_and, matches), ONE - best, 0)
            half.add(first_sum + index, total)

    return score


score_ones = _line_scorer(1, _ONES)
score_twos = _line_scorer(2, _TWOS)  # right for lines of exactly three


@program()
def weigh_sums(sums: Any, totals: Any, which: Any) -> None:
    """Add the running sums to this half's totals, and clear them for the next."""
    total = load(totals, which * HALF, HALF)
    for index, weight in enumerate(SUM_WEIGHTS):
        total = total + as_float(load(sums, index * HALF, HALF)) * (weight * 8 / ONE)
        store(sums, index * HALF, _ZERO.view(np.uint16))
    store(totals, which * HALF, total)
