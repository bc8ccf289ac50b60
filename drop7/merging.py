"""Merging repeated positions, and mirror images, so that no work is done twice."""

from typing import Any

import numpy as np

from drop7.board import PLANES, canonical, join, split
from drop7.compiling import helper, kernel
from drop7.lanes import LANES, bitmask, load, store
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows, store_rows

DROPPED = -1
_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD)


@program(returns=np.int32)
def _latest_equal(packed: Any, row: Any, table: Any, shift: Any) -> Any:
    """Find an earlier row that equals this one; return this row if there is none.

    `table` starts as zeros and remembers the latest row for each hash. A collision only makes it
    forget, which costs a repeat of work and never a wrong answer, and needs no branch.
    """
    words = [load(packed, row * PLANES + word) for word in range(PLANES)]
    mixed = sum(word * factor for word, factor in zip(words, _MULTIPLIERS, strict=True))
    entry = (mixed >> shift.astype(np.uint64)).astype(np.int64)
    earlier = load(table, entry).astype(np.int64)
    store(table, entry, row.astype(np.int32))
    differs = load(packed, earlier * PLANES, PLANES) ^ load(packed, row * PLANES, PLANES)
    return np.where(differs.any(), row, earlier)


@program(returns=np.int64)
def _keep(packed: Any, row: Any, equals: Any, links: Any, count: Any) -> Any:
    """Move a row to `count`, and give the new count: one more unless it repeats or is dropped."""
    equal = load(equals, row).astype(np.int64)
    link = load(links, equal).astype(np.int64)
    fresh = (equal == row) & (link != DROPPED)
    store(packed, count * PLANES, load(packed, row * PLANES, PLANES))
    store(links, row, np.where(fresh, count, link).astype(np.int32))
    return count + fresh.astype(np.int64)


@kernel
def merge(packed: np.ndarray, links: np.ndarray) -> int:
    """Move the distinct rows of `packed` to its front, and count them.

    `links[row]` is set to each row's new place. A few repeats may stay. Rows whose link is DROPPED
    on entry keep it, and get no place.
    """
    bits = 4
    while 1 << bits < 2 * len(links):
        bits += 1
    table, equals = np.zeros(1 << bits, np.int32), np.empty(len(links), np.int32)
    # Two passes, so that no row has to wait for the comparison before it.
    for row in range(len(links)):
        equals[row] = _latest_equal(packed, row, table, 64 - bits)
    count = 0
    for row in range(len(links)):
        count = _keep(packed, row, equals, links, count)
    return count


def distinct(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `packed` with nearly all repeats removed, and each given row's place in the result."""
    packed, links = packed.copy(), np.zeros(len(packed), np.int32)
    return packed[: merge(packed, links)], links


@program(returns=np.int64)
def _orient(packed: Any, start: Any, last: Any, oriented: Any) -> Any:
    offsets = [row * PLANES for row in lane_rows(start, last)]
    planes, disc, countdown = split(load_rows(packed, offsets, PLANES))
    planes, mirrored = canonical(planes)
    store_rows(oriented, offsets, join(planes, disc, countdown))
    return bitmask(mirrored)


@kernel
def to_canonical(packed: np.ndarray) -> Any:
    """Return the `packed` positions in canonical orientation, and which were mirrored for it.

    Of a board and its mirror image, the canonical one is the one whose cell codes read smaller.
    """
    oriented, mirrored = np.empty_like(packed), np.empty(len(packed), np.bool_)
    fill_canonical(packed, oriented, mirrored)
    return oriented, mirrored


@helper
def fill_canonical(packed: np.ndarray, oriented: np.ndarray, mirrored: np.ndarray) -> None:
    """Do the work of `to_canonical` on `packed`, filling `oriented` and `mirrored`."""
    for start in range(0, len(packed), LANES):
        flags = _orient(packed, start, len(packed) - 1, oriented)
        for lane in range(min(LANES, len(packed) - start)):
            mirrored[start + lane] = flags >> lane & 1
