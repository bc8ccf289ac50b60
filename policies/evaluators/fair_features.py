"""The fair leaf, one board at a time and exact to the bit. `docs/policies.md` explains its terms.

Columns that are equal on paper can differ in the last bit, and published games depend on which
wins. So every sum here runs in the published order, and none may be rearranged.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64

from drop7.bits import count_bits, first_bit
from drop7.board import CELLS, LEFT_COLUMN, SPARE_BYTE, TOP_ROW
from drop7.compiling import helper, lean_kernel
from drop7.lanes import fused_multiply_add
from drop7.rules import SIZE
from drop7.tracing import program

WEIGHTS = {
    "open_columns": 180.0,
    "squared_elevations": -20.0,
    "solid_discs": -620.0,
    "cracked_discs": -220.0,
    "numbered_discs": -18.0,
    "high_low_numbers": -90.0,
    "growth": 1600.0,
    "shrinkage": 700.0,
    "cracked_exposure": 100.0,
    "solid_exposure": 40.0,
    "touching_ones": -550.0,
    "lines_of_twos": -750.0,
    "buried_low_numbers": -120.0,
    "gray_altitude": -95.0,
    "low_number_altitude": -85.0,
    "peak": -1250.0,
    "rise_pressure": -35.0,
    "fitting_columns": 220.0,
}
EDGE_FACTOR, CRACKED_FACTOR = 1.65, 0.72  # of a gray disc's altitude
FIRST_NEIGHBOUR, SECOND_NEIGHBOUR = 0.35, 0.65  # of a solid disc's exposure

_WEIGHTS = np.array(list(WEIGHTS.values()))
_NO_WINDOW = 63  # costs more than any window, and is worth nothing
_NEARNESS = np.array([0.0, *(2.0 ** (1 - steps) for steps in range(1, _NO_WINDOW)), 0.0])
# A grid holds a board's bit b at CORNER + b, inside a border of empty cells.
CORNER, GRID, DOWN = 9, 81, 8
_fma = program(returns=np.float64)(fused_multiply_add)


class Scratch(NamedTuple):
    """Working arrays for one board.

    The first three are indexed by a cell's bit, and are meaningful for numbered discs only.
    `activity` is a grid.
    """

    growth: np.ndarray
    row_escape: np.ndarray
    column_escape: np.ndarray
    activity: np.ndarray
    heights: np.ndarray  # by column
    costs: np.ndarray  # by column: discs that those to its left lack to reach one row
    features: np.ndarray  # all but the last of WEIGHTS, which depends on the next disc


def new_scratch() -> tuple[np.ndarray, ...]:
    """Allocate the fields of a `Scratch` as a plain tuple, which numba is quicker to type."""
    heights, costs = np.zeros((2, SIZE + 1), np.int64)
    growth, row_escape, column_escape, activity = np.zeros((4, GRID))
    features = np.zeros(len(WEIGHTS) - 1)
    return growth, row_escape, column_escape, activity, heights, costs, features


@lean_kernel
def value_boards(packed: np.ndarray, fused: bool, values: np.ndarray, scratch: Any) -> None:
    """Fill `values[next disc - 1, board]` with the fair leaf of the `packed` boards.

    `fused` rounds as some published builds did, and `scratch` comes from `new_scratch`.
    """
    work = Scratch(*scratch)
    heights, features = work.heights, work.features
    for board in range(len(packed)):
        first, second = int64(packed[board, 0]), int64(packed[board, 1])
        planes = first & CELLS, second & CELLS, int64(packed[board, 2]), int64(packed[board, 3])
        _features(planes, second >> SPARE_BYTE, fused, work)
        total = 0.0
        for index in range(len(features)):
            weight, feature = _WEIGHTS[index], features[index]
            total = _fma(weight, feature, total) if fused else total + weight * feature
        for disc in range(SIZE):
            fitting = 0
            for column in range(SIZE):
                fitting += heights[column] == disc
            values[disc, board] = total + _WEIGHTS[-1] * fitting  # an exact product: same if fused


@helper
def _either(a: float, b: float) -> float:
    return 1 - (1 - a) * (1 - b)


@helper
def _value(planes: Any, cell: int) -> int:
    return planes[0] >> cell & 1 | (planes[1] >> cell & 1) << 1 | (planes[2] >> cell & 1) << 2


@helper
def _run(filled: int, cell: int) -> int:
    """The cells of the unbroken row of discs around one."""
    run = 1 << cell
    for _ in range(SIZE - 1):
        run |= (run << 1 | run >> 1) & filled
    return run


@helper
def _row_growth(row: int, costs: np.ndarray, column: int, value: int) -> float:
    """Rate a disc's growth by the cheapest open-ended window of `value` columns that holds it."""
    closed, cheapest = row << 1 | row >> value, _NO_WINDOW
    for left in range(max(0, column + 1 - value), min(column, SIZE - value) + 1):
        cost = costs[left + value] - costs[left]
        cheapest = min(cheapest, _NO_WINDOW if closed >> left & 1 else cost)
    return _NEARNESS[cheapest]


@helper
def _shrinkage(growth: np.ndarray, others: int, surplus: int) -> float:
    """How near a line is to losing `surplus` discs, given the others in it that are growing."""
    if not 0 < surplus <= count_bits(others):
        return 0.0
    a = b = c = d = e = f = 0.0  # the largest growths so far, in falling order
    while others:
        new, others = growth[first_bit(others)], others & others - 1
        a, new = max(a, new), min(a, new)
        b, new = max(b, new), min(b, new)
        c, new = max(c, new), min(c, new)
        d, new = max(d, new), min(d, new)
        e, f = max(e, new), max(f, min(e, new))
    return (a, b, c, d, e, f)[surplus - 1] * _NEARNESS[surplus]


@helper
def _lines_of_twos(twos: int, step: int, within: int, escape: np.ndarray, total: float) -> float:
    """Add the lines of three or more 2s that start `within`. They can only be broken across."""
    starts = twos & twos >> step & twos >> 2 * step & ~(twos << step) & within
    while starts:
        cell, starts, extra, best = int64(first_bit(starts)), starts & starts - 1, -2, 0.0
        while twos >> cell & 1:
            cell, extra, best = cell + step, extra + 1, max(best, escape[cell])
        total += extra * extra * (1 - best)
    return total


@helper
def _features(planes: Any, countdown: int, fused: bool, work: Scratch) -> None:
    growth, row_escape, column_escape, activity, heights, costs, features = work
    gray = planes[3]
    filled = planes[0] | planes[1] | planes[2] | gray
    numbered, cracked = filled ^ gray, gray & planes[0]
    low = (planes[0] ^ planes[1]) & ~(planes[2] | gray)
    ones, twos = low & planes[0], low & planes[1]
    for index in range(len(features)):
        features[index] = 0.0
    for index in range(GRID):
        activity[index] = 0.0

    features[2], features[3] = count_bits(gray ^ cracked), count_bits(cracked)
    features[4], features[5] = count_bits(numbered), count_bits(low & (1 << 3 * DOWN) - 1)
    for column in range(SIZE):
        heights[column] = height = count_bits(filled & LEFT_COLUMN << column)
        features[0] += height < SIZE
        features[15] = max(features[15], float(max(0, height - 4) * (height - 4)))
        features[16] += height * height * height / countdown

    growing = 0
    for row in range(SIZE):
        elevation, in_row = SIZE - row, TOP_ROW << DOWN * row
        features[1] += count_bits(filled & in_row) * elevation * elevation
        features[14] += count_bits(low & in_row) * max(0, elevation - 2) * (elevation - 2)
        cells = numbered & in_row
        for column in range(SIZE if cells else 0):
            costs[column + 1] = costs[column] + max(0, elevation - heights[column])
        while cells:
            cell, cells = first_bit(cells), cells & cells - 1
            column, value = cell & 7, _value(planes, cell)
            row_escape[cell] = _row_growth(filled >> DOWN * row & TOP_ROW, costs, column, value)
            column_escape[cell] = _NEARNESS[max(0, value - heights[column])]
            growth[cell] = _either(row_escape[cell], column_escape[cell])
            growing |= int64(growth[cell] > 0) << cell
            features[6] += growth[cell]

    while numbered:
        cell, numbered = first_bit(numbered), numbered & numbered - 1
        column, value, run = cell & 7, _value(planes, cell), _run(filled, cell)
        row_surplus, column_surplus = count_bits(run) - value, heights[column] - value
        others = growing & ~(1 << cell)
        along = _shrinkage(growth, others & run, row_surplus)
        down = _shrinkage(growth, others & LEFT_COLUMN << column, column_surplus)
        shrinkage = _either(along, down)
        activity[CORNER + cell] = _either(growth[cell], shrinkage)
        row_escape[cell] = _either(row_escape[cell], along)
        column_escape[cell] = _either(column_escape[cell], down)
        features[7] += shrinkage
        if value <= 2 and row_surplus > 0 and column_surplus > 0:
            features[12] += 1 - activity[CORNER + cell]

    touching = ones & (ones >> 1 | ones >> DOWN)
    while touching:
        cell, touching = first_bit(touching), touching & touching - 1
        if ones >> cell + 1 & 1:
            features[10] += 1 - max(column_escape[cell], column_escape[cell + 1])
        if ones >> cell + DOWN & 1:
            features[10] += 1 - max(row_escape[cell], row_escape[cell + DOWN])
    features[11] = _lines_of_twos(twos, int64(1), int64(CELLS), column_escape, 0.0)
    for column in range(SIZE if twos & twos >> DOWN else 0):
        within = LEFT_COLUMN << column
        features[11] = _lines_of_twos(twos, int64(DOWN), within, row_escape, features[11])

    features[8], features[9] = _exposures(planes, activity)
    features[13] = _gray_altitude(gray, cracked, fused)


@helper
def _exposures(planes: Any, activity: np.ndarray) -> tuple[float, float]:
    """Sum how exposed the cracked and the solid discs are. One beside no number adds exactly 0."""
    numbered = (planes[0] | planes[1] | planes[2]) & ~planes[3]
    cells = planes[3] & (numbered << 1 | numbered >> 1 | numbered << DOWN | numbered >> DOWN)
    cracked = solid = 0.0
    while cells:
        cell, cells = first_bit(cells), cells & cells - 1
        up, down = activity[CORNER + cell - DOWN], activity[CORNER + cell + DOWN]
        left, right = activity[CORNER + cell - 1], activity[CORNER + cell + 1]
        high, low = min(max(up, down), max(left, right)), max(min(up, down), min(left, right))
        first, second = max(up, down, left, right), max(high, low)
        third, fourth = min(high, low), min(up, down, left, right)
        if planes[0] >> cell & 1:
            cracked += 1 - (1 - first) * (1 - second) * (1 - third) * (1 - fourth)
        else:
            solid += FIRST_NEIGHBOUR * first + SECOND_NEIGHBOUR * second
    return cracked, solid


@helper
def _gray_altitude(gray: int, cracked: int, fused: bool) -> float:
    total = 0.0
    while gray:
        cell, gray = first_bit(gray), gray & gray - 1
        elevation, edge = SIZE - (cell >> 3), EDGE_FACTOR if 0x41 >> (cell & 7) & 1 else 1.0
        altitude, factor = float(elevation * elevation), edge
        if cracked >> cell & 1:
            altitude, factor = altitude * edge, CRACKED_FACTOR
        total = _fma(altitude, factor, total) if fused else total + altitude * factor
    return total
