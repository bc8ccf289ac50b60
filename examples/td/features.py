"""The network's input: how often a board has each small pattern. Mirror images have the same."""

import numba
import numpy as np

from drop7 import Positions

KINDS, CODES = 8, 56  # kinds of pattern, and the most patterns of one kind
FEATURES = KINDS * CODES


def features(boards: Positions) -> np.ndarray:
    """Count the patterns of each board, as float32[board, feature]. The next disc is not used."""
    counts = np.zeros((len(boards), KINDS, CODES), np.float32)
    _count(boards.cells, boards.countdowns, counts)
    return counts.reshape(-1, FEATURES)


@numba.njit(cache=True)
def _count(boards: np.ndarray, countdowns: np.ndarray, counts: np.ndarray) -> None:
    cells = np.zeros((9, 9), np.int64)  # a board with an empty border, so its floor is row 7
    for board in range(len(boards)):
        for row in range(7):
            for column in range(7):
                cells[row + 1, column + 1] = boards[board, row, column]
        for column in range(1, 8):
            height = 0
            while cells[7 - height, column]:
                height += 1
            counts[board, 0, 8 * (countdowns[board] - 1) + height] += 1
            for row in range(max(7 - height, 1), 8):  # the cell where a disc would land, and below
                left, right = column - 1, column + 1
                while cells[row, left]:
                    left -= 1
                while cells[row, right]:
                    right += 1
                disc, run, below = cells[row, column], right - left - 1, cells[row + 1, column]
                near = cells[row - 1, column], below, cells[row, column - 1], cells[row, column + 1]
                hits = max(
                    max(near) - 7, 0
                )  # a pop here hits nothing, solid discs or a cracked one
                if disc == 0:
                    counts[board, 1, 7 * hits + run - 1] += 1
                    counts[board, 1, 21 + 7 * abs(column - 4) + height] += 1
                elif disc > 7:
                    numbered = 0
                    for other in near:
                        numbered += 0 < other < 8
                    counts[board, 2, 28 * (disc - 8) + 7 * min(numbered, 3) + row - 1] += 1
                else:  # it pops when its number is its row's run, or its column's height
                    in_row, in_column = min(max(disc - run, -3), 3), min(max(disc - height, -3), 3)
                    counts[board, 3 + hits, 7 * in_row + in_column + 24] += 1
                    counts[board, 6, 7 * (disc - 1) + row - 1] += 1
                    # Whether the run's ends can be reached by one drop.
                    ends = 0
                    for end in (left, right):
                        ends += 0 < end < 8 and (row == 7 or cells[row + 1, end] > 0)
                    counts[board, 7, 7 * ends + in_row + 3] += 1
                    counts[board, 7, 21 + 7 * (disc in near) + disc - 1] += 1
