"""Fitting a graph into less memory, so that a tile stays in the processor's cache.

A recorded graph gives every tensor a place of its own. Here a tensor takes the place of one that
is no longer needed, and a copy or a `relu` works in place if nothing else reads its operand later.
A gradient lives over the same steps as its tensor, in reverse, so it can have the same place.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.lanes import LANES
from bhabhi_env._kernels.program import ADD, CLEAR, GATHER, KEEP, LINEAR, MULTIPLY, RELU, SET, STEP
from bhabhi_env._networks.graph import Graph, operands


class Packed(NamedTuple):
    steps: Array  # for the results alone
    learning: Array  # the same, with those that the gradient needs
    row: int
    kept_row: int


@dataclass(eq=False)
class _Tensor:
    start: int  # in the graph
    size: int
    writes: list[int] = field(default_factory=list)  # step numbers
    last: int = -1  # the last step that touches it
    place: int = 0
    kept: int | None = None
    in_place: bool = False


def packed(graph: Graph) -> Packed:
    tensors, uses = _tensors(graph)
    row = _place(graph.steps, tensors, uses)
    kept_row = 0
    for step, used in zip(graph.steps, uses, strict=True):
        for tensor in (used[name] for name in _needed_backward(step)):
            if tensor.kept is None:
                tensor.kept, kept_row = kept_row, kept_row + tensor.size

    after = defaultdict(list)  # the steps to add, by the number of the one before them
    for tensor in tensors:
        if tensor.kept is not None:
            after[max(tensor.writes, default=-1)].append(_extra(KEEP, tensor))
    for tensor in tensors[:-1]:
        if tensor.writes and not tensor.in_place:
            after[tensor.writes[0] - 1].append(_extra(CLEAR, tensor))
    steps = after[-1]
    for number, (step, used) in enumerate(zip(graph.steps.copy(), uses, strict=True)):
        for name, tensor in used.items():
            offset = step[name] - tensor.start
            step[name], step[f"{name}_kept"] = tensor.place + offset, (tensor.kept or 0) + offset
        if not (step["kind"] == SET and used["out"].in_place):
            steps.append(step)
        steps += after[number]
    learning = np.array(steps, STEP)
    return Packed(learning[~np.isin(learning["kind"], (KEEP, CLEAR))], learning, row, kept_row)


def _tensors(graph: Graph) -> tuple[list[_Tensor], list[dict[str, _Tensor]]]:
    """The tensors, and those of each step. Neighbours that one operand runs across become one."""
    touched, starts = [operands(step) for step in graph.steps], np.array(graph.tensors)
    for places in (places for found in touched for places in found.values()):
        starts = starts[(starts <= places.min()) | (starts > places.max())]
    sizes = np.diff([*starts, graph.row - LANES])
    tensors, uses = list(map(_Tensor, starts.tolist(), sizes.tolist())), []
    for number, found in enumerate(touched):
        used = {
            name: tensors[starts.searchsorted(at[0], "right") - 1] for name, at in found.items()
        }
        used["out"].writes.append(number)
        for tensor in used.values():
            tensor.last = number
        uses.append(used)
    return tensors, uses


def _place(steps: Array, tensors: list[_Tensor], uses: list[dict[str, _Tensor]]) -> int:
    """Give each tensor the first place that is free, and return the length of a row."""
    inputs, *middle, results = tensors
    placed = [inputs]
    for tensor in sorted((each for each in middle if each.writes), key=lambda each: each.writes[0]):
        source = uses[tensor.writes[0]].get("a")
        if source and source is not inputs and _can_replace(steps, tensor, source):
            tensor.place, tensor.in_place = source.place, True
        else:
            tensor.place = inputs.size
            live = (other for other in placed if other.last >= tensor.writes[0])
            for other in sorted(live, key=lambda other: other.place):
                if other.place < tensor.place + tensor.size:
                    tensor.place = max(tensor.place, other.place + other.size)
        placed.append(tensor)
    results.place = max(tensor.place + tensor.size for tensor in placed)
    return results.place + results.size + LANES


def _can_replace(steps: Array, tensor: _Tensor, source: _Tensor) -> bool:
    """Whether it starts as `source`, or its `relu`, element for element, in that one's last use."""
    first = tensor.writes[0]
    making = [number for number in tensor.writes if steps[number]["kind"] != ADD]
    run = steps[first : source.last + 1]
    return bool(
        tensor.size == source.size
        and making == list(range(first, source.last + 1))
        and np.isin(run["kind"], (SET, RELU)).all()
        and (run["scale"] == 1).all()
        and (run["a_step"] == 1).all()
        and (run["out"] - run["a"] == tensor.start - source.start).all()
    )


def _needed_backward(step: Any) -> list[str]:
    """The operands whose values the step's gradient reads."""
    wanted = {
        LINEAR: {"a": True},
        MULTIPLY: {"a": step["b_learns"], "b": step["a_learns"]},
        RELU: {"out": step["a_learns"]},
        GATHER: {"b": step["a_learns"]},
    }
    return [name for name, needed in wanted.get(step["kind"], {}).items() if needed]


def _extra(kind: int, tensor: _Tensor) -> Any:
    step = np.zeros(1, STEP)[0]
    step["kind"], step["count"], step["out"] = kind, tensor.size, tensor.place
    step["out_kept"] = tensor.kept or 0
    return step
