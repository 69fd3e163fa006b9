"""Explicit SIMD vectors for Numba, whose own vectoriser leaves short loops over classes scalar.

A vector supports + - * / & << and comparisons, with another vector or with a number. Its
width is part of its type, so code that is generic in the width takes a *width token*: a tuple of
that length. LLVM splits a vector that is wider than the processor's.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from hamboost._support.jit import Function, inlined, round_up

Lanes: TypeAlias = tuple[int, ...]
Vector: TypeAlias = Any

ONE: Lanes = (0,)
NARROW: Lanes = (0,) * 4
WIDE: Lanes = (0,) * 16
STRIP: Lanes = (0,) * 64  # for rows that move through a tree together

MAX_EXPONENT = 40
LOG2_E = math.log2(math.e)
MANTISSA_BITS = 23
ROUNDER = (
    1.5 * 2**MANTISSA_BITS
)  # added to a float32, it leaves the nearest integer in its low bits


def padded_width(n_outputs: int) -> int:
    """The length of a row of outputs in memory: a whole number of vectors of one width."""
    lanes = next((len(each) for each in (ONE, NARROW) if n_outputs <= len(each)), len(WIDE))
    return round_up(n_outputs, lanes)


def for_each_width(generic: Callable[..., Any]) -> Callable[..., Any]:
    """Turn `generic(lanes, *args)` into `f(padded_width, *args)`.

    All widths compile together, so a table with another number of classes compiles nothing.
    """

    def dispatch(width: int, *args: Any) -> Any:
        if width == len(ONE):
            return generic(ONE, *args)
        if width == len(NARROW):
            return generic(NARROW, *args)
        return generic(WIDE, *args)

    dispatch.__qualname__ = f"{generic.__name__}_at_width"  # Numba names the symbol after this
    return inlined(dispatch)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"vector({dtype}, {count})")


def _element(dtype: Any) -> Any:
    if dtype == types.boolean:
        return ir.IntType(1)
    return ir.FloatType() if dtype == types.float32 else ir.IntType(dtype.bitwidth)


def _llvm(vector: _VectorType) -> Any:
    return ir.VectorType(_element(vector.dtype), vector.count)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, _llvm(vector))


def _intrinsic(typer: Function) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typer)
    return compiled


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: _VectorType) -> Any:
    """A pointer to the vector at a flat index (the second argument) of an array (the first)."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), _llvm(vector).as_pointer())


def _shuffle(builder: Any, value: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(value, value, mask)


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    if isinstance(given, _VectorType):
        return value
    number = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(ir.Constant(_llvm(vector), None), number, cgutils.int32_t(0))
    return _shuffle(builder, first, [0] * vector.count)


def _operands(context: Any, builder: Any, args: Any, given: Any, vector: _VectorType) -> list[Any]:
    return [_broadcast(context, builder, *pair, vector) for pair in zip(args, given, strict=True)]


def _first_vector(*candidates: Any) -> Any:
    return next((each for each in candidates if isinstance(each, _VectorType)), None)


@_intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """The vector that starts at a flat index of a contiguous array."""
    vector = _VectorType(array.dtype, len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, vector), align=1)

    return vector(array, index, lanes), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return (types.void(array, index, vector), emit) if array.dtype == vector.dtype else None


@_intrinsic
def splat(_: Any, number: Any, lanes: Any) -> Any:
    """A vector with the number, of its own type, in every lane."""
    vector = _VectorType(number, len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[0], number, vector)

    return vector(number, lanes), emit


@_intrinsic
def where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    vector = _first_vector(if_true, if_false)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choices = _operands(context, builder, args[1:], signature.args[1:], vector)
        return builder.select(args[0], *choices)

    return vector(mask, if_true, if_false), emit


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        add = builder.fadd if vector.dtype == types.float32 else builder.add
        value, half = args[0], vector.count // 2
        while half:
            low, high = list(range(half)), list(range(half, 2 * half))
            value = add(_shuffle(builder, value, low), _shuffle(builder, value, high))
            half //= 2
        return builder.extract_element(value, cgutils.int32_t(0))

    return vector.dtype(vector), emit


@_intrinsic
def count(_: Any, mask: Any) -> Any:
    """How many lanes of a comparison are true."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.count))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(mask), emit


def _conversion(instruction: str, dtype: Any) -> Callable[..., Any]:
    def convert(_: Any, vector: Any) -> Any:
        result = _VectorType(dtype, vector.count)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(args[0], _llvm(result))

        return result(vector), emit

    return _intrinsic(convert)


to_float = _conversion("sitofp", types.float32)
truncate = _conversion("fptosi", types.int32)
widen = _conversion("sext", types.int32)
bits_as_float = _conversion("bitcast", types.float32)
float_as_bits = _conversion("bitcast", types.int32)


def _define(operation: Any, on_integers: str, on_floats: str, comparison: str = "") -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = _first_vector(left, right)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = _operands(context, builder, args, signature.args, vector)
            name = on_floats if vector.dtype == types.float32 else on_integers
            if comparison and vector.dtype == types.uint8:
                name = "icmp_unsigned"
            if comparison:
                return getattr(builder, name)(comparison, *operands)
            fused = ["contract"] if vector.dtype == types.float32 else []  # a * b + c in one step
            return getattr(builder, name)(*operands, flags=fused)

        result = _VectorType(types.boolean, vector.count) if comparison else vector
        return result(left, right), emit

    @overload(operation, jit_options={"forceinline": True, "_nrt": False})
    def on_vectors(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if _first_vector(left, right) else None


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_", "")
_define(operator.lshift, "shl", "")
_define(operator.eq, "icmp_signed", "fcmp_ordered", "==")
_define(operator.ge, "icmp_signed", "fcmp_ordered", ">=")
_define(operator.gt, "icmp_signed", "fcmp_ordered", ">")
_define(operator.lt, "icmp_signed", "fcmp_ordered", "<")


@inlined
def maximum(a: Vector, b: Vector) -> Vector:
    return where(a > b, a, b)


@inlined
def absolute(a: Vector) -> Vector:
    return where(a < 0, 0 - a, a)


@inlined
def exp2(x: Vector) -> Vector:
    """2^x to 4 parts in a million, with x clipped so that sums and products stay normal floats."""
    x = maximum(where(x < MAX_EXPONENT * LOG2_E, x, MAX_EXPONENT * LOG2_E), -MAX_EXPONENT * LOG2_E)
    whole = x + ROUNDER
    rest = x - (whole - ROUNDER)
    series = 1 + rest * (0.6931242 + rest * (0.24024099 + rest * (0.05590643 + rest * 0.00958285)))
    return bits_as_float(float_as_bits(series) + (float_as_bits(whole) << MANTISSA_BITS))
