"""The gradient of the squared error, and Adam's step, in float32.

Weights are one flat vector: the table, then rows of `width` (E, O, skips), then rows of HIDDEN
(bias, heads, offsets). There are eight skips, heads and offsets. The first of each always counts.
The others add what is special to one next disc, which takes the luck of that disc out of the error.
"""

from typing import Any

import numpy as np

from drop7.compiling import helper, kernel
from drop7.lanes import LANES, Lanes, for_range, lane_sum, load, store
from drop7.rules import SIZE
from drop7.tracing import program
from policies.learned.features import WORDS, write_codes
from policies.learned.first_layer import BLANK, LIST, add_rows, list_changes, rows_of
from policies.learned.shape import CLIP, HIDDEN, ROWS, TABLE_SCALE

HEADS = SIZE + 1
WIDE_ROWS = ROWS + 2 * HIDDEN + HEADS
NARROW_ROWS = HEADS + 2
_RUN = 32  # floats at a time
_HIGHEST = 32767.0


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
def _back_to_table(
    sums: Any, width: Any, slopes: Any, lists: Any, length: Any, gradient: Any
) -> None:
    """From the slopes by a + b and a - b to the listed rows. It leaves `slopes` at 0."""

    def some_units(first: Any) -> None:
        even, odd = (load(slopes, side * width + first, _RUN) for side in (0, 1))
        passed = []
        for side, slope in enumerate((even + odd, even - odd)):
            total = load(sums, side * width + first, _RUN)
            passed.append(np.where((total > 0) & (total < CLIP), slope, 0))
            store(slopes, side * width + first, np.zeros_like(slope))

        def add(index: Any) -> None:
            for row, slope in zip(rows_of(load(lists, index)), passed, strict=True):
                offset = row * width + first
                store(gradient, offset, load(gradient, offset, _RUN) + slope)

        for_range(length, 1, add)

    for_range(width, _RUN, some_units)


@helper
def _upper_layers(
    weights: np.ndarray,
    gradient: np.ndarray,
    width: int,
    disc: int,
    target: np.float32,
    mixed: np.ndarray,
    slopes: np.ndarray,
    dots: np.ndarray,
) -> np.float32:
    """Forward and back for one sample. Gives its error, and adds its slopes by `mixed`."""
    dense, skips, bias = ROWS * width, (ROWS + 2 * HIDDEN) * width, WIDE_ROWS * width
    heads, offsets, zero = bias + HIDDEN, bias + (HEADS + 1) * HIDDEN, np.float32(0)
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

    for head in (0, disc):
        gradient[offsets + head] += error
        _add_scaled(gradient, skips + head * width, mixed, 0, width, error)
        _add_scaled(slopes, 0, weights, skips + head * width, width, error)
    for unit in range(HIDDEN):
        slope = error * (weights[heads + unit] + weights[heads + disc * HIDDEN + unit])
        plus, minus = dots[unit], dots[HIDDEN + unit]
        gradient[heads + unit] += error * (plus + minus)
        gradient[heads + disc * HIDDEN + unit] += error * (plus + minus)
        plus, minus = slope if plus > 0 else zero, slope if minus > 0 else zero
        gradient[bias + unit] += plus + minus
        for side, passed in enumerate((plus + minus, plus - minus)):
            if passed != 0:
                row = dense + (side * HIDDEN + unit) * width
                _add_scaled(gradient, row, mixed, side * width, width, passed)
                _add_scaled(slopes, side * width, weights, row, width, passed)
    return error


@kernel
def add_gradient(
    packed: np.ndarray,
    discs: np.ndarray,
    targets: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
) -> float:
    """Add the gradient of half the summed squared error, and give that sum of squares.

    The first layer is read from `table`, the rounded weights, as in play. Discs are 1 to 7.
    """
    total, width = len(packed), table.shape[1]
    codes = np.zeros((1 + LANES) * WORDS, np.uint64)
    octets, lists = codes.view(np.uint8), np.empty(2 * LIST, np.uint32)
    slots = np.zeros((2, 2 * width), np.int16)
    sums, dots = slots[BLANK + 1], np.empty(2 * HIDDEN + 1, np.float32)
    mixed, slopes = np.empty(2 * width, np.float32), np.zeros(2 * width, np.float32)
    squares, blank, start = 0.0, np.int64(BLANK), np.int64(0)
    for row in range(total):
        if row % LANES == 0:
            write_codes(packed, row, total - 1, codes, BLANK + 1)
        length = list_changes(octets, BLANK + 1 + row % LANES, blank, lists, start)
        add_rows(table, width, lists, start, length, slots, blank, blank + 1)
        _activate(sums, width, mixed)
        disc = np.int64(discs[row])
        error = _upper_layers(weights, gradient, width, disc, targets[row], mixed, slopes, dots)
        _back_to_table(sums, width, slopes, lists, length, gradient)
        squares += error * error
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
) -> None:
    """Move the weights, round them into `rounded`, and set `gradient` to 0."""
    for at in range(0, len(weights), HIDDEN):
        _adam(weights, gradient, moments, len(weights), at, factors, rounded)
