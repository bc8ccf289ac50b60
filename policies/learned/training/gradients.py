"""The gradient of the squared error, and Adam's step, in float32.

Weights are one flat vector: the table, then rows of `width` (E, O, skips), then rows of HIDDEN
(bias, heads, offsets). There are eight skips, heads and offsets. The first of each always counts.
The others add what is special to one next disc, which takes the luck of that disc out of the error.

A step has two halves, and cores can share each. `find_slopes` is split by samples, which do not
affect one another. `add_gradient` and `adam_step` are split by *blocks* of weights. So each weight
has one owner, which adds its terms in the samples' order, and no rounding depends on the split.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from drop7.compiling import helper, kernel
from drop7.lanes import LANES, Lanes, for_range, lane_sum, load, store
from drop7.rules import SIZE
from drop7.tracing import program
from policies.learned.features import WORDS, write_codes
from policies.learned.first_layer import BOARD_BYTES, LIST, apply_list, list_entries, row_of
from policies.learned.network import aligned
from policies.learned.shape import CLIP, HIDDEN, ROWS, TABLE_SCALE, UNITS_AT_ONCE

HEADS = SIZE + 1
WIDE_ROWS = ROWS + 2 * HIDDEN + HEADS
NARROW_ROWS = HEADS + 2
_RUN = 32  # floats at a time
_GROUP_FLOATS = 1 << 17  # slopes that are added to the table together, and so fit in the cache
_HIGHEST = 32767.0
# Rows of `width` in a block. The narrow rows are the last block, and part p of n owns every nth.
_BLOCK = 8
_BLOCKS = WIDE_ROWS // _BLOCK + 1
# A sample's `upper`: the slopes by the rows of E and of O, the slopes by a head, and its error.
_HEAD_SLOPES, _ERROR = 2 * HIDDEN, 3 * HIDDEN


class Slopes(NamedTuple):
    """What the first half of a step leaves for the second, in a row for each sample.

    Attributes:
        lists: uint32[sample, LIST]: the table's rows that it reads, as `list_entries` has them.
        lengths: int64[sample]: how many entries that list has.
        mixed: float32[sample, 2 * width]: a + b, and a - b.
        sums: float32[sample, 2 * width]: the slopes by the sums that are clipped to a and to b.
        upper: float32[sample, 3 * HIDDEN + 1]: the slopes above the first layer, and the error.
    """

    lists: np.ndarray
    lengths: np.ndarray
    mixed: np.ndarray
    sums: np.ndarray
    upper: np.ndarray

    @classmethod
    def empty(cls, samples: int, width: int) -> "Slopes":
        """Make room for this many `samples`, in a network of this `width`."""
        lists, lengths = np.empty((samples, LIST), np.uint32), np.empty(samples, np.int64)
        sizes = 2 * width, 2 * width, _ERROR + 1
        return cls(lists, lengths, *(aligned(np.empty((samples, n), np.float32)) for n in sizes))


@program()
def _dot(a: Any, a_first: Any, b: Any, b_first: Any, length: Any, result: Any, index: Any) -> None:
    def add(at: Any, total: Lanes) -> list[Lanes]:
        return [total + load(a, a_first + at, _RUN) * load(b, b_first + at, _RUN)]

    store(result, index, lane_sum(*for_range(length, _RUN, add, np.zeros(_RUN, np.float32))))


@program()
def _add_scaled(a: Any, a_first: Any, b: Any, b_first: Any, length: Any, factor: Any) -> None:
    def add(at: Any) -> None:
        store(a, a_first + at, load(a, a_first + at, _RUN) + load(b, b_first + at, _RUN) * factor)

    for_range(length, _RUN, add)


@program()
def _activate(sums: Any, width: Any, mixed: Any) -> None:
    def some_units(first: Any) -> None:
        a, b = (
            np.minimum(np.maximum(load(sums, side * width + first, _RUN), 0), CLIP)
            for side in (0, 1)
        )
        store(mixed, first, (a + b).astype(np.float32) * (1 / TABLE_SCALE))
        store(mixed, width + first, (a - b).astype(np.float32) * (1 / TABLE_SCALE))

    for_range(width, _RUN, some_units)


@program()
def _back_to_sums(sums: Any, width: Any, slopes: Any, passed: Any) -> None:
    """From the `slopes` by a + b and a - b to those by the sums. It leaves `slopes` at 0."""

    def some_units(first: Any) -> None:
        even, odd = (load(slopes, side * width + first, _RUN) for side in (0, 1))
        for side, slope in enumerate((even + odd, even - odd)):
            at = side * width + first
            total = load(sums, at, _RUN)
            store(passed, at, np.where((total > 0) & (total < CLIP), slope, 0))
            store(slopes, at, np.zeros_like(slope))

    for_range(width, _RUN, some_units)


@helper
def _upper_slopes(
    weights: np.ndarray,
    width: int,
    disc: int,
    target: np.float32,
    mixed: np.ndarray,
    slopes: np.ndarray,
    upper: np.ndarray,
) -> None:
    """Forward and back for one sample. It fills `upper`, and adds the `slopes` by `mixed`."""
    dense, skips, bias = ROWS * width, (ROWS + 2 * HIDDEN) * width, WIDE_ROWS * width
    heads, offsets, zero = bias + HIDDEN, bias + (HEADS + 1) * HIDDEN, np.float32(0)
    dots = upper  # each is used before a slope takes its place
    for row in range(2 * HIDDEN):
        _dot(weights, dense + row * width, mixed, row // HIDDEN * width, width, dots, row)
    error = -target
    for head in (0, disc):
        _dot(weights, skips + head * width, mixed, 0, width, dots, 2 * HIDDEN)
        error += dots[2 * HIDDEN] + weights[offsets + head]
    for unit in range(HIDDEN):
        even, odd = dots[unit] + weights[bias + unit], dots[HIDDEN + unit]
        dots[unit], dots[HIDDEN + unit] = max(even + odd, zero), max(even - odd, zero)
        weight = weights[heads + unit] + weights[heads + disc * HIDDEN + unit]
        error += weight * (dots[unit] + dots[HIDDEN + unit])

    upper[_ERROR] = error
    for head in (0, disc):
        _add_scaled(slopes, 0, weights, skips + head * width, width, error)
    for unit in range(HIDDEN):
        slope = error * (weights[heads + unit] + weights[heads + disc * HIDDEN + unit])
        plus, minus = dots[unit], dots[HIDDEN + unit]
        upper[_HEAD_SLOPES + unit] = error * (plus + minus)
        plus, minus = slope if plus > 0 else zero, slope if minus > 0 else zero
        for side, passed in enumerate((plus + minus, plus - minus)):
            row = side * HIDDEN + unit
            upper[row] = passed
            if passed != 0:
                _add_scaled(slopes, side * width, weights, dense + row * width, width, passed)


@program()
def _sum_rows(table: Any, width: Any, entries: Any, sums: Any) -> None:
    """Fill `sums`, int16[2 * width], for one board and for its mirror image."""

    def some_units(start: Any) -> None:
        def weights(row: Any) -> Lanes:
            return load(table, row * width + start, UNITS_AT_ONCE)

        zeros = np.zeros((2, UNITS_AT_ONCE), np.int16)
        _, *totals = apply_list(np.add, weights, entries, np.int64(0), *zeros)
        for side, total in enumerate(totals):
            store(sums, side * width + start, total)

    for_range(width, UNITS_AT_ONCE, some_units)


@kernel
def find_slopes(
    packed: np.ndarray,
    discs: np.ndarray,
    targets: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    found: Slopes,
    part: int,
    parts: int,
) -> None:
    """Fill in `found` for one `part` of the samples, for half of each one's squared error.

    The first layer is read from `table`, the rounded weights, as in play. Discs are 1 to 7.
    """
    total, width = len(packed), table.shape[1]
    codes, scratch = np.empty(LANES * WORDS, np.uint64), np.empty((2, LIST), np.uint16)
    sums, slopes = np.empty(2 * width, np.int16), np.zeros(2 * width, np.float32)
    octets, first = codes.view(np.uint8), total * part // parts
    for row in range(first, total * (part + 1) // parts):
        lane = (row - first) % LANES
        if lane == 0:
            write_codes(packed, row, total - 1, codes, np.int64(0))
        lists, mixed, disc = found.lists[row], found.mixed[row], np.int64(discs[row])
        found.lengths[row] = list_entries(octets[lane * BOARD_BYTES :], 1, scratch, lists) - 1
        _sum_rows(table, width, lists, sums)
        _activate(sums, width, mixed)
        _upper_slopes(weights, width, disc, targets[row], mixed, slopes, found.upper[row])
        _back_to_sums(sums, width, slopes, found.sums[row])


_row_of = helper(row_of)


@helper
def _by_row(found: Slopes, first: int, last: int, ends: np.ndarray, readers: np.ndarray) -> None:
    """Group the reads of samples `first` to `last` by the table's row, keeping their order.

    A *reader* is 2 * sample for a sample's board, and 1 more for its mirror image. Those of a row
    end before `readers[ends[row]]`. The gradient is too large for the cache, so it pays to visit
    each of its rows once for all of them.
    """
    for row in range(ROWS):
        ends[row] = 0
    for sample in range(first, last):
        for entry in found.lists[sample, : found.lengths[sample]]:
            for side in range(2):
                ends[uint64(_row_of(entry, side))] += 1
    total = 0
    for row in range(ROWS):
        ends[row], total = total, total + ends[row]
    for sample in range(first, last):
        for entry in found.lists[sample, : found.lengths[sample]]:
            for side in range(2):
                row = uint64(_row_of(entry, side))
                readers[uint64(ends[row])] = 2 * sample + side
                ends[row] += 1


@program()
def _add_to_row(
    gradient: Any, width: Any, row: Any, readers: Any, first: Any, count: Any, slopes: Any
) -> None:
    """Add to a `row` of the table the `slopes` of its `count` `readers`, from `first` on."""

    def some_units(at: Any) -> None:
        def add(index: Any, total: Lanes) -> list[Lanes]:
            reader = load(readers, first + index).astype(np.int64)
            return [total + load(slopes, reader * width + at, UNITS_AT_ONCE)]

        place = row * width + at
        store(gradient, place, *for_range(count, 1, add, load(gradient, place, UNITS_AT_ONCE)))

    for_range(width, UNITS_AT_ONCE, some_units)


@helper
def _add_above(
    gradient: np.ndarray,
    width: int,
    owned: np.ndarray,
    disc: int,
    mixed: np.ndarray,
    upper: np.ndarray,
) -> None:
    """Add a sample's terms to the `owned` blocks above the first layer."""
    skips, bias = ROWS + 2 * HIDDEN, WIDE_ROWS * width
    heads, offsets = bias + HIDDEN, bias + (HEADS + 1) * HIDDEN
    for row in range(2 * HIDDEN):
        if owned[(ROWS + row) // _BLOCK] and upper[row] != 0:
            side = row // HIDDEN * width
            _add_scaled(gradient, (ROWS + row) * width, mixed, side, width, upper[row])
    for head in (0, disc):
        if owned[(skips + head) // _BLOCK]:
            _add_scaled(gradient, (skips + head) * width, mixed, 0, width, upper[_ERROR])
    if owned[_BLOCKS - 1]:
        for unit in range(HIDDEN):
            gradient[bias + unit] += upper[unit]
        for head in (0, disc):
            gradient[offsets + head] += upper[_ERROR]
            for unit in range(HIDDEN):
                gradient[heads + head * HIDDEN + unit] += upper[_HEAD_SLOPES + unit]


@kernel
def add_gradient(
    discs: np.ndarray, found: Slopes, gradient: np.ndarray, squares: float, part: int, parts: int
) -> float:
    """Add what was `found` to one `part` of the `gradient`. Give `squares` plus the errors' own."""
    total, width = len(discs), found.sums.shape[1] // 2
    group = _GROUP_FLOATS // (2 * width)
    ends, readers = np.empty(ROWS, np.int32), np.empty(2 * group * LIST, np.int32)
    owned = np.zeros(_BLOCKS, np.int64)
    for block in range(part, _BLOCKS, parts):
        owned[block] = 1
    for first in range(0, total, group):
        _by_row(found, first, min(first + group, total), ends, readers)
        for row in range(1, ROWS):  # no sample reads row 0
            start = np.int64(ends[row - 1])
            if owned[row // _BLOCK] and ends[row] > start:
                _add_to_row(gradient, width, row, readers, start, ends[row] - start, found.sums)
    for row in range(total):
        upper = found.upper[row]
        _add_above(gradient, width, owned, np.int64(discs[row]), found.mixed[row], upper)
        squares += upper[_ERROR] * upper[_ERROR]
    return squares


@program()
def _adam(
    weights: Any, gradient: Any, moments: Any, size: Any, at: Any, factors: Any, rounded: Any
) -> None:
    per_sample, rate, kept, first_decay, second_decay, epsilon = (
        load(factors, index) for index in range(6)
    )
    slope = load(gradient, at, HIDDEN) * per_sample
    # A moment that is left to decay would end in subnormal numbers, which are very slow.
    first = load(moments, at, HIDDEN) * first_decay + (slope * (1 - first_decay) + 1e-20)
    second = load(moments, size + at, HIDDEN) * second_decay
    second = second + (slope * slope * (1 - second_decay) + 1e-24)
    moved = load(weights, at, HIDDEN) * kept - first * rate / (np.sqrt(second) + epsilon)
    store(gradient, at, np.zeros_like(slope))
    store(moments, at, first)
    store(moments, size + at, second)
    store(weights, at, moved)
    scaled = np.minimum(np.maximum(moved * TABLE_SCALE, -_HIGHEST), _HIGHEST)
    scaled = scaled + np.where(scaled < 0, np.float32(-0.5), 0.5)
    store(rounded, at, scaled.astype(np.int32).astype(np.int16))


@kernel
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    factors: np.ndarray,
    rounded: np.ndarray,
    part: int,
    parts: int,
) -> None:
    """Move one `part` of the weights, round it into `rounded`, and set its `gradient` to 0."""
    size = len(weights)
    block = size // WIDE_ROWS * _BLOCK
    for first in range(part * block, size, parts * block):
        for at in range(first, min(first + block, size), HIDDEN):
            _adam(weights, gradient, moments, size, at, factors, rounded)
