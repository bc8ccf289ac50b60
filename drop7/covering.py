"""Converts the values under gray discs between a byte for each cell and the engine's bit planes."""

from typing import Any

import numpy as np

from drop7.board import PLANES, SPARE_BYTE, TOP_ROW
from drop7.compiling import lean_kernel
from drop7.lanes import bitmask, load, store
from drop7.notation import CELL_COUNT
from drop7.rules import DROPS_PER_RISE, SIZE
from drop7.tracing import program

BAD_POSITION, BAD_DISC, BAD_HIDDEN, BAD_RISE = range(1, 5)

# A board's bytes move as two vectors that overlap, so that neither reaches past its end.
_HALF = 32
_HALVES = (0, CELL_COUNT - _HALF)  # the first cell of each
_CELLS = np.arange(CELL_COUNT)
_BITS = _CELLS // SIZE * 8 + _CELLS % SIZE  # of each cell in a plane


def _planes_of(octets: Any) -> list[Any]:
    return [np.int64(0) + bitmask(octets & 1 << plane != 0) for plane in range(3)]


@program(returns=np.int64)
def _cover(packed: Any, discs: Any, hidden: Any, rise: Any, row: Any, planes: Any) -> Any:
    words = [load(packed, row * PLANES + word).astype(np.int64) for word in range(PLANES)]
    disc, countdown, grays = words[0] >> SPARE_BYTE, words[1] >> SPARE_BYTE, words[3]

    # Lane i gets the cell of bit i. The lanes of no cell repeat one, and `grays` masks them out.
    cells = np.minimum(np.searchsorted(_BITS, np.arange(64)), CELL_COUNT - 1)
    first, second = (load(hidden, row * CELL_COUNT + start, _HALF) for start in _HALVES)
    upper, lower = first[cells[:_HALF]], second[cells[_HALF:] - _HALVES[1]]
    under = [
        (high | low << _HALF) & grays
        for high, low in zip(_planes_of(upper), _planes_of(lower), strict=True)
    ]
    rising = np.concatenate([load(rise, row * SIZE + start, 4) for start in (0, SIZE - 4)])
    new = [plane & TOP_ROW for plane in _planes_of(rising[[0, 1, 2, 3, 5, 6, 7, 7]])]
    for word, plane in enumerate([*under, new[0] | new[1] << 8 | new[2] << 16]):
        store(planes, row * PLANES + word, plane.astype(np.uint64))

    next_disc = load(discs, row)
    lacks_rise = (countdown == 1) & (new[0] | new[1] | new[2] != TOP_ROW)
    faults = {
        BAD_RISE: (rising > SIZE).any() | lacks_rise,
        BAD_HIDDEN: (first | second > SIZE).any() | (under[0] | under[1] | under[2] != grays),
        BAD_DISC: (next_disc < 1) | (next_disc > SIZE),
        BAD_POSITION: (disc < 1) | (disc > SIZE) | (countdown < 1) | (countdown > DROPS_PER_RISE),
    }
    found: Any = np.int64(0)
    for fault, is_met in faults.items():
        found = np.where(is_met, fault, found)
    return found


@lean_kernel
def cover(
    packed: np.ndarray, discs: np.ndarray, hidden: np.ndarray, rise: np.ndarray, planes: np.ndarray
) -> Any:
    """Pack `hidden` and `rise` into `planes`, which `Draws.hidden` describes, and check all input.

    Returns the first row that is at fault and its `BAD_` code, or 0 and 0.
    """
    for row in range(len(packed)):
        fault = _cover(packed, discs, hidden, rise, row, planes)
        if fault != 0:
            return row, fault
    return 0, 0


@program()
def _uncover(planes: Any, row: Any, hidden: Any) -> None:
    rows = [load(planes, row * PLANES + plane, 1).view(np.uint8) for plane in range(3)]
    for start in _HALVES:
        bits = _BITS[start : start + _HALF]
        masks = (1 << bits % 8).astype(np.uint8)
        ones, twos, fours = (
            np.where(plane[bits // 8] & masks != 0, np.uint8(1 << number), 0)
            for number, plane in enumerate(rows)
        )
        store(hidden, row * CELL_COUNT + start, ones | twos | fours)


@lean_kernel
def uncover(planes: np.ndarray, hidden: np.ndarray) -> None:
    """Write the values in `planes` to `hidden`, uint8[position, row, column]."""
    for row in range(len(planes)):
        _uncover(planes, row, hidden)
