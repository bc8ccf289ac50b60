"""The network's first layer, which sums a row of weights for each code on the board.

Where it is less work, a board's sums are made by updating those of a similar recent board. Integer
sums are exact in any order, so the result is the same.
"""

from functools import partial
from typing import Any

import numpy as np

from drop7.lanes import (
    COMPRESSES,
    VECTOR_BYTES,
    Lanes,
    bitmask,
    compress,
    for_each_bit,
    for_range,
    load,
    store,
)
from drop7.tracing import program
from policies.learned.features import GROUPS
from policies.learned.shape import CELLS, UNITS_AT_ONCE

BOARD_BYTES = 64 * GROUPS
RECENT = 3  # earlier boards that a board may start from
BLANK = 0  # the slot of `codes`, and of `sums`, that is kept empty
# A board's *changes* are uint32[2, LIST]: the entries to add, and those to take away. An entry
# holds a row of the table in its low 16 bits, and the mirror image's row in its high ones.
_ENTRIES_AT_ONCE = 16
LIST = GROUPS * CELLS + _ENTRIES_AT_ONCE
_WIDE = 2 * UNITS_AT_ONCE if VECTOR_BYTES == 64 else UNITS_AT_ONCE  # units that registers can hold


def _groups(codes: Any, slot: Any) -> list[Lanes]:
    return [load(codes, slot * BOARD_BYTES + 64 * group, 64) for group in range(GROUPS)]


def _count(flags: Lanes) -> Any:
    return np.bitwise_count(_bits(flags)).astype(np.int64)


def _bits(flags: Lanes) -> Any:
    return np.int64(0) + bitmask(flags)  # the eighth column is empty, so the sign bit is clear


@program(returns=np.int64)
def nearest(codes: Any, slot: Any) -> Any:
    """Return the slot of the recent board that is most like the one in `slot`, or else BLANK.

    `codes` is in bytes. A changed code mostly takes two rows: one to take away, one to add.
    """
    now = _groups(codes, slot)
    chosen: Any = np.int64(BLANK)
    fewest = sum(_count(group != 0) for group in now)
    for back in range(1, RECENT + 1):
        pairs = zip(now, _groups(codes, slot - back), strict=True)
        rows = 2 * sum(_count(group != before) for group, before in pairs)
        chosen, fewest = np.where(rows < fewest, slot - back, chosen), np.minimum(rows, fewest)
    return chosen


def _entry(code: Any, cell: Any) -> Any:
    row = code.astype(np.uint16) * CELLS
    image = (cell + 48 - 2 * (cell & 56)).astype(np.uint16)
    return (row + cell.astype(np.uint16)).astype(np.uint32) | (row + image).astype(np.uint32) << 16


def rows_of(entry: Any) -> tuple[Any, Any]:
    """Split an entry into the table's rows for the board and for its mirror image."""
    return entry.astype(np.int64) & 0xFFFF, entry.astype(np.int64) >> 16


@program(returns=np.int64)
def list_changes(codes: Any, slot: Any, origin: Any, changes: Any, first: Any) -> Any:
    """Write the changes from board `origin` to board `slot`, at `changes[first:]`.

    Returns the lengths of the two lists, in 32 bits each.
    """

    def note_many(start: int, cells: Lanes, *ends: Any) -> list[Any]:
        pair = [load(codes, board * BOARD_BYTES + start, len(cells)) for board in (slot, origin)]
        moved = []
        for code, end in zip(pair, ends, strict=True):
            wanted = (pair[0] != pair[1]) & (code != 0)
            store(changes, end, compress(_entry(code, cells), wanted))
            moved.append(end + _count(wanted))
        return moved

    def note_one(start: int, cell: Any, *ends: Any) -> list[Any]:
        moved = []
        for board, end in zip((slot, origin), ends, strict=True):
            code = load(codes, board * BOARD_BYTES + start + cell)
            store(changes, end, _entry(code, cell))
            moved.append(end + np.minimum(code.astype(np.int64), 1))
        return moved

    ends = [first, first + LIST]
    pairs = zip(_groups(codes, slot), _groups(codes, origin), strict=True)
    for group, (now, before) in enumerate(pairs):
        if COMPRESSES:
            for cells in np.arange(64).reshape(-1, _ENTRIES_AT_ONCE):
                ends = note_many(64 * group + int(cells[0]), cells, *ends)
        else:
            ends = for_each_bit(_bits(now != before), partial(note_one, 64 * group), *ends)
    return ends[0] - first | ends[1] - first - LIST << 32


@program()
def add_rows(
    table: Any, width: Any, changes: Any, first: Any, counts: Any, sums: Any, origin: Any, slot: Any
) -> None:
    """Make one slot of `sums`, int16[slot, 2, width], from another. An overflow wraps back.

    `changes`, `first` and `counts` are as `list_changes` left them.
    """

    def some_units(units: int, start: Any) -> None:
        def apply(operation: Any, at: Any, index: Any, *totals: Lanes) -> list[Lanes]:
            rows = rows_of(load(changes, at + index))
            weights = (load(table, row * width + start, units) for row in rows)
            return [operation(*pair) for pair in zip(totals, weights, strict=True)]

        totals = [load(sums, (2 * origin + side) * width + start, units) for side in (0, 1)]
        totals = for_range(counts & 0xFFFFFFFF, 1, partial(apply, np.add, first), *totals)
        totals = for_range(counts >> 32, 1, partial(apply, np.subtract, first + LIST), *totals)
        for side, total in enumerate(totals):
            store(sums, (2 * slot + side) * width + start, total)

    whole = width & -_WIDE
    for_range(whole, _WIDE, partial(some_units, _WIDE))
    if _WIDE > UNITS_AT_ONCE:
        for_range(width - whole, UNITS_AT_ONCE, lambda _: some_units(UNITS_AT_ONCE, whole))
