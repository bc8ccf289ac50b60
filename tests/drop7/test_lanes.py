"""Compiled lane programs against their plain twins: the same functions, run by NumPy."""

import numba
import numpy as np
import pytest

from drop7 import lanes
from drop7.lanes import load, store
from drop7.tracing import program
from drop7.transposing import load_rows, store_rows

pytestmark = pytest.mark.exact
N = max(lanes.VECTOR_BYTES, 16)


def intrinsics(octets, out):
    a, b = load(octets, 0, N), load(octets, N, N)
    store(out, 0, lanes.reverse_bits(a))
    store(out, N, lanes.lookup(range(40, 200, 10), b))
    lanes.forget()
    store(out, 2 * N, lanes.high_half(a.view(np.uint16), b.view(np.uint16)).view(np.uint8))
    store(out, 3 * N, np.bitwise_count(a) + np.minimum(a, b) * 3 - np.where(a < b, -a, ~b >> 2))
    return lanes.bitmask((a.view(np.int8) > b.view(np.int8))[range(16)])


def sums(octets, out):
    def add(first, total):
        words = (load(octets, first + part * N, N).view(np.int16) for part in (0, 1))
        return [total + lanes.pair_products(*words)]

    [total] = lanes.for_range(np.int64(4 * N), 2 * N, add, np.zeros(N // 4, np.int32))
    store(out, 0, total.view(np.uint8))
    store(out, N, lanes.lane_sum(total.astype(np.float32)).view(np.uint8))
    return load(octets, 0)


def control_flow(octets, out):
    def halve(values, count):
        return values >> 1, count + (values != 0).astype(np.uint8)

    start = load(octets, 0, N), np.zeros(N, np.uint8)
    _, lengths = lanes.while_loop(lambda values, _: values.any(), halve, *start)
    for index, threshold in enumerate((4, 8)):
        store(out, index * N, *lanes.when((lengths > threshold).any(), lambda x: [x * 2], lengths))
    [total] = lanes.for_each_bit(
        load(octets, 0).astype(np.int64), lambda i, t: [t * 8 + i], np.int64(0)
    )
    return total


def transposes(octets, out):
    offsets = [4 * lane for lane in reversed(range(N // 8))]
    store_rows(out, offsets, load_rows(octets, offsets, 4)[::-1])
    return load(octets, 0) & 0xFF


@pytest.mark.parametrize(
    ("function", "dtype"),
    [(intrinsics, np.uint8), (sums, np.uint8), (control_flow, np.uint8), (transposes, np.uint64)],
)
def test_a_compiled_program_equals_its_plain_twin(function, dtype):
    traced = program(returns=np.int64)(function)
    compiled = numba.njit(lambda octets, out: traced(octets, out))
    for seed in range(20):
        octets = np.random.default_rng(seed).integers(0, 256, 4 * N, np.uint8).view(dtype)
        fast, plain = np.zeros_like(octets), np.zeros_like(octets)
        assert compiled(octets, fast) == function(octets, plain)
        assert fast.any() and np.array_equal(fast, plain)


def test_a_fused_multiply_add_rounds_once():
    traced = program(returns=np.float64)(lanes.fused_multiply_add)
    compiled = numba.njit(lambda a, b, c: traced(a, b, c))
    assert compiled(0.1, 10.0, -1.0) == lanes.fused_multiply_add(0.1, 10.0, -1.0) == 2.0**-54
