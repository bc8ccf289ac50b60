"""Values of a batch of boards under one network."""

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
    forget,
    lane_sum,
    load,
    pair_products,
    store,
)
from drop7.rules import DROPS_PER_RISE
from drop7.tracing import program
from policies.learned.features import WORDS, write_codes
from policies.learned.first_layer import BLANK, LIST, RECENT, add_rows, list_changes, nearest
from policies.learned.shape import (
    CLIP,
    DENSE_SCALE,
    HIDDEN,
    MOVE_POINTS,
    OUTPUT_MOVES,
    TABLE_SCALE,
    UNITS_AT_ONCE,
)

_CHUNK = 32  # boards whose codes are held at once
_FIRST_SLOT = BLANK + 1 + RECENT  # the slots before it hold the last boards of the chunk before
_UNSCALE = 1 / (TABLE_SCALE * DENSE_SCALE)
_PAIRS = UNITS_AT_ONCE // 2


@program()
def _write_value(
    sums: Any,
    slot: Any,
    width: Any,
    dense: Any,
    skip: Any,
    top: Any,
    mixed: Any,
    outputs: Any,
    row: Any,
) -> None:
    """The layers above the first. `mixed` is scratch for a + b and a - b, two units an int32."""

    def some_units(first: Any, skipped: Lanes, *totals: Lanes) -> list[Lanes]:
        sides = (load(sums, (2 * slot + side) * width + first, UNITS_AT_ONCE) for side in (0, 1))
        a, b = (np.minimum(np.maximum(side, 0), CLIP) for side in sides)
        store(mixed, 0, (a + b).view(np.int32))
        store(mixed, _PAIRS, (a - b).view(np.int32))
        skipped = skipped + pair_products(a + b, load(skip, first, UNITS_AT_ONCE))
        forget()

        def multiply(pair: Any, *totals: Lanes) -> list[Lanes]:
            added = []
            for side, total in enumerate(totals):
                units = load(mixed, side * _PAIRS + pair, 1)[[0] * HIDDEN]
                weights = load(dense, (first + 2 * pair + side) * 2 * HIDDEN, 2 * HIDDEN)
                added.append(total + pair_products(units.view(np.int16), weights))
            return added

        # Most pairs are 0, and add nothing.
        active = np.int64(0) + bitmask((a + b).view(np.int32) != 0)
        return [skipped, *for_each_bit(active, multiply, *totals)]

    start = np.zeros(_PAIRS, np.int32), *np.zeros((2, HIDDEN), np.int32)
    skipped, *totals = for_range(width, UNITS_AT_ONCE, some_units, *start)
    even, odd = (total.astype(np.float32) * _UNSCALE for total in totals)
    even = even + load(top, 0, HIDDEN)
    hidden = np.maximum(even + odd, 0) + np.maximum(even - odd, 0)
    output = lane_sum(hidden * load(top, HIDDEN, HIDDEN)) + load(top, 2 * HIDDEN, 1)
    output = output + lane_sum(skipped).astype(np.float32) * _UNSCALE
    store(outputs, row, output.astype(np.float64))


@kernel
def network_values(
    packed: np.ndarray, table: np.ndarray, dense: np.ndarray, skip: np.ndarray, top: np.ndarray
) -> Any:
    """Value the `packed` boards in points, as float64[board], by the arrays of a `Network`."""
    total, width = len(packed), len(skip)
    codes = np.zeros((_FIRST_SLOT + _CHUNK) * WORDS, np.uint64)
    octets, lists = codes.view(np.uint8), np.empty(2 * LIST, np.int32)
    sums, mixed = np.zeros((RECENT + 2) * 2 * width, np.int16), np.empty(2 * _PAIRS, np.int32)
    values = np.empty(total)
    for base in range(0, total, _CHUNK):
        count = min(_CHUNK, total - base)
        for word in range(RECENT * WORDS):
            codes[(BLANK + 1) * WORDS + word] = codes[len(codes) - RECENT * WORDS + word]
        for start in range(0, count, LANES):
            write_codes(packed, base + start, total - 1, codes, _FIRST_SLOT + start)
        for row in range(base, base + count):
            slot, ring = _FIRST_SLOT + row - base, RECENT + 1
            back = nearest(octets, slot)
            lengths = list_changes(octets, slot, slot - back if back else BLANK, width, lists)
            origin, own = 1 + (row - back) % ring if back else BLANK, 1 + row % ring
            add_rows(table, width, lists, lengths, sums, origin, own)
            _write_value(sums, own, width, dense, skip, top, mixed, values, row)
    for row in range(total):
        # The network is spared learning that the next level bonus draws nearer with each move.
        earned = DROPS_PER_RISE - np.int64(packed[row, 1] >> np.uint64(SPARE_BYTE))
        values[row] = max(0.0, (values[row] * OUTPUT_MOVES + earned) * MOVE_POINTS)
    return values
