"""Finding repeated positions, so that no work is done twice."""

from typing import Any

import numpy as np

from drop7.board import PLANES, canonical, join, split
from drop7.compiling import kernel
from drop7.lanes import LANES, bitmask, load, store
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD)


@program(returns=np.int64)
def merge(source: Any, offset: Any, seen: Any, count: Any, table: Any, shift: Any) -> Any:
    """The row of `seen[:count]` that equals the words at `offset`; or `count`, where they now are.

    `table` starts as zeros and remembers the latest row for each hash. A collision only makes it
    forget, which costs a repeat of work and never a wrong answer, and needs no branch.
    """
    words = [load(source, offset + word) for word in range(PLANES)]
    mixed = sum(word * factor for word, factor in zip(words, _MULTIPLIERS, strict=True))
    entry = (mixed >> shift.astype(np.uint64)).astype(np.int64)
    earlier = load(table, entry).astype(np.int64)
    position = load(source, offset, PLANES)
    store(seen, count * PLANES, position)  # first, so that an empty `seen` has a row 0 to compare
    row = np.where((load(seen, earlier * PLANES, PLANES) ^ position).any(), count, earlier)
    store(table, entry, row.astype(np.int32))
    return row


@kernel
def merge_table(expected: int) -> Any:
    """A table for `merge`, and its shift."""
    bits = 4
    while 1 << bits < 2 * expected:
        bits += 1
    return np.zeros(1 << bits, np.int32), 64 - bits


@kernel
def distinct(packed: np.ndarray) -> Any:
    """The positions with (nearly) all repeats removed, and where each given one is among them."""
    seen, rows = np.empty_like(packed), np.empty(len(packed), np.int64)
    table, shift = merge_table(4 * len(packed))
    count = 0
    for index in range(len(packed)):
        rows[index] = merge(packed, index * PLANES, seen, count, table, shift)
        count += rows[index] == count
    return seen[:count], rows


@program(returns=np.int64)
def _turn(packed: Any, start: Any, last: Any, turned: Any) -> Any:
    offsets = [np.minimum(start + lane, last) * PLANES for lane in range(LANES)]
    planes, disc, countdown = split(load_rows(packed, offsets, PLANES))
    planes, mirrored = canonical(planes)
    store_rows(turned, offsets, join(planes, disc, countdown))
    return bitmask(mirrored)


@kernel
def made_canonical(packed: np.ndarray) -> Any:
    """The positions in canonical orientation, and which of them were mirrored for it."""
    turned, mirrored = np.empty_like(packed), np.empty(len(packed) + LANES, np.bool_)
    for start in range(0, len(packed), LANES):
        flags = _turn(packed, start, len(packed) - 1, turned)
        for lane in range(LANES):
            mirrored[start + lane] = flags >> lane & 1
    return turned, mirrored[: len(packed)]
