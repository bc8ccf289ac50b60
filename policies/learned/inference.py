"""Values of a batch of boards under one network.

The boards are put in an order in which neighbours are alike. Each step of the work then runs over a
whole chunk of them before the next begins, so that the end of every loop is known early, and a
mispredicted branch costs little.
"""

from typing import Any

import numpy as np

from drop7.board import SPARE_BYTE
from drop7.compiling import kernel
from drop7.lanes import (
    LANES,
    Lanes,
    bitmask,
    for_each_bit,
    for_range,
    lane_sum,
    load,
    pair_products,
    store,
)
from drop7.rules import DROPS_PER_RISE
from drop7.tracing import program
from policies.learned.bands import BAND, BAND_ROWS
from policies.learned.features import WORDS, write_fused_codes
from policies.learned.first_layer import (
    BOARD_BYTES,
    CHANGES,
    LIST,
    apply_list,
    follow_trunk,
    list_entries,
)
from policies.learned.network import CACHE_LINE
from policies.learned.ordering import similar_together
from policies.learned.shape import (
    CLIP,
    DENSE_SCALE,
    HIDDEN,
    MAX_WIDTH,
    MOVE_POINTS,
    OUTPUT_MOVES,
    TABLE_SCALE,
    UNITS_AT_ONCE,
)

_CHUNK = 512  # boards in progress at once: enough for a band's usual rows to stay in the cache
_LISTED = 64  # boards whose codes are listed at once; `list_entries` has room for 113
_UNSCALE = 1 / (TABLE_SCALE * DENSE_SCALE)
_FLAG_WORDS = MAX_WIDTH // 128  # int64 for each board: a bit for each pair of units
_TOTALS = 3 * HIDDEN  # int32 for each board: E (a + b), O (a - b), and the parts of the skip's sum


@program(returns=np.int64)
def _first_layer(
    table: Any,
    skip: Any,
    width: Any,
    band: Any,
    entries: Any,
    index: Any,
    trunk: Any,
    mixed: Any,
    active: Any,
    totals: Any,
    row: Any,
) -> Any:
    """Sum and clip one band of a board's units, from unit `band` on, and update the `trunk` sums.

    The board's lists start at `entries[index]`, and the next board's at the index returned. `mixed`
    gets a + b, then a - b, with a pair of units in each int32.
    """

    def weights(table_row: Any) -> Lanes:
        return load(table, band * BAND_ROWS + table_row * BAND, BAND)

    sums = [load(trunk, side * width + band, BAND) for side in (0, 1)]
    index, *sums = apply_list(np.add, weights, entries, index, *sums)
    index, *sums = apply_list(np.subtract, weights, entries, index, *sums)
    for side, total in enumerate(sums):
        store(trunk, side * width + band, total)
    index, *sums = apply_list(np.add, weights, entries, index, *sums)  # the board's own codes

    skipped = load(totals, row * _TOTALS + 2 * HIDDEN, HIDDEN)
    for units in np.arange(BAND).reshape(-1, UNITS_AT_ONCE):
        first = band + int(units[0])
        a, b = (np.minimum(np.maximum(side[units], 0), CLIP) for side in sums)
        store(mixed, row * width + (first >> 1), (a + b).view(np.int32))
        store(mixed, row * width + (width + first >> 1), (a - b).view(np.int32))
        flags = np.int64(0) + bitmask((a + b).view(np.int32) > 0)
        store(active, 2 * row * _FLAG_WORDS + (first >> 6), flags.astype(np.uint32))
        products = pair_products(a + b, load(skip, first, UNITS_AT_ONCE))
        skipped = skipped + products[np.arange(HIDDEN)] + products[np.arange(HIDDEN, 2 * HIDDEN)]
    store(totals, row * _TOTALS + 2 * HIDDEN, skipped)
    return index


@program()
def _second_layer(mixed: Any, active: Any, width: Any, dense: Any, totals: Any, row: Any) -> None:
    """Multiply by E and O. Most pairs of units are 0, so only the `active` ones are visited."""

    def some_pairs(first: Any, *sums: Lanes) -> list[Lanes]:
        def multiply(bit: Any, *sums: Lanes) -> list[Lanes]:
            added, pair = [], first + bit
            for side, total in enumerate(sums):
                units = load(mixed, row * width + side * (width >> 1) + pair, 1)[[0] * HIDDEN]
                weights = load(dense, (2 * pair + side) * 2 * HIDDEN, 2 * HIDDEN)
                added.append(total + pair_products(units.view(np.int16), weights))
            return added

        return for_each_bit(load(active, row * _FLAG_WORDS + (first >> 6)), multiply, *sums)

    sums = for_range(width >> 1, 64, some_pairs, *np.zeros((2, HIDDEN), np.int32))
    for side, total in enumerate(sums):
        store(totals, row * _TOTALS + side * HIDDEN, total)


@program()
def _write_output(totals: Any, row: Any, top: Any, outputs: Any, place: Any) -> None:
    *sums, skipped = (load(totals, row * _TOTALS + part * HIDDEN, HIDDEN) for part in range(3))
    even, odd = (total.astype(np.float32) * _UNSCALE for total in sums)
    even = even + load(top, 0, HIDDEN)
    hidden = np.maximum(even + odd, 0) + np.maximum(even - odd, 0)
    output = lane_sum(hidden * load(top, HIDDEN, HIDDEN)) + load(top, 2 * HIDDEN, 1)
    output = output + lane_sum(skipped).astype(np.float32) * _UNSCALE
    store(outputs, place.astype(np.int64), output.astype(np.float64))
    store(totals, row * _TOTALS + 2 * HIDDEN, np.zeros_like(skipped))  # for the next chunk


@kernel
def _aligned(room: np.ndarray) -> np.ndarray:
    """Return the part of `room` from its first whole cache line on."""
    return room[-np.int64(room.ctypes.data) % CACHE_LINE // room.itemsize :]


@kernel
def network_values(
    packed: np.ndarray, table: np.ndarray, dense: np.ndarray, skip: np.ndarray, top: np.ndarray
) -> Any:
    """Value the `packed` boards in points, as float64[board], by the arrays from `in_bands`."""
    total, width, sets = len(packed), len(skip), _LISTED * CHANGES
    chunk = max(1, min(_CHUNK, total))
    (boards, order), values = similar_together(packed), np.empty(total)
    codes = _aligned(np.empty(_LISTED * WORDS + CACHE_LINE, np.uint64))
    trunk = _aligned(np.zeros(BOARD_BYTES + CACHE_LINE, np.uint8))
    changes = _aligned(np.empty(sets * BOARD_BYTES + CACHE_LINE, np.uint8))
    scratch = np.empty((2, sets * LIST), np.uint16)
    entries = np.empty(chunk * CHANGES * LIST, np.uint32)
    sums = _aligned(np.zeros(2 * width + CACHE_LINE, np.int16))
    mixed = _aligned(np.empty(chunk * width + CACHE_LINE, np.int32))
    totals = _aligned(np.zeros(chunk * _TOTALS + CACHE_LINE, np.int32))
    active = np.zeros(chunk * _FLAG_WORDS, np.int64)
    octets, halves = codes.view(np.uint8), active.view(np.uint32)
    for base in range(0, total, _CHUNK):
        count, listed = min(_CHUNK, total - base), 0
        for first in range(base, base + count, _LISTED):
            some = min(_LISTED, total - first)
            for start in range(0, some, LANES):
                write_fused_codes(boards, first + start, total - 1, codes, start)
            for row in range(some):
                follow_trunk(octets, row, min(row + 1, some - 1), trunk, changes)
            listed += list_entries(changes, some * CHANGES, scratch, entries[listed:])
        for band in range(0, width, BAND):
            index = 0
            for row in range(count):
                index = _first_layer(
                    table, skip, width, band, entries, index, sums, mixed, halves, totals, row
                )
        for row in range(count):
            _second_layer(mixed, active, width, dense, totals, row)
        for row in range(count):
            _write_output(totals, row, top, values, order[base + row])
    for row in range(total):
        # The network is spared learning that the next level bonus draws nearer with each move.
        earned = DROPS_PER_RISE - np.int64(packed[row, 1] >> np.uint64(SPARE_BYTE))
        values[row] = max(0.0, (values[row] * OUTPUT_MOVES + earned) * MOVE_POINTS)
    return values
