"""A linear layer for a tile of positions, forward and backward: most of a network's work.

Two things make it cheaper than the plain product. A layer that reads mostly zeros, as the inputs
and a `relu` give, skips them, which changes no result. And in training a layer may *round* its
factors to pairs (see `lanes.py`), which some processors multiply twice as fast. Its sums stay whole
floats. Such a layer's width and depth are multiples of `PAIRING`, and in each run of so many values
the two halves pair up. The gradient of a layer's weights pairs two positions instead, so it can be
rounded at any depth.
"""

from typing import Any

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import lowest, size
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.lanes import (
    EVERY,
    LANES,
    MARKED,
    PAIRED,
    WIDEST,
    block,
    load,
    marks,
    paired,
    repeated,
    store,
    times_plus,
)
from bhabhi_env._kernels.state import Record

TILE = 16
PAIRING = 2 * LANES
_MARKED = 3 * LANES  # the values that one whole number marks

Matrix = tuple[Array, int, int]
Factors = tuple[Array, int, int, int]


@inner_kernel
def linear(step: Record, weights: Array, memory: Array, row: int, count: int) -> None:
    bias, matrix = (weights, step.layer, 0), (weights, step.layer + step.width, step.width)
    if _mostly_zeros(step, memory, step.a):
        for index in range(step.count):
            for at in range(0, count * row, row):
                out = (memory, at + step.out + index * step.width, 0)
                _sparse_product(step, out, bias, memory, at + step.a + index * step.a_step, matrix)
        return
    # A product's rows are the positions or, if those are fewer, the tokens of one position.
    many, few = (count, row, row), (step.count, step.width, step.a_step)
    if count < step.count:
        many, few = few, many
    for index in range(few[0]):
        out = (memory, step.out + index * few[1], many[1])
        given = (memory, step.a + index * few[2], many[2])
        _times(step.rounds, many[0], step.width, step.depth, out, bias, given, matrix, TILE * row)


@inner_kernel
def linear_back(
    step: Record, weights: Array, values: Matrix, gradients: Array, row: int, count: int, out: Array
) -> None:
    """`gradients[TILE * row]` must be 1, and what follows it is spare."""
    bias, matrix = (out, step.layer, 0), (out, step.layer + step.width, step.width)
    kept, first, kept_row = values[0], values[1] + step.a_kept, values[2]
    rounded = step.rounds_back and count % 2 == 0
    sparse = not rounded and _mostly_zeros(step, kept, first)
    spare = TILE * row + LANES
    for index in range(step.count):
        after, before = step.out + index * step.width, first + index * step.a_step
        given = (gradients, after, row)
        _product(1, step.width, count, bias, bias, (gradients, TILE * row, 0, 0), given)
        if sparse:
            for at in range(count):
                _sparse_back(step, kept, before + at * kept_row, gradients, after + at * row, out)
        elif not rounded:
            factors = (kept, before, 1, kept_row)
            _product(step.depth, step.width, count, matrix, matrix, factors, given)
    if rounded:
        terms = step.count * count // 2
        left, right = (
            (gradients, spare, 1, step.a_step),
            (gradients, spare + terms * step.a_step, step.width),
        )
        _pair_positions(
            (kept, first, kept_row), count, step.count * step.a_step, gradients, left[1]
        )
        _pair_positions(
            (gradients, step.out, row), count, step.count * step.width, gradients, right[1]
        )
        _paired_product(step.depth, step.width, terms, matrix, matrix, left, right)
    if step.a_learns:
        for index in range(step.count):
            given = (gradients, step.out + index * step.width, row)
            sums = (gradients, step.a + index * step.a_step, row)
            turned = (weights, step.turned, step.a_step)
            _times(step.rounds, count, step.a_step, step.width, sums, sums, given, turned, spare)


@kernel
def pair_rows(weights: Array, start: int, rows: int, width: int) -> None:
    """Turn a matrix into half as many rows of pairs, where it lies."""
    for line in range(rows // 2):
        source = start + (line + line // LANES * LANES) * width
        for column in range(0, width, LANES):
            lower = load(weights, source + column)
            upper = load(weights, source + LANES * width + column)
            store(weights, start + line * width + column, paired(lower, upper))


@inner_kernel
def _pair_positions(given: Matrix, rows: int, width: int, out: Array, to: int) -> None:
    """A row of pairs for each two of the `given` rows."""
    memory, first, step = given
    for at in range(first, first + rows * step, 2 * step):
        for index in range(at, at + width, LANES):
            store(out, to, paired(load(memory, index), load(memory, index + step)))
            to += LANES


@inner_kernel
def _times(
    rounds: bool,
    rows: int,
    columns: int,
    depth: int,
    out: Matrix,
    start: Matrix,
    a: Matrix,
    b: Matrix,
    spare: int,
) -> None:
    """`out = start + a @ b`. If it `rounds`, `b` holds pairs, and those of `a` go to `spare`."""
    memory, first, step = a
    if not rounds:
        _product(rows, columns, depth, out, start, (memory, first, step, 1), b)
        return
    to = spare
    for at in range(first, first + rows * step, step):
        for index in range(at, at + depth, PAIRING):
            store(memory, to, paired(load(memory, index), load(memory, index + LANES)))
            to += LANES
    _paired_product(rows, columns, depth // 2, out, start, (memory, spare, depth // 2, 1), b)


@inner_kernel
def _mostly_zeros(step: Record, memory: Array, at: int) -> bool:
    """Judged by the first row of a tile."""
    if step.rounds or step.depth < _MARKED:
        return False
    found = 0
    for index in range(0, step.depth, _MARKED):
        found += size(_nonzeros(memory, at + index, step.depth - index))
    return bool(3 * found < step.depth)


@inner_kernel
def _nonzeros(memory: Array, start: int, count: int) -> int:
    """A bit for each of `count` values, but `_MARKED` at most, that is not 0."""
    found, count = 0, min(count, _MARKED)
    for index in range(0, count, LANES):
        found |= marks(load(memory, start + index)) << index
    return found & (1 << count) - 1


@inner_kernel
def _sparse_product(
    step: Record, out: Matrix, start: Matrix, memory: Array, at: int, b: Matrix
) -> None:
    for index in range(0, step.depth, _MARKED):
        bits, column = _nonzeros(memory, at + index, step.depth - index), 0
        factors = (memory, at + index, 0, 1)
        while column < step.width:
            target, first = (out[0], out[1] + column, 0), (start[0], start[1] + column, 0)
            right = (b[0], b[1] + index * b[2] + column, b[2])
            if column + 96 == step.width:
                block(MARKED, 1, 96, bits, target, first, factors, right)
                column += 96
            elif column + 64 <= step.width:
                block(MARKED, 1, 64, bits, target, first, factors, right)
                column += 64
            else:
                block(MARKED, 1, LANES, bits, target, first, factors, right)
                column += LANES
        start = out


@inner_kernel
def _sparse_back(
    step: Record, values: Array, before: int, gradients: Array, after: int, out: Array
) -> None:
    width = step.width
    for index in range(0, step.depth, _MARKED):
        bits = _nonzeros(values, before + index, step.depth - index)
        while bits:
            line = index + lowest(bits)
            bits &= bits - 1
            factor, at = repeated(values[before + line]), step.layer + (1 + line) * width
            for column in range(0, width, LANES):
                gradient = load(gradients, after + column)
                store(out, at + column, times_plus(factor, gradient, load(out, at + column)))


def _blocked(terms: int) -> Any:
    def product(
        rows: int, columns: int, depth: int, out: Matrix, start: Matrix, a: Factors, b: Matrix
    ) -> None:
        """`out = start + a @ b`, as `block` describes. `columns` is a multiple of `LANES`."""
        column = 0
        while column < columns:
            left = min(columns - column, WIDEST)
            width = left if left != 48 else 32
            right, line = (b[0], b[1] + column, b[2]), 0
            while line < rows:
                target = (out[0], out[1] + line * out[2] + column, out[2])
                first = (start[0], start[1] + line * start[2] + column, start[2])
                factors = (a[0], a[1] + line * a[2], a[2], a[3])
                several = line + 4 <= rows
                if several and width == 64:
                    block(terms, 4, 64, depth, target, first, factors, right)
                elif several and width == 32:
                    block(terms, 4, 32, depth, target, first, factors, right)
                elif several:
                    block(terms, 4, 16, depth, target, first, factors, right)
                elif width == 64:
                    block(terms, 1, 64, depth, target, first, factors, right)
                elif width == 32:
                    block(terms, 1, 32, depth, target, first, factors, right)
                else:
                    block(terms, 1, 16, depth, target, first, factors, right)
                line += 4 if several else 1
            column += width

    product.__name__ = product.__qualname__ = f"_product{terms}"  # which compiled code goes by
    return kernel(product)


_product, _paired_product = _blocked(EVERY), _blocked(PAIRED)
