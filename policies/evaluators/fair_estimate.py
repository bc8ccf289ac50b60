"""The fair leaf in fixed point, for a vector of boards at once.

It decides nothing by itself: search uses it to rule out columns that are behind by more than its
error, and values the rest with `fair_features`. Whole-number work is in `fair_counts`, a byte a
board; fractions are in `fair_fractions`, 16 bits a board and half of the boards at a time.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from drop7.board import CELLS, LEFT_COLUMN, PLANES, TOP_ROW, occupied
from drop7.compiling import lean_kernel
from drop7.lanes import load
from drop7.rules import SIZE
from drop7.tracing import program
from policies.evaluators.fair_counts import (
    BOARDS,
    BYTE_GRIDS,
    aligned_zeros,
    count_discs,
    measure_row,
    whole_vector,
    write_values,
)
from policies.evaluators.fair_features import DOWN, GRID
from policies.evaluators.fair_fractions import (
    FRACTION_GRIDS,
    HALF,
    INACTIVE,
    INACTIVITY,
    SUM_WEIGHTS,
    blank_cells,
    score_column,
    score_gray_discs,
    score_ones,
    score_row,
    score_twos,
    weigh_sums,
)

# In units of 2**-13, growths and escapes are within 1, and shrinkages and activities within 3. The
# costliest cell is a 1 that shrinks both ways and touches two others: 700 * 3 + 120 * 3 + 550 * 2
# units, so 49 cells make 21.3 points. (A gray one errs by at most 100 * 24.) Each running sum is
# rounded up to 7 times, by up to 4 units: 20.0 points with all their weights. Rounding the float32
# total adds less than 1.
TOLERANCE = 43.0


class Estimator:
    """Estimates the fair leaf when called. It owns scratch memory, so each thread needs its own."""

    def __init__(self) -> None:
        octets = aligned_zeros(BYTE_GRIDS * GRID * BOARDS)
        fractions = aligned_zeros(FRACTION_GRIDS * GRID * BOARDS).view(np.int16)
        fractions[INACTIVITY * GRID * HALF :][: GRID * HALF] = INACTIVE
        sums = aligned_zeros(len(SUM_WEIGHTS) * BOARDS).view(np.uint16)
        totals = aligned_zeros(4 * BOARDS).view(np.float32)
        self._scratch = octets, fractions, sums, totals, np.empty((BOARDS, PLANES), np.uint64)

    def __call__(self, packed: np.ndarray) -> tuple[np.ndarray, int]:
        """float32[next disc - 1, board] with spare columns, and how many boards are in doubt.

        Those have NaN in the first row.
        """
        values = np.empty((SIZE, len(packed) + BOARDS), np.float32)
        return values, estimate_boards(packed, values, *self._scratch)


@program(returns=np.int64)
def _numbered(boards: Any, board: Any) -> Any:
    planes = [load(boards, board * PLANES + plane) for plane in range(PLANES)]
    return occupied(planes) & ~planes[3] & CELLS


@lean_kernel
def estimate_boards(
    packed: np.ndarray,
    values: np.ndarray,
    octets: np.ndarray,
    fractions: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    last_boards: np.ndarray,
) -> int:
    """Fill `values` with estimates of the `packed` boards, and count those in doubt.

    The other arguments are the scratch memory of an `Estimator`.
    """
    doubts = 0
    for start in range(0, len(packed), BOARDS):
        count = min(BOARDS, len(packed) - start)
        boards, first = whole_vector(packed, start, last_boards)
        found = count_discs(boards, first, octets, totals)
        gaps, ones, twos = found, found >> 8, found >> 16
        measured = 0  # a bit for each row
        for half in range(1 + (count > HALF)):
            numbered = gray = 0
            for board in range(first + half * HALF, first + half * HALF + HALF):
                numbered |= _numbered(boards, board)
                gray |= int64(boards[uint64(board), 3])
            for row in range(SIZE):
                if numbered >> DOWN * row & TOP_ROW:
                    if not measured >> row & 1:
                        measure_row(octets, row, gaps >> row & 1)
                        measured |= 1 << row
                    score_row(octets, fractions, sums, half, row, numbered)
            for column in range(SIZE):
                if numbered & LEFT_COLUMN << column:
                    score_column(octets, fractions, sums, half, column, numbered)
            beside = numbered << 1 | numbered >> 1 | numbered << DOWN | numbered >> DOWN
            score_gray_discs(octets, fractions, sums, half, gray & beside)
            for row in range(SIZE):
                if ones >> row & 1:
                    score_ones(octets, fractions, sums, half, row)
                if twos >> row & 1:
                    score_twos(octets, fractions, sums, half, row)
            blank_cells(fractions, numbered)
            weigh_sums(sums, totals, half)
        long_lines = write_values(octets, totals, values, start, values.shape[1])
        for lane in range(count if long_lines else 0):
            if long_lines >> lane & 1:
                values[0, start + lane] = np.nan
                doubts += 1
    return doubts
