"""Recording a forward pass, so that compiled code and JavaScript can run any architecture.

The pass is run once on `Symbol`s. A symbol holds, for each element of one position's tensor, its
place in a row of memory. So slicing, reshaping and joining only rearrange places, and arithmetic
adds steps. `_kernels/program.py` says what each kind of step does.
"""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.lanes import LANES
from bhabhi_env._kernels.program import ADD, GATHER, LINEAR, MULTIPLY, RELU, SET, STEP

BATCH = -1  # the length of a symbol's first axis


class Layer(NamedTuple):
    outputs: int
    inputs: int
    start: int  # of its packed weights


class Graph(NamedTuple):
    """A row of memory starts with the inputs, and has the results just before its last `LANES`."""

    steps: Array  # STEP records, in order
    layers: dict[str, Layer]
    row: int  # the floats of memory for one position
    inputs: int
    results: tuple[tuple[int, ...], ...]  # the shape in which each is stored, for one position
    orders: tuple[tuple[int, ...], ...]  # and which of its own axes each of those is
    tensors: tuple[int, ...]  # where each begins, the inputs first and the results last

    @property
    def multiply_adds(self) -> int:
        """The work of the linear layers for one position."""
        sizes = {layer.start: layer.outputs * layer.inputs for layer in self.layers.values()}
        used = self.steps[self.steps["kind"] == LINEAR]
        return sum(sizes[start] * count for start, count in used[["layer", "count"]].tolist())


def padded(size: int) -> int:
    return -(-size // LANES) * LANES


class Recorder:
    """The `Ops` that note what is done with symbols."""

    def __init__(self, inputs: int, symbol: "type[Symbol] | None" = None) -> None:
        """One position has `inputs` floats, which `self.input` stands for."""
        self._symbol = symbol or Symbol
        self._steps: list[dict[str, Any]] = []
        self._layers: dict[str, Layer] = {}
        self._learns = np.zeros(0, np.bool_)  # for each place: whether a weight bears on it
        self._tensors: list[int] = []
        self._packed = 0
        self.input = self._new((inputs,), learns=False)

    def graph(self, results: Sequence["Symbol"]) -> Graph:
        """The steps so far, which must have led to `results`."""
        orders = tuple(_storage_order(result.places) for result in results)
        stored = [r.places.transpose(order) for r, order in zip(results, orders, strict=True)]
        places = np.concatenate([each.ravel() for each in stored])
        last = self._new((padded(len(places)),), learns=False).places[-len(places) :]
        needed = self._leading_to(places)
        self._steps, recorded = needed, self._steps
        self._each(SET, last, places)
        self._steps = recorded
        steps = np.zeros(len(needed), STEP)
        for step, fields in zip(steps, needed, strict=True):
            for name, value in fields.items():
                step[name] = value
        shapes = tuple(each.shape for each in stored)
        row, inputs = len(self._learns) + LANES, self.input.places.size
        return Graph(steps, self._layers, row, inputs, shapes, orders, tuple(self._tensors))

    def linear(self, x: "Symbol", name: str, outputs: int) -> "Symbol":
        """`x @ weight.T + bias`, by the layer called `name`."""
        *tokens, depth = x.places.shape
        rows, width, learns = x.places.reshape(-1, depth), padded(outputs), self.learns(x.places)
        stride = padded(depth) if learns else depth  # a gradient is added to whole lanes
        regular = rows[0, 0] + stride * np.arange(len(rows))[:, None] + np.arange(depth)
        if not np.array_equal(rows, regular):
            stride = padded(depth)
            copy = self._new((len(rows), stride), learns).places[:, :depth]
            self._each(SET, copy, rows)
            rows = copy
        if name not in self._layers:
            self._layers[name] = Layer(outputs, depth, self._packed)
            self._packed += width * (1 + depth + padded(depth))
        start, out = self._layers[name].start, self._new((*tokens, width), learns=True)
        self._steps.append(
            {"kind": LINEAR, "count": len(rows), "out": out.places.flat[0], "a": rows[0, 0]}
            | {"a_step": stride, "a_learns": learns, "width": width, "depth": depth}
            | {"layer": start, "turned": start + width * (1 + depth)}
        )
        return out[..., :outputs]

    def relu(self, x: "Symbol") -> "Symbol":
        out = self._new(x.places.shape, self.learns(x.places))
        self._each(RELU, out.places, x.places)
        return out

    def join(self, parts: Sequence["Symbol"], axis: int = 1) -> "Symbol":
        places = np.concatenate([part.places for part in parts], parts[0].axis(axis))
        return self._symbol(self, places)

    def gather(self, x: "Symbol", index: "Symbol") -> "Symbol":
        """Along axis 1: `out[n, i] = x[n, index[n, i]]`."""
        table, picks = self._dense(x).places, self._dense(index).places
        (count,), learns = picks.shape, self.learns(table)
        out = self._new((count, *table.shape[1:]), learns, spare=LANES)  # the last row spills over
        self._steps.append(
            {"kind": GATHER, "count": count, "out": out.places.flat[0], "a": table.flat[0]}
            | {"a_learns": learns, "b": picks[0], "width": table[0].size, "depth": len(table)}
        )
        return out

    def weighed_sum(self, terms: Sequence[tuple[Array, float]]) -> "Symbol":
        """The sum of tensors, given by their places, each times a number."""
        spread = np.broadcast_arrays(*(places for places, _ in terms))
        out = self._new(spread[0].shape, any(map(self.learns, spread)))
        for index, (places, (_, scale)) in enumerate(zip(spread, terms, strict=True)):
            self._each(ADD if index else SET, out.places, places, scale=scale)
        return out

    def product(self, a: Array, b: Array) -> "Symbol":
        a, b = np.broadcast_arrays(a, b)
        out = self._new(a.shape, self.learns(a) or self.learns(b))
        self._each(MULTIPLY, out.places, a, b)
        return out

    def learns(self, places: Array) -> bool:
        return bool(self._learns[places].any())

    def _new(self, shape: tuple[int, ...], learns: bool, spare: int = 0) -> "Symbol":
        start, size = len(self._learns), math.prod(shape)
        self._tensors.append(start)
        self._learns = np.append(self._learns, np.full(padded(size) + spare, learns))
        return self._symbol(self, np.arange(start, start + size).reshape(shape))

    def _leading_to(self, places: Array) -> list[dict[str, Any]]:
        """The steps on which these places depend."""
        needed, steps = np.zeros(len(self._learns), np.bool_), []
        needed[places] = True
        for step in reversed(self._steps):
            if needed[operands(step)["out"]].any():
                steps.append(step)
                needed[np.concatenate([*operands(step).values()])] = True
        return steps[::-1]

    def _dense(self, x: "Symbol") -> "Symbol":
        side_by_side = (np.diff(x.places.ravel()) == 1).all()
        return x if side_by_side else self.weighed_sum([(x.places, 1.0)])

    def _each(
        self, kind: int, out: Array, a: Array, b: Array | None = None, scale: float = 1
    ) -> None:
        """A step for each run of elements whose places are evenly spaced."""
        places = np.stack([each.ravel() for each in (out, a, a if b is None else b)])
        gaps = np.diff(places)
        usual = np.array([1, *gaps[1:, 0]]) if gaps.size else np.ones(3, np.int64)
        breaks = 1 + np.flatnonzero((gaps != usual[:, None]).any(axis=0))
        for run in np.split(places, breaks, axis=1):
            self._steps.append(
                {"kind": kind, "count": run.shape[1], "out": run[0, 0], "scale": scale}
                | {"a": run[1, 0], "a_step": usual[1], "a_learns": self.learns(run[1])}
                | {"b": run[2, 0], "b_step": usual[2], "width": 0}
                | {"b_learns": b is not None and self.learns(run[2])}
            )


def _storage_order(places: Array) -> tuple[int, ...]:
    """Its axes from the widest step to the narrowest, so that it is copied in long runs."""
    return tuple(sorted(range(places.ndim), key=lambda axis: -places.strides[axis]))


def operands(step: Any) -> dict[str, Array]:
    """The places that a step touches, under the name of the field that leads to them."""
    each = np.arange(step["count"])
    out = step["out"] + np.arange(step["count"] * max(step["width"], 1))
    if step["kind"] == GATHER:
        table = np.arange(step["depth"] * step["width"])
        return {"out": out, "a": step["a"] + table, "b": step["b"] + each}
    a = step["a"] + each * step["a_step"]
    if step["kind"] == LINEAR:
        return {"out": out, "a": np.ravel(a[:, None] + np.arange(step["depth"]))}
    return {"out": out, "a": a, "b": step["b"] + each * step["b_step"]}


class Symbol:
    """A tensor of any number of positions. It refuses whatever would mix one with another."""

    def __init__(self, recorder: Recorder, places: Array) -> None:
        self.recorder, self.places = recorder, places

    @property
    def shape(self) -> tuple[int, ...]:
        return (BATCH, *self.places.shape)

    def axis(self, axis: int) -> int:
        """The axis of `places` that stands for an axis of the tensor."""
        if axis in (0, -len(self.shape)):
            raise NotImplementedError("an operation along the batch")
        return axis - 1 if axis > 0 else axis

    def reshape(self, batch: int, *shape: int) -> Self:
        if batch != BATCH:
            raise NotImplementedError("a reshape whose first length is not -1")
        return self._at(self.places.reshape(shape))

    def swapaxes(self, one: int, other: int) -> Self:
        return self._at(self.places.swapaxes(self.axis(one), self.axis(other)))

    def __getitem__(self, key: Any) -> Self:
        batch, *rest = key if isinstance(key, tuple) else (key,)
        if batch is not Ellipsis and batch != slice(None):
            raise NotImplementedError("indexing the batch")
        return self._at(np.asarray(self.places[key if batch is Ellipsis else tuple(rest)]))

    def sum(self, dim: int) -> "Symbol":
        return self._summed(dim, 1.0)

    def mean(self, dim: int) -> "Symbol":
        return self._summed(dim, 1 / self.shape[dim])

    def __add__(self, other: Any) -> "Symbol":
        return self.recorder.weighed_sum([(self.places, 1.0), (self._like(other), 1.0)])

    def __sub__(self, other: Any) -> "Symbol":
        return self.recorder.weighed_sum([(self.places, 1.0), (self._like(other), -1.0)])

    def __mul__(self, other: Any) -> "Symbol":
        if isinstance(other, numbers.Real):
            return self.recorder.weighed_sum([(self.places, float(other))])
        return self.recorder.product(self.places, self._like(other))

    __rmul__ = __mul__

    def __truediv__(self, number: float) -> "Symbol":
        return self * (1 / number)

    def __bool__(self) -> bool:
        raise NotImplementedError("a choice that depends on a tensor's values")

    def _summed(self, axis: int, scale: float) -> "Symbol":
        parts = np.moveaxis(self.places, self.axis(axis), 0)
        return self.recorder.weighed_sum([(np.asarray(part), scale) for part in parts])

    def _like(self, other: Any) -> Array:
        if not isinstance(other, Symbol) or other.places.ndim != self.places.ndim:
            raise NotImplementedError("arithmetic with a constant, or between unlike shapes")
        return other.places

    def _at(self, places: Array) -> Self:
        return type(self)(self.recorder, places)
