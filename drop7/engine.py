"""One move in each position of a batch."""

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
from drop7.lanes import LANES, Lanes, bitmask, load, store
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, SIZE, Rules
from drop7.settling import HIDDEN, STRATIFIED, settle
from drop7.tracing import program
from drop7.transposing import lane_rows, load_rows, store_rows

BLOCK = 256  # records in progress at once: they stay in the first-level cache


@dataclass(frozen=True, eq=False)
class Step:
    """What each move led to. A finished game's position is its last board."""

    positions: Positions
    points: np.ndarray  # int64
    over: np.ndarray  # bool
    tallies: np.ndarray  # uint64, as in `cascade`
    hidden: np.ndarray  # for the next `hidden_draws`, if this move's draws were of that kind

    def _byte(self, first_bit: int) -> np.ndarray:
        return self.tallies.view(np.uint8)[first_bit // 8 :: 8]

    @property
    def waves(self) -> np.ndarray:
        return self._byte(WAVES)

    @property
    def clears(self) -> np.ndarray:
        return self._byte(CLEARS)

    @property
    def reveals(self) -> np.ndarray:
        return self._byte(REVEALS)

    @property
    def board_clears(self) -> np.ndarray:
        return self._byte(BOARD_CLEARS)

    @property
    def rose(self) -> np.ndarray:
        return self._byte(COUNTDOWN) == DROPS_PER_RISE


def step(positions: Positions, columns: ArrayLike, draws: Draws, rules: Rules) -> Step:
    """Raises `IllegalMove` if any column is full or off the board."""
    columns = np.asarray(columns)
    if columns.shape != (len(positions),) or (columns.size and columns.dtype.kind not in "iu"):
        raise IllegalMove(
            f"{len(positions)} positions need as many whole-number columns, "
            f"not {columns.dtype} of shape {columns.shape}"
        )
    if len(draws.next_discs) != len(positions):
        raise ValueError(f"{len(draws.next_discs)} draws for {len(positions)} positions")
    total, hidden = len(positions), draws.hidden.copy()
    after = np.empty((total + LANES, PLANES), np.uint64)
    points, tallies, over = figures = np.empty((3, total + LANES), np.uint64)
    # Any column off the board, a negative one included, becomes SIZE.
    clipped = np.minimum(columns.view(f"u{columns.itemsize}"), SIZE).astype(np.uint8, copy=False)
    kind = draws.source, draws.strata, draws.events_before, rules.level_bonus
    drawn = draws.next_discs, draws.keys, draws.scenarios, hidden
    if (row := _step(positions.packed, clipped, kind, drawn, after, figures)) >= 0:
        raise IllegalMove(f"column {columns[row]} cannot be played on {positions[row]}", row)
    ended = over[:total].view(bool)[::8]
    return Step(
        Positions(after[:total]), points[:total].view(np.int64), ended, tallies[:total], hidden
    )


def _gathered(array: Any, rows: Sequence[Any]) -> Lanes:
    return np.concatenate([load(array, row, 1) for row in rows]).astype(np.uint64)


@program(returns=np.int64)
def _drop(packed: Any, columns: Any, start: Any, last: Any, records: Any, slot: Any) -> Any:
    """Begin records. Gives a bit for each that has discs due and, 32 bits up, for each illegal."""
    rows = lane_rows(start, last)
    words, column = (
        load_rows(packed, [row * PLANES for row in rows], PLANES),
        _gathered(columns, rows),
    )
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
    slot: Any,
    discs: Any,
    start: Any,
    last: Any,
    bonus: Any,
    after: Any,
    figures: Any,
    stride: Any,
) -> None:
    offsets = [(slot + lane) * RECORD for lane in range(LANES)]
    *planes, _, tally = load_rows(records, offsets, TALLY + 1)
    points, countdown, over = result(planes, tally, bonus.astype(np.uint64))
    position = join(planes, _gathered(discs, lane_rows(start, last)), countdown)
    store_rows(after, [(start + lane) * PLANES for lane in range(LANES)], position)
    for index, figure in enumerate((points, tally, over.astype(np.uint64))):
        store(figures, stride * index + start, figure)


@kernel
def _step(
    packed: np.ndarray,
    columns: np.ndarray,
    kind: Any,
    drawn: Any,
    after: np.ndarray,
    figures: np.ndarray,
) -> int:
    """Fills the last two arrays, which have spare room. Gives the first illegal row, or -1."""
    source, strata, events_before, level_bonus = kind
    next_discs, keys, scenarios, hidden = drawn
    records = np.empty((BLOCK, RECORD), np.uint64)
    active, last = np.empty(BLOCK + LANES, np.int32), len(packed) - 1
    for first in range(0, len(packed), BLOCK):
        count, due = min(BLOCK, len(packed) - first), int64(0)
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
        else:
            for index in range(due):
                record, row = np.uint32(active[index]), uint64(first + active[index])
                records[record, KEY] = int64(keys[row]) | events_before << 32
                records[record, SCENARIO] = scenarios[row] if source == STRATIFIED else 0
        settle(records, active, due, source, strata, hidden[first:], active)
        for slot in range(0, count, LANES):
            room = figures.shape[1]
            _finish(
                records, slot, next_discs, first + slot, last, level_bonus, after, figures, room
            )
    return -1
