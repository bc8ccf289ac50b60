"""Compiling NumPy code on short vectors into vector instructions.

A *lane program* is an ordinary function of NumPy arrays that hold one element for each of a few
boards. `@program` runs it once, while a kernel compiles, on stand-ins that write LLVM code instead
of computing. Python's own loops and lists therefore unroll, types wrap exactly as NumPy's do, and
LLVM picks the instructions for whatever CPU it finds. Run on real arrays, the same function is its
own plain twin.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.numpy_support import as_dtype, from_dtype
from numpy.lib.mixins import NDArrayOperatorsMixin

_INT32 = ir.IntType(32)
# The IRBuilder method for unsigned (and boolean), signed and floating operands.
_ARITHMETIC: dict[np.ufunc, tuple[str, ...]] = {
    np.add: ("add", "add", "fadd"),
    np.subtract: ("sub", "sub", "fsub"),
    np.multiply: ("mul", "mul", "fmul"),
    np.floor_divide: ("udiv",),
    np.true_divide: ("", "", "fdiv"),
    np.bitwise_and: ("and_", "and_"),
    np.bitwise_or: ("or_", "or_"),
    np.bitwise_xor: ("xor", "xor"),
    np.left_shift: ("shl", "shl"),
    np.right_shift: ("lshr", "ashr"),
}
_COMPARISONS: dict[np.ufunc, str] = {
    np.equal: "==",
    np.not_equal: "!=",
    np.less: "<",
    np.less_equal: "<=",
    np.greater: ">",
    np.greater_equal: ">=",
}
_COMPARERS = ("icmp_unsigned", "icmp_signed", "fcmp_ordered")


class Code:
    """Holds the LLVM builder in use. numba compiles one function at a time, so one is enough."""

    builder: Any = None


def element_type(dtype: np.dtype) -> Any:
    """Return the LLVM type of one element of this `dtype`."""
    if dtype.kind == "f":
        return ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    return ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


def call_llvm(name: str, *operands: Any, gives: Any = None) -> Any:
    """Call the LLVM intrinsic `name` on `operands`. The result has type `gives`, or the first's."""
    signature = ir.FunctionType(gives or operands[0].type, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(Code.builder.module, signature, name)
    return Code.builder.call(function, operands)


class Traced(NDArrayOperatorsMixin):
    """Stands in for a NumPy scalar or one-dimensional array, and writes code when it is used.

    Args:
        value: The LLVM value.
        dtype: Its NumPy type.

    Attributes:
        lanes: Its length, or 0 for a scalar.
    """

    def __init__(self, value: Any, dtype: Any) -> None:
        self.value = value
        self.dtype = np.dtype(dtype)
        self.lanes: int = getattr(value.type, "count", 0)

    def __len__(self) -> int:
        return self.lanes

    def __bool__(self) -> bool:
        raise TypeError("a lane program cannot branch with `if`: use np.where or lanes.when")

    def call(self, name: str, *others: Traced) -> Traced:
        """Apply the overloaded LLVM intrinsic `llvm.<name>` to this value and `others`."""
        element = f"{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"
        suffix = f"v{self.lanes}{element}" if self.lanes else element
        operands = [self.value, *(other.value for other in others)]
        return Traced(call_llvm(f"llvm.{name}.{suffix}", *operands), self.dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise TypeError("a lane program never changes a value in place: write x = x + y")
        first, *rest = alike(inputs)
        family = {"b": 0, "u": 0, "i": 1, "f": 2}[first.dtype.kind]
        operands = [first.value, *(other.value for other in rest)]
        if ufunc in _ARITHMETIC:
            return Traced(getattr(Code.builder, _ARITHMETIC[ufunc][family])(*operands), first.dtype)
        if ufunc in _COMPARISONS:
            compare = getattr(Code.builder, _COMPARERS[family])
            return Traced(compare(_COMPARISONS[ufunc], *operands), bool)
        if ufunc in (np.minimum, np.maximum):
            wins = first < rest[0] if ufunc is np.minimum else first > rest[0]
            return _where(wins, first, rest[0])
        if ufunc is np.invert:
            return first ^ ~np.zeros((), first.dtype)
        if ufunc is np.negative:
            return 0 - first
        if ufunc is np.sqrt:
            return first.call("sqrt")
        if ufunc is np.bitwise_count:
            return first.call("ctpop").astype(np.uint8)
        return NotImplemented

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if function is np.where:
            return _where(*arguments)
        if function is np.concatenate:
            return _concatenate(*arguments)
        if function is np.zeros_like:
            return traced(0, options.get("dtype", self.dtype), self.lanes)
        return NotImplemented

    def __getitem__(self, order: Sequence[int] | np.ndarray) -> Traced:
        """Lanes rearranged in an order that is known at compile time."""
        return _shuffle(self, self, order)

    def _shaped(self, dtype: np.dtype, lanes: int) -> Any:
        return ir.VectorType(element_type(dtype), lanes) if lanes else element_type(dtype)

    def astype(self, dtype: Any) -> Traced:
        """Convert each element to `dtype`, as NumPy does."""
        source, target = self.dtype, np.dtype(dtype)
        if source.kind == "f" and target.kind == "f":
            cast = "fpext" if target.itemsize > source.itemsize else "fptrunc"
        elif "f" in (source.kind, target.kind):
            cast = {"f": "fptosi", "i": "sitofp"}.get(source.kind, "uitofp")
        elif target.itemsize < source.itemsize:
            cast = "trunc"
        else:
            cast = "sext" if source.kind == "i" else "zext"
        shape = self._shaped(target, self.lanes)
        return Traced(getattr(Code.builder, cast)(self.value, shape), target)

    def view(self, dtype: Any) -> Traced:
        """Read the same bits as elements of `dtype`, as NumPy does."""
        target = np.dtype(dtype)
        shape = self._shaped(target, self.lanes * self.dtype.itemsize // target.itemsize)
        return Traced(Code.builder.bitcast(self.value, shape), target)

    def any(self) -> Traced:
        """Say whether any element is not zero."""
        width = self.lanes * (1 if self.dtype.kind == "b" else 8 * self.dtype.itemsize)
        bits = Code.builder.bitcast(self.value, ir.IntType(width))
        return Traced(Code.builder.icmp_unsigned("!=", bits, bits.type(0)), bool)


def traced(value: Any, dtype: Any = None, lanes: int = 0) -> Traced:
    """Wrap `value` as a `Traced` of this `dtype`. A scalar is repeated to fill `lanes`."""
    if not isinstance(value, Traced):
        array = np.asarray(value, dtype)
        element = element_type(array.dtype)
        if array.ndim == 0 and not lanes:
            return Traced(element(array.item()), array.dtype)
        items = (array if array.ndim else np.full(lanes, array)).tolist()
        return Traced(ir.VectorType(element, len(items))(items), array.dtype)
    if value.lanes or not lanes:
        return value
    single = ir.VectorType(value.value.type, 1)(ir.Undefined)
    single = Traced(Code.builder.insert_element(single, value.value, _INT32(0)), value.dtype)
    return single[[0] * lanes]


def alike(operands: Sequence[Any], lanes: int = 0) -> list[Traced]:
    """Bring `operands` to one type, and to one length of at least `lanes`.

    Python numbers adapt to the other operands. Nothing else is ever converted.
    """
    typed = [operand for operand in operands if hasattr(operand, "dtype")]
    dtypes = {operand.dtype for operand in typed}
    if len(dtypes) != 1:
        raise TypeError(f"operands in a lane program must share one type, not {dtypes}")
    sizes = [x.lanes if isinstance(x, Traced) else x.ndim and len(x) for x in typed]
    return [traced(operand, typed[0].dtype, max(lanes, *sizes)) for operand in operands]


def _where(condition: Traced, chosen: Any, otherwise: Any) -> Traced:
    chosen, otherwise = alike([chosen, otherwise], condition.lanes)
    return Traced(Code.builder.select(condition.value, chosen.value, otherwise.value), chosen.dtype)


def _shuffle(first: Traced, second: Traced, order: Any) -> Traced:
    mask = ir.VectorType(_INT32, len(order))([int(index) for index in order])
    return Traced(Code.builder.shuffle_vector(first.value, second.value, mask), first.dtype)


def _concatenate(parts: Sequence[Traced]) -> Traced:
    """Join vectors of equal length. Their number must be a power of two."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    first, second = _concatenate(parts[:half]), _concatenate(parts[half:])
    return _shuffle(first, second, range(2 * first.lanes))


class Memory:
    """Stands in for a C-contiguous array, which `lanes.load` and `lanes.store` see as flat.

    Args:
        data: The LLVM pointer to its first element.
        dtype: Its NumPy type.
    """

    def __init__(self, data: Any, dtype: np.dtype) -> None:
        self.data = data
        self.dtype = dtype

    def pointer(self, offset: Any, pointee: Any) -> Any:
        """Return a pointer of LLVM type `pointee` to the element at a flat `offset`."""
        element = Code.builder.gep(self.data, [traced(offset, np.int64).value], inbounds=True)
        return Code.builder.bitcast(element, pointee.as_pointer())


def _stand_in(context: Any, kind: Any, value: Any) -> Traced | Memory:
    if isinstance(kind, types.Array):
        if kind.layout != "C":
            raise TypeError("a lane program takes C-contiguous arrays")
        return Memory(
            context.make_array(kind)(context, Code.builder, value).data, as_dtype(kind.dtype)
        )
    return Traced(value, as_dtype(types.unliteral(kind)))


def _run_plainly(function: Callable[..., Any], returns: Any, *arguments: Any) -> Any:
    """Run a lane program on real arrays, for a debugger under NUMBA_DISABLE_JIT=1."""
    with np.errstate(over="ignore"):
        result = function(*(np.int64(x) if isinstance(x, int) else x for x in arguments))
    return None if returns is None else np.asarray(result).astype(returns).item()


def program(returns: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make a lane program callable from kernels. It may return one scalar of type `returns`."""
    result_type = types.none if returns is None else from_dtype(np.dtype(returns))

    def decorate(function: Callable[..., Any]) -> Any:
        if numba.config.DISABLE_JIT:
            return partial(_run_plainly, function, returns)

        def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            Code.builder = builder
            try:
                pairs = zip(signature.args, values, strict=True)
                result = function(*(_stand_in(context, kind, value) for kind, value in pairs))
                return (
                    context.get_dummy_value() if returns is None else result.astype(returns).value
                )
            finally:
                Code.builder = None

        def declare(_: Any, *argument_types: Any) -> Any:
            return result_type(*argument_types), write

        own = inspect.signature(function).parameters.values()
        context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
        declare.__signature__ = inspect.Signature([context, *own])  # type: ignore[attr-defined]
        declare.__name__ = function.__name__
        return intrinsic(declare)

    return decorate
