"""SIMD vectors: sixteen float32 lanes that numba keeps in registers.

numba vectorises a loop along one axis only. A separable filter wants lanes across the image and
a loop down it, with its running sums in registers, so these few operations are spelled out.
They are portable LLVM: one AVX-512 register, two of AVX2 or four of NEON.

numba's cache doesn't see edits here. After one, touch the modules that import this file.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # its own annotations count the argument that numba supplies

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_FMA_FLAGS = ("contract",)  # allow fused multiply-adds, but no reordering


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


_lanes = _Lanes("Lanes")


def _constant(value: float) -> Any:
    return _FLOATS([float(np.float32(value))] * LANES)


def _multiply_add(builder: Any, total: Any, values: Any, factor: Any) -> Any:
    return builder.fadd(total, builder.fmul(values, factor, flags=_FMA_FLAGS), flags=_FMA_FLAGS)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOATS.as_pointer())


def _broadcast(builder: Any, taps: Any, index: int) -> Any:
    tap = builder.extract_value(taps, index)
    first = builder.insert_element(_FLOATS(None), tap, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + 16]` of a flat float32 array, with no check of bounds."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(types.float32[::1], types.intp), codegen


@intrinsic
def store(_: Any, array: Any, index: Any, values: Any) -> Any:
    """`array[index : index + 16] = values`, with no check of bounds."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(types.float32[::1], types.intp, _lanes), codegen


def _overload_operator(symbol: Callable[[Any, Any], Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=_FMA_FLAGS)

        return _lanes(_lanes, _lanes), codegen

    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_overload_operator(operator.add, "fadd")
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")


@intrinsic
def convolve_row(_: Any, left: Any, right: Any, taps: Any) -> Any:
    """Lane i is Σₖ taps[k]·x[i + k], where x is `left` followed by `right`.

    `taps` is a symmetric tuple of 3 to 17 float32 numbers that starts and ends with 1.
    """
    last = len(taps) - 1

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def shifted(k: int) -> Any:
            return builder.shuffle_vector(*arguments[:2], _INTEGERS(list(range(k, k + LANES))))

        total = builder.fadd(shifted(0), shifted(last))
        for k in range(1, last // 2 + 1):
            pair = shifted(k) if 2 * k == last else builder.fadd(shifted(k), shifted(last - k))
            total = _multiply_add(builder, total, pair, _broadcast(builder, arguments[2], k))
        return total

    return _lanes(_lanes, _lanes, taps), codegen


@intrinsic
def zero_sums(_: Any, taps: Any) -> Any:
    """The sums that `convolve_column` starts from."""
    sums = types.UniTuple(_lanes, len(taps))
    return sums(taps), lambda context, *_: context.get_constant_null(sums)


@intrinsic
def convolve_column(_: Any, sums: Any, row: Any, taps: Any) -> Any:
    """Add a row to the running sums of a blur. The first sum returned is complete."""
    last = len(taps) - 1

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        before, values = arguments[:2]
        after = [builder.fadd(builder.extract_value(before, 1), values)]
        for k in range(1, last):
            tap = _broadcast(builder, arguments[2], min(k, last - k))
            after.append(_multiply_add(builder, builder.extract_value(before, k + 1), values, tap))
        return context.make_tuple(builder, sums, [*after, values])

    return sums(sums, _lanes, taps), codegen


@intrinsic
def exp2_negative(_: Any, power: Any) -> Any:
    """2⁻ˣ for x ≥ 0 to a relative 1.1e-4. It stops at 2⁻⁴⁰, far from slow denormal numbers."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, limit = arguments[0], _constant(40)
        x = builder.select(builder.fcmp_ordered("<", x, limit), x, limit)
        # Floats near 1.5·2²³ are whole, so this rounds −x and leaves it in the lowest bits.
        rounder = _constant(1.5 * 2**23)
        whole = builder.fsub(rounder, x)
        fraction = builder.fsub(builder.fsub(rounder, whole), x)
        value = _constant(0.05500893)  # the minimax cubic through (0, 1) for 2ˣ, |x| ≤ 1/2
        for coefficient in (0.24221096, 0.69328293, 1):
            value = _multiply_add(builder, _constant(coefficient), value, fraction)
        exponent = builder.shl(builder.bitcast(whole, _INTEGERS), _INTEGERS([23] * LANES))
        return builder.bitcast(builder.add(builder.bitcast(value, _INTEGERS), exponent), _FLOATS)

    return _lanes(_lanes), codegen
