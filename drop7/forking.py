"""Splitting a move into its scenarios, on the wave on which it first reveals a disc.

Which discs pop, crack, show and fall does not depend on the values revealed. So that is done once,
and each scenario only writes its values where the revealed discs have come to rest.
"""

from typing import Any

import numpy as np

from drop7.board import occupied
from drop7.cascade import DUE, KEY, RECORD, any_left, fall, hits, next_due, score, write_value
from drop7.lanes import LANES, Lanes, bitmask, load, store, while_loop
from drop7.rules import SIZE
from drop7.settling import add_flagged
from drop7.streams import inverse_of, stratified_event, stratified_value
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

NOTES = 2 * SIZE * SIZE * LANES  # uint64 of scratch: each reveal's cells, and its event


@program(returns=np.int64)
def fork(
    records: Any,
    waiting: Any,
    start: Any,
    forks: Any,
    first_slot: Any,
    scenarios: Any,
    stride: Any,
    notes: Any,
    active: Any,
    count: Any,
) -> Any:
    """Make one stratified set of `scenarios` records for each of `waiting[start:forks]`.

    A set starts every `stride` slots from `first_slot`. Records with more discs due are added to
    `active[:count]`, whose new length is returned.
    """
    offsets = [load(waiting, start + lane).astype(np.int64) * RECORD for lane in range(LANES)]
    *planes, popping, tally, key = load_rows(records, offsets, RECORD)[: KEY + 1]
    hit, revealed = hits(planes, popping)
    tally = score(tally, popping, revealed)
    blanked = (planes[0] | hit) & ~revealed, planes[1], planes[2], planes[3] & ~revealed
    *values, gray, shown = fall([*blanked, revealed], popping)
    filled = occupied([*values, gray]) | shown  # in every scenario
    strata = scenarios.astype(np.uint32)
    inverse = inverse_of(strata)

    def note_first(cells: Lanes, noted: Any) -> list[Lanes]:
        cell, event = cells & -cells, (noted + 1).astype(np.uint32)
        word, stratum = stratified_event(key.astype(np.uint32), event, strata, inverse)
        store(notes, 2 * noted * LANES, *fall([cell], popping))
        store(
            notes, (2 * noted + 1) * LANES, word.astype(np.uint64) | stratum.astype(np.uint64) << 32
        )
        return [cells ^ cell, noted + 1]

    _, reveals = while_loop(any_left, note_first, revealed, np.int64(0))

    def play(scenario: Any, count: Any) -> list[Any]:
        def write(index: Any, *values: Lanes) -> list[Lanes]:
            cell, event = (load(notes, (2 * index + part) * LANES, LANES) for part in (0, 1))
            word, stratum = event.astype(np.uint32), (event >> 32).astype(np.uint32)
            value = stratified_value(word, stratum, scenario.astype(np.uint32), strata, inverse)
            return [index + 1, *write_value(values, cell, value.astype(np.uint64))]

        _, *written = while_loop(lambda index, *_: index < reveals, write, np.int64(0), *values)
        record, _ = next_due([*written, gray], filled, tally)
        slots = [first_slot + (start + lane) * stride + scenario for lane in range(LANES)]
        context = [key, np.zeros_like(key) + scenario.astype(np.uint64)]
        store_rows(records, [slot * RECORD for slot in slots], record + context)
        due = bitmask(record[DUE] != 0) & (1 << np.minimum(forks - start, LANES)) - 1
        return [scenario + 1, add_flagged(slots, due, active, count)]

    return while_loop(lambda scenario, _: scenario < scenarios, play, np.int64(0), count)[1]
