"""Bitboards and random numbers.

A set of cards is an integer with bit `13 * suit + rank` set. A *pile* is two sets, so that it can
hold two decks: `pile[0]` has the cards held at least once and `pile[1]` those held twice.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.jit import inner_kernel

intrinsic: Any = _intrinsic

DECK = (1 << 52) - 1
SUIT = (1 << 13) - 1
RANK_IN_EVERY_SUIT = 1 | 1 << 13 | 1 << 26 | 1 << 39
ACE_OF_SPADES = 12
TAKE = 52
MOVES = 53


@intrinsic
def size(_context: Any, _bits: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest(_context: Any, _bits: Any) -> Any:
    """The lowest set bit, or 64 if there is none."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), build


@intrinsic
def highest(_context: Any, _bits: Any) -> Any:
    """The highest set bit, or -1 if there is none."""

    def build(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.sub(ir.IntType(64)(63), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), build


@intrinsic(prefer_literal=True)
def spread(_context: Any, out: Any, _start: Any, width: Any, _once: Any, _twice: Any) -> Any:
    """`out[start + i] = bit i of once + bit i of twice` for a constant `width`, in vector stores.

    `out` is a contiguous int8 array.
    """
    if not isinstance(width, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, _: Any, args: Any) -> None:
        data = context.make_array(out)(context, builder, args[0]).data
        lanes = width.literal_value
        padded = max(8, 1 << (lanes - 1).bit_length())  # other widths compile to scalar code

        def as_bytes(bits: Any) -> Any:
            flags = builder.trunc(bits, ir.IntType(padded))
            flags = builder.bitcast(flags, ir.VectorType(ir.IntType(1), padded))
            return builder.zext(flags, ir.VectorType(ir.IntType(8), padded))

        total = builder.add(as_bytes(args[3]), as_bytes(args[4]))
        first = ir.Constant(ir.VectorType(ir.IntType(32), lanes), list(range(lanes)))
        total = builder.shuffle_vector(total, total, first)
        target = builder.bitcast(builder.gep(data, [args[1]]), total.type.as_pointer())
        builder.store(total, target, align=1)

    return types.void(out, types.int64, width, types.int64, types.int64), build


@intrinsic(prefer_literal=True)
def at_least(_context: Any, values: Any, _start: Any, copies: Any) -> Any:
    """The set of cards of which `values[start:start + 52]` has at least `copies`.

    `values` is a contiguous int8 array that reaches at least to `start + 64`.
    """

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(values)(context, builder, args[0]).data
        vector = ir.VectorType(ir.IntType(8), 64)
        source = builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())
        limit = ir.Constant(vector, [copies.literal_value] * 64)
        flags = builder.icmp_signed(">=", builder.load(source, align=1), limit)
        return builder.and_(builder.bitcast(flags, ir.IntType(64)), ir.IntType(64)(DECK))

    if not isinstance(copies, types.IntegerLiteral):
        return None
    return types.int64(values, types.int64, copies), build


def range_test(tests: Sequence[tuple[int, int, int]]) -> Any:
    """An intrinsic `(out, start, values)` that makes all these tests of a few bytes at once.

    For each `(index, least, most)` in turn, `out` gets whether `least <= values[index] <= most`.
    Both are contiguous int8 arrays.
    """
    indices, least, most = zip(*tests, strict=True)
    byte, source_length = ir.IntType(8), max(indices) + 1

    def constant(kind: Any, values: Sequence[int]) -> Any:
        return ir.Constant(ir.VectorType(kind, 16), [*values, *[0] * (16 - len(values))])

    @intrinsic
    def test(_context: Any, out: Any, _start: Any, values: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, args: Any) -> None:
            source = context.make_array(values)(context, builder, args[2]).data
            source = builder.bitcast(source, ir.VectorType(byte, source_length).as_pointer())
            source = builder.load(source, align=1)
            picked = builder.shuffle_vector(source, source, constant(ir.IntType(32), indices))
            above = builder.icmp_signed(">=", picked, constant(byte, least))
            below = builder.icmp_signed("<=", picked, constant(byte, most))
            flags = builder.zext(builder.and_(above, below), picked.type)
            first = ir.Constant(ir.VectorType(ir.IntType(32), len(tests)), list(range(len(tests))))
            flags = builder.shuffle_vector(flags, flags, first)
            target = builder.gep(context.make_array(out)(context, builder, args[0]).data, [args[1]])
            builder.store(flags, builder.bitcast(target, flags.type.as_pointer()), align=1)

        return types.void(out, types.int64, values), build

    return test


@intrinsic(prefer_literal=True)
def on_stack(_context: Any, length: Any, example: Any) -> Any:
    """Room for a constant number of values like `example`, until the calling kernel returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.unliteral(example)

    def build(context: Any, builder: Any, _: Any, __: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(kind), length.literal_value)

    return types.CPointer(kind)(length, kind), build


def record_in(kind: np.dtype[np.void]) -> Any:
    """An intrinsic `(values, start)` that reads the memory from there on as such a record."""
    record = from_dtype(kind)

    @intrinsic
    def record_at(_context: Any, values: Any, _start: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            data = context.make_array(values)(context, builder, args[0]).data
            return builder.bitcast(builder.gep(data, [args[1]]), context.get_value_type(record))

        return record(values, types.int64), build

    return record_at


@inner_kernel
def suit_cards(suit: int) -> int:
    return SUIT << (13 * suit)


@inner_kernel
def nth(bits: int, index: int) -> int:
    """The set bit with `index` set bits below it."""
    for _ in range(index):
        bits &= bits - 1
    return int(lowest(bits))


@inner_kernel
def add(pile: Array, cards: int) -> None:
    """Add one copy of each card in a set."""
    pile[1] |= pile[0] & cards
    pile[0] |= cards


@inner_kernel
def remove(pile: Array, cards: int) -> None:
    """Remove one copy of each card in a set, where there is one."""
    pile[0] &= ~cards | pile[1]
    pile[1] &= ~cards


@inner_kernel
def add_pile(pile: Array, other: Array) -> None:
    add(pile, other[0])
    add(pile, other[1])


@inner_kernel
def clear(pile: Array) -> None:
    pile[0] = pile[1] = 0


@inner_kernel
def count(pile: Array, among: int) -> int:
    """How many of the pile's cards are in the set `among`."""
    return int(size(pile[0] & among) + size(pile[1] & among))


@inner_kernel
def mix(value: Any) -> Any:
    """SplitMix64's output function: unrelated results for neighbouring values."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inner_kernel
def random_bits(rng: Array) -> Any:
    """64 random bits from SplitMix64, whose state is `rng[0]`."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    return mix(rng[0])


@inner_kernel
def uniform(rng: Array) -> float:
    return float(random_bits(rng) >> np.uint64(11)) / (1 << 53)


@inner_kernel
def below(rng: Array, limit: int) -> int:
    """A uniform integer from 0 to `limit - 1`."""
    return int(uniform(rng) * limit)


@inner_kernel
def pick(rng: Array, once: int, twice: int) -> int:
    """A uniform card of a pile, in which a card held twice counts twice."""
    index = below(rng, size(once) + size(twice))
    return nth(once, index) if index < size(once) else nth(twice, index - size(once))
