"""The operations that lane programs (see `tracing`) need beyond NumPy.

Each function first handles real arrays in plain NumPy, and then writes the same as LLVM code.
"""

import os
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.codegen import get_host_cpu_features

from drop7.errors import SettingError
from drop7.tracing import Code, Memory, Traced, call_llvm, element_type, traced

Lanes = Any  # a short array, one element a board; or its stand-in while a kernel compiles


def _cpu_has(feature: str) -> bool:
    features = numba.config.CPU_FEATURES
    return f"+{feature}" in (get_host_cpu_features() if features is None else features).split(",")


# Widest first: the CPU feature, its vector's bytes, its byte shuffle, its high multiplication and
# its multiplication of pairs.
_X86 = [
    ("avx512bw", 64, "avx512.pshuf.b.512", "avx512.pmulhu.w.512", "avx512.pmaddw.d.512"),
    ("avx2", 32, "avx2.pshuf.b", "avx2.pmulhu.w", "avx2.pmadd.wd"),
    ("ssse3", 16, "ssse3.pshuf.b.128", "sse2.pmulhu.w", "sse2.pmadd.wd"),
]
_X86 = [level for level in _X86 if _cpu_has(level[0])]
# 16, 32 or 64; or 8 for the plain scalar path. Every width gives the same games on every CPU.
VECTOR_BYTES = int(os.environ.get("DROP7_VECTOR_BYTES") or (_X86[0][1] if _X86 else 16))
if VECTOR_BYTES not in (8, 16, 32, 64):
    raise SettingError("DROP7_VECTOR_BYTES", f"must be 8, 16, 32 or 64, not {VECTOR_BYTES}")
LANES = VECTOR_BYTES // 8  # boards at a time, where each takes a uint64
SCALAR = LANES == 1


def _x86(instruction: int, a: Traced, b: Traced, gives: Any = None) -> Traced | None:
    """Instruction 0, 1 or 2 of the table above, register by register; None on other CPUs."""
    dtype = np.dtype(gives or a.dtype)
    for _, width, *names in _X86:
        lanes = width // a.dtype.itemsize
        if a.lanes % lanes == 0:
            name = f"llvm.x86.{names[instruction]}"
            parts = [range(start, start + lanes) for start in range(0, a.lanes, lanes)]
            shape = ir.VectorType(element_type(dtype), width // dtype.itemsize)
            results = [call_llvm(name, a[p].value, b[p].value, gives=shape) for p in parts]
            return np.concatenate([Traced(result, dtype) for result in results])  # type: ignore
    return None


def load(array: Any, offset: Any, lanes: int = 0) -> Lanes:
    """Read `lanes` elements of `array` from a flat `offset`, or one scalar if `lanes` is 0."""
    if not isinstance(array, Memory):
        flat = array.reshape(-1)
        return flat[offset : offset + lanes].copy() if lanes else flat[offset]
    element = element_type(array.dtype)
    pointer = array.pointer(offset, ir.VectorType(element, lanes) if lanes else element)
    return Traced(Code.builder.load(pointer, align=array.dtype.itemsize), array.dtype)


def store(array: Any, offset: Any, values: Lanes) -> None:
    """Write `values` to `array` at a flat `offset`. Their dtypes must be the same."""
    if values.dtype != array.dtype:
        raise TypeError(f"cannot store {values.dtype} in an array of {array.dtype}")
    if not isinstance(array, Memory):
        array.reshape(-1)[offset : offset + values.size] = values
        return
    value = traced(values).value
    Code.builder.store(value, array.pointer(offset, value.type), align=array.dtype.itemsize)


def bitmask(flags: Lanes) -> Any:
    """Pack `flags` into an int64 whose bit i is lane i's flag."""
    if not isinstance(flags, Traced):
        return sum(int(flag) << lane for lane, flag in enumerate(flags))
    bits = Code.builder.bitcast(flags.value, ir.IntType(flags.lanes))
    return Traced(Code.builder.zext(bits, ir.IntType(64)), np.int64)


def reverse_bits(octets: Lanes) -> Lanes:
    """Reverse the order of the bits in each byte of `octets`."""
    if not isinstance(octets, Traced):
        return np.packbits(np.unpackbits(octets), bitorder="little")
    return octets.call("bitreverse")


def lookup(table: Sequence[int], indices: Lanes) -> Lanes:
    """Return `table[indices % 16]` from a constant 16-byte table, or 0 for an index over 127."""
    entries = np.array(table, np.uint8)
    if not isinstance(indices, Traced):
        return np.where(indices > 127, 0, entries[indices % 16])
    if (shuffled := _x86(0, traced(np.tile(entries, indices.lanes // 16)), indices)) is not None:
        return shuffled
    found = np.zeros_like(indices)
    for index in np.flatnonzero(entries):
        found = found | np.where(indices & 0x8F == int(index), entries[index], 0)
    return found


def high_half(a: Lanes, b: Lanes) -> Lanes:
    """Multiply the uint16 lanes `a` and `b`, and keep the upper 16 bits."""
    if isinstance(a, Traced) and (found := _x86(1, a, traced(b, a.dtype, a.lanes))) is not None:
        return found
    return (a.astype(np.uint32) * b.astype(np.uint32) >> 16).astype(np.uint16)


def pair_products(a: Lanes, b: Lanes) -> Lanes:
    """Multiply the int16 lanes `a` and `b`, and add each two neighbouring products as int32."""
    if isinstance(a, Traced) and (found := _x86(2, a, b, np.int32)) is not None:
        return found
    products = a.astype(np.int32) * b.astype(np.int32)
    return products[np.arange(0, len(a), 2)] + products[np.arange(1, len(a), 2)]


def lane_sum(values: Lanes) -> Lanes:
    """Add a power of two of `values` into one lane, in an order that is the same on every CPU."""
    while (half := len(values) // 2) > 0:
        values = values[np.arange(half)] + values[np.arange(half, 2 * half)]
    return values


def forget() -> None:
    """Make the compiler reload stored values, which frees registers. No result changes."""
    if Code.builder is not None:
        Code.builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], side_effect=True)


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    """Return `a * b + c` of float64 scalars, rounded once on every CPU."""
    if not isinstance(a, Traced):
        return float(Fraction(a) * Fraction(b) + Fraction(c))
    return a.call("fma", b, c)


def while_loop(goes_on: Callable[..., Any], body: Callable[..., Any], *state: Lanes) -> list[Lanes]:
    """Run `while goes_on(*state): state = body(*state)`, and return the last state."""
    if Code.builder is None:
        while goes_on(*state):
            state = tuple(body(*state))
        return list(state)
    builder = Code.builder
    test, inside, after = (builder.append_basic_block() for _ in range(3))
    current = _join(test, builder.block, state)
    builder.cbranch(traced(goes_on(*current)).value, inside, after)
    builder.position_at_end(inside)
    _arrive(test, current, body(*current))
    builder.position_at_end(after)
    return current


def for_range(end: Any, stride: int, body: Callable[..., Any], *state: Lanes) -> list[Lanes]:
    """Run `state = body(index, *state)` for each index of `range(0, end, stride)`."""

    def visit(index: Any, *state: Lanes) -> list[Lanes]:
        return [index + stride, *(body(index, *state) or ())]

    return while_loop(lambda index, *_: index < end, visit, np.int64(0), *state)[1:]


def lowest_bit(bits: Any) -> Any:
    """Return the index of the lowest bit set in the int64 `bits`, or 64 if none is."""
    return np.bitwise_count((~bits & bits - 1).astype(np.uint64)).astype(np.int64)


def for_each_bit(bits: Any, body: Callable[..., Any], *state: Lanes) -> list[Lanes]:
    """Run `state = body(index, *state)` for each bit set in the int64 `bits`, lowest first."""

    def visit(left: Any, *state: Lanes) -> list[Lanes]:
        return [left & left - 1, *body(lowest_bit(left), *state)]

    return while_loop(lambda left, *_: left != 0, visit, bits, *state)[1:]


def when(condition: Any, body: Callable[..., Any], *state: Lanes) -> list[Lanes]:
    """Return `body(*state) if condition else state`, with the branch taken at run time."""
    if Code.builder is None:
        return list(body(*state) if condition else state)
    builder = Code.builder
    inside, skipped, after = (builder.append_basic_block() for _ in range(3))
    builder.cbranch(condition.value, inside, skipped)
    current = _join(after, skipped, state)
    builder.position_at_end(inside)
    _arrive(after, current, body(*state))
    builder.position_at_end(after)
    return current


def _join(target: Any, source: Any, state: Sequence[Lanes]) -> list[Lanes]:
    """Start `target` with a variable for each of `state`, and enter it from `source`."""
    values = [traced(value) for value in state]
    Code.builder.position_at_end(target)
    variables = [Traced(Code.builder.phi(value.value.type), value.dtype) for value in values]
    Code.builder.position_at_end(source)
    _arrive(target, variables, values)
    Code.builder.position_at_end(target)
    return variables


def _arrive(target: Any, variables: Sequence[Traced], values: Sequence[Lanes]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.value.add_incoming(traced(value).value, Code.builder.block)
    Code.builder.branch(target)
