"""Playing every column of every position at once, which is what a search needs.

A move is played once until it first reveals a disc, and only then forks into scenarios: up to
there no draw has been used, so all scenarios agree.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from drop7.board import PLANES, canonical, join, occupied
from drop7.cascade import DUE, KEY, RECORD, TALLY, drop, result
from drop7.compiling import helper, kernel
from drop7.forking import NOTES, fork
from drop7.lanes import LANES, bitmask, load, store, when
from drop7.merging import DROPPED, merge
from drop7.rules import SIZE
from drop7.settling import pad, settle_stratified, settle_until_reveal
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows, store_rows

GAME_OVER = DROPPED
_CHUNK = 32  # positions in progress at once
_BLOCK_FACTOR = 0x632BE5AB  # gives each block of scenarios a key of its own


class Expansion(NamedTuple):
    """The outcomes of every column of some positions.

    Scenario i of a move has outcome number `first[position, column] + i * forked[position,
    column]`.

    Attributes:
        columns: uint8[position]: a bit for each column that was played.
        first: int32[position, column]: the number of the move's first outcome.
        forked: uint8[position, column]: 1 if the move revealed a disc, and so has several outcomes.
        points: float64[outcome]: what the move scored.
        links: int32[outcome]: the row of `boards` that it reached, or GAME_OVER.
        boards: uint64[board, 4]: the live boards reached, canonical and without a disc. Repeats are
            merged.
    """

    columns: np.ndarray
    first: np.ndarray
    forked: np.ndarray
    points: np.ndarray
    links: np.ndarray
    boards: np.ndarray


def expand(
    packed: np.ndarray,
    wanted: np.ndarray,
    reveal_keys: np.ndarray,
    scenarios: int,
    level_bonus: int,
) -> Expansion:
    """Play the wanted legal columns of each position, with stratified reveals.

    Args:
        packed: uint64[position, 4].
        wanted: uint8[position]: a bit for each column to play.
        reveal_keys: uint32[position]: the random key of each position's reveals.
        scenarios: How many outcomes a move that reveals a disc gets.
        level_bonus: Points for a rise.
    """
    moves = empty_expansion(len(packed), scenarios)
    moves.columns[:] = wanted
    outcomes, boards = fill_expansion(packed, reveal_keys, scenarios, 1, level_bonus, True, *moves)
    points, links = moves.points[:outcomes], moves.links[:outcomes]
    return Expansion(*moves[:3], points, links, moves.boards[:boards])


def empty_expansion(positions: int, scenarios: int) -> Expansion:
    """Allocate an `Expansion` with room for this many `positions` and `scenarios`."""
    most = positions * SIZE * scenarios + LANES
    return Expansion(
        np.empty(positions, np.uint8),
        np.empty((positions, SIZE), np.int32),
        np.empty((positions, SIZE), np.uint8),
        np.empty(most),
        np.empty(most, np.int32),
        np.empty((most, PLANES), np.uint64),
    )


@program(returns=np.int64)
def _drop(packed: Any, first: Any, last: Any, column: Any, records: Any, slot: Any) -> Any:
    """Begin one column's records for several positions. Says which have discs due."""
    offsets = [row * PLANES for row in lane_rows(first, last)]
    record = drop(load_rows(packed, offsets, PLANES), column.astype(np.uint64))
    store_rows(records, [(slot + lane * SIZE) * RECORD for lane in range(LANES)], record)
    return bitmask(record[DUE] != 0)


@program(returns=np.uint8)
def _legal_columns(packed: Any, row: Any) -> Any:
    return ~occupied([load(packed, row * PLANES + word) for word in range(PLANES)]) & 0x7F


@program()
def _finish(
    records: Any,
    slots: Any,
    start: Any,
    bonus: Any,
    merges: Any,
    outcome: Any,
    points: Any,
    links: Any,
    boards: Any,
) -> None:
    offsets = [load(slots, start + lane).astype(np.int64) * RECORD for lane in range(LANES)]
    *planes, _, tally = load_rows(records, offsets, TALLY + 1)
    scored, countdown, over = result(planes, tally, bonus.astype(np.uint64))
    no_disc = np.zeros_like(tally)
    # Unmerged, a lost game's board goes to an evaluator with the rest, so it needs a countdown.
    as_it_lies = join(planes, no_disc, np.where(over, 1, countdown))
    board = when(merges, lambda *_: join(canonical(planes)[0], no_disc, countdown), *as_it_lies)
    store_rows(boards, [(outcome + lane) * PLANES for lane in range(LANES)], board)
    store(points, outcome, scored.astype(np.int32).astype(np.float64))
    store(links, outcome, np.where(over, np.int32(GAME_OVER), 0))


@kernel
def fill_expansion(
    packed: np.ndarray,
    keys: np.ndarray,
    scenarios: int,
    blocks: int,
    level_bonus: int,
    merges: bool,
    columns: np.ndarray,
    first: np.ndarray,
    forked: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    boards: np.ndarray,
) -> Any:
    """Do the work of `expand` in the arrays of an `Expansion`, and count outcomes and boards.

    On entry, `columns` holds the wanted columns. A move's `scenarios` are made in this many equal
    `blocks`, which are independent, and each stratified by itself. Unless it `merges`, each outcome
    keeps the board of its own number, as it lies, and its link only says whether the game is over.
    """
    strata = scenarios // blocks
    forks_from = (min(len(packed), _CHUNK) + LANES) * SIZE  # each move has a record before them
    room = forks_from * (scenarios + 1) + LANES
    records, notes = np.empty((room, RECORD), np.uint64), np.empty(NOTES, np.uint64)
    active, waiting = np.empty(room, np.int32), np.empty(forks_from + LANES, np.int32)
    outcomes = 0
    for base in range(0, len(packed), _CHUNK):
        count = min(_CHUNK, len(packed) - base)
        due = _begin(packed, base, count, columns, forked, records, active)
        forks = settle_until_reveal(records, active, due, scenarios, waiting)
        pad(waiting, forks)
        due = int64(0)
        for block in range(blocks):
            for index in range(forks):
                slot = uint64(waiting[index])
                row = uint64(base) + slot // uint64(SIZE)
                forked[row, slot % uint64(SIZE)] = 1
                records[slot, KEY] = int64(keys[row]) + block * _BLOCK_FACTOR & 0xFFFFFFFF
            at = forks_from + block * strata
            for lane in range(0, forks, LANES):
                due = fork(records, waiting, lane, forks, at, strata, scenarios, notes, active, due)
        settle_stratified(records, active, due, strata, waiting)

        # Outcomes are the unforked moves in order, then the forks.
        listed = int64(0)
        for node in range(count):
            row = uint64(base + node)
            for column in range(SIZE):
                first[row, column] = outcomes + listed
                active[uint64(listed)] = node * SIZE + column
                listed += columns[row] >> column & 1 - forked[row, column]
        for index in range(forks):
            slot = uint64(waiting[index])
            row = uint64(base) + slot // uint64(SIZE)
            first[row, slot % uint64(SIZE)] = outcomes + listed + index * scenarios
        for index in range(forks * scenarios):
            active[uint64(listed + index)] = forks_from + index
        listed += forks * scenarios
        pad(active, listed)
        for start in range(0, listed, LANES):
            at = outcomes + start
            _finish(records, active, start, level_bonus, merges, at, points, links, boards)
        outcomes += listed
    return outcomes, merge(boards, links[:outcomes]) if merges else outcomes


@helper
def _begin(
    packed: np.ndarray,
    base: int,
    count: int,
    columns: np.ndarray,
    forked: np.ndarray,
    records: np.ndarray,
    active: np.ndarray,
) -> int:
    """Drop a chunk's discs in all columns, and list the records that have discs due."""
    due = 0
    for start in range(0, count, LANES):
        played = 0  # a byte of columns for each lane
        for lane in range(min(LANES, count - start)):
            row = base + start + lane
            columns[row] &= _legal_columns(packed, row)
            for column in range(SIZE):
                forked[row, column] = 0
            played |= int64(columns[row]) << 8 * lane
        for column in range(SIZE):
            slot = start * SIZE + column
            flags = _drop(packed, base + start, base + count - 1, column, records, slot)
            for lane in range(LANES):
                active[uint64(due)] = slot + lane * SIZE
                due += flags >> lane & played >> 8 * lane + column & 1
    return due
