"""A numba type for LANES numbers that are worked on at once.

numba's vectoriser gives up quietly when it cannot rule out aliasing. Arithmetic on this type is vector code by
construction, and LLVM splits it to fit the processor: NEON, AVX2 or AVX-512. It exists only inside kernels.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from evo.jit import helper

LANES = 16
CACHE_LINE = 64  # bytes
_SHUFFLES = LANES.bit_length() - 1

Lanes = Any
"""For annotations: inside a kernel, LANES float32 or int32 values. They take +, -, * and, if floats, /."""

intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic  # its own type keeps the typing context


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        models.PrimitiveModel.__init__(
            self, manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), LANES)
        )


_FLOATS = _LanesType(types.float32)


def aligned(*shape: int, dtype: DTypeLike = np.float32, zeroed: bool = True) -> NDArray[Any]:
    """An array of shape (*shape, LANES) that starts on a cache line: otherwise every load would straddle two."""
    size = math.prod(shape) * LANES * np.dtype(dtype).itemsize
    memory = (np.zeros if zeroed else np.empty)(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(*shape, LANES)


def _row(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to one row of a C-ordered array whose last axis is LANES long."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, args[0])
    parts = zip(cgutils.unpack_tuple(builder, args[1]), index_kind, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    first = cgutils.get_item_pointer(context, builder, kind, array, [*index, context.get_constant(types.intp, 0)])
    return builder.bitcast(first, context.get_value_type(_LanesType(kind.dtype)).as_pointer())


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, for a tuple that indexes every axis but the last."""
    return _LanesType(array.dtype)(array, index), lambda context, builder, signature, args: builder.load(
        _row(context, builder, signature, args), align=4
    )


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row(context, builder, signature, args), align=4)

    return types.void(array, index, _LanesType(array.dtype)), generate


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache, for a `store` that is soon to come."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row = builder.bitcast(_row(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [row.type, *[cgutils.int32_t] * 3])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in range(0, 4 * LANES, CACHE_LINE):
            builder.call(call, [builder.gep(row, [cgutils.int32_t(offset)]), *map(cgutils.int32_t, (1, 3, 1))])

    return types.void(array, index), generate


def _widen(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    """A scalar in every lane, or integer lanes as floats."""
    vector = context.get_value_type(lanes)
    if isinstance(kind, _LanesType):
        return value if kind == lanes else builder.sitofp(value, vector)
    first = builder.insert_element(vector(None), context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


@intrinsic
def floats(_typing: Any, value: Any) -> Any:
    """Float lanes from a scalar or from integer lanes."""
    return _FLOATS(value), lambda context, builder, _, args: _widen(context, builder, args[0], value, _FLOATS)


def _define_arithmetic(symbols: tuple[Callable[..., Any], ...], instruction: str) -> None:
    @intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        lanes = left if isinstance(left, _LanesType) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            operands = [_widen(context, builder, *pair, lanes) for pair in zip(args, signature.args, strict=True)]
            if lanes == _FLOATS:
                return getattr(builder, "f" + instruction)(*operands, flags=["contract"])
            return getattr(builder, instruction)(*operands)

        return lanes(left, right), generate

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, _LanesType) or isinstance(right, _LanesType):
            return lambda left, right: apply(left, right)
        return None

    for symbol in symbols:
        overload(symbol, strict=False, prefer_literal=False, jit_options={"forceinline": True})(choose)


_define_arithmetic((operator.add, operator.iadd), "add")
_define_arithmetic((operator.sub, operator.isub), "sub")
_define_arithmetic((operator.mul, operator.imul), "mul")
_define_arithmetic((operator.truediv,), "div")


def _elementwise(name: str) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), args)

    return intrinsic(lambda _typing, _value: (_FLOATS(_FLOATS), generate))


floor, rint, trunc, sqrt, absolute = map(_elementwise, ("floor", "rint", "trunc", "sqrt", "fabs"))


@intrinsic
def _bits(_typing: Any, value: Any) -> Any:
    whole = _LanesType(types.int32)
    return whole(_FLOATS), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(whole))


@helper
def rough_decibels(power: Lanes) -> Lanes:
    """To within 0.15 dB: a float's bits are nearly its logarithm."""
    return floats(_bits(power)) * (3.0103 / 2**23) - 3.0103 * 126.957


@intrinsic
def _interleave(_typing: Any, first: Any, second: Any) -> Any:
    """a0 b0 a1 b1 ..., in two halves."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [lane + side for lane in range(LANES) for side in (0, LANES)]
        masks = (ir.VectorType(cgutils.int32_t, LANES)(half) for half in (order[:LANES], order[LANES:]))
        halves = [builder.shuffle_vector(*args, mask) for mask in masks]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(first, 2)(first, second), generate


@helper
def transpose(squares: NDArray[Any]) -> int:
    """Transpose `squares[0]` by perfect shuffles to `squares[1]` and back. Returns which of them has the result."""
    for turn in range(_SHUFFLES):
        source, sink = turn % 2, 1 - turn % 2
        for row in range(LANES // 2):
            low, high = _interleave(load(squares, (source, row)), load(squares, (source, row + LANES // 2)))
            store(squares, (sink, 2 * row), low)
            store(squares, (sink, 2 * row + 1), high)
    return _SHUFFLES % 2
