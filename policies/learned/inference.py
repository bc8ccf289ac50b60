"""Values of a batch of boards under one network.

Each step of the work runs over a whole chunk of boards before the next begins. The length of every
loop is then known long before it ends, so a mispredicted branch costs little.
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
from policies.learned.features import WORDS, write_codes
from policies.learned.first_layer import BLANK, LIST, RECENT, add_rows, list_changes, nearest
from policies.learned.network import CACHE_LINE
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

_CHUNK = 32  # boards in progress at once: their sums stay in the first-level cache
_FIRST_SLOT = BLANK + 1 + RECENT  # the slots before it hold the last boards of the chunk before
_UNSCALE = 1 / (TABLE_SCALE * DENSE_SCALE)
_FLAG_WORDS = MAX_WIDTH // 128  # int64 for each board: a bit for each pair of units
_TOTALS = 3 * HIDDEN  # int32 for each board: E (a + b), O (a - b), and the parts of the skip's sum


@program()
def _mix(
    sums: Any, slot: Any, width: Any, skip: Any, mixed: Any, active: Any, totals: Any, row: Any
) -> None:
    """Clip a board's sums. `mixed` gets a + b, then a - b, with a pair of units in each int32."""

    def some_units(first: Any, skipped: Lanes) -> list[Lanes]:
        sides = (load(sums, (2 * slot + side) * width + first, UNITS_AT_ONCE) for side in (0, 1))
        a, b = (np.minimum(np.maximum(side, 0), CLIP) for side in sides)
        store(mixed, row * width + (first >> 1), (a + b).view(np.int32))
        store(mixed, row * width + (width + first >> 1), (a - b).view(np.int32))
        flags = np.int64(0) + bitmask((a + b).view(np.int32) != 0)
        store(active, 2 * row * _FLAG_WORDS + (first >> 6), flags.astype(np.uint32))
        products = pair_products(a + b, load(skip, first, UNITS_AT_ONCE))
        return [skipped + products[np.arange(HIDDEN)] + products[np.arange(HIDDEN, 2 * HIDDEN)]]

    [skipped] = for_range(width, UNITS_AT_ONCE, some_units, np.zeros(HIDDEN, np.int32))
    store(totals, row * _TOTALS + 2 * HIDDEN, skipped)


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
    store(outputs, place, output.astype(np.float64))


@program()
def _carry_over(slots: Any, size: Any) -> None:
    """Copy the last boards of a chunk, `size` elements each, to the slots before the next."""

    def copy(at: Any) -> None:
        store(slots, (BLANK + 1) * size + at, load(slots, (BLANK + 1 + _CHUNK) * size + at, 64))

    for_range(RECENT * size, 64, copy)


@kernel
def _aligned(room: np.ndarray) -> np.ndarray:
    """Return the part of `room` from its first whole cache line on."""
    return room[-np.int64(room.ctypes.data) % CACHE_LINE // room.itemsize :]


@kernel
def network_values(
    packed: np.ndarray, table: np.ndarray, dense: np.ndarray, skip: np.ndarray, top: np.ndarray
) -> Any:
    """Value the `packed` boards in points, as float64[board], by the arrays of a `Network`."""
    total, width, slots = len(packed), len(skip), _FIRST_SLOT + _CHUNK
    codes = _aligned(np.zeros(slots * WORDS + CACHE_LINE, np.uint64))
    sums = _aligned(np.zeros(slots * 2 * width + CACHE_LINE, np.int16))
    mixed = _aligned(np.empty(_CHUNK * width + CACHE_LINE, np.int32))
    totals = _aligned(np.empty(_CHUNK * _TOTALS + CACHE_LINE, np.int32))
    origins, counts = np.empty(_CHUNK, np.int64), np.empty(_CHUNK, np.int64)
    changes, values = np.empty(_CHUNK * 2 * LIST, np.uint32), np.empty(total)
    active = np.zeros(_CHUNK * _FLAG_WORDS, np.int64)
    octets, halves = codes.view(np.uint8), active.view(np.uint32)
    for base in range(0, total, _CHUNK):
        count = min(_CHUNK, total - base)
        for start in range(0, count, LANES):
            write_codes(packed, base + start, total - 1, codes, _FIRST_SLOT + start)
        for row in range(count):
            origins[row] = nearest(octets, _FIRST_SLOT + row)
        for row in range(count):
            slot = _FIRST_SLOT + row
            counts[row] = list_changes(octets, slot, origins[row], changes, row * 2 * LIST)
        for row in range(count):
            slot = _FIRST_SLOT + row
            add_rows(table, width, changes, row * 2 * LIST, counts[row], sums, origins[row], slot)
            _mix(sums, slot, width, skip, mixed, halves, totals, row)
        for row in range(count):
            _second_layer(mixed, active, width, dense, totals, row)
        for row in range(count):
            _write_output(totals, row, top, values, base + row)
        if count == _CHUNK:
            _carry_over(octets, np.int64(8 * WORDS))
            _carry_over(sums, 2 * width)
    for row in range(total):
        # The network is spared learning that the next level bonus draws nearer with each move.
        earned = DROPS_PER_RISE - np.int64(packed[row, 1] >> np.uint64(SPARE_BYTE))
        values[row] = max(0.0, (values[row] * OUTPUT_MOVES + earned) * MOVE_POINTS)
    return values
