"""An order of a batch's boards in which similar ones are neighbours.

The first layer pays for each difference between neighbours. A board's value is exactly the same
wherever it stands in a batch, and whichever way it faces. So nothing here, not even a collision of
two hashes, changes more than the time taken.
"""

from typing import Any

import numpy as np
from numba import uint64

from drop7.board import PLANES, SPARE_BYTE, Planes, join, occupied, split
from drop7.compiling import helper, kernel
from drop7.lanes import LANES, Lanes, load, reverse_bits, store
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows, store_rows

_SCATTER = 0x9E3779B97F4A7C15


def _facing_alike(planes: Planes) -> Planes:
    """Mirror some boards, so that similar ones face the same way.

    The lowest gray discs decide, since a move seldom changes them; or else the filled cells.
    """
    image = [reverse_bits(plane.view(np.uint8)).view(np.uint64) >> 1 for plane in planes]
    by_grays = planes[3] != image[3]
    own, other = (np.where(by_grays, each[3], occupied(each)) for each in (planes, image))
    return [np.where(own > other, *pair) for pair in zip(image, planes, strict=True)]


def _scattered(word: Lanes) -> Lanes:
    return (word ^ word >> 32) * _SCATTER


@program()
def _turn_and_hash(
    packed: Any, start: Any, last: Any, shift: Any, turned: Any, families: Any, outlines: Any
) -> None:
    """Hash where some boards' gray discs are; and also which are cracked, and what is filled."""
    offsets = [row * PLANES for row in lane_rows(start, last)]
    planes, disc, countdown = split(load_rows(packed, offsets, PLANES))
    planes = _facing_alike(planes)
    store_rows(turned, offsets, join(planes, disc, countdown))
    family = _scattered(planes[3] | countdown << SPARE_BYTE)
    outline = _scattered(_scattered(family ^ planes[3] & planes[0]) ^ occupied(planes))
    for hashes, word in ((families, family), (outlines, outline)):
        store(hashes, start, (_scattered(word) >> shift.astype(np.uint64)).astype(np.uint32))


@program()
def _copy_board(source: Any, row: Any, target: Any, place: Any) -> None:
    store(target, place * PLANES, load(source, row.astype(np.int64) * PLANES, PLANES))


@helper
def _group(order: Any, hashes: Any, places: Any, grouped: Any) -> None:
    """Copy `order` to `grouped`, moving rows with equal `hashes` up to the first of them."""
    for index in range(len(places)):
        places[index] = 0
    for row in order:
        places[hashes[row]] -= 1  # minus a group's size, until its first row is placed
    end = 0
    for row in order:
        place = places[hashes[row]]
        place, end = (end, end - place) if place < 0 else (place, end)
        grouped[uint64(place)], places[hashes[row]] = row, place + 1


@kernel
def similar_together(packed: np.ndarray) -> Any:
    """Group the `packed` boards by their gray discs, and then by outline.

    Groups keep the order in which they first appear, since those from one position are alike too.

    Returns:
        The boards in that order, some of them mirrored; and the row that each came from.
    """
    total, bits = len(packed), 4
    while 1 << bits < 4 * total:
        bits += 1
    families, outlines = np.empty(total + LANES, np.uint32), np.empty(total + LANES, np.uint32)
    turned, boards = np.empty_like(packed), np.empty_like(packed)
    for start in range(0, total, LANES):
        _turn_and_hash(packed, start, total - 1, 64 - bits, turned, families, outlines)
    order, by_outline = np.empty(total, np.uint32), np.empty(total, np.uint32)
    for row in range(total):
        order[row] = row
    places = np.empty(1 << bits, np.int32)
    _group(order, outlines, places, by_outline)
    _group(by_outline, families, places, order)
    for place in range(total):
        _copy_board(turned, order[place], boards, place)
    return boards, order
