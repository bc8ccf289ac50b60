"""The network's first layer, which sums a row of weights for each code on the board.

Where it is less work, a board's sums are made by updating those of a similar recent board.
"""

from typing import Any

import numpy as np

from drop7.lanes import Lanes, bitmask, for_each_bit, for_range, load, store
from drop7.tracing import program
from policies.learned.features import GROUPS
from policies.learned.shape import CELLS, UNITS_AT_ONCE

BOARD_BYTES = 64 * GROUPS
RECENT = 3  # boards whose sums are kept, to start the next one from
BLANK = 0  # the slot of `codes`, and of `sums`, that is kept empty
# int32 in a list of changes: each is a row's offset in the table, then its mirror image's.
LIST = 2 * (GROUPS * CELLS + 1)


def _groups(codes: Any, slot: Any) -> list[Lanes]:
    return [load(codes, slot * BOARD_BYTES + 64 * group, 64) for group in range(GROUPS)]


def _count(flags: Lanes) -> Any:
    return np.bitwise_count(_bits(flags)).astype(np.int64)


def _bits(flags: Lanes) -> Any:
    return np.int64(0) + bitmask(flags)  # the eighth column is empty, so the sign bit is clear


@program(returns=np.int64)
def nearest(codes: Any, slot: Any) -> Any:
    """Say how many slots before `slot` the most similar board lies; 0 to start from nothing.

    `codes` is in bytes. A changed code mostly takes two rows: one to take away, one to add.
    """
    now = _groups(codes, slot)
    chosen: Any = np.int64(0)
    fewest = sum(_count(group != 0) for group in now)
    for back in range(1, RECENT + 1):
        pairs = zip(now, _groups(codes, slot - back), strict=True)
        rows = 2 * sum(_count(group != before) for group, before in pairs)
        chosen, fewest = np.where(rows < fewest, back, chosen), np.minimum(rows, fewest)
    return chosen


@program(returns=np.int64)
def list_changes(codes: Any, slot: Any, origin: Any, width: Any, lists: Any) -> Any:
    """List the rows to add and, from LIST on, to take away. Gives both lengths, 32 bits each."""
    ends = [np.int64(0), np.int64(LIST)]
    pairs = zip(_groups(codes, slot), _groups(codes, origin), strict=True)
    for group, (now, before) in enumerate(pairs):

        def note(cell: Any, *ends: Any, group: int = group) -> list[Any]:
            image, moved = cell + 48 - 2 * (cell & 56), []
            for board, end in zip((slot, origin), ends, strict=True):
                code = load(codes, board * BOARD_BYTES + 64 * group + cell).astype(np.int64)
                store(lists, end, ((code * CELLS + cell) * width).astype(np.int32))
                store(lists, end + 1, ((code * CELLS + image) * width).astype(np.int32))
                moved.append(end + 2 * np.minimum(code, 1))
            return moved

        ends = for_each_bit(_bits(now != before), note, *ends)
    return ends[0] | ends[1] - LIST << 32


@program()
def add_rows(
    table: Any, width: Any, lists: Any, lengths: Any, sums: Any, origin: Any, slot: Any
) -> None:
    """Make one slot of `sums`, int16[slot, 2, width], from another. An overflow wraps back."""

    def some_units(first: Any) -> None:
        def rows(entry: Any) -> list[Lanes]:
            offsets = (load(lists, entry + side).astype(np.int64) for side in (0, 1))
            return [load(table, offset + first, UNITS_AT_ONCE) for offset in offsets]

        def add(entry: Any, *totals: Lanes) -> list[Lanes]:
            return [total + row for total, row in zip(totals, rows(entry), strict=True)]

        def remove(entry: Any, *totals: Lanes) -> list[Lanes]:
            return [total - row for total, row in zip(totals, rows(LIST + entry), strict=True)]

        totals = [load(sums, (2 * origin + side) * width + first, UNITS_AT_ONCE) for side in (0, 1)]
        totals = for_range(lengths & 0xFFFFFFFF, 2, add, *totals)
        for side, total in enumerate(for_range(lengths >> 32, 2, remove, *totals)):
            store(sums, (2 * slot + side) * width + first, total)

    for_range(width, UNITS_AT_ONCE, some_units)
