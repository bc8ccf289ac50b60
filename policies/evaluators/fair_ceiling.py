"""A ceiling on the fair leaf: a value that it cannot exceed, whatever the next disc.

It costs about a third of an estimate, since it needs only a byte for each board. The features that
count discs are the estimate's own. Of the rest, every reward is rounded up, the penalty for buried
discs is rounded down, and those for 1s and 2s in line are left out. In play, that makes it some
1,300 points too high.
"""

from functools import partial, reduce
from typing import Any

import numpy as np

from drop7.board import PLANES, TOP_ROW, occupied
from drop7.compiling import lean_kernel
from drop7.lanes import Lanes, for_each_bit, load, lookup, store
from drop7.rules import SIZE
from drop7.tracing import program
from policies.evaluators.fair_counts import (
    BOARDS,
    BYTE_GRIDS,
    CODE,
    COLUMN_HALVINGS,
    COLUMN_SURPLUS,
    COLUMNS,
    FAR,
    ROW_HALVINGS,
    ROW_SURPLUS,
    Grids,
    aligned_zeros,
    as_float,
    count_discs,
    excess,
    measure_row,
    whole_vector,
    widened,
)
from policies.evaluators.fair_features import GRID, WEIGHTS

_ONE = 32  # so that a sum of seven fractions fits a byte
_GROWTH, _ROW_SHRINKAGE, _TOTALS, _GRIDS = range(BYTE_GRIDS, BYTE_GRIDS + 4)  # after the counts'
_COLUMN_GROWTH, _GROWING = range(2)  # rows of _TOTALS
_HALVED_DOWN = [_ONE >> halvings for halvings in range(FAR + 1)]
_HALVED_UP = [*(max(1, part) for part in _HALVED_DOWN[:FAR]), 0]
_BY_SURPLUS = [0, *_HALVED_DOWN[:FAR]]
# Growths under 2**-14 count as 0, which loses less than 9 points a board, and float32 less than 1.
_ROUNDING = 10
_ZERO = np.zeros(BOARDS, np.uint8)


class Ceiling:
    """Gives ceilings when called. It owns scratch memory, so each thread needs its own."""

    def __init__(self) -> None:
        octets = aligned_zeros(_GRIDS * GRID * BOARDS)
        totals = aligned_zeros(4 * BOARDS).view(np.float32)
        self._scratch = octets, totals, np.empty((BOARDS, PLANES), np.uint64)

    def __call__(self, packed: np.ndarray) -> np.ndarray:
        """float32[board], for the `packed` boards."""
        ceilings = np.empty(len(packed) + BOARDS, np.float32)
        bound_boards(packed, ceilings, *self._scratch)
        return ceilings[: len(packed)]


@lean_kernel
def bound_boards(
    packed: np.ndarray,
    ceilings: np.ndarray,
    octets: np.ndarray,
    totals: np.ndarray,
    last_boards: np.ndarray,
) -> None:
    """Fill `ceilings` for the `packed` boards. The rest is the scratch memory of a `Ceiling`."""
    for start in range(0, len(packed), BOARDS):
        boards, first = whole_vector(packed, start, last_boards)
        gaps = count_discs(boards, first, octets, totals) & TOP_ROW
        rows = _numbered_rows(octets)
        for row in range(SIZE):
            if rows >> row & 1:
                measure_row(octets, row, gaps >> row & 1)
        _add_the_rest(octets, rows, totals, ceilings, start)


def _numbered(grids: Grids, row: int) -> Lanes:
    planes = grids.planes(row)
    return occupied(planes) & ~planes[3]


@program(returns=np.int64)
def _numbered_rows(octets: Any) -> Any:
    """A bit for each row that has a numbered disc on some board."""
    return sum(_numbered(Grids(octets), row).any().astype(np.int64) << row for row in range(SIZE))


def _growth(grids: Grids, row: Any, column: int) -> Lanes:
    """The union a + b - ab of a cell's two growths, with each term rounded in its favour."""
    a, b = grids[ROW_HALVINGS, row, column], grids[COLUMN_HALVINGS, row, column]
    both = lookup(_HALVED_DOWN, np.minimum(a + b, FAR))
    return lookup(_HALVED_UP, a) + lookup(_HALVED_UP, b) - both


def _shrinkage(surplus: Lanes, others: Lanes, growing: Lanes) -> Lanes:
    """Bound the shrinkage along a line, from the total growth of the line's `others`.

    It is the x-th largest of their growths halved x - 1 times, for a `surplus` of x. So it exceeds
    neither their total nor 1 halved as often, and is 0 if fewer than x of them are `growing`.
    """
    at_most = np.minimum(lookup(_BY_SURPLUS, surplus), others)
    return np.where(surplus.view(np.int8) > growing.view(np.int8), 0, at_most)


def _along_row(grids: Grids, row: Any, growth: Lanes) -> list[Lanes]:
    """Note each cell's growth and its shrinkage along a `row`, and add up the `growth`."""
    growths = [_growth(grids, row, column) for column in COLUMNS]
    for column, own in enumerate(growths):
        grids[_GROWTH, row, column] = own
        for line, part in ((_COLUMN_GROWTH, own), (_GROWING, np.minimum(own, 1))):
            grids[_TOTALS, line, column] = grids[_TOTALS, line, column] + part

    def run_before(columns: range) -> list[Lanes]:
        sums = [_ZERO]
        for column in columns:
            sums.append(np.where(grids[CODE, row, column] == 0, 0, sums[-1] + growths[column]))
        return sums[:SIZE]

    left, right = run_before(COLUMNS), run_before(COLUMNS[::-1])[::-1]
    growing = reduce(np.add, [np.minimum(own, 1) for own in growths])
    for column, own in enumerate(growths):
        others = left[column] + right[column], growing - np.minimum(own, 1)
        grids[_ROW_SHRINKAGE, row, column] = _shrinkage(grids[ROW_SURPLUS, row, column], *others)
    return [growth + widened(reduce(np.add, growths))]


def _down_columns(grids: Grids, row: Any, shrinkage: Lanes, buried: Lanes) -> list[Lanes]:
    """Add up the `shrinkage` of a `row`'s discs, and the least that `buried` ones must cost."""
    shrinkages = inactivities = _ZERO
    for column in COLUMNS:
        own, surplus = grids[_GROWTH, row, column], grids[COLUMN_SURPLUS, row, column]
        others = grids[_TOTALS, _COLUMN_GROWTH, column] - own
        down = _shrinkage(surplus, others, grids[_TOTALS, _GROWING, column] - np.minimum(own, 1))
        either = np.minimum(grids[_ROW_SHRINKAGE, row, column] + down, _ONE)  # no less than a union
        both_ways = np.minimum(surplus, grids[ROW_SURPLUS, row, column])
        is_free = np.minimum(both_ways, excess(np.uint8(3), grids[CODE, row, column])) == 0
        shrinkages = shrinkages + either
        inactivities = inactivities + np.where(is_free, 0, _ONE - either)
    return [shrinkage + widened(shrinkages), buried + widened(inactivities)]


def _exposed(grids: Grids) -> list[Lanes]:
    """Count the cracked and the solid discs beside a number. Each one's exposure is at most 1."""
    numbered = [_ZERO, *(_numbered(grids, row) for row in range(SIZE)), _ZERO]
    cracked = gray = _ZERO
    for row in range(SIZE):
        above, level, below = numbered[row : row + 3]
        planes = grids.planes(row)
        exposed = planes[3] & (above | level << 1 | level >> 1 | below)
        cracked = cracked + np.bitwise_count(exposed & planes[0])
        gray = gray + np.bitwise_count(exposed)
    return [cracked, gray - cracked]


@program()
def _add_the_rest(octets: Any, rows: Any, totals: Any, ceilings: Any, start: Any) -> None:
    """Add to the counted `totals` the most that the other features can give."""
    grids, zero = Grids(octets), np.zeros(BOARDS, np.uint16)
    for column in COLUMNS:
        grids[_TOTALS, _COLUMN_GROWTH, column] = grids[_TOTALS, _GROWING, column] = _ZERO
    fractions = for_each_bit(rows, partial(_along_row, grids), zero)
    fractions += for_each_bit(rows, partial(_down_columns, grids), zero, zero)
    counts = [*_exposed(grids), reduce(np.maximum, grids.columns_by_height())]
    names = "cracked_exposure", "solid_exposure", "fitting_columns"
    whole = sum(widened(n) * int(WEIGHTS[name]) for n, name in zip(counts, names, strict=True))
    total = load(totals, 0, BOARDS) + as_float(whole + _ROUNDING)
    for parts, name in zip(fractions, ("growth", "shrinkage", "buried_low_numbers"), strict=True):
        total = total + as_float(parts) * (WEIGHTS[name] / _ONE)
    store(ceilings, start, total)
