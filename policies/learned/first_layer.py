"""The network's first layer, which sums a row of weights for each code on the board.

Neighbours in a batch share most of their codes. The *trunk* holds the codes that a board shares
with the trunk so far or with the next board, and its sums are carried from board to board. The
board's own codes are added to a copy, and so never have to be taken away. Integer sums are exact in
any order, and an overflow wraps back, so the result is that of adding up every code afresh.

A *set* of codes is `BOARD_BYTES` bytes, laid out as `features` writes a board's. Its *list* has a
uint32 entry for each code, and then a 0. An entry holds a row of the table in its low 16 bits, and
the mirror image's row in its high ones.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from drop7.compiling import helper
from drop7.lanes import Lanes, bitmask, load, store, while_loop
from drop7.tracing import program
from policies.learned.features import GROUPS
from policies.learned.shape import CELLS

BOARD_BYTES = 64 * GROUPS
LIST = BOARD_BYTES  # room for one set's list
CHANGES = 3  # sets for each board: the codes that join the trunk, those that leave it, and its own

_PER_CODE = CELLS * 0x10001  # what a code adds to an entry
# What each cell adds. The last is in the empty eighth column: a code of 1 there makes a list's 0.
_PER_CELL = np.array([*(c | c + 48 - 2 * (c & 56) << 16 for c in range(CELLS)), -_PER_CODE])
_END = BOARD_BYTES - 64 + CELLS
# For each byte: the numbers of the bits that are set, and then of the others.
_SET_BITS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype("u2")


@program()
def follow_trunk(codes: Any, board: Any, following: Any, trunk: Any, changes: Any) -> None:
    """Move the `trunk` on to a `board` of `codes`, and write that board's sets of `changes`."""
    for start in range(0, BOARD_BYTES, 64):
        now, after = (load(codes, each * BOARD_BYTES + start, 64) for each in (board, following))
        before = load(trunk, start, 64)
        stays, shared = now == before, (now == before) | (now == after)
        store(trunk, start, np.where(shared, now, 0))
        joining, leaving = np.where(shared & ~stays, now, 0), np.where(stays, 0, before)
        for kind, changed in enumerate((joining, leaving, np.where(shared, 0, now))):
            store(changes, (board * CHANGES + kind) * BOARD_BYTES + start, changed)


def _finder(part: type[np.unsignedinteger]) -> Any:
    size = np.dtype(part).itemsize

    @program(returns=np.int64)
    def find(codes: Any, first: Any, set_bits: Any, places: Any, count: Any) -> Any:
        """Of eight parts of `codes` from `first`, append those with a code to `places[:count]`."""
        flags = np.int64(0) + bitmask(load(codes, first.astype(np.int64), 8 * size).view(part) != 0)
        store(places, count, load(set_bits, 8 * flags, 8) * size + first.astype(np.uint16))
        return count + np.bitwise_count(flags).astype(np.int64)

    return find


_find_columns, _find_cells = _finder(np.uint64), _finder(np.uint8)


@helper
def list_entries(codes: np.ndarray, sets: int, scratch: np.ndarray, entries: np.ndarray) -> int:
    """Write the lists of the first `sets` sets of `codes` to `entries`, and count the elements.

    `scratch` is uint16[2, sets * LIST], so all the sets must lie within 64 KiB. Each loop runs over
    all of them at once, since the end of a loop for each set would be mispredicted.
    """
    columns, cells, found, count = scratch[0], scratch[1], 0, 0
    for index in range(sets):
        codes[index * BOARD_BYTES + _END] = 1
    for group in range(sets * GROUPS):
        found = _find_columns(codes, 64 * group, _SET_BITS, columns, found)
    for index in range(found):
        count = _find_cells(codes, columns[index], _SET_BITS, cells, count)
    for index in range(count):
        place = uint64(cells[index])
        entries[index] = np.int64(codes[place]) * _PER_CODE + _PER_CELL[place & uint64(63)]
    return count


def row_of(entry: Any, side: int) -> Any:
    """Give an entry's row of the table, for the board (`side` 0) or for its mirror image (1)."""
    return entry >> 16 * side & 0xFFFF


def apply_list(
    operation: np.ufunc, weights: Callable[[Any], Lanes], entries: Any, first: Any, *sums: Lanes
) -> list[Lanes]:
    """Add or subtract the list at `entries[first:]`, and return where the next starts and the sums.

    `sums` are those of some units, for a board and for its mirror image. `weights` loads those
    units of a row. The loop has no count, which keeps the compiler from splitting it in two.
    """

    def apply(index: Any, *sums: Lanes) -> list[Lanes]:
        entry = load(entries, index).astype(np.int64)
        return [index + 1, *map(operation, sums, (weights(row_of(entry, side)) for side in (0, 1)))]

    end, *totals = while_loop(lambda index, *_: load(entries, index) != 0, apply, first, *sums)
    return [end + 1, *totals]
