"""A recorded forward pass, run by the kernels."""

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._kernels import program
from bhabhi_env._kernels.lanes import LANES
from bhabhi_env._networks.graph import Graph, padded


class Program:
    """`graph`, for weights that come as one flat vector. Any number of threads may share it.

    `starts` says where each `NAME.weight` and `NAME.bias` begins in that vector.
    """

    def __init__(self, graph: Graph, starts: Mapping[str, int]) -> None:
        self.graph = graph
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
        self._stored = [(0, *(1 + axis for axis in order)) for order in graph.orders]
        self._results = [
            (slice(start, end), shape, np.argsort(axes).tolist())
            for start, end, shape, axes in zip(
                ends, ends[1:], graph.results, self._stored, strict=False
            )
        ]

    def packed(self, weights: Array) -> Array:
        """The flat `weights`, as the kernels read them."""
        packed = _aligned(len(self._sources))
        program.pack(np.ascontiguousarray(weights, np.float32), self._sources, packed)
        return packed

    def __call__(self, packed: Array, inputs: Array) -> list[Array]:
        """The results for `(n, graph.inputs)` float32 `inputs`."""
        return self._forward(packed, inputs, keep=False)[0]

    def with_gradient(
        self, packed: Array, inputs: Array
    ) -> tuple[list[Array], Callable[[list[Array], int], Array]]:
        """The results, and a function from their gradients and the weights' number to theirs."""
        results, memory = self._forward(packed, inputs, keep=True)
        return results, functools.partial(self._backward, packed, memory)

    def _forward(self, packed: Array, inputs: Array, keep: bool) -> tuple[list[Array], Array]:
        graph, count = self.graph, len(inputs)
        if inputs.shape != (count, graph.inputs) or len(packed) != len(self._sources):
            raise BhabhiError(f"expected inputs of shape (n, {graph.inputs}), not {inputs.shape}")
        memory = _aligned(graph.row * (count if keep else min(count, program.TILE)))
        out = np.empty((count, self.outputs), np.float32)
        given = np.require(inputs, np.float32, ("C", "W"))
        program.forward(graph.steps, packed, given, memory, graph.row, keep, out)
        return self.results(out), memory

    def results(self, out: Array) -> list[Array]:
        """The parts of what the kernel gave, each in its own shape."""
        return [
            out[:, part].reshape(len(out), *shape).transpose(axes)
            for part, shape, axes in self._results
        ]

    def _backward(self, packed: Array, memory: Array, given: list[Array], size: int) -> Array:
        graph = self.graph
        joined = np.concatenate(
            [
                part.transpose(axes).reshape(len(part), -1)
                for part, axes in zip(given, self._stored, strict=True)
            ],
            1,
            dtype=np.float32,
        )
        assert joined.shape == (len(memory) // graph.row, self.outputs)
        slopes, sums = _aligned(graph.row * program.TILE + 1), _aligned(len(packed))
        sums[:] = 0
        program.backward(graph.steps, packed, memory, graph.row, joined, slopes, sums)
        gradient = np.zeros(size, np.float32)
        program.unpack(sums, self._sources, gradient)
        return gradient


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
