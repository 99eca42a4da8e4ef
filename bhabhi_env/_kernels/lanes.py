"""Sixteen floats at a time. LLVM splits them into whatever registers the processor has.

Every array here is a contiguous float32 vector. Nothing checks its bounds, so it must reach at
least `LANES` past the last element that is meant.

A *pair* is two floats, each rounded to its upper 16 bits (bfloat16), in the place of one.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import models, register_model

from bhabhi_env._kernels.bits import intrinsic

LANES = 16
# Numba's cache is kept by processor, so compiled code may depend on these.
_, _PROCESSOR, _FEATURES = registry.cpu_target.target_context.codegen().magic_tuple()
WIDEST = 64 if "+avx512f" in _FEATURES else 16  # the columns of four rows that fit in registers
# Intel's processors have the same instruction, but it is no faster there than two plain ones.
FAST_PAIRS = "+avx512bf16" in _FEATURES and _PROCESSOR.startswith("znver")

# The terms of a `block`.
EVERY, MARKED, PAIRED = range(3)

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_VECTOR, _BITS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INDEX, LANES)
_UPPER_HALF = -1 << 16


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
    return _LANES(types.float32), lambda _, builder, __, args: _repeated(builder, args[0])


@intrinsic
def first(_context: Any, _count: Any, _values: Any, _others: Any) -> Any:
    """`values` in the first `count` lanes, and `others` in the rest."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        count = _repeated(builder, builder.trunc(args[0], _INDEX))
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


@intrinsic
def total(_context: Any, _values: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        sums = args[0]
        for gap in (8, 4, 2, 1):
            order = _BITS([lane ^ gap for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, order))
        return builder.extract_element(sums, _INDEX(0))

    return types.float32(_LANES), build


@intrinsic
def marks(_context: Any, _values: Any) -> Any:
    """A bit for each lane that is not 0."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        marked = builder.fcmp_unordered("!=", args[0], ir.Constant(_VECTOR, None))
        return builder.zext(builder.bitcast(marked, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_LANES), build


@intrinsic
def paired(_context: Any, _lower: Any, _upper: Any) -> Any:
    """A pair in each lane."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        lower, upper = (builder.add(builder.bitcast(x, _BITS), _BITS(1 << 15)) for x in args)
        halves = builder.lshr(lower, _BITS(16)), builder.and_(upper, _BITS(_UPPER_HALF))
        return builder.bitcast(builder.or_(*halves), _VECTOR)

    return _LANES(_LANES, _LANES), build


@intrinsic(prefer_literal=True)
def block(
    _context: Any,
    terms: Any,
    rows: Any,
    columns: Any,
    _depth: Any,
    out: Any,
    start: Any,
    a: Any,
    b: Any,
) -> Any:
    """`out = start + a @ b` for a constant number of `rows` and `columns`, summed in registers.

    Each matrix is `(array, first element, step to the next row)`, and `a` also has the step to
    its next column. Every element is summed in the same order, whatever the block's size.

    `terms` is `EVERY`; or `PAIRED`, if `a` and `b` hold pairs; or `MARKED`, and then `depth` has a
    bit for each column of `a` that counts.
    """
    if not all(isinstance(each, types.IntegerLiteral) for each in (terms, rows, columns)):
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

        kind, offsets = terms.literal_value, range(0, columns.literal_value, LANES)
        lines = list(map(ir.IntType(64), range(rows.literal_value)))
        in_out, in_start, in_a, in_b = map(matrix, range(4, 8))
        add = _pairs_plus if kind == PAIRED else _times_plus

        def lanes(element: Any) -> list[Any]:
            return [_pointer(builder, element, _INDEX(offset)) for offset in offsets]

        sums = [
            [cgutils.alloca_once_value(builder, builder.load(at, align=4)) for at in lanes(start)]
            for start in map(in_start, lines)
        ]
        with (_each_bit if kind == MARKED else _each_below)(builder, args[3]) as index:
            rights = [builder.load(at, align=4) for at in lanes(in_b(index))]
            for line, totals in zip(lines, sums, strict=True):
                left = _repeated(builder, builder.load(in_a(line, index)))
                for right, each in zip(rights, totals, strict=True):
                    builder.store(add(builder, left, right, builder.load(each)), each)
        for line, totals in zip(lines, sums, strict=True):
            for at, each in zip(lanes(in_out(line)), totals, strict=True):
                builder.store(builder.load(each), at, align=4)

    return types.void(terms, rows, columns, types.int64, out, start, a, b), build


@contextlib.contextmanager
def _each_below(builder: Any, count: Any) -> Iterator[Any]:
    with cgutils.for_range(builder, count) as loop:
        yield loop.index


@contextlib.contextmanager
def _each_bit(builder: Any, bits: Any) -> Iterator[Any]:
    left = cgutils.alloca_once_value(builder, bits)
    with cgutils.for_range(builder, builder.ctpop(bits)):
        now = builder.load(left)
        builder.store(builder.and_(now, builder.sub(now, now.type(1))), left)
        yield builder.cttz(now, cgutils.true_bit)


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


def _pointer(builder: Any, data: Any, at: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), _VECTOR.as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INDEX(0))
    return builder.shuffle_vector(vector, vector, _BITS(None))


def _times_plus(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return _call(builder, f"llvm.fmuladd.v{LANES}f32", a, b, c)


def _pairs_plus(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """`c`, plus the product of the upper halves, plus that of the lower."""
    both = [builder.bitcast(pairs, _BITS) for pairs in (a, b)]
    if FAST_PAIRS:
        return _call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", c, *both)
    for part, by in ((builder.and_, _UPPER_HALF), (builder.shl, 16)):
        left, right = (builder.bitcast(part(pairs, _BITS(by)), _VECTOR) for pairs in both)
        c = _times_plus(builder, left, right, c)
    return c


def _call(builder: Any, name: str, *args: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)
