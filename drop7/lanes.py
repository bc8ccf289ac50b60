"""What lane programs need beyond NumPy. Each intrinsic starts with its plain twin."""

import os
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.codegen import get_host_cpu_features

from drop7.tracing import Code, Memory, Traced, call_llvm, element_type, traced

Lanes = Any  # a short array, one element a board; or its stand-in while a kernel compiles


def _cpu_has(feature: str) -> bool:
    features = numba.config.CPU_FEATURES
    return f"+{feature}" in (get_host_cpu_features() if features is None else features).split(",")


_BYTE_SHUFFLES = [  # widest first: feature, bytes, intrinsic
    ("avx512bw", 64, "llvm.x86.avx512.pshuf.b.512"),
    ("avx2", 32, "llvm.x86.avx2.pshuf.b"),
    ("ssse3", 16, "llvm.x86.ssse3.pshuf.b.128"),
]
_BYTE_SHUFFLES = [shuffle for shuffle in _BYTE_SHUFFLES if _cpu_has(shuffle[0])]
# Any width gives the same results on any CPU; the variable lets tests prove that.
VECTOR_BYTES = int(
    os.environ.get("DROP7_VECTOR_BYTES") or (_BYTE_SHUFFLES[0][1] if _BYTE_SHUFFLES else 16)
)


def load(array: Any, offset: Any, lanes: int = 0) -> Lanes:
    """`lanes` elements from a flat offset, or a scalar."""
    if not isinstance(array, Memory):
        flat = array.reshape(-1)
        return flat[offset : offset + lanes].copy() if lanes else flat[offset]
    element = element_type(array.dtype)
    pointer = array.pointer(offset, ir.VectorType(element, lanes) if lanes else element)
    return Traced(Code.builder.load(pointer, align=array.dtype.itemsize), array.dtype)


def store(array: Any, offset: Any, values: Lanes) -> None:
    if values.dtype != array.dtype:
        raise TypeError(f"cannot store {values.dtype} in an array of {array.dtype}")
    if not isinstance(array, Memory):
        array.reshape(-1)[offset : offset + values.size] = values
        return
    value = traced(values).value
    Code.builder.store(value, array.pointer(offset, value.type), align=array.dtype.itemsize)


def bitmask(flags: Lanes) -> Any:
    """An int64 whose bit i is lane i's flag."""
    if not isinstance(flags, Traced):
        return sum(int(flag) << lane for lane, flag in enumerate(flags))
    bits = Code.builder.bitcast(flags.value, ir.IntType(flags.lanes))
    return Traced(Code.builder.zext(bits, ir.IntType(64)), np.int64)


def reverse_bits(octets: Lanes) -> Lanes:
    if not isinstance(octets, Traced):
        return np.packbits(np.unpackbits(octets), bitorder="little")
    return octets.call("bitreverse")


def lookup(table: Sequence[int], indices: Lanes) -> Lanes:
    """`table[indices % 16]` for a constant table of 16 bytes; 0 where a uint8 index is over 127."""
    entries = np.array(table, np.uint8)
    if not isinstance(indices, Traced):
        return np.where(indices > 127, 0, entries[indices % 16])
    for _, width, name in _BYTE_SHUFFLES:
        if indices.lanes % width == 0:
            tiled = traced(np.tile(entries, width // 16)).value
            parts = [indices[range(at, at + width)] for at in range(0, indices.lanes, width)]
            return np.concatenate(
                [Traced(call_llvm(name, tiled, p.value), np.uint8) for p in parts]
            )
    found = np.zeros_like(indices)
    for index in np.flatnonzero(entries):
        found = found | np.where(indices & 0x8F == int(index), entries[index], 0)
    return found


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    """a * b + c of float64 scalars, rounded once on every CPU."""
    if not isinstance(a, Traced):
        return float(Fraction(a) * Fraction(b) + Fraction(c))
    return a.call("fma", b, c)


def while_loop(goes_on: Callable[..., Any], body: Callable[..., Any], *state: Lanes) -> list[Lanes]:
    """`while goes_on(*state): state = body(*state)`, decided at run time."""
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


def when(condition: Any, body: Callable[..., Any], *state: Lanes) -> list[Lanes]:
    """`body(*state) if condition else state`, decided at run time."""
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
