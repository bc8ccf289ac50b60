"""The value network, a cell at a time and in float64."""

import numpy as np

from tests.reference.engine import CRACKED, SOLID, heights, is_numbered, mirror


def active_rows(board, countdown):
    """The rows of the table that a board adds up. Elevations count from 0 here."""
    tops = heights(board)

    def at(column, elevation):
        inside = 0 <= column < 7 and 0 <= elevation < 7
        return int(board[7 * (6 - elevation) + column]) if inside else 0

    def ends(column, elevation):
        """The first empty column on each side."""
        left, right = column - 1, column + 1
        while at(left, elevation):
            left -= 1
        while at(right, elevation):
            right += 1
        return left, right

    def run(column, elevation):
        left, right = ends(column, elevation)
        return right - left - 1

    def codes(column, elevation):
        value = at(column, elevation)
        around = [at(column + x, elevation + y) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))]
        grays = 2 if CRACKED in around else 1 if SOLID in around else 0
        if not value:
            return [35 + countdown - 1, 67 + 3 * (run(column, elevation) - 1) + grays]
        if not is_numbered(value):
            return [29 + 3 * (value == CRACKED) + min(2, sum(map(is_numbered, around)))]
        falls_in = elevation > 0 and value == run(column, elevation - 1)
        primed = any(
            0 <= end < 7 and tops[end] == elevation and run(end, elevation) == value
            for end in ends(column, elevation)
        )
        row_gap = 0 if primed else np.clip(value - run(column, elevation), -4, 4)
        return [
            value + 7 * (value in around) + 14 * falls_in,
            40 + 3 * (row_gap + 4) + grays,
            88 + 3 * (np.clip(value - tops[column], -4, 4) + 4) + grays,
        ]

    return [
        56 * code + 8 * column + elevation
        for column in range(7)
        for elevation in range(tops[column] + 1)
        for code in codes(column, elevation)
    ]


def output(board, countdown, table, even_weights, odd_weights, skip, bias, head, offset):
    a, b = (
        np.clip(table[active_rows(side, countdown)].sum(axis=0, dtype=np.float64), 0, 8)
        for side in (board, mirror(board))
    )
    even, odd = even_weights @ (a + b) + bias, odd_weights @ (a - b)
    hidden = np.maximum(even + odd, 0) + np.maximum(even - odd, 0)
    return head @ hidden + skip @ (a + b) + offset


def points(board, countdown, network):
    even, odd = network.dense.transpose(1, 2, 0, 3).reshape(2, 16, -1) / 4096
    top = network.top.astype(np.float64)
    weights = network.table / 1024, even, odd, network.skip / 4096, top[:16], top[16:32], top[32]
    return max(0, 3400 * (32 * output(board, countdown, *weights) + 5 - countdown))
