"""The whole-number half of the fair leaf's estimate: lane programs with a byte for each board."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from drop7.board import PLANES, cell_codes, occupied
from drop7.lanes import VECTOR_BYTES, Lanes, bitmask, load, store, while_loop
from drop7.rules import SIZE, SOLID
from drop7.tracing import program
from drop7.transposing import load_rows
from policies.evaluators.fair_features import (
    CORNER,
    CRACKED_FACTOR,
    DOWN,
    EDGE_FACTOR,
    GRID,
    WEIGHTS,
)

BOARDS = VECTOR_BYTES
COLUMNS = range(SIZE)
FAR = 15  # halvings that leave nothing

# Scratch memory is a stack of grids, laid out as in `fair_features`, with a vector for each cell.
BYTE_GRIDS = 7
CODE, ROW_HALVINGS, COLUMN_HALVINGS, ROW_SURPLUS, COLUMN_SURPLUS, CENTRAL, _NOTES = range(
    BYTE_GRIDS
)
# Each row of _NOTES holds that row's four planes and its number of discs. Row 7 holds the planes'
# spare bytes, and row -1 the heights.
_DISCS, _HEIGHTS = PLANES, -1
_COUNTDOWN, _LONG_LINES = (_NOTES, SIZE, 1), (_NOTES, SIZE, 2)
_PENALTY = {name: int(-weight) for name, weight in WEIGHTS.items()}
_PARTS = 25  # CRACKED_FACTOR is a whole number of 25ths


def offset(grid: int, row: Any, column: Any, lanes: int) -> Any:
    return (row * DOWN + column) * lanes + (grid * GRID + CORNER) * lanes


class _Grids:
    def __init__(self, memory: Any) -> None:
        self.memory = memory

    def __getitem__(self, key: tuple[int, Any, Any]) -> Lanes:
        return load(self.memory, offset(*key, BOARDS), BOARDS)

    def __setitem__(self, key: tuple[int, Any, Any], values: Lanes) -> None:
        store(self.memory, offset(*key, BOARDS), values)


def as_float(counts: Lanes) -> Lanes:
    return counts.astype(np.int32).astype(np.float32)


def _excess(a: Lanes, b: Lanes) -> Lanes:
    return np.maximum(a, b) - b


@program(returns=np.int64)
def count_discs(packed: Any, start: Any, last: Any, octets: Any, totals: Any) -> Any:
    """Spread the boards over lanes, and start `totals` with the features that only count discs.

    Returns three bytes: the rows where some board has a numbered disc, those where one has a gray
    disc, and whether one has three 2s in line.
    """
    grids = _Grids(octets)
    boards = [np.minimum(start + lane, last) * PLANES for lane in range(BOARDS)]
    for plane in range(0, PLANES, 2):
        for index, row in enumerate(load_rows(packed, [at + plane for at in boards], 2, np.uint8)):
            grids[_NOTES, index % 8, plane + index // 8] = row
    zero = np.zeros(BOARDS, np.uint8)
    grids[_LONG_LINES] = zero
    for index in range(SIZE):
        grids[_NOTES, _HEIGHTS, index] = grids[_NOTES, index, _DISCS] = zero

    def planes_of(row: Any) -> list[Lanes]:
        return [grids[_NOTES, row, plane] for plane in range(PLANES)]

    def count_row(
        row: Any, found: Any, twos: Lanes, pairs: Lanes, triples: Lanes, *sums: Lanes
    ) -> Any:
        planes = planes_of(row)
        code_at = cell_codes(planes)
        for column in COLUMNS:
            grids[CODE, row, column] = code = code_at(column)
            height = grids[_NOTES, _HEIGHTS, column]
            grids[_NOTES, _HEIGHTS, column] = height + np.minimum(code, 1)
        grids[_NOTES, row, _DISCS] = discs = np.bitwise_count(occupied(planes))
        # Carried up from the rows below: columns that end in one, two and three 2s.
        here = planes[1] & ~(planes[0] | planes[2])
        across = here & here << 1 & here << 2
        grids[_LONG_LINES] = grids[_LONG_LINES] | here & triples | across & across << 1
        twos, pairs, triples = here, here & twos, here & pairs
        for cells, shift in (
            (occupied(planes) ^ planes[3], row),
            (planes[3], row + 8),
            (across | triples, 16),
        ):
            found = found | cells.any().astype(np.int64) << shift
        counted = _row_sums((SIZE - row).astype(np.uint16), planes, discs.astype(np.uint16))
        return [row - 1, found, twos, pairs, triples, *map(np.add, sums, counted)]

    def has_discs(row: Any, *_: Lanes) -> Any:
        return (row >= 0) & occupied(planes_of(row)).any()

    state = [np.int64(SIZE - 1), np.int64(0), *[zero] * 3, *[np.zeros(BOARDS, np.uint16)] * 5]
    _, found, _, _, _, *sums = while_loop(has_discs, count_row, *state)
    by_kind, by_height, cubes, gray, gray_at_edges = map(as_float, sums)
    total = SIZE * WEIGHTS["open_columns"] - by_kind - by_height
    total = total + cubes * WEIGHTS["rise_pressure"] / as_float(grids[_COUNTDOWN])
    altitude = gray + gray_at_edges * (EDGE_FACTOR - 1)
    store(totals, 0, total + altitude * (WEIGHTS["gray_altitude"] / _PARTS))
    return found


def _row_sums(elevation: Any, planes: Sequence[Lanes], discs: Lanes) -> list[Lanes]:
    """One row's share of five sums, each of which fits 16 bits on any board."""
    gray_cells, cracked_cells = planes[3], planes[3] & planes[0]
    low_cells = (planes[0] ^ planes[1]) & ~(planes[2] | planes[3])
    gray, cracked, low = (
        np.bitwise_count(cells).astype(np.uint16)
        for cells in (gray_cells, cracked_cells, low_cells)
    )
    gray_ends, cracked_ends = (
        ((cells & 1) + (cells >> 6)).astype(np.uint16) for cells in (gray_cells, cracked_cells)
    )
    squared, above_two = elevation * elevation, _excess(elevation, 2)
    per_low = above_two * above_two * _PENALTY["low_number_altitude"]
    per_low = per_low + (elevation >= 5).astype(np.uint16) * _PENALTY["high_low_numbers"]
    by_kind = discs * _PENALTY["numbered_discs"] + low * per_low
    by_kind = by_kind + gray * (_PENALTY["solid_discs"] - _PENALTY["numbered_discs"])
    by_kind = by_kind - cracked * (_PENALTY["solid_discs"] - _PENALTY["cracked_discs"])
    # A power of a height is the sum of its increments over the rows that the column reaches.
    per_disc = squared * _PENALTY["squared_elevations"]
    per_disc = per_disc + (elevation == SIZE).astype(np.uint16) * int(WEIGHTS["open_columns"])
    peak = _excess(elevation * 2, 9) * _PENALTY["peak"]
    by_height = discs * per_disc + np.where(discs != 0, peak, 0)
    cubes = discs * ((squared - elevation) * 3 + 1)
    whole, lost = squared * _PARTS, squared * round(_PARTS * (1 - CRACKED_FACTOR))
    return [
        by_kind,
        by_height,
        cubes,
        gray * whole - cracked * lost,
        gray_ends * whole - cracked_ends * lost,
    ]


@program()
def measure_row(octets: Any, row: Any) -> None:
    """For each cell: how often its growths are halved, and how many discs its lines have to lose."""
    grids = _Grids(octets)
    heights = [grids[_NOTES, _HEIGHTS, column] for column in COLUMNS]
    missing = [_excess((SIZE - row).astype(np.uint8), height) for height in heights]
    filled = [-(gap == 0).astype(np.uint8) for gap in missing]  # all ones, or 0
    costs = [np.zeros(BOARDS, np.uint8)]
    for gap in missing:
        costs.append(costs[-1] + gap)

    def halvings(left: int, length: int) -> Lanes:
        """Of a window. 255 if a disc just outside closes it, or if it costs nothing."""
        ends = [filled[end] for end in (left - 1, left + length) if end in COLUMNS]
        return reduce(np.bitwise_or, ends, costs[left + length] + ~costs[left])

    run_so_far = [filled[0] & 1]
    for column in COLUMNS[1:]:
        run_so_far.append(run_so_far[-1] + 1 & filled[column])
    run = costs[0]
    for column in reversed(COLUMNS):
        code = grids[CODE, row, column]
        run = np.maximum(run, run_so_far[column]) & filled[column]
        grids[ROW_SURPLUS, row, column] = _excess(run, code)
        grids[COLUMN_SURPLUS, row, column] = _excess(heights[column], code) & filled[column]
        needed = np.where(code.view(np.int8) < SOLID, code, 0) + ~heights[column]
        grids[COLUMN_HALVINGS, row, column] = np.minimum(needed, FAR)
        between = filled[min(column, 3) : max(column, 3) + 1]
        grids[CENTRAL, row, column] = reduce(np.bitwise_and, between)

    # An open window that holds a cell holds its whole run, so the runs need no check.
    fewest = [np.full(BOARDS, FAR, np.uint8)] * SIZE
    for value in range(2, SIZE + 1):
        windows = [halvings(left, value) for left in range(SIZE + 1 - value)]
        for column in COLUMNS:
            best = reduce(np.minimum, windows[max(0, column + 1 - value) : column + 1])
            fewest[column] = np.where(grids[CODE, row, column] == value, best, fewest[column])
    for column in COLUMNS:
        grids[ROW_HALVINGS, row, column] = np.minimum(fewest[column], FAR)


@program(returns=np.int64)
def write_values(octets: Any, totals: Any, values: Any, start: Any, stride: Any) -> Any:
    """Add the one feature that reads the next disc. Returns the boards with four 2s in line."""
    grids, total = _Grids(octets), load(totals, 0, BOARDS)
    reaching = np.full(BOARDS, SIZE, np.uint8)
    for height in range(SIZE):
        higher = grids[_NOTES, SIZE - 1 - height, _DISCS]
        fitting = as_float(reaching - higher) * WEIGHTS["fitting_columns"]
        store(values, stride * height + start, total + fitting)
        reaching = higher
    return bitmask(grids[_LONG_LINES] != 0)
