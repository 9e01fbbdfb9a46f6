"""Pointers and float32 vectors for kernels.

Numba vectorises long flat loops by itself, but not the short rows of small networks. These few operations let a
kernel say what it means, and LLVM maps them to whatever instructions the processor has. Nothing here checks bounds.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from harness.jit import CPU_FEATURES

intrinsic: Any = numba.extending.intrinsic  # Callers leave out the first argument, and get what it generates.
Pointer = Any  # To float32 unless named as offsets. `pointer[i]` reads and writes.
Vector = Any

HAS_AVX512 = "+avx512f" in CPU_FEATURES.split(",")
LANES = 16 if HAS_AVX512 else 8  # Floats in a register.
TILE_ROWS = 8 if HAS_AVX512 else 6  # Of two registers each. The sums must fit the 32 or 16 that there are.

_FLOAT, _INT32, _INT64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)


class VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(_FLOAT, vector.lanes))


@intrinsic
def address(_typing: Any, array: Any) -> Any:
    """The first element of a contiguous array, which the caller must keep alive."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return (types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


@intrinsic
def pointer(_typing: Any, place: Any, kind: Any) -> Any:
    """An integer address, or a pointer to something else, as a pointer to the NumPy type `kind`."""
    result = types.CPointer(kind.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        cast = builder.inttoptr if isinstance(place, types.Integer) else builder.bitcast
        return cast(values[0], context.get_value_type(result))

    return result(place, kind), generate


@intrinsic
def at(_typing: Any, pointer: Any, offset: Any) -> Any:
    return pointer(pointer, types.int64), lambda _context, builder, _signature, values: builder.gep(
        values[0], values[1:]
    )


@intrinsic
def aligned(_typing: Any, pointer: Any) -> Any:
    """The next start of a cache line, at most 15 floats on."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        gap = builder.and_(builder.neg(builder.ptrtoint(values[0], _INT64)), _INT64(63))
        return builder.gep(values[0], [builder.lshr(gap, _INT64(2))])

    return pointer(pointer), generate


@intrinsic(prefer_literal=True)
def zeros(_typing: Any, lanes: Any) -> Any:
    vector = VectorType(lanes.literal_value)
    return vector(lanes), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def load(_typing: Any, pointer: Any, count: Any, like: Any) -> Any:
    """A vector as wide as `like`, with zeros past the first `count` floats."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = values[2].type
        source = builder.bitcast(values[0], vector.as_pointer())
        with builder.if_else(builder.icmp_signed(">=", values[1], _INT64(like.lanes))) as (whole, part):
            with whole:
                options = [(builder.load(source, align=4), builder.block)]
            with part:
                arguments = source, _INT32(4), _mask(builder, values[1], like.lanes), vector(None)
                options += [
                    (_call(builder, f"llvm.masked.load.v{like.lanes}f32.p0", vector, *arguments), builder.block)
                ]
        result = builder.phi(vector)
        for option in options:
            result.add_incoming(*option)
        return result

    return like(pointer, types.int64, like), generate


@intrinsic
def store(_typing: Any, pointer: Any, count: Any, vector: Any) -> Any:
    """Write the first `count` floats of `vector`, or all of it."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        target = builder.bitcast(values[0], values[2].type.as_pointer())
        with builder.if_else(builder.icmp_signed(">=", values[1], _INT64(vector.lanes))) as (whole, part):
            with whole:
                builder.store(values[2], target, align=4)
            with part:
                arguments = values[2], target, _INT32(4), _mask(builder, values[1], vector.lanes)
                _call(builder, f"llvm.masked.store.v{vector.lanes}f32.p0", ir.VoidType(), *arguments)

    return types.void(pointer, types.int64, vector), generate


@intrinsic
def total(_typing: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
        return _call(builder, name, _FLOAT, _FLOAT(-0.0), values[0], fastmath=["reassoc"])

    return types.float32(vector), generate


@intrinsic
def largest(_typing: Any, pointer: Any, count: Any) -> Any:
    """Of `count` floats, at least LANES of them. NaN wins."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        vector = ir.VectorType(_FLOAT, LANES)

        def line(start: Any) -> Any:
            return builder.load(builder.bitcast(builder.gep(values[0], [start]), vector.as_pointer()), align=4)

        last = builder.sub(values[1], _INT64(LANES))
        best = cgutils.alloca_once_value(builder, line(last))
        with cgutils.for_range_slice(builder, _INT64(0), last, _INT64(LANES)) as (start, _):
            builder.store(_call(builder, f"llvm.maximum.v{LANES}f32", vector, builder.load(best), line(start)), best)
        return _call(builder, f"llvm.vector.reduce.fmaximum.v{LANES}f32", _FLOAT, builder.load(best))

    return types.float32(pointer, types.int64), generate


@intrinsic
def nonzero_bits(_typing: Any, vector: Any) -> Any:
    """An integer with a bit set for each lane that is not zero, NaN included. At most 64 lanes."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        flags = builder.fcmp_unordered("!=", values[0], values[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.lanes)), _INT64)

    return types.int64(vector), generate


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """Its place, in an integer that is not zero."""
    return types.int64(types.int64), lambda _context, builder, _signature, values: builder.cttz(
        values[0], cgutils.true_bit
    )


@intrinsic
def tile_product(_typing: Any, a: Any, rows: Any, last: Any, depths: Any, count: Any, panel: Any, like: Any) -> Any:
    """TILE_ROWS vectors in registers: the i-th sums a[rows[min(i, last)] + depths[k]] · panel[k] over k < count."""
    result = types.UniTuple(like, TILE_ROWS)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        a, rows, last, depths, count, panel, zero = values
        lines = builder.bitcast(panel, zero.type.as_pointer())
        starts, sums = [], []
        for index in map(_INT64, range(TILE_ROWS)):
            row = builder.select(builder.icmp_signed("<", index, last), index, last)
            starts.append(builder.gep(a, [builder.load(builder.gep(rows, [row]))]))
            sums.append(cgutils.alloca_once_value(builder, zero))
        with cgutils.for_range(builder, count) as loop:
            line = builder.load(builder.gep(lines, [loop.index]), align=4)
            depth = builder.load(builder.gep(depths, [loop.index]))
            for start, slot in zip(starts, sums, strict=True):
                factor = _spread(builder, builder.load(builder.gep(start, [depth])), like.lanes)
                name = f"llvm.fmuladd.v{like.lanes}f32"
                builder.store(_call(builder, name, zero.type, factor, line, builder.load(slot)), slot)
        return context.make_tuple(builder, result, [builder.load(slot) for slot in sums])

    return result(a, rows, types.int64, depths, types.int64, panel, like), generate


@intrinsic
def transpose_square(_typing: Any, source: Any, source_stride: Any, target: Any, target_stride: Any) -> Any:
    """LANES × LANES floats. Riffling the top half of the rows with the bottom half log2(LANES) times does it."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        def line(pointer: Any, stride: Any, index: int) -> Any:
            start = builder.gep(pointer, [builder.mul(stride, _INT64(index))])
            return builder.bitcast(start, ir.VectorType(_FLOAT, LANES).as_pointer())

        half = LANES // 2
        riffles = [[start + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for start in (0, half)]
        masks = [ir.VectorType(_INT32, LANES)(riffle) for riffle in riffles]
        lines = [builder.load(line(values[0], values[1], index), align=4) for index in range(LANES)]
        for _ in range(half.bit_length()):
            lines = [builder.shuffle_vector(lines[i], lines[i + half], mask) for i in range(half) for mask in masks]
        for index, vector in enumerate(lines):
            builder.store(vector, line(values[2], values[3], index), align=4)

    return types.void(source, types.int64, target, types.int64), generate


def _define(operation: Any, instruction: str) -> None:
    """Have `vector <operation> other` work, for another vector or a float32."""

    @intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            other = values[1] if right == left else _spread(builder, values[1], left.lanes)
            return getattr(builder, instruction)(values[0], other, flags=["contract"])

        return left(left, left if right == left else types.float32), generate

    @overload(operation)
    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba wants the signature of the lambda.
        return (lambda left, right: apply(left, right)) if isinstance(left, VectorType) else None


for _operation, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
):
    _define(_operation, _instruction)


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    vector = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, lanes)(None))


def _mask(builder: Any, count: Any, lanes: int) -> Any:
    indices = ir.VectorType(_INT32, lanes)(list(range(lanes)))
    return builder.icmp_signed("<", indices, _spread(builder, builder.trunc(count, _INT32), lanes))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    prototype = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), arguments, **options)
