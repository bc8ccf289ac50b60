"""The fair leaf in fixed point, for a vector of boards at once.

It decides nothing by itself: search uses it to rule out columns that are behind by more than its
error, and values the rest with `fair_features`. Whole-number work is in `fair_counts`, a byte a
board; fractions are in `fair_fractions`, 16 bits a board and half of the boards at a time.
"""

import numpy as np

from drop7.board import PLANES
from drop7.compiling import kernel
from drop7.rules import SIZE
from policies.evaluators.fair_counts import (
    BOARDS,
    BYTE_GRIDS,
    count_discs,
    measure_row,
    write_values,
)
from policies.evaluators.fair_features import GRID
from policies.evaluators.fair_fractions import (
    FRACTION_GRIDS,
    HALF,
    INACTIVE,
    INACTIVITY,
    blank_row,
    score_column,
    score_gray_discs,
    score_ones,
    score_row,
    score_twos,
)

# In units of 2**-13, growths and escapes are within 1, and shrinkages and activities within 3. The
# costliest cell is a 1 that shrinks both ways and touches two others: 700 * 3 + 120 * 3 + 550 * 2
# units, or 0.435 points. 49 of them make 21.3, and rounding the float32 total adds less than 2.
TOLERANCE = 24.0


class Estimator:
    """Owns scratch memory, so each thread needs its own."""

    def __init__(self) -> None:
        self._octets = _aligned_zeros(BYTE_GRIDS * GRID * BOARDS)
        self._fractions = _aligned_zeros(FRACTION_GRIDS * GRID * BOARDS).view(np.int16)
        self._fractions[INACTIVITY * GRID * HALF :][: GRID * HALF] = INACTIVE
        self._totals = _aligned_zeros(4 * BOARDS).view(np.float32)
        self._last_boards = np.empty((BOARDS, PLANES), np.uint64)

    def __call__(self, packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """float32[next disc - 1, board] with spare columns, and the boards it cannot vouch for."""
        values = np.empty((SIZE, len(packed) + BOARDS), np.float32)
        doubtful = np.empty(len(packed) + 1, np.int64)
        scratch = self._octets, self._fractions, self._totals, self._last_boards
        return values, doubtful[: estimate_boards(packed, *scratch, values, doubtful)]


def _aligned_zeros(size: int) -> np.ndarray:
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


@kernel
def estimate_boards(
    packed: np.ndarray,
    octets: np.ndarray,
    fractions: np.ndarray,
    totals: np.ndarray,
    last_boards: np.ndarray,
    values: np.ndarray,
    doubtful: np.ndarray,
) -> int:
    doubts = 0
    for start in range(0, len(packed), BOARDS):
        count, boards, first = min(BOARDS, len(packed) - start), packed, start
        if count < BOARDS:
            boards, first = last_boards, 0
            for lane in range(BOARDS):
                for word in range(PLANES):
                    boards[lane, word] = packed[start + min(lane, count - 1), word]
        found = count_discs(boards, first, octets, totals)
        numbered, gray, ones, twos = found & 0xFF, found >> 8, found >> 16, found >> 24
        if numbered:
            top, bottom = 0, SIZE - 1
            while not numbered >> top & 1:
                top += 1
            while not numbered >> bottom & 1:
                bottom -= 1
            for row in range(SIZE):
                if top <= row <= bottom:
                    measure_row(octets, row)
                else:
                    blank_row(fractions, row)
            for half in range(1 + (count > HALF)):
                for row in range(top, bottom + 1):
                    score_row(octets, fractions, totals, half, row)
                for column in range(SIZE):
                    score_column(octets, fractions, totals, half, column, top, bottom)
                for row in range(max(top - 1, 0), min(bottom + 2, SIZE)):
                    if gray >> row & 1:
                        score_gray_discs(octets, fractions, totals, half, row)
                    if ones >> row & 1:
                        score_ones(octets, fractions, totals, half, row)
                    if twos >> row & 1:
                        score_twos(octets, fractions, totals, half, row)
        long_lines = write_values(octets, totals, values, start, values.shape[1])
        for lane in range(count if long_lines else 0):
            doubtful[doubts] = start + lane
            doubts += long_lines >> lane & 1
    return doubts
