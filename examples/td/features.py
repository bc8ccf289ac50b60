"""The network's input: how often a board has each small pattern. Mirror images have the same."""

import numba
import numpy as np

from drop7 import Positions

KINDS, CODES = 10, 56  # kinds of pattern, and the most patterns of one kind
FEATURES = KINDS * CODES


def features(boards: Positions) -> np.ndarray:
    """Count the patterns of each board, as float32[board, feature]. The next disc is not used."""
    counts = np.zeros((len(boards), KINDS, CODES), np.float32)
    bordered = np.pad(boards.cells.view(np.int8), ((0, 0), (1, 1), (1, 1)))  # its floor is row 7
    _count(bordered, boards.countdowns, counts)
    return counts.reshape(-1, FEATURES)


@numba.njit(cache=True)
def _count(boards: np.ndarray, countdowns: np.ndarray, counts: np.ndarray) -> None:
    for board in range(len(boards)):
        cells, found = boards[board], counts[board]
        for column in range(1, 8):
            height = 0
            while cells[7 - height, column]:
                height += 1
            found[0, 8 * (countdowns[board] - 1) + height] += 1
            run_below = 0
            for row in range(7, max(6 - height, 0), -1):  # up to the cell where a disc would land
                left, right = _gap(cells, row, column, -1), _gap(cells, row, column, 1)
                disc, run, below = cells[row, column], right - left - 1, cells[row + 1, column]
                near = cells[row - 1, column], below, cells[row, column - 1], cells[row, column + 1]
                hits = max(max(near) - 7, 0)  # a pop hits nothing, solid discs or a cracked one
                if disc == 0:
                    found[1, 7 * hits + run - 1] += 1
                    found[1, 21 + 7 * abs(column - 4) + height] += 1
                elif disc > 7:
                    numbered = 0
                    for other in near:
                        numbered += 0 < other < 8
                    found[2, 28 * (disc - 8) + 7 * min(numbered, 3) + row - 1] += 1
                else:  # it pops when its number is its row's run, or its column's height
                    in_row, in_column = min(max(disc - run, -3), 3), min(max(disc - height, -3), 3)
                    for end, side in (left, -1), (right, 1):
                        is_open = 0 < end < 8 and (row == 7 or cells[row + 1, end] > 0)
                        if is_open and run + abs(_gap(cells, row, end, side) - end) == disc:
                            in_row = 0  # one drop at that end pops it
                    found[3 + hits, 7 * in_row + in_column + 24] += 1
                    found[6, 7 * (disc - 1) + row - 1] += 1
                    found[7, 7 * (disc - 1) + height - 1] += 1
                    found[8, 7 * (disc - 1) + run - 1] += 1
                    context = 4 * (disc in near) + 2 * (disc == run_below) + (0 < below < 8)
                    found[9, 7 * context + disc - 1] += 1
                run_below = run


@numba.njit(inline="always")
def _gap(cells: np.ndarray, row: int, column: int, side: int) -> int:
    """Find the first empty cell to one `side` of a cell, and give its column."""
    column += side
    while cells[row, column]:
        column += side
    return column
