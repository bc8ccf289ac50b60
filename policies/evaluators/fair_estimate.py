"""The fair leaf in fixed point, for a vector of boards at once.

It decides nothing by itself: search uses it to rule out columns that are behind by more than its
error, and values the rest with `fair_features`. Whole-number work is in `fair_counts`, a byte a
board; fractions are in `fair_fractions`, 16 bits a board and half of the boards at a time.
"""

from typing import Any

import numpy as np

from drop7.compiling import kernel
from drop7.rules import SIZE
from policies.evaluators.fair_counts import (
    BOARDS,
    BYTE_GRIDS,
    count_discs,
    measure_row,
    write_values,
)
from policies.evaluators.fair_features import CORNER, DOWN, GRID
from policies.evaluators.fair_fractions import (
    FRACTION_GRIDS,
    HALF,
    INACTIVE,
    INACTIVITY,
    blank_row,
    score_column,
    score_gray_discs,
    score_lines,
    score_row,
)

# In units of 2**-13, growths and escapes are within 1, and shrinkages and activities within 3. The
# costliest cell is a 1 that shrinks both ways and touches two others: 700 * 3 + 120 * 3 + 550 * 2
# units, or 0.435 points. 49 of them make 21.3, and rounding the float32 total adds less than 2.
TOLERANCE = 24.0


@kernel
def _aligned_zeros(size: int) -> Any:
    memory = np.zeros(size + 64, np.uint8)
    start = -np.int64(memory.ctypes.data) % 64
    return memory[start : start + size]


@kernel
def estimate_boards(packed: np.ndarray) -> Any:
    """float32[next disc - 1, board] with spare columns, and the boards it cannot vouch for."""
    total = len(packed)
    values = np.empty((SIZE, total + BOARDS), np.float32)
    doubtful, doubts = np.empty(total + BOARDS, np.int64), 0
    octets = _aligned_zeros(BYTE_GRIDS * GRID * BOARDS)
    fractions = _aligned_zeros(FRACTION_GRIDS * GRID * BOARDS).view(np.int16)
    totals = _aligned_zeros(4 * BOARDS).view(np.float32)
    for index in range(INACTIVITY * GRID * HALF, (INACTIVITY * GRID + CORNER + DOWN * 8) * HALF):
        fractions[index] = INACTIVE

    for start in range(0, total, BOARDS):
        found = count_discs(packed, start, total - 1, octets, totals)
        numbered, gray, twos = found & 0xFF, found >> 8 & 0xFF, found >> 16 & 1
        if numbered:
            top, bottom = 0, SIZE - 1
            while not numbered >> top & 1:
                top += 1
            while not numbered >> bottom & 1:
                bottom -= 1
            for row in range(top, bottom + 1):
                measure_row(octets, row)
            for row in range(SIZE):
                if not top <= row <= bottom:
                    blank_row(fractions, row)
            for lane in range(0, min(BOARDS, total - start), HALF):
                for row in range(top, bottom + 1):
                    score_row(octets, fractions, totals, lane, row)
                for column in range(SIZE):
                    score_column(octets, fractions, totals, lane, column, top, bottom)
                for row in range(max(top - 1, 0), min(bottom + 2, SIZE)):
                    if gray >> row & 1:
                        score_gray_discs(octets, fractions, totals, lane, row)
                for row in range(top, bottom + 1):
                    score_lines(octets, fractions, totals, lane, row, twos)
        long_lines = write_values(octets, totals, values, start, values.shape[1])
        if long_lines:
            for lane in range(min(BOARDS, total - start)):
                doubtful[doubts] = start + lane
                doubts += long_lines >> lane & 1
    return values, doubtful[:doubts]
