"""Running a network that `_networks/graph.py` recorded, and finding its gradient.

Each position has one row of memory, and a step names places in that row. A few positions, a
*tile*, go through all the steps together, so that they stay in the processor's cache. A position's
outputs do not depend on the others in its batch, to the last bit.
"""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.lanes import (
    LANES,
    first,
    load,
    repeated,
    store,
    times_plus,
    total,
    where_positive,
)
from bhabhi_env._kernels.linear import TILE, Matrix, linear, linear_back
from bhabhi_env._kernels.state import Record

# What a step does, for each `i` below `count`. `A` is the place `a + i * a_step`, and so is `B`.
SET = 0  # out[i] = scale * A
ADD = 1  # out[i] += scale * A
MULTIPLY = 2  # out[i] = A * B
RELU = 3  # out[i] = max(A, 0)
GATHER = 4  # out[i * width :][:width] = the B-th of the `depth` rows of `width` that start at `a`
LINEAR = 5  # out[i * width :][:width] = weight @ the `depth` values from A + bias
# `_networks/packing.py` adds two more for the gradient. Their `count` is a multiple of `LANES`.
KEEP = 6  # going forward, copy `out` to `out_kept`
CLEAR = 7  # going backward, set the gradient of `out` to 0, for the values that lay there before

SPARE = 512  # floats after a tile: for aligning it, and for working out its inputs

STEP = np.dtype(
    [
        *((name, "i8") for name in ("kind", "count", "out", "a", "a_step", "b", "b_step")),
        *((name, "i8") for name in ("width", "depth")),
        # In `weights`, a layer has its bias and then `depth` rows of `width`, from `layer`. To go
        # backward it has `width` rows of `a_step` as well, from `turned`.
        *((name, "i8") for name in ("layer", "turned")),
        # Where the values that the gradient needs are, in a position's row of `kept`.
        *((name, "i8") for name in ("out_kept", "a_kept", "b_kept")),
        ("scale", "f4"),
        ("a_learns", "?"),  # whether a weight bears on A, which then needs a gradient
        ("b_learns", "?"),
        ("rounds", "?"),  # whether a layer multiplies pairs, as `linear.py` describes
        ("rounds_back", "?"),  # and whether the gradient of its weights does
    ],
    align=True,
)


@kernel
def forward(
    steps: Array, weights: Array, inputs: Array, memory: Array, row: int, out: Array, kept: Array
) -> None:
    """Fill `out` for `inputs`, which are the last and the first values of each `row` of memory.

    `memory` has room for a tile, or for two if a step `rounds`, and `SPARE` more. Only `KEEP` steps
    touch `kept`.
    """
    tile = memory[misalignment(memory) :]
    for start in range(0, len(inputs), TILE):
        end = min(start + TILE, len(inputs))
        for position in range(end - start):
            _copy(tile[position * row :], inputs[start + position], inputs.shape[1])
        run_tile(steps, weights, tile, row, out[start:end], kept[start:end])


@inner_kernel
def run_tile(steps: Array, weights: Array, tile: Array, row: int, out: Array, kept: Array) -> None:
    """Fill `out` for the positions whose inputs are in the `tile`."""
    count = len(out)
    for step in steps:
        if step.kind == LINEAR:
            linear(step, weights, tile, row, count)
        elif step.kind == GATHER:
            _gather(step, tile, row, count)
        elif step.kind == KEEP:
            for position in range(count):
                target = kept[position][step.out_kept :]
                _copy(target, tile[position * row + step.out :], step.count)
        elif step.kind != CLEAR:
            _each(step, tile, row, count)
    for position in range(count):
        results = (position + 1) * row - LANES - out.shape[1]
        _copy(out[position], tile[results:], out.shape[1])


@kernel
def backward(
    steps: Array,
    weights: Array,
    kept: Array,
    kept_row: int,
    given: Array,
    gradients: Array,
    row: int,
    out: Array,
) -> None:
    """Add to `out`, which is laid out like `weights`, the gradient that follows from `given`.

    `given` is the gradient of the results, and `kept` what `forward` kept, as a vector. `gradients`
    is zeros, with room for two tiles.
    """
    gradients[TILE * row] = 1
    for start in range(0, len(given), TILE):
        count, values = min(TILE, len(given) - start), (kept, start * kept_row, kept_row)
        for position in range(count):
            results = (position + 1) * row - LANES - given.shape[1]
            _copy(gradients[results:], given[start + position], given.shape[1])
        for index in range(len(steps) - 1, -1, -1):
            step = steps[index]
            if step.kind == LINEAR:
                linear_back(step, weights, values, gradients, row, count, out)
            elif step.kind == CLEAR:
                for at in range(step.out, step.out + count * row, row):
                    for place in range(at, at + step.count, LANES):
                        store(gradients, place, repeated(0))
            elif step.kind == GATHER:
                if step.a_learns:
                    _gather_back(step, values, gradients, row, count)
            else:
                if step.a_learns:
                    own, other = (step.a, step.a_step), (step.b_kept, step.b_step)
                    _each_back(step, own, other, values, gradients, row, count)
                if step.b_learns:
                    own, other = (step.b, step.b_step), (step.a_kept, step.a_step)
                    _each_back(step, own, other, values, gradients, row, count)


@inner_kernel
def _copy(target: Array, source: Array, count: int) -> None:
    whole = count - count % LANES
    for index in range(0, whole, LANES):
        store(target, index, load(source, index))
    for index in range(whole, count):
        target[index] = source[index]


@inner_kernel
def _each(step: Record, memory: Array, row: int, count: int) -> None:
    kind, scale, zero = step.kind, repeated(step.scale), repeated(0)
    out, a, b, a_step, b_step = step.out, step.a, step.b, step.a_step, step.b_step
    if not (0 <= a_step <= 1 and 0 <= b_step <= 1):
        _each_alone(step, memory, row, count)
        return
    for index in range(0, step.count, LANES):
        lanes, added = min(step.count - index, LANES), LANES * (kind == ADD)
        source, other, target = a + index * a_step, b + index * b_step, out + index
        for at in range(0, count * row, row):
            value = load(memory, at + source) if a_step else repeated(memory[at + source])
            factor, before = scale, load(memory, at + target)
            if kind == MULTIPLY:
                factor = load(memory, at + other) if b_step else repeated(memory[at + other])
            value = times_plus(value, factor, first(added, before, zero))
            if kind == RELU:
                value = where_positive(value, value)
            store(memory, at + target, first(lanes, value, before))


@inner_kernel
def _each_alone(step: Record, memory: Array, row: int, count: int) -> None:
    """`_each`, for values that do not lie side by side."""
    for at in range(0, count * row, row):
        for index in range(step.count):
            value = step.scale * memory[at + step.a + index * step.a_step]
            if step.kind == ADD:
                value += memory[at + step.out + index]
            elif step.kind == MULTIPLY:
                value *= memory[at + step.b + index * step.b_step]
            elif step.kind == RELU and value < 0:
                value = np.float32(0)
            memory[at + step.out + index] = value


@inner_kernel
def _each_back(
    step: Record,
    own: tuple[int, int],
    other: tuple[int, int],
    values: Matrix,
    gradients: Array,
    row: int,
    count: int,
) -> None:
    """Add to the gradient of one operand. It and the `other` are each a place and a step.

    A step that works in place replaces its own gradient instead.
    """
    kind, out, length, scale = step.kind, step.out, step.count, repeated(step.scale)
    kept, first_kept, kept_row = values
    first_kept += step.out_kept if kind == RELU else other[0]
    in_place, zero = own[0] == out, repeated(0)
    if own[1] == 1 and 0 <= other[1] <= 1:
        for index in range(0, length, LANES):
            lanes, added = min(length - index, LANES), LANES * (not in_place)
            for position in range(count):
                at, there = position * row + index, first_kept + position * kept_row
                factor, before = scale, load(gradients, at + own[0])
                if kind == RELU:
                    factor = where_positive(load(kept, there + index), scale)
                elif kind == MULTIPLY:
                    factor = load(kept, there + index) if other[1] else repeated(kept[there])
                after = times_plus(load(gradients, at + out), factor, first(added, before, zero))
                store(gradients, at + own[0], first(lanes, after, before))
        return
    if kind == MULTIPLY and own[1] == 0 and other[1] == 1:
        for position in range(count):
            at, there, sums = position * row, first_kept + position * kept_row, zero
            for index in range(0, length, LANES):
                more = times_plus(
                    load(gradients, at + out + index), load(kept, there + index), sums
                )
                sums = first(length - index, more, sums)
            gradients[at + own[0]] += total(sums)
        return
    for index in range(length):
        for position in range(count):
            at, there = position * row, first_kept + position * kept_row
            gradient = step.scale * gradients[at + out + index]
            if kind == MULTIPLY:
                gradient *= kept[there + index * other[1]]
            if kind != RELU or kept[there + index] > 0:
                gradients[at + own[0] + index * own[1]] += gradient


@inner_kernel
def _chosen(index: float, rows: int) -> int:
    """The row that a gather picks. No index can lead out of its table."""
    return max(min(int(index), rows - 1), 0)


@inner_kernel
def _gather(step: Record, memory: Array, row: int, count: int) -> None:
    width, rows, length = step.width, step.depth, step.count
    for at in range(0, count * row, row):
        table, picks, out = memory[at + step.a :], memory[at + step.b :], memory[at + step.out :]
        if width == 1:
            for index in range(length):
                out[index] = table[_chosen(picks[index], rows)]
            continue
        for index in range(length):
            source = _chosen(picks[index], rows) * width
            for column in range(0, width, LANES):  # what spills over, a later row or step mends
                store(out, index * width + column, load(table, source + column))


@inner_kernel
def _gather_back(step: Record, values: Matrix, gradients: Array, row: int, count: int) -> None:
    width, rows, length, one = step.width, step.depth, step.count, repeated(1)
    kept, first_kept, kept_row = values
    for position in range(count):
        at, picks = position * row, kept[first_kept + position * kept_row + step.b_kept :]
        table, out = gradients[at + step.a :], gradients[at + step.out :]
        if width == 1:
            for index in range(length):
                table[_chosen(picks[index], rows)] += out[index]
            continue
        for index in range(length):
            source = _chosen(picks[index], rows) * width
            for column in range(0, width, LANES):
                before = load(table, source + column)
                after = times_plus(load(out, index * width + column), one, before)
                store(table, source + column, first(width - column, after, before))


@kernel
def pack(weights: Array, sources: Array, packed: Array) -> None:
    """`packed = weights[sources]`, and 0 where that is -1."""
    for index in range(len(sources)):
        packed[index] = weights[sources[index]] if 0 <= sources[index] < len(weights) else 0


@kernel
def unpack(packed: Array, sources: Array, sums: Array) -> None:
    """Add each of `packed` to where `pack` took it from."""
    for index in range(len(sources)):
        if 0 <= sources[index] < len(sums):
            sums[sources[index]] += packed[index]


@kernel
def misalignment(array: Array) -> int:
    """The floats from the start of `array` to the next multiple of `LANES` in the address space."""
    return int(-(np.int64(array.ctypes.data) // 4) % LANES)
