"""One move in each position of a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drop7.board import PLANES, join
from drop7.cascade import (
    BOARD_CLEARS,
    CLEARS,
    COUNTDOWN,
    DUE,
    HIDDEN,
    KEY,
    LANES,
    RECORD,
    REVEALS,
    SCENARIO,
    STRATIFIED,
    TALLY,
    WAVES,
    drop,
    raise_hidden,
    result,
    settle,
)
from drop7.compiling import kernel
from drop7.draws import Draws
from drop7.errors import IllegalMove
from drop7.lanes import bitmask, load, store
from drop7.positions import Positions
from drop7.rules import DROPS_PER_RISE, SIZE, Rules
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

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
    hidden = draws.hidden.copy()
    illegal, packed, points, over, tallies = _step(
        positions.packed,
        columns.astype(np.uint64),
        (draws.source, draws.strata, draws.events_before),
        (draws.next_discs, draws.keys, draws.scenarios, hidden),
        rules.level_bonus,
    )
    if illegal >= 0:
        message = f"column {columns[illegal]} cannot be played on {positions[illegal]}"
        raise IllegalMove(message, illegal)
    return Step(Positions(packed), points, over, tallies, hidden)


@program(returns=np.int64)
def _drop(records: Any, start: Any) -> Any:
    """Begin records that hold a packed position and then a column. Says which have discs due."""
    offsets = [(start + lane) * RECORD for lane in range(LANES)]
    *words, column, _ = load_rows(records, offsets, TALLY + 1)
    record = drop(words, column)
    store_rows(records, offsets, record)
    return bitmask(record[DUE] != 0)


@program()
def _raise_hidden(hidden: Any, row: Any, tally: Any) -> None:
    *under, next_row = (load(hidden, row * PLANES + word) for word in range(PLANES))
    rose = tally >> COUNTDOWN & 0xFF == DROPS_PER_RISE
    for word, plane in enumerate(raise_hidden(under, next_row, rose)):
        store(hidden, row * PLANES + word, plane)


@program(returns=np.int64)
def _finish(records: Any, slot: Any, disc: Any, level_bonus: Any, packed: Any, row: Any) -> Any:
    """Write the next position. Returns twice the points, plus 1 if the game is over."""
    planes = [load(records, slot * RECORD + word) for word in range(PLANES)]
    tally = load(records, slot * RECORD + TALLY)
    points, countdown, over = result(planes, tally, level_bonus.astype(np.uint64))
    for word, value in enumerate(join(planes, disc.astype(np.uint64), countdown)):
        store(packed, row * PLANES + word, value)
    return points * 2 + over.astype(np.uint64)


@kernel
def _step(packed: np.ndarray, columns: np.ndarray, kind: Any, drawn: Any, level_bonus: int) -> Any:
    source, strata, events_before = kind
    next_discs, keys, scenarios, hidden = drawn
    total = len(packed)
    after = np.empty_like(packed)
    points, over = np.empty(total, np.int64), np.empty(total, np.bool_)
    tallies = np.empty(total, np.uint64)
    records = np.zeros((min(total, BLOCK) + LANES, RECORD), np.uint64)
    active = np.empty(BLOCK + 2 * LANES, np.int32)
    for first in range(0, total, BLOCK):
        count = min(BLOCK, total - first)
        for slot in range(count):
            row = np.uint64(first + slot)
            filled = np.uint64(0)
            for word in range(PLANES):
                records[slot, word] = packed[row, word]
                filled |= packed[row, word]
            if columns[row] >= np.uint64(SIZE) or filled >> columns[row] & np.uint64(1):
                return first + slot, after, points, over, tallies
            records[slot, DUE] = columns[row]
            if source != HIDDEN:
                records[slot, KEY] = np.int64(keys[row]) | events_before << 32
            if source == STRATIFIED:
                records[slot, SCENARIO] = scenarios[row]
        records[count : count + LANES, DUE] = 0  # spare lanes must not shift by a wild amount
        due = 0
        for start in range(0, count, LANES):
            flags = _drop(records, start) & (1 << min(count - start, LANES)) - 1
            for lane in range(LANES):
                active[np.uint64(due)] = start + lane
                due += flags >> lane & 1
        if source == HIDDEN:  # a quiet drop may already have brought the rise
            for slot in range(count):
                _raise_hidden(hidden, first + slot, records[slot, TALLY])
        settle(records, active, due, source, strata, hidden[first:], active)
        for slot in range(count):
            row = np.uint64(first + slot)
            ending = _finish(records, slot, next_discs[row], level_bonus, after, first + slot)
            points[row], over[row], tallies[row] = ending >> 1, ending & 1, records[slot, TALLY]
    return -1, after, points, over, tallies
