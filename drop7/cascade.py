"""The rules of one move, for several boards at a time: the drop, its waves and the rise.

A move in progress is a *record* of eight uint64:

    0-3  the planes
    4    the discs due to pop in the next wave
    5    the tally: wave points (24 bits), then a byte each for waves, discs cleared, discs
         revealed, the countdown (0 while a rise is owed, or was blocked) and board clears
    6    the key of its reveals and, 32 bits up, the number of events before its first
    7    its scenario
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drop7.board import (
    BOTTOM_ROW,
    LEFT_COLUMN,
    TOP_ROW,
    Planes,
    due_discs,
    occupied,
    split,
)
from drop7.lanes import Lanes, when, while_loop
from drop7.rules import CLEAR_BONUS, DROPS_PER_RISE

RECORD = 8
DUE, TALLY, KEY, SCENARIO = 4, 5, 6, 7
WAVES, CLEARS, REVEALS, COUNTDOWN, BOARD_CLEARS = 24, 32, 40, 48, 56  # first bits in the tally


def drop(words: Sequence[Lanes], column: Lanes) -> list[Lanes]:
    """Drop the disc of packed positions `words` in `column`, and return record words 0 to 5."""
    planes, disc, countdown = split(words)
    filled = occupied(planes)
    cell = ~filled & (filled >> 8 | BOTTOM_ROW) & LEFT_COLUMN << column
    landed = [*write_value(planes[:3], cell, disc), planes[3]]
    return next_due(landed, filled | cell, (countdown - 1) << COUNTDOWN)[0]


def result(planes: Planes, tally: Lanes, level_bonus: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Read the points, the countdown and whether the game is over from finished records.

    Args:
        planes: The board after the move.
        tally: Word 5 of the record.
        level_bonus: Points for a rise.
    """
    countdown = tally >> COUNTDOWN & 0xFF
    points = (tally & (1 << WAVES) - 1) + (tally >> BOARD_CLEARS) * CLEAR_BONUS
    points = points + np.where(countdown == DROPS_PER_RISE, level_bonus, 0)
    return points, countdown, (countdown == 0) | (occupied(planes) & TOP_ROW == TOP_ROW)


def write_value(value_planes: Planes, cell: Lanes, value: Lanes) -> list[Lanes]:
    """Write `value` into the three `value_planes`, at the empty cell whose bit is `cell`."""
    return [plane | cell & -(value >> bit & 1) for bit, plane in enumerate(value_planes)]


def next_due(planes: Planes, filled: Lanes, tally: Lanes) -> tuple[list[Lanes], Lanes]:
    """Find the discs of `planes` that pop next. A board at rest first takes a rise that is owed.

    Returns:
        Record words 0 to 5, with `tally` brought up to date, and flags of the boards that rose.
    """
    due = due_discs(planes, filled)
    tally = tally + np.where(filled == 0, np.uint64(1 << BOARD_CLEARS), 0)
    rises = (due | filled & TOP_ROW | tally & 0xFF << COUNTDOWN) == 0

    def rise(*record: Lanes) -> list[Lanes]:
        raised = [plane >> 8 for plane in planes]
        raised[3] = raised[3] | BOTTOM_ROW
        moved = [np.where(rises, new, old) for new, old in zip(raised, planes, strict=True)]
        refill = np.where(rises, np.uint64(DROPS_PER_RISE << COUNTDOWN), 0)
        due_after = due_discs(raised, filled >> 8 | BOTTOM_ROW)
        return [*moved, np.where(rises, due_after, due), tally + refill]

    return when(rises.any(), rise, *planes, due, tally), rises


def hits(planes: Planes, popping: Lanes) -> tuple[Lanes, Lanes]:
    """Return the gray discs of `planes` that the `popping` discs hit, and those they reveal."""
    left, right, above, below = popping >> 1, popping << 1, popping >> 8, popping << 8
    beside, stacked = left | right, above | below
    twice = (left & right) | (above & below) | (beside & stacked)
    hit = planes[3] & (beside | stacked)
    return hit, hit & (twice | planes[0])  # among gray discs, plane 0 marks the cracked


def wave_points(wave: Lanes) -> Lanes:
    """Return the points for each disc of a move's `wave`, from 1: floor(7 * wave**2.5).

    A test shows float32 to be exact for every possible wave.
    """
    k = wave.astype(np.int32).astype(np.float32)
    return (np.sqrt(k) * (k * k * 7)).astype(np.int32).astype(np.uint32)


def score(tally: Lanes, popping: Lanes, revealed: Lanes) -> Lanes:
    """Add one wave to `tally`: its points, its `popping` discs and its `revealed` ones."""
    tally = tally + (popping != 0).astype(np.uint64) * (1 << WAVES)
    each = wave_points(tally >> WAVES & 0xFF)
    popped, shown = (np.bitwise_count(cells).astype(np.uint64) for cells in (popping, revealed))
    return tally + popped * each.astype(np.uint64) + (popped << CLEARS) + (shown << REVEALS)


def reveal(
    value_planes: Planes, revealed: Lanes, tally: Lanes, draw: Callable[[Lanes], Lanes]
) -> list[Lanes]:
    """Give the revealed cells their values, in reading order.

    Args:
        value_planes: Planes 0 to 2 of the board.
        revealed: A bit for each cell that needs a value.
        tally: Says how many discs this move has revealed already.
        draw: Gives the value of the move's nth reveal, counted from 1.
    """

    def reveal_first(waiting: Lanes, ordinal: Lanes, *planes: Lanes) -> list[Lanes]:
        cell = waiting & -waiting
        value = draw(ordinal + 1).astype(np.uint64)
        return [waiting ^ cell, ordinal + 1, *write_value(planes, cell, value)]

    earlier = (tally >> REVEALS & 0xFF).astype(np.uint32)
    return while_loop(any_left, reveal_first, revealed, earlier, *value_planes)[2:]


def any_left(cells: Lanes, *_: Lanes) -> Any:
    """Say whether any board has a bit set in `cells`. It serves as the test of a loop."""
    return cells.any()


def fall(planes: Planes, holes: Lanes) -> list[Lanes]:
    """Let the discs of `planes` fall into the cells flagged in `holes`."""

    def close_lowest(holes: Lanes, *planes: Lanes) -> list[Lanes]:
        moving = holes
        for distance in (8, 16, 32):
            moving = moving | moving >> distance
        return [holes << 8 & moving, *(p ^ (p ^ p << 8) & moving for p in planes)]

    return while_loop(any_left, close_lowest, *close_lowest(holes, *planes))[1:]


def raise_hidden(under: Planes, next_row: Lanes, rose: Lanes) -> list[Lanes]:
    """Move the hidden values `under` the gray discs up a row, on the boards that `rose`.

    Byte p of `next_row` is plane p of the values under the new bottom row.
    """
    return [
        np.where(rose, plane >> 8 | (next_row >> 8 * bit & TOP_ROW) << 48, plane)
        for bit, plane in enumerate(under)
    ]
