"""Playing moves in progress (the *records* of `cascade`) to their end, wave by wave.

Every unfinished record gets one wave, then the next. Finished records leave the list, so lanes stay
full however long the longest cascade is.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drop7 import streams
from drop7.board import PLANES, Planes, occupied
from drop7.cascade import DUE, KEY, RECORD, TALLY, fall, hits, next_due, raise_hidden, reveal, score
from drop7.lanes import LANES, Lanes, bitmask, load, store, while_loop
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

# Where revealed values come from. With NO_DRAWS, a record stops before its first reveal.
STREAM, STRATIFIED, HIDDEN, NO_DRAWS = range(4)


def _wave(
    source: int, records: Any, slots: Sequence[Any], strata: Any, inverse: Any, hidden: Any
) -> tuple[Any, Any]:
    """One wave on some records. Gives bits for the lanes that go on, and that wait for a draw."""
    offsets = [slot * RECORD for slot in slots]
    *planes, popping, tally = load_rows(records, offsets, TALLY + 1)
    hit, revealed = hits(planes, popping)
    waits = np.zeros_like(hit) != 0
    if source == NO_DRAWS:
        waits = revealed != 0
        hit, popping = np.where(waits, 0, hit), np.where(waits, 0, popping)
        revealed = np.zeros_like(hit)
    values = [(planes[0] | hit) & ~revealed, planes[1], planes[2]]
    under: list[Lanes] = []
    if source == HIDDEN:
        *under, next_row = load_rows(hidden, [slot * PLANES for slot in slots], PLANES)
        values = [shown | covered & revealed for shown, covered in zip(values, under, strict=True)]
        under = [covered & ~revealed for covered in under]
    elif source != NO_DRAWS:
        context = load_rows(records, [offset + KEY for offset in offsets], 2)
        values = reveal(values, revealed, tally, _draw(source, context, strata, inverse))
    fallen = fall([*values, planes[3] & ~revealed, *under], popping)
    record, rose = next_due(fallen[:PLANES], occupied(fallen), score(tally, popping, revealed))
    store_rows(records, offsets, record)
    if source == HIDDEN:
        under = raise_hidden(fallen[PLANES:], next_row, rose)
        store_rows(hidden, [slot * PLANES for slot in slots], [*under, next_row])
    return bitmask((record[DUE] != 0) & ~waits), bitmask(waits)


def _draw(source: int, context: Planes, strata: Any, inverse: Any) -> Callable[[Lanes], Lanes]:
    key, scenario = (word.astype(np.uint32) for word in context)
    if source == STREAM:
        return lambda ordinal: streams.game_reveal(key, ordinal)
    events_before = (context[0] >> 32).astype(np.uint32)
    return lambda ordinal: streams.stratified(
        key, events_before + ordinal, scenario, strata, inverse
    )


def add_flagged(slots: Sequence[Any], flags: Any, target: Any, count: Any) -> Any:
    """Append the `slots` whose bit is set in `flags` to `target[:count]`; return the new count."""
    for lane, slot in enumerate(slots):
        store(target, count, slot.astype(np.int32))
        count = count + (flags >> lane & 1)
    return count


def _pad(slots: Any, count: Any) -> None:
    """Fill the spare lanes with the last record, which only writes the same result twice."""
    last = load(slots, np.maximum(count - 1, 0))
    for lane in range(LANES):
        store(slots, count + lane, last)


def _settler(source: int) -> Any:
    @program(returns=np.int64)
    def settle(records: Any, active: Any, count: Any, strata: Any, other: Any) -> Any:
        """Finish the moves of records `active[:count]`. Lists need room for `LANES` more.

        With HIDDEN, `other` holds the hidden values. With NO_DRAWS, it gets a list of the records
        that reach a reveal, and their number is returned.
        """
        slices, inverse = strata.astype(np.uint32), streams.inverse_of(strata)

        def sweep(count: Any, waiting: Any) -> list[Any]:
            def advance(start: Any, kept: Any, waiting: Any) -> list[Any]:
                slots = [load(active, start + lane).astype(np.int64) for lane in range(LANES)]
                goes_on, waits = _wave(source, records, slots, slices, inverse, other)
                real = (1 << np.minimum(count - start, LANES)) - 1
                if source == NO_DRAWS:
                    waiting = add_flagged(slots, waits & real, other, waiting)
                return [start + LANES, add_flagged(slots, goes_on & real, active, kept), waiting]

            _pad(active, count)
            zero = np.int64(0)
            return while_loop(lambda start, *_: start < count, advance, zero, zero, waiting)[1:]

        return while_loop(lambda count, _: count > 0, sweep, count, np.int64(0))[1]

    return settle


pad = program()(_pad)
settle_stream, settle_stratified, settle_hidden, settle_until_reveal = map(_settler, range(4))
