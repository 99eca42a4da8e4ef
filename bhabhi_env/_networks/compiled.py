"""A recorded forward pass, run by the kernels."""

import math
import weakref
from collections.abc import Callable, Mapping

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._kernels import linear, program
from bhabhi_env._kernels.lanes import FAST_PAIRS, LANES
from bhabhi_env._networks import packing
from bhabhi_env._networks.graph import Graph, padded
from bhabhi_env._networks.inputs import InputVersion, checked

ROUNDING_PAYS = FAST_PAIRS  # on this processor


class Program:
    """`graph`, for weights that come as one flat vector. Any number of threads may share it.

    `starts` says where each `NAME.weight` and `NAME.bias` begins in that vector. With `rounded`,
    a layer that reads another's output multiplies in bfloat16, if its sizes allow. `spare` holds
    memory for what a gradient needs, since fresh pages cost more; programs may share one. With
    `features`, it is given observations, and the graph's inputs are those features of them.
    """

    def __init__(
        self,
        graph: Graph,
        starts: Mapping[str, int],
        rounded: bool = False,
        spare: list[Array] | None = None,
        features: InputVersion | None = None,
    ) -> None:
        steps = graph.steps.copy()
        self.graph, self._features, self._paired = graph, features, []
        for outputs, inputs, start in graph.layers.values() if rounded else ():
            width = padded(outputs)
            uses = (steps["kind"] == program.LINEAR) & (steps["layer"] == start)
            steps["rounds_back"] |= uses & (steps["a_step"] % LANES == 0)
            if steps["a_learns"][uses].all() and math.gcd(inputs, width) % linear.PAIRING == 0:
                steps["rounds"] |= uses
                turned = start + width * (1 + inputs)
                self._paired += [(start + width, inputs, width), (turned, width, inputs)]
        self.plan = packing.packed(graph._replace(steps=steps))
        self._spare = [] if spare is None else spare
        parts, blank = [], -1
        for name, (outputs, inputs, _) in graph.layers.items():
            weight = np.full((padded(outputs), padded(inputs)), blank, np.int32)
            first = starts[f"{name}.weight"]
            weight[:outputs, :inputs] = np.arange(first, first + outputs * inputs).reshape(
                -1, inputs
            )
            bias = np.full(padded(outputs), blank, np.int32)
            if f"{name}.bias" in starts:
                bias[:outputs] = starts[f"{name}.bias"] + np.arange(outputs)
            parts += [bias, weight.T[:inputs].ravel(), weight.ravel()]
        self._sources = np.concatenate(parts)
        ends = np.cumsum([0, *map(math.prod, graph.results)]).tolist()
        self.outputs = ends[-1]
        stored = [(0, *(1 + axis for axis in order)) for order in graph.orders]
        self._results = [
            (slice(start, end), shape, np.argsort(axes).tolist())
            for start, end, shape, axes in zip(ends, ends[1:], graph.results, stored, strict=False)
        ]

    def packed(self, weights: Array) -> Array:
        """The flat `weights`, as the kernels read them."""
        packed = _aligned(len(self._sources))
        program.pack(np.ascontiguousarray(weights, np.float32), self._sources, packed)
        for matrix in self._paired:
            linear.pair_rows(packed, *matrix)
        return packed

    def __call__(self, packed: Array, inputs: Array) -> list[Array]:
        """The results for `(n, graph.inputs)` float32 `inputs`, or for observations."""
        out = np.empty((len(inputs), self.outputs), np.float32)
        self.run(packed, inputs, out)
        return self.results(out)

    def run(self, packed: Array, inputs: Array, out: Array, kept: Array | None = None) -> None:
        """Fill `out`, `(n, outputs)`, with the results side by side; and `kept` for a gradient."""
        assert (len(packed), len(out)) == (len(self._sources), len(inputs))
        plan, forward = self.plan, self._features.forward if self._features else program.forward
        given = checked(inputs) if self._features else self._checked(inputs)
        rows = 2 * linear.TILE if self._paired else min(len(out), linear.TILE)
        memory = np.empty(rows * plan.row + program.SPARE, np.float32)
        steps, kept = (plan.steps, out[:0]) if kept is None else (plan.learning, kept)
        forward(steps, packed, given, memory, plan.row, out, kept)

    def with_gradient(
        self, packed: Array, inputs: Array
    ) -> tuple[list[Array], Callable[[list[Array], int], Array]]:
        """The results, and a function from their gradients and the weights' number to theirs."""
        plan, count = self.plan, len(inputs)
        out, needed = np.empty((count, self.outputs), np.float32), count * plan.kept_row
        try:
            kept = self._spare.pop()
        except IndexError:
            kept = _aligned(0)
        if len(kept) < needed + LANES:
            kept = _aligned(needed + needed // 4 + LANES)
        self.run(packed, inputs, out, kept[:needed].reshape(count, plan.kept_row))

        def gradient(gradients: list[Array], size: int) -> Array:
            joined, sums = np.empty_like(out), _aligned(len(packed))
            tiles = _aligned(2 * linear.TILE * plan.row + LANES)
            for part, given_part in zip(self.results(joined), gradients, strict=True):
                part[...] = given_part
            sums[:] = tiles[:] = 0
            program.backward(
                plan.learning, packed, kept, plan.kept_row, joined, tiles, plan.row, sums
            )
            found = np.zeros(size, np.float32)
            program.unpack(sums, self._sources, found)
            return found

        weakref.finalize(gradient, self._spare.append, kept)
        return self.results(out), gradient

    def results(self, out: Array) -> list[Array]:
        """The parts of what the kernel gave, each in its own shape."""
        return [
            out[:, part].reshape(len(out), *shape).transpose(axes)
            for part, shape, axes in self._results
        ]

    def _checked(self, inputs: Array) -> Array:
        if inputs.shape[1:] != (self.graph.inputs,):
            raise BhabhiError(
                f"expected inputs of shape (n, {self.graph.inputs}), not {inputs.shape}"
            )
        return np.require(inputs, np.float32, ("C", "W"))


def flattened(tensors: Mapping[str, Array]) -> tuple[Array, dict[str, int]]:
    """The tensors as one vector, and where each begins."""
    starts = np.cumsum([0, *(tensor.size for tensor in tensors.values())]).tolist()
    flat = np.concatenate([tensor.ravel() for tensor in tensors.values()], dtype=np.float32)
    return flat, dict(zip(tensors, starts, strict=False))


def _aligned(size: int) -> Array:
    """An unset float32 vector that starts at a cache line, so that no load straddles two."""
    room = np.empty(size + LANES, np.float32)
    start = program.misalignment(room)
    return room[start : start + size]
