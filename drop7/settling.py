"""Running records to the end of their move.

Every unfinished record gets one wave, then the next. Finished records leave the list, so lanes stay
full however long the longest cascade is.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from drop7 import streams
from drop7.board import PLANES, Planes
from drop7.cascade import DUE, KEY, RECORD, TALLY, fall, hits, next_due, raise_hidden, reveal, score
from drop7.compiling import helper
from drop7.lanes import LANES, Lanes, bitmask, load
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

# Where revealed values come from. With NO_DRAWS, a record stops before its first reveal.
STREAM, STRATIFIED, HIDDEN, NO_DRAWS = range(4)


def _wave(source: int) -> Any:
    """One wave on the records that `active[start:]` names, with reveals from this source.

    Its result has a bit for each lane that goes on and, 32 bits up, for each that waits for a draw.
    """

    @program(returns=np.int64)
    def wave(records: Any, active: Any, start: Any, strata: Any, inverse: Any, hidden: Any) -> Any:
        slots = [load(active, start + lane).astype(np.int64) for lane in range(LANES)]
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
            values = [
                shown | covered & revealed for shown, covered in zip(values, under, strict=True)
            ]
            under = [covered & ~revealed for covered in under]
        elif source != NO_DRAWS:
            context = load_rows(records, [offset + KEY for offset in offsets], 2)
            values = reveal(values, revealed, tally, _draw(source, context, strata, inverse))
        fallen = fall([*values, planes[3] & ~revealed, *under], popping)
        record, rose = next_due(fallen[:PLANES], score(tally, popping, revealed))
        store_rows(records, offsets, record)
        if source == HIDDEN:
            under = raise_hidden(fallen[PLANES:], next_row, rose)
            store_rows(hidden, [slot * PLANES for slot in slots], [*under, next_row])
        return bitmask((record[DUE] != 0) & ~waits) | bitmask(waits) << 32

    return wave


def _draw(source: int, context: Planes, strata: Any, inverse: Any) -> Callable[[Lanes], Lanes]:
    key, scenario = (word.astype(np.uint32) for word in context)
    if source == STREAM:
        return lambda ordinal: streams.game_reveal(key, ordinal)
    events_before = (context[0] >> 32).astype(np.uint32)
    return lambda ordinal: streams.stratified(
        key, events_before + ordinal, scenario, strata, inverse
    )


_stream_wave, _stratified_wave, _hidden_wave, _undrawn_wave = map(_wave, range(4))
_inverse_of = program(returns=np.uint32)(streams.inverse_of)


@helper
def pad(slots: np.ndarray, count: int) -> None:
    """Spare lanes repeat the last record, which only writes the same result twice."""
    for lane in range(LANES if count else 0):
        slots[count + lane] = slots[count - 1]


@helper
def settle(
    records: np.ndarray,
    active: np.ndarray,
    count: int,
    source: int,
    strata: int,
    hidden: np.ndarray,
    waiting: np.ndarray,
) -> int:
    """Finish the moves of records `active[:count]`. Both lists need room for `LANES` more.

    With NO_DRAWS, those that reach a reveal are listed in `waiting`, and their number is returned.
    """
    slices, inverse = np.uint32(strata), _inverse_of(strata)
    waits = 0
    while count:
        pad(active, count)
        kept = 0
        for start in range(0, count, LANES):
            if source == STRATIFIED:
                flags = _stratified_wave(records, active, start, slices, inverse, hidden)
            elif source == NO_DRAWS:
                flags = _undrawn_wave(records, active, start, slices, inverse, hidden)
            elif source == STREAM:
                flags = _stream_wave(records, active, start, slices, inverse, hidden)
            else:
                flags = _hidden_wave(records, active, start, slices, inverse, hidden)
            flags &= ((1 << min(count - start, LANES)) - 1) * (1 + (1 << 32))
            if source == NO_DRAWS:
                for lane in range(LANES):
                    waiting[np.uint64(waits)] = active[np.uint64(start + lane)]
                    waits += flags >> 32 + lane & 1
            for lane in range(LANES):
                active[np.uint64(kept)] = active[np.uint64(start + lane)]
                kept += flags >> lane & 1
        count = kept
    return waits
