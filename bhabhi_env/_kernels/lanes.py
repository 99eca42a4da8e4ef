"""Sixteen floats at a time. LLVM splits them into whatever registers the processor has.

Every array here is a contiguous float32 vector. Nothing checks its bounds, so it must reach at
least `LANES` past the last element that is meant.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import models, register_model

from bhabhi_env._kernels.bits import intrinsic

LANES = 16
# The columns of a product that fit in registers, four rows at once. Numba caches by processor.
WIDEST = 64 if "+avx512f" in registry.cpu_target.target_context.codegen().magic_tuple()[2] else 16

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("lanes")


@intrinsic
def load(_context: Any, array: Any, _at: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(
            _pointer(builder, _data(context, builder, array, args[0]), args[1]), align=4
        )

    return _LANES(array, types.int64), build


@intrinsic
def store(_context: Any, array: Any, _at: Any, _values: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        target = _pointer(builder, _data(context, builder, array, args[0]), args[1])
        builder.store(args[2], target, align=4)

    return types.void(array, types.int64, _LANES), build


@intrinsic
def repeated(_context: Any, _value: Any) -> Any:
    """One number in every lane."""
    return _LANES(types.float32), lambda _, builder, __, args: _repeated(builder, args[0], LANES)


@intrinsic
def first(_context: Any, _count: Any, _values: Any, _others: Any) -> Any:
    """`values` in the first `count` lanes, and `others` in the rest."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        count = _repeated(builder, builder.trunc(args[0], _INDEX), LANES)
        wanted = builder.icmp_signed("<", ir.Constant(count.type, list(range(LANES))), count)
        return builder.select(wanted, args[1], args[2])

    return _LANES(types.int64, _LANES, _LANES), build


@intrinsic
def times_plus(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    """`a * b + c`."""
    return _LANES(_LANES, _LANES, _LANES), lambda _, builder, __, args: _times_plus(builder, *args)


@intrinsic
def where_positive(_context: Any, _tested: Any, _values: Any) -> Any:
    """`values`, and 0 where `tested` is at most 0. A NaN is not hidden."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        zero = ir.Constant(_VECTOR, None)
        return builder.select(builder.fcmp_ordered("<=", args[0], zero), zero, args[1])

    return _LANES(_LANES, _LANES), build


@intrinsic(prefer_literal=True)
def block(
    _context: Any, rows: Any, columns: Any, _depth: Any, out: Any, start: Any, a: Any, b: Any
) -> Any:
    """`out = start + a @ b` for a constant number of `rows` and `columns`, summed in registers.

    Each matrix is `(array, first element, step to the next row)`, and `a` also has the step to
    its next column. Every element is summed in the same order, whatever the block's size.
    """
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(columns, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def matrix(position: int) -> Any:
            array, at, *steps = cgutils.unpack_tuple(builder, args[position])
            data = _data(context, builder, signature.args[position][0], array)

            def element(*indices: Any) -> Any:
                offset = at
                for index, step in zip(indices, steps, strict=True):
                    offset = builder.add(offset, builder.mul(index, step))
                return builder.gep(data, [offset])

            return element

        def whole_row(element: Any) -> Any:
            return builder.bitcast(element, ir.VectorType(_FLOAT, width).as_pointer())

        width, indices = columns.literal_value, list(map(ir.IntType(64), range(rows.literal_value)))
        in_out, in_start, in_a, in_b = map(matrix, range(3, 7))
        sums = [
            cgutils.alloca_once_value(builder, builder.load(whole_row(in_start(row)), align=4))
            for row in indices
        ]
        with cgutils.for_range(builder, args[2]) as loop:
            right = builder.load(whole_row(in_b(loop.index)), align=4)
            for row, total in zip(indices, sums, strict=True):
                left = _repeated(builder, builder.load(in_a(row, loop.index)), width)
                builder.store(_times_plus(builder, left, right, builder.load(total)), total)
        for row, total in zip(indices, sums, strict=True):
            builder.store(builder.load(total), whole_row(in_out(row)), align=4)

    return types.void(rows, columns, types.int64, out, start, a, b), build


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _pointer(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _repeated(builder: Any, value: Any, width: int) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, width)(None), value, _INDEX(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, width)(None))


def _times_plus(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(a.type, [a.type] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{a.type.count}f32")
    return builder.call(fused, [a, b, c])
