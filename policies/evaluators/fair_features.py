"""The fair leaf, one board at a time and exact to the bit. `docs/policies.md` explains its terms.

Columns that are equal on paper can differ in the last bit, and published games depend on which
wins. So every sum here runs in the published order, and none may be rearranged.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from drop7.board import SPARE_BYTE
from drop7.compiling import helper, kernel
from drop7.lanes import fused_multiply_add
from drop7.rules import CRACKED, SIZE, SOLID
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
_NEARNESS = np.array([0.0] + [2.0 ** (1 - steps) for steps in range(1, 64)])
# A grid holds cell (row, column) at CORNER + 8 * row + column, inside a border of empty cells.
CORNER, GRID, DOWN = 9, 81, 8
_fma = program(returns=np.float64)(fused_multiply_add)


def new_scratch() -> tuple[np.ndarray, ...]:
    codes, heights = np.zeros(GRID, np.int64), np.empty(SIZE, np.int64)
    return codes, heights, np.zeros((6, GRID)), np.empty(len(WEIGHTS) - 1)


@kernel
def value_boards(packed: np.ndarray, fused: bool, values: np.ndarray, scratch: Any) -> None:
    """Fill values[next disc - 1, board]."""
    codes, heights, work, features = scratch
    for board in range(len(packed)):
        _unpack(packed, board, codes, heights)
        countdown = int64(packed[board, 1] >> uint64(SPARE_BYTE))
        _features(codes, heights, countdown, fused, work, features)
        total = 0.0
        for index in range(len(features)):
            weight, feature = _WEIGHTS[index], features[index]
            total = _fma(weight, feature, total) if fused else total + weight * feature
        for disc in range(SIZE):
            fitting = 0
            for height in heights:
                fitting += height == disc
            values[disc, board] = total + _WEIGHTS[-1] * fitting  # an exact product: same if fused


@helper
def _unpack(packed: np.ndarray, board: int, codes: np.ndarray, heights: np.ndarray) -> None:
    a, b = int64(packed[board, 0]), int64(packed[board, 1])
    c, d = int64(packed[board, 2]), int64(packed[board, 3])
    for column in range(SIZE):
        height = 0
        for row in range(SIZE):
            bit = DOWN * row + column
            code = a >> bit & 1 | (b >> bit & 1) << 1 | (c >> bit & 1) << 2 | (d >> bit & 1) << 3
            codes[CORNER + bit] = code
            height += code > 0
        heights[column] = height


@helper
def _square(number: int) -> int:
    return number * number


@helper
def _either(a: float, b: float) -> float:
    return 1 - (1 - a) * (1 - b)


@helper
def _row_growth(heights: np.ndarray, elevation: int, first: int, last: int, value: int) -> float:
    """How near the run in columns first..last is to growing to exactly `value` discs."""
    cheapest = 0
    for left in range(max(0, last + 1 - value), min(first, SIZE - value) + 1):
        right = left + value
        if left > 0 and heights[left - 1] >= elevation:
            continue
        if right < SIZE and heights[right] >= elevation:
            continue
        cost = 0
        for column in range(left, right):
            cost += max(0, elevation - heights[column])
        cheapest = cost if cheapest == 0 else min(cheapest, cost)
    return _NEARNESS[cheapest]


@helper
def _shrinkage(
    growth: np.ndarray, own: int, first: int, count: int, step: int, value: int
) -> float:
    """How near a line of `count` cells is to shrinking to `value`, as its other discs pop."""
    surplus = count - value
    if surplus <= 0:
        return 0.0
    a = b = c = d = e = f = 0.0  # the largest growths so far, in falling order
    for index in range(count):
        cell = first + index * step
        new = 0.0 if cell == own else growth[cell]
        a, new = max(a, new), min(a, new)
        b, new = max(b, new), min(b, new)
        c, new = max(c, new), min(c, new)
        d, new = max(d, new), min(d, new)
        e, f = max(e, new), max(f, min(e, new))
    return (a, b, c, d, e, f)[surplus - 1] * _NEARNESS[surplus]


@helper
def _lines_of_twos(codes: np.ndarray, row_escape: np.ndarray, column_escape: np.ndarray) -> float:
    """Three or more 2s in a line can only be broken across it."""
    total = 0.0
    for along, across, escape in ((1, DOWN, column_escape), (DOWN, 1, row_escape)):
        for line in range(SIZE):
            length, best = 0, 0.0
            for index in range(SIZE + 1):
                cell = CORNER + line * across + index * along
                if codes[cell] == 2:
                    length, best = length + 1, max(best, escape[cell])
                else:
                    total += _square(length - 2) * (1 - best) if length >= 3 else 0.0
                    length, best = 0, 0.0
    return total


@helper
def _features(
    codes: np.ndarray,
    heights: np.ndarray,
    countdown: int,
    fused: bool,
    work: np.ndarray,
    features: np.ndarray,
) -> None:
    """All but the last of WEIGHTS, which depends on the next disc."""
    growth, activity, row_escape, column_escape = work[0], work[1], work[2], work[3]
    run_start, run_length = work[4], work[5]
    for index in range(len(features)):
        features[index] = 0.0
    for cell in range(GRID):
        growth[cell] = activity[cell] = 0.0
    top = SIZE
    for column in range(SIZE):
        features[0] += heights[column] < SIZE
        features[16] += heights[column] * _square(heights[column]) / countdown
        top = min(top, SIZE - heights[column])
    features[15] = _square(max(0, SIZE - top - 4))

    for row in range(top, SIZE):
        elevation, first, last = SIZE - row, 0, -1
        for column in range(SIZE):
            cell = CORNER + DOWN * row + column
            value = codes[cell]
            if value == 0:
                continue
            if column > last:
                first = last = column
                while codes[cell + last - column + 1]:
                    last += 1
            features[1] += _square(elevation)
            if value >= SOLID:
                continue
            run_start[cell], run_length[cell] = cell - column + first, last + 1 - first
            row_escape[cell] = 0.0
            if value > last + 1 - first:
                row_escape[cell] = _row_growth(heights, elevation, first, last, value)
            column_escape[cell] = _NEARNESS[max(0, value - heights[column])]
            growth[cell] = _either(row_escape[cell], column_escape[cell])
            features[4] += 1
            features[5] += value <= 2 and elevation >= 5
            features[6] += growth[cell]
            features[14] += _square(max(0, elevation - 2)) if value <= 2 else 0

    for cell in range(CORNER + DOWN * top, CORNER + DOWN * SIZE):
        value = codes[cell]
        if 0 < value < SOLID:
            column = (cell - CORNER) % DOWN
            height, length = heights[column], int(run_length[cell])
            column_top = CORNER + DOWN * (SIZE - height) + column
            in_row = _shrinkage(growth, cell, int(run_start[cell]), length, int64(1), value)
            in_column = _shrinkage(growth, cell, column_top, height, int64(DOWN), value)
            shrinkage = _either(in_row, in_column)
            activity[cell] = _either(growth[cell], shrinkage)
            row_escape[cell] = _either(row_escape[cell], in_row)
            column_escape[cell] = _either(column_escape[cell], in_column)
            features[7] += shrinkage
            if value <= 2 and length > value and height > value:
                features[12] += 1 - activity[cell]

    twos_in_line = False
    for cell in range(CORNER + DOWN * top, CORNER + DOWN * SIZE):
        code = codes[cell]
        if code == 1:
            if codes[cell + 1] == 1:
                features[10] += 1 - max(column_escape[cell], column_escape[cell + 1])
            if codes[cell + DOWN] == 1:
                features[10] += 1 - max(row_escape[cell], row_escape[cell + DOWN])
        elif code == 2:
            twos_in_line |= codes[cell - 1] == 2 and codes[cell + 1] == 2
            twos_in_line |= codes[cell - DOWN] == 2 and codes[cell + DOWN] == 2
        elif code >= SOLID:
            up, down = activity[cell - DOWN], activity[cell + DOWN]
            left, right = activity[cell - 1], activity[cell + 1]
            high, low = min(max(up, down), max(left, right)), max(min(up, down), min(left, right))
            first_near, second_near = max(up, down, left, right), max(high, low)
            row, column = divmod(cell - CORNER, DOWN)
            squared, edge = float(_square(SIZE - row)), EDGE_FACTOR if column % 6 == 0 else 1.0
            if code == CRACKED:
                third, fourth = min(high, low), min(up, down, left, right)
                features[3] += 1
                features[8] += 1 - (1 - first_near) * (1 - second_near) * (1 - third) * (1 - fourth)
                altitude, factor = squared * edge, CRACKED_FACTOR
            else:
                features[2] += 1
                features[9] += FIRST_NEIGHBOUR * first_near + SECOND_NEIGHBOUR * second_near
                altitude, factor = squared, edge
            total = features[13]
            features[13] = _fma(altitude, factor, total) if fused else total + altitude * factor
    if twos_in_line:
        features[11] = _lines_of_twos(codes, row_escape, column_escape)
