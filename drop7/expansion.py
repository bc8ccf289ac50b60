"""Every column of every position, for search.

A move is played once until it first reveals a disc, and only then forks into scenarios: up to
there no draw has been used, so all scenarios agree.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from drop7.board import PLANES, canonical, join, occupied
from drop7.cascade import (
    DUE,
    KEY,
    NO_DRAWS,
    RECORD,
    SCENARIO,
    STRATIFIED,
    TALLY,
    drop,
    result,
    settle,
)
from drop7.compiling import helper, kernel
from drop7.lanes import LANES, bitmask, load, store
from drop7.merging import merge, merge_table
from drop7.rules import SIZE
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

GAME_OVER = -1
_BLOCK = 32  # positions in progress at once
_POINTS, _OVER = 4, 5  # the words of a finished record that follow its packed board


class Expansion(NamedTuple):
    """Scenario i of a move has outcome number `first[position, column] + i * forked[...]`."""

    columns: np.ndarray  # uint8[position]: a bit for each column that was played
    first: np.ndarray  # int32[position, column]
    forked: np.ndarray  # uint8[position, column]: 1 or 0
    points: np.ndarray  # float64[outcome]
    links: np.ndarray  # int32[outcome]: a row of `boards`, or GAME_OVER
    boards: np.ndarray  # uint64[board, 4]: canonical, live, without a disc; repeats merged


def expand(
    packed: np.ndarray,
    wanted: np.ndarray,
    reveal_keys: np.ndarray,
    scenarios: int,
    level_bonus: int,
) -> Expansion:
    """Play the legal columns among the bits of `wanted`, with stratified draws."""
    return Expansion(*_expand(packed, wanted, reveal_keys, scenarios, level_bonus))


@program(returns=np.int64)
def _drop(packed: Any, first: Any, last: Any, column: Any, records: Any, slot: Any) -> Any:
    """Begin one column's records for several positions. Says which have discs due."""
    rows = [np.minimum(first + lane, last) * PLANES for lane in range(LANES)]
    record = drop(load_rows(packed, rows, PLANES), column.astype(np.uint64))
    store_rows(records, [(slot + lane * SIZE) * RECORD for lane in range(LANES)], record)
    return bitmask(record[DUE] != 0)


@program(returns=np.uint8)
def _legal_columns(packed: Any, row: Any) -> Any:
    return ~occupied([load(packed, row * PLANES + word) for word in range(PLANES)]) & 0x7F


@program()
def _copy(records: Any, source: Any, target: Any) -> None:
    store(records, target * RECORD, load(records, source * RECORD, TALLY + 1))


@program()
def _finish(records: Any, slots: Any, start: Any, level_bonus: Any) -> None:
    offsets = [load(slots, start + lane).astype(np.int64) * RECORD for lane in range(LANES)]
    *planes, _, tally = load_rows(records, offsets, TALLY + 1)
    points, countdown, over = result(planes, tally, level_bonus.astype(np.uint64))
    board = join(canonical(planes)[0], np.zeros_like(tally), countdown)
    store_rows(records, offsets, [*board, points, over.astype(np.uint64)])


@kernel
def _expand(
    packed: np.ndarray, wanted: np.ndarray, keys: np.ndarray, scenarios: int, level_bonus: int
) -> Any:
    total = len(packed)
    columns = np.empty(total, np.uint8)
    first, forked = np.empty((total, SIZE), np.int32), np.zeros((total, SIZE), np.uint8)
    most = total * SIZE * scenarios
    points, links = np.empty(most), np.empty(most, np.int32)
    boards = np.empty((most, PLANES), np.uint64)
    table, shift = merge_table(total * (SIZE + scenarios))

    forks_from = (min(total, _BLOCK) + LANES) * SIZE  # a record for each move comes before them
    room = forks_from * (scenarios + 1) + LANES
    records = np.empty((room, RECORD), np.uint64)
    active, waiting = np.empty(room, np.int32), np.empty(forks_from + LANES, np.int32)
    outcomes = found = 0
    for base in range(0, total, _BLOCK):
        count = min(_BLOCK, total - base)
        due = _begin(packed, wanted, base, count, columns, records, active)
        forks = settle(records, active, due, int64(NO_DRAWS), scenarios, boards, waiting)

        made = int64(0)
        for index in range(forks):
            move = int64(waiting[index])
            node = base + move // SIZE
            forked[node, move % SIZE] = 1
            for scenario in range(scenarios):
                slot = uint64(forks_from + made)
                _copy(records, move, forks_from + made)
                records[slot, KEY], records[slot, SCENARIO] = keys[node], scenario
                active[uint64(made)] = slot
                made += 1
        settle(records, active, made, int64(STRATIFIED), scenarios, boards, waiting)

        # Outcomes are the unforked moves in order, then the forks.
        listed = 0
        for node in range(count):
            row = uint64(base + node)
            for column in range(SIZE):
                first[row, column] = outcomes + listed
                active[uint64(listed)] = node * SIZE + column
                listed += columns[row] >> column & 1 - forked[row, column]
        for index in range(forks):
            move = int64(waiting[index])
            first[base + move // SIZE, move % SIZE] = outcomes + listed + index * scenarios
        for index in range(made):
            active[uint64(listed + index)] = forks_from + index
        listed += made

        for lane in range(LANES):
            active[listed + lane] = active[max(listed - 1, 0)]
        for start in range(0, listed, LANES):
            _finish(records, active, start, level_bonus)
        for index in range(listed):
            slot, outcome = uint64(active[index]), uint64(outcomes + index)
            points[outcome], link = int64(records[slot, _POINTS]), GAME_OVER
            if not records[slot, _OVER]:
                link = merge(records, int64(slot) * RECORD, boards, found, table, shift)
                found += link == found
            links[outcome] = link
        outcomes += listed
    return columns, first, forked, points[:outcomes], links[:outcomes], boards[:found]


@helper
def _begin(
    packed: np.ndarray,
    wanted: np.ndarray,
    base: int,
    count: int,
    columns: np.ndarray,
    records: np.ndarray,
    active: np.ndarray,
) -> int:
    """Drop a block's discs in all columns, and list the records that have discs due."""
    due = 0
    for start in range(0, count, LANES):
        played = 0  # a byte of columns for each lane
        for lane in range(min(LANES, count - start)):
            row = base + start + lane
            columns[row] = wanted[row] & _legal_columns(packed, row)
            played |= int64(columns[row]) << 8 * lane
        for column in range(SIZE):
            slot = start * SIZE + column
            flags = _drop(packed, base + start, base + count - 1, column, records, slot)
            for lane in range(LANES):
                active[uint64(due)] = slot + lane * SIZE
                due += flags >> lane & played >> 8 * lane + column & 1
    return due
