"""The network's inputs: three codes for each cell, worked out in byte lanes.

    cell            content code                     row code              column code
    numbered disc   value, twin, matches the run     value - run, grays    value - height, grays
                    below
    gray disc       solid or cracked, numbered
                    neighbours
    landing cell    countdown                        run it would make,
                                                     grays

*Grays* says what a pop there would hit: nothing, only solid discs, or a cracked one. A *twin* is
a neighbour of the same value. A *landing cell* is where a column's next disc would come to rest.

Play *fuses* a landing cell's two codes into one, whose row of weights is the sum of their two rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drop7.board import PLANES, Planes, canonical, rearranged_rows, split
from drop7.lanes import LANES, Lanes
from drop7.rules import DROPS_PER_RISE, SIZE
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows, store_rows
from policies.learned.shape import CODES

GROUPS = 3
WORDS = 8 * GROUPS  # uint64 a board: in each group a word for each column, and one of zeros
_EVERY_ROW = 0x0101010101010101
# The first code of each kind.
_NUMBERED, _GRAY, _COUNTDOWN, _ROW_GAP, _LANDING_RUN, _COLUMN_GAP = 1, 29, 35, 40, 67, 88
_MOST_GAP = 4
_LANDING_RUNS = _COLUMN_GAP - _LANDING_RUN
FUSED_CODES = CODES + DROPS_PER_RISE * _LANDING_RUNS  # the usual ones included


def with_fused_rows(table: np.ndarray) -> np.ndarray:
    """Extend a `table`, int16[code, cell, unit], to the fused codes. Integer sums are exact."""
    countdowns, runs = table[_COUNTDOWN:][:DROPS_PER_RISE], table[_LANDING_RUN:_COLUMN_GAP]
    return np.concatenate([table, *(countdown + runs for countdown in countdowns)])


def _within_boards(octets: Lanes, order: Sequence[int]) -> Lanes:
    return rearranged_rows(octets, order).view(np.uint8)


def _beneath(column: Lanes) -> Lanes:
    return (column.view(np.uint64) << 8).view(np.uint8)


def _over(column: Lanes) -> Lanes:
    return (column.view(np.uint64) >> 8).view(np.uint8)


def _neighbours(columns: list[Lanes], index: int) -> list[Lanes]:
    beside = [columns[other] for other in (index - 1, index + 1) if 0 <= other < SIZE]
    return [_beneath(columns[index]), _over(columns[index]), *beside]


def _columns(planes: Planes) -> list[Lanes]:
    """Cell codes by column, of boards that are upside down: the bottom cell comes first."""
    columns = []
    for column in range(SIZE):
        bits = [(plane >> column & _EVERY_ROW) << bit for bit, plane in enumerate(planes)]
        columns.append((bits[0] | bits[1] | bits[2] | bits[3]).view(np.uint8))
    return columns


def _from_both_sides(columns: list[Lanes], extend: Any) -> list[tuple[Lanes, Lanes]]:
    """For each column, what `extend(so far, column's index)` brings from the left and the right."""
    left, right = [np.zeros_like(columns[0])], [np.zeros_like(columns[0])]
    for column in range(SIZE - 1):
        left.append(extend(left[-1], column))
        right.append(extend(right[-1], SIZE - 1 - column))
    return list(zip(left, reversed(right), strict=True))


def _gap(value: Lanes, length: Lanes) -> Lanes:
    """value - length, clipped, counted from 0."""
    shifted = np.maximum(value + SIZE - length, SIZE - _MOST_GAP)
    return np.minimum(shifted, SIZE + _MOST_GAP) - (SIZE - _MOST_GAP)


def _thrice(octets: Lanes) -> Lanes:
    return octets + octets + octets


def _codes(planes: Planes, countdown: Lanes, *, fused: bool) -> list[Lanes]:
    cells = _columns(planes)
    nothing = np.zeros_like(cells[0])
    if fused:
        countdown_code = nothing
        first_run = _within_boards((countdown - 1) * _LANDING_RUNS + CODES, [0] * 8)
    else:
        countdown_code = _within_boards(countdown - 1 + _COUNTDOWN, [0] * 8)
        first_run = nothing + _LANDING_RUN
    floor = (nothing.view(np.uint64) + 1).view(np.uint8)
    landing = [(column == 0) & ((_beneath(column) | floor) != 0) for column in cells]
    grays = [np.maximum(column, SIZE) - SIZE for column in cells]
    numbered = [np.where(column <= SIZE, np.minimum(column, 1), 0) for column in cells]
    # A filled cell's run, and the run that a disc would make in an empty one.
    extents = _from_both_sides(cells, lambda run, c: np.where(cells[c] != 0, run + 1, 0))
    runs = [left + right + 1 for left, right in extents]
    # What one drop at either end would make of a cell's run.
    grown = _from_both_sides(
        cells, lambda run, c: np.where(cells[c] != 0, run, np.where(landing[c], runs[c], 0))
    )

    groups: list[list[Lanes]] = [[] for _ in range(GROUPS)]
    for index, (value, run) in enumerate(zip(cells, runs, strict=True)):
        height, hits, twin, touching = np.minimum(value, 1), nothing, nothing != 0, nothing
        for distance in (1, 2, 4):
            height = height + _within_boards(height, [row ^ distance for row in range(8)])
        for gray, other, is_numbered in zip(
            *(_neighbours(kind, index) for kind in (grays, cells, numbered)), strict=True
        ):
            hits, twin = np.maximum(hits, gray), twin | (other == value)
            touching = touching + is_numbered
        context = np.where(twin, np.uint8(SIZE), 0)
        context = context + np.where(value == _beneath(run), np.uint8(2 * SIZE), 0)
        # No disc at rest has a gap of 0, so that code marks those that one drop would pop.
        primed = (value == grown[index][0]) | (value == grown[index][1])
        row_gap = np.where(primed, _MOST_GAP, _gap(value, run))
        of_numbered = (
            value + context + (_NUMBERED - 1),
            _thrice(row_gap) + hits + _ROW_GAP,
            _thrice(_gap(value, height)) + hits + _COLUMN_GAP,
        )
        of_gray = _thrice(grays[index] - 1) + np.minimum(touching, 2) + _GRAY
        of_landing = countdown_code, _thrice(run - 1) + hits + first_run
        of_others = (
            np.where(value != 0, of_gray, np.where(landing[index], of_landing[0], 0)),
            np.where(landing[index], of_landing[1], 0),
            nothing,
        )
        for group, own, other in zip(groups, of_numbered, of_others, strict=True):
            group.append(np.where(numbered[index] != 0, own, other))
    return [column.view(np.uint64) for group in groups for column in (*group, nothing)]


def _writer(*, for_play: bool) -> Any:
    @program()
    def write(packed: Any, start: Any, last: Any, codes: Any, slot: Any) -> None:
        """Fill `codes[slot:]`, uint64[board, WORDS], for `LANES` boards from `start` on.

        For play, codes are fused, and boards are read as they lie. For training, a board is
        mirrored if it then reads smaller from the bottom up.
        """
        rows = [row * PLANES for row in lane_rows(start, last)]
        planes, _, countdown = split(load_rows(packed, rows, PLANES))
        planes = [rearranged_rows(plane, [6, 5, 4, 3, 2, 1, 0, 7]) for plane in planes]
        words = _codes(planes if for_play else canonical(planes)[0], countdown, fused=for_play)
        store_rows(codes, [(slot + lane) * WORDS for lane in range(LANES)], words)

    return write


write_codes, write_fused_codes = _writer(for_play=False), _writer(for_play=True)
