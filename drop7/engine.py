"""The compiled engine: `step` plays one move in each position of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import int64, uint64
from numpy.typing import ArrayLike

from drop7.bits import first_bit
from drop7.board import PLANES, join, occupied
from drop7.cascade import (
    BOARD_CLEARS,
    CLEARS,
    COUNTDOWN,
    DUE,
    KEY,
    RECORD,
    REVEALS,
    SCENARIO,
    TALLY,
    WAVES,
    drop,
    raise_hidden,
    result,
)
from drop7.compiling import kernel
from drop7.draws import Draws
from drop7.errors import IllegalMove
from drop7.lanes import LANES, Lanes, bitmask, load, store, when
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, SIZE, Rules
from drop7.settling import HIDDEN, STRATIFIED, settle_hidden, settle_stratified, settle_stream
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows, store_rows

_CHUNK = 256  # records in progress at once: they stay in the first-level cache


@dataclass(frozen=True, eq=False)
class Step:
    """The transition that one move made, for each position of a batch.

    Attributes:
        positions: The positions after the move. A finished game's is its last board.
        points: int64[position]: what the move scored.
        over: bool[position]: whether it ended the game.
        tallies: uint64[position]: the packed counts that the properties read; see `cascade`.
        hidden: The input of the next `hidden_draws`, if this move's draws were of that kind.
    """

    positions: Positions
    points: np.ndarray
    over: np.ndarray
    tallies: np.ndarray
    hidden: np.ndarray

    def _byte(self, first_bit: int) -> np.ndarray:
        return self.tallies.view(np.uint8)[first_bit // 8 :: 8]

    @property
    def waves(self) -> np.ndarray:
        """uint8[position]: how many waves of discs popped."""
        return self._byte(WAVES)

    @property
    def clears(self) -> np.ndarray:
        """uint8[position]: how many numbered discs popped."""
        return self._byte(CLEARS)

    @property
    def reveals(self) -> np.ndarray:
        """uint8[position]: how many gray discs turned into numbers."""
        return self._byte(REVEALS)

    @property
    def board_clears(self) -> np.ndarray:
        """uint8[position]: how many times the board was emptied."""
        return self._byte(BOARD_CLEARS)

    @property
    def rose(self) -> np.ndarray:
        """bool[position]: whether a new row of gray discs rose."""
        return self._byte(COUNTDOWN) == DROPS_PER_RISE


def step(positions: Positions, columns: ArrayLike, draws: Draws, rules: Rules) -> Step:
    """Drop each position's disc in a column, and play the move to its end.

    Args:
        positions: The batch. It is not changed.
        columns: A column from 0 to 6 for each position.
        draws: The next discs, and the source of revealed values.
        rules: Gives the level bonus.

    Raises:
        IllegalMove: A column is full or off the board.
    """
    columns = np.asarray(columns)
    packed, hidden = positions.packed, draws.hidden
    total = len(packed)
    if columns.shape != (total,) or (total and columns.dtype.kind not in "iu"):
        raise IllegalMove(
            f"{total} positions need as many whole-number columns, "
            f"not {columns.dtype} of shape {columns.shape}"
        )
    if len(draws.next_discs) != total:
        raise ValueError(f"{len(draws.next_discs)} draws for {total} positions")
    # As bytes, columns off the board, negative ones included, are SIZE or more.
    if columns.itemsize == 1:
        octets = np.ascontiguousarray(columns).view(np.uint8)
    else:
        octets = np.minimum(columns.view(f"u{columns.itemsize}"), SIZE).astype(np.uint8)
    if draws.source == HIDDEN:
        hidden = hidden.copy()
    after, points = np.empty((total, PLANES), np.uint64), np.empty(total, np.int64)
    over, tallies = np.empty(total, np.uint8), np.empty(total, np.uint64)
    kind = draws.source, draws.strata, draws.events_before, rules.level_bonus
    drawn = draws.next_discs, draws.keys, draws.scenarios, hidden
    if (row := _step(packed, octets, *kind, *drawn, after, points, over, tallies)) >= 0:
        raise IllegalMove(f"column {columns[row]} cannot be played on {positions[row]}", row)
    return Step(Positions(after), points, over.view(bool), tallies, hidden)


def _gathered(array: Any, rows: Sequence[Any]) -> Lanes:
    return np.concatenate([load(array, row, 1) for row in rows])


@program(returns=np.int64)
def _drop(packed: Any, columns: Any, start: Any, last: Any, records: Any, slot: Any) -> Any:
    """Begin records. Gives a bit for each that has discs due and, 32 bits up, for each illegal."""
    rows = lane_rows(start, last)
    words = load_rows(packed, [row * PLANES for row in rows], PLANES)
    column = np.minimum(_gathered(columns, rows), SIZE).astype(np.uint64)
    illegal = (occupied(words) | 1 << SIZE) >> column & 1 != 0
    record = drop(words, column)
    store_rows(records, [(slot + lane) * RECORD for lane in range(LANES)], record)
    return bitmask(record[DUE] != 0) | bitmask(illegal) << 32


@program()
def _raise_hidden(hidden: Any, row: Any, tally: Any) -> None:
    *under, next_row = (load(hidden, row * PLANES + word) for word in range(PLANES))
    rose = tally >> COUNTDOWN & 0xFF == DROPS_PER_RISE
    for word, plane in enumerate(raise_hidden(under, next_row, rose)):
        store(hidden, row * PLANES + word, plane)


@program()
def _finish(
    records: Any,
    first: Any,
    discs: Any,
    start: Any,
    last: Any,
    bonus: Any,
    after: Any,
    points: Any,
    over: Any,
    tallies: Any,
) -> None:
    """Write out the positions, points and flags of finished records. Record 0 is row `first`."""
    rows = lane_rows(start, last)
    *planes, _, tally = load_rows(records, [(row - first) * RECORD for row in rows], TALLY + 1)
    scored, countdown, ended = result(planes, tally, bonus.astype(np.uint64))
    position = join(planes, _gathered(discs, rows).astype(np.uint64), countdown)
    store_rows(after, [row * PLANES for row in rows], position)
    figures = (points, scored.view(np.int64)), (over, ended.astype(np.uint8)), (tallies, tally)

    def store_vectors() -> list[Lanes]:
        for array, figure in figures:
            store(array, start, figure)
        return []

    def store_lanes() -> list[Lanes]:
        for array, figure in figures:
            for lane, row in enumerate(rows):
                store(array, row, figure[[lane]])
        return []

    when(start + LANES <= last, store_vectors)
    when(start + LANES > last, store_lanes)


@kernel
def _step(
    packed: np.ndarray,
    columns: np.ndarray,
    source: int,
    strata: int,
    events_before: int,
    level_bonus: int,
    next_discs: np.ndarray,
    keys: np.ndarray,
    scenarios: np.ndarray,
    hidden: np.ndarray,
    after: np.ndarray,
    points: np.ndarray,
    over: np.ndarray,
    tallies: np.ndarray,
) -> int:
    """Do the work of `step` in the last four arrays. Return the first illegal row, or -1."""
    records = np.empty((_CHUNK, RECORD), np.uint64)
    active, last = np.empty(_CHUNK + LANES, np.int32), len(packed) - 1
    for first in range(0, len(packed), _CHUNK):
        count, due = min(_CHUNK, len(packed) - first), int64(0)
        for slot in range(0, count, LANES):
            flags = _drop(packed, columns, first + slot, last, records, slot)
            if flags >> 32:
                return first + slot + first_bit(flags >> 32)
            flags &= (1 << min(count - slot, LANES)) - 1
            for lane in range(LANES):
                active[uint64(due)] = slot + lane
                due += flags >> lane & 1
        if source == HIDDEN:  # a quiet drop may already have brought the rise
            for slot in range(count):
                _raise_hidden(hidden, first + slot, records[slot, TALLY])
            settle_hidden(records, active, due, strata, hidden[first:])
        else:
            for index in range(due):
                record, row = np.uint32(active[index]), uint64(first + active[index])
                records[record, KEY] = int64(keys[row]) | events_before << 32
                records[record, SCENARIO] = scenarios[row] if source == STRATIFIED else 0
            if source == STRATIFIED:
                settle_stratified(records, active, due, strata, active)
            else:
                settle_stream(records, active, due, strata, active)
        for start in range(first, first + count, LANES):
            _finish(
                records, first, next_discs, start, last, level_bonus, after, points, over, tallies
            )
    return -1
