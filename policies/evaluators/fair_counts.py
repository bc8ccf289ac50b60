"""The whole-number half of the fair leaf's estimate: lane programs with a byte for each board."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from drop7.board import PLANES, TOP_ROW, cell_codes, occupied
from drop7.compiling import helper
from drop7.lanes import VECTOR_BYTES, Lanes, bitmask, forget, load, lookup, store, when, while_loop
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

BOARDS = max(VECTOR_BYTES, 16)  # the scalar path makes no estimates
COLUMNS = range(SIZE)
# The lane of each board: in this order, bytes widen without crossing a 16-byte boundary.
LANE_OF = np.arange(BOARDS).reshape(-1, 2, 8).transpose(1, 0, 2).ravel()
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
    """Return the flat index of a `row` and `column` of one `grid`, with `lanes` to a cell."""
    return (row * DOWN + column) * lanes + (grid * GRID + CORNER) * lanes


def aligned_zeros(size: int) -> np.ndarray:
    """Allocate `size` bytes of scratch memory, at the start of a cache line."""
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size]


@helper
def whole_vector(packed: np.ndarray, start: int, spare: np.ndarray) -> tuple[np.ndarray, int]:
    """Say where to read BOARDS boards from `start` on. Too few are padded, in `spare`."""
    if start + BOARDS <= len(packed):
        return packed, start
    for lane in range(BOARDS):
        for word in range(PLANES):
            spare[lane, word] = packed[min(start + lane, len(packed) - 1), word]
    return spare, 0


class Grids:
    """Reads and writes the scratch `memory` by grid, row and column."""

    def __init__(self, memory: Any) -> None:
        self.memory = memory

    def __getitem__(self, key: tuple[int, Any, Any]) -> Lanes:
        return load(self.memory, offset(*key, BOARDS), BOARDS)

    def __setitem__(self, key: tuple[int, Any, Any], values: Lanes) -> None:
        store(self.memory, offset(*key, BOARDS), values)

    def planes(self, row: Any) -> list[Lanes]:
        """Return the four planes of a `row`, once `count_discs` has spread them."""
        return [self[_NOTES, row, plane] for plane in range(PLANES)]

    def columns_by_height(self) -> list[Lanes]:
        """Count the columns of each height from 0 to 6, once `count_discs` has run."""
        reaching = [self[_NOTES, row, _DISCS] for row in reversed(range(SIZE))]
        return list(map(np.subtract, [np.full(BOARDS, SIZE, np.uint8), *reaching], reaching))


def as_float(counts: Lanes) -> Lanes:
    """Convert the whole numbers `counts` to float32."""
    return counts.astype(np.int32).astype(np.float32)


def widened(octets: Lanes) -> Lanes:
    """Widen `octets` to uint16, and put them in the boards' order."""
    with_zeros = np.concatenate([octets, np.zeros_like(octets)])
    return with_zeros[np.stack([LANE_OF, LANE_OF + BOARDS], axis=1).ravel()].view(np.uint16)


def excess(a: Lanes, b: Lanes) -> Lanes:
    """Return how far `a` is above `b`, or 0."""
    return np.maximum(a, b) - b


@program(returns=np.int64)
def count_discs(packed: Any, start: Any, octets: Any, totals: Any) -> Any:
    """Spread the boards over lanes, and start `totals` with the features that only count discs.

    Returns three bytes with a bit for each row, set if on some board that row has: an empty cell;
    the first of two 1s in line; the first of three 2s in line.
    """
    grids = Grids(octets)
    boards = [start * PLANES + int(board) * PLANES for board in np.argsort(LANE_OF)]
    for plane in range(0, PLANES, 2):
        for index, row in enumerate(load_rows(packed, [at + plane for at in boards], 2, np.uint8)):
            grids[_NOTES, index % 8, plane + index // 8] = row
    zero = np.zeros(BOARDS, np.uint8)
    grids[_LONG_LINES] = zero
    for index in range(SIZE):
        grids[_NOTES, _HEIGHTS, index] = grids[_NOTES, index, _DISCS] = zero

    def count_row(row: Any, found: Any, *carried: Lanes) -> list[Lanes]:
        # From the row below come the columns that are topped by a 1, and by one to three 2s.
        one_below, two_below, pair_below, triple_below, *sums = carried
        planes = grids.planes(row)
        code_at = cell_codes(planes)
        for column in COLUMNS:
            grids[CODE, row, column] = code = code_at(column)
            height = grids[_NOTES, _HEIGHTS, column]
            grids[_NOTES, _HEIGHTS, column] = height + np.minimum(code, 1)
        grids[_NOTES, row, _DISCS] = discs = np.bitwise_count(occupied(planes))
        ones = planes[0] & ~(planes[1] | planes[2] | planes[3])
        twos = planes[1] & ~(planes[0] | planes[2])
        across, down = twos & twos << 1 & twos << 2, twos & pair_below
        grids[_LONG_LINES] = grids[_LONG_LINES] | twos & triple_below | across & across << 1
        kinds = occupied(planes) ^ TOP_ROW, ones & (ones << 1 | one_below), across | down
        for index, cells in enumerate(kinds):
            found = found | cells.any().astype(np.int64) << row + 8 * index
        counted = _row_sums((SIZE - row).astype(np.uint16), planes, discs)
        return [row - 1, found, ones, twos, twos & two_below, down, *map(np.add, sums, counted)]

    def has_discs(row: Any, *_: Lanes) -> Any:
        return (row >= 0) & occupied(grids.planes(row)).any()

    sums = [*[zero] * 3, *[np.zeros(BOARDS, np.uint16)] * 5]
    state = np.int64(SIZE - 1), np.int64(0), *[zero] * 4, *sums
    _, found, _, _, _, _, *sums = while_loop(has_discs, count_row, *state)
    discs, gray, cracked = map(widened, sums[:3])
    by_kind = sums[3] + (discs - gray) * _PENALTY["numbered_discs"]
    by_kind = (
        by_kind + (gray - cracked) * _PENALTY["solid_discs"] + cracked * _PENALTY["cracked_discs"]
    )
    by_height, cubes, altitude, at_edges = map(as_float, sums[4:])
    total = SIZE * WEIGHTS["open_columns"] - as_float(by_kind) - by_height
    total = total + cubes * WEIGHTS["rise_pressure"] / as_float(widened(grids[_COUNTDOWN]))
    altitude = altitude + at_edges * (EDGE_FACTOR - 1)
    store(totals, 0, total + altitude * (WEIGHTS["gray_altitude"] / _PARTS))
    return found


def _row_sums(elevation: Any, planes: Sequence[Lanes], discs: Lanes) -> list[Lanes]:
    """One row's share of three counts, and of five sums that each fit 16 bits on any board."""
    gray_cells, cracked_cells = planes[3], planes[3] & planes[0]
    gray, cracked = np.bitwise_count(gray_cells), np.bitwise_count(cracked_cells)
    low = np.bitwise_count((planes[0] ^ planes[1]) & ~(planes[2] | planes[3]))
    gray_ends, cracked_ends = (
        np.bitwise_count(cells & 0x41) for cells in (gray_cells, cracked_cells)
    )
    squared, above_two, wide = elevation * elevation, excess(elevation, 2), widened(discs)
    per_low = above_two * above_two * _PENALTY["low_number_altitude"]
    per_low = per_low + (elevation >= 5).astype(np.uint16) * _PENALTY["high_low_numbers"]
    # A power of a height is the sum of its increments over the rows that the column reaches.
    per_disc = squared * _PENALTY["squared_elevations"]
    per_disc = per_disc + (elevation == SIZE).astype(np.uint16) * int(WEIGHTS["open_columns"])
    peak = excess(elevation * 2, 9) * _PENALTY["peak"]
    return [
        *(discs, gray, cracked),
        widened(low) * per_low,
        wide * per_disc + np.where(wide != 0, peak, 0),
        wide * ((squared - elevation) * 3 + 1),
        _gray_parts(gray, cracked) * squared,
        _gray_parts(gray_ends, cracked_ends) * squared,
    ]


def _gray_parts(gray: Lanes, cracked: Lanes) -> Lanes:
    lost = round(_PARTS * (1 - CRACKED_FACTOR))
    whole, less = ([each * (count % 8) for count in range(16)] for each in (_PARTS, lost))
    return widened(lookup(whole, gray) - lookup(less, cracked))


@program()
def measure_row(octets: Any, row: Any, has_gaps: Any) -> None:
    """For each cell: how often its growths are halved, and how many discs its lines must lose."""
    grids = Grids(octets)
    for column in COLUMNS:
        code, height = grids[CODE, row, column], grids[_NOTES, _HEIGHTS, column]
        grids[COLUMN_SURPLUS, row, column] = np.where(code == 0, 0, excess(height, code))
        needed = np.where(code.view(np.int8) < SOLID, code, 0) + ~height
        grids[COLUMN_HALVINGS, row, column] = np.minimum(needed, FAR)
    forget()
    when(has_gaps == 0, partial(_measure_full_row, grids, row))
    when(has_gaps != 0, partial(_measure_runs, grids, row))


def _measure_full_row(grids: Grids, row: Any) -> list[Lanes]:
    for column in COLUMNS:
        grids[CENTRAL, row, column] = np.full(BOARDS, 0xFF, np.uint8)
        grids[ROW_SURPLUS, row, column] = excess(np.uint8(SIZE), grids[CODE, row, column])
        grids[ROW_HALVINGS, row, column] = np.full(BOARDS, FAR, np.uint8)
    return []


def _measure_runs(grids: Grids, row: Any) -> list[Lanes]:
    filled = [-(grids[CODE, row, c] != 0).astype(np.uint8) for c in COLUMNS]  # all ones, or 0
    for column in COLUMNS:
        between = filled[min(column, 3) : max(column, 3) + 1]
        grids[CENTRAL, row, column] = reduce(np.bitwise_and, between)
    run_so_far = [filled[0] & 1]
    for column in COLUMNS[1:]:
        run_so_far.append(run_so_far[-1] + 1 & filled[column])
    run = run_so_far[-1]
    for column in reversed(COLUMNS):
        forget()
        code = grids[CODE, row, column]
        run = np.where(code == 0, 0, np.maximum(run, run_so_far[column]))
        grids[ROW_SURPLUS, row, column] = excess(run, code)

    # A window's cost is a difference of running totals, plus 64 for each disc that closes an end.
    # Windows are ranked by minus that, modulo 256. An open one that holds a cell holds its whole
    # run, so the runs need no check.
    forget()
    elevation, before = (SIZE - row).astype(np.uint8), [np.zeros(BOARDS, np.uint8)]
    for column in COLUMNS:
        before.append(before[-1] + excess(elevation, grids[_NOTES, _HEIGHTS, column]))
    closes = [np.where(grids[CODE, row, c] == 0, 0, np.uint8(64)) for c in COLUMNS]
    starts = [before[0], *map(np.subtract, before[1:], closes)]
    ends = [*map(np.add, before, closes), before[SIZE]]
    best = [before[0]] * SIZE
    for value in range(2, SIZE + 1):
        forget()
        windows = [starts[left] - ends[left + value] for left in range(SIZE + 1 - value)]
        for column in COLUMNS:
            rank = reduce(np.maximum, windows[max(0, column + 1 - value) : column + 1])
            best[column] = np.where(grids[CODE, row, column] == value, rank, best[column])
    for column in COLUMNS:
        grids[ROW_HALVINGS, row, column] = np.minimum(~best[column], FAR)
    return []


@program(returns=np.int64)
def write_values(octets: Any, totals: Any, values: Any, start: Any, stride: Any) -> Any:
    """Add the one feature that reads the next disc. Returns the boards with four 2s in line."""
    grids, total = Grids(octets), load(totals, 0, BOARDS)
    for height, columns in enumerate(grids.columns_by_height()):
        fitting = as_float(widened(columns)) * WEIGHTS["fitting_columns"]
        store(values, stride * height + start, total + fitting)
    return bitmask(widened(grids[_LONG_LINES]) != 0)
