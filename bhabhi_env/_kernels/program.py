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
    where_positive,
)
from bhabhi_env._kernels.linear import TILE, linear, linear_back
from bhabhi_env._kernels.state import Record

# What a step does, for each `i` below `count`. `A` is the place `a + i * a_step`, and so is `B`.
SET = 0  # out[i] = scale * A
ADD = 1  # out[i] += scale * A
MULTIPLY = 2  # out[i] = A * B
RELU = 3  # out[i] = max(A, 0)
GATHER = 4  # out[i * width :][:width] = the B-th of the `depth` rows of `width` that start at `a`
LINEAR = 5  # out[i * width :][:width] = weight @ the `depth` values from A + bias

STEP = np.dtype(
    [
        *((name, "i8") for name in ("kind", "count", "out", "a", "a_step", "b", "b_step")),
        *((name, "i8") for name in ("width", "depth")),
        # In `weights`, a layer has its bias and then `depth` rows of `width`, from `layer`. To go
        # backward it has `width` rows of `a_step` as well, from `turned`.
        *((name, "i8") for name in ("layer", "turned")),
        ("scale", "f4"),
        ("a_learns", "?"),  # whether a weight bears on A, which then needs a gradient
        ("b_learns", "?"),
        ("rounds", "?"),  # whether a layer multiplies pairs, as `linear.py` describes
    ],
    align=True,
)


@kernel
def forward(
    steps: Array, weights: Array, inputs: Array, memory: Array, row: int, out: Array
) -> None:
    """Fill `out` for `inputs`, which are the last and the first values of each `row` of memory.

    `memory` has room for a tile, or for two if a step `rounds`.
    """
    for start in range(0, len(inputs), TILE):
        count = min(TILE, len(inputs) - start)
        for position in range(count):
            _copy(memory[position * row :], inputs[start + position], inputs.shape[1])
        for step in steps:
            if step.kind == LINEAR:
                linear(step, weights, memory, row, count)
            elif step.kind == GATHER:
                _gather(step, memory, row, count)
            else:
                _each(step, memory, row, count)
        for position in range(count):
            results = (position + 1) * row - LANES - out.shape[1]
            _copy(out[start + position], memory[results:], out.shape[1])


@kernel
def forward_keeping(
    steps: Array,
    weights: Array,
    inputs: Array,
    memory: Array,
    row: int,
    out: Array,
    places: Array,
    kept: Array,
) -> None:
    """`forward`, and in each row of `kept` the lanes at `places`, which `backward` will read."""
    for start in range(0, len(inputs), TILE):
        end = min(start + TILE, len(inputs))
        forward(steps, weights, inputs[start:end], memory, row, out[start:end])
        for position in range(end - start):
            target = kept[start + position]
            for index in range(len(places)):
                store(target, index * LANES, load(memory, position * row + places[index]))


@kernel
def backward(
    steps: Array,
    weights: Array,
    inputs: Array,
    values: Array,
    row: int,
    given: Array,
    places: Array,
    kept: Array,
    slopes: Array,
    out: Array,
) -> None:
    """Add to `out`, which is laid out like `weights`, the gradient that follows from `given`.

    `given` is the gradient of the results. `values` has room for a tile, and `slopes` for one more
    float; both for two tiles if a step `rounds`.
    """
    slopes[TILE * row] = 1
    for start in range(0, len(given), TILE):
        count = min(TILE, len(given) - start)
        for position in range(count):
            at, source = position * row, kept[start + position]
            _copy(values[at:], inputs[start + position], inputs.shape[1])
            for index in range(len(places)):
                store(values, at + places[index], load(source, index * LANES))
            for index in range(inputs.shape[1] // LANES * LANES, row, LANES):  # inputs have none
                store(slopes, at + index, repeated(0))
            results = at + row - LANES - given.shape[1]
            _copy(slopes[results:], given[start + position], given.shape[1])
        for index in range(len(steps) - 1, -1, -1):
            step = steps[index]
            if step.kind == LINEAR:
                linear_back(step, weights, values, slopes, row, count, out)
            elif step.kind == GATHER and step.a_learns:
                _gather_back(step, values, slopes, row, count)
            elif step.kind != GATHER:
                if step.a_learns:
                    _each_back(
                        step,
                        (step.a, step.a_step),
                        (step.b, step.b_step),
                        values,
                        slopes,
                        row,
                        count,
                    )
                if step.b_learns:
                    _each_back(
                        step,
                        (step.b, step.b_step),
                        (step.a, step.a_step),
                        values,
                        slopes,
                        row,
                        count,
                    )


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
        left = step.count - index
        for at in range(0, count * row, row):
            value = load(memory, at + a + index) if a_step else repeated(memory[at + a])
            if kind == SET:
                value = times_plus(value, scale, zero)
            elif kind == ADD:
                value = times_plus(value, scale, load(memory, at + out + index))
            elif kind == RELU:
                value = where_positive(value, value)
            else:
                other = load(memory, at + b + index) if b_step else repeated(memory[at + b])
                value = times_plus(value, other, zero)
            if left < LANES:
                value = first(left, value, load(memory, at + out + index))
            store(memory, at + out + index, value)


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
    values: Array,
    slopes: Array,
    row: int,
    count: int,
) -> None:
    """Add to the gradient of one operand. It and the `other` are each a place and a step."""
    kind, out, scale = step.kind, step.out, repeated(step.scale)
    if own[1] == 1 and 0 <= other[1] <= 1:
        for index in range(0, step.count, LANES):
            left = step.count - index
            for at in range(0, count * row, row):
                factor, before = scale, load(slopes, at + own[0] + index)
                if kind == RELU:
                    factor = where_positive(load(values, at + out + index), scale)
                elif kind == MULTIPLY:
                    place = at + other[0]
                    factor = load(values, place + index) if other[1] else repeated(values[place])
                after = times_plus(load(slopes, at + out + index), factor, before)
                store(slopes, at + own[0] + index, first(left, after, before))
        return
    for index in range(step.count):
        for at in range(0, count * row, row):
            slope = step.scale * slopes[at + out + index]
            if kind == MULTIPLY:
                slope *= values[at + other[0] + index * other[1]]
            if kind != RELU or values[at + out + index] > 0:
                slopes[at + own[0] + index * own[1]] += slope


@inner_kernel
def _chosen(step: Record, values: Array, at: int, index: int) -> int:
    """Where the row that a gather picks begins. No index can lead out of its table."""
    picked = min(max(int(values[at + step.b + index]), 0), step.depth - 1)
    return int(at + step.a + picked * step.width)


@inner_kernel
def _gather(step: Record, memory: Array, row: int, count: int) -> None:
    width = step.width
    for at in range(0, count * row, row):
        for index in range(step.count):
            source, target = _chosen(step, memory, at, index), at + step.out + index * width
            if width == 1:
                memory[target] = memory[source]
                continue
            for column in range(0, width, LANES):  # what spills over, a later row or step mends
                store(memory, target + column, load(memory, source + column))


@inner_kernel
def _gather_back(step: Record, values: Array, slopes: Array, row: int, count: int) -> None:
    width, one = step.width, repeated(1)
    for index in range(step.count):
        for at in range(0, count * row, row):
            source, target = _chosen(step, values, at, index), at + step.out + index * width
            if width == 1:
                slopes[source] += slopes[target]
                continue
            for column in range(0, width, LANES):
                before = load(slopes, source + column)
                after = times_plus(load(slopes, target + column), one, before)
                store(slopes, source + column, first(width - column, after, before))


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
