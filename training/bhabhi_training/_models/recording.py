"""Running a torch module on the compiled kernels, forward and backward, on the processor.

The module's `forward` is called once with symbols in place of tensors. They take part in the few
operations that the kernels have, and refuse any other by name.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bhabhi_env._base.arrays import Array
from bhabhi_env._networks import compiled, graph
from bhabhi_training._models.calling import MASKS, OBSERVATIONS, ModuleCaller
from bhabhi_training._models.network import Extracted, Network


class _Recorder(graph.Recorder):
    names: dict[int, str]  # of the module's parameters, by identity


class _Symbol(graph.Symbol):
    recorder: _Recorder

    @classmethod
    def __torch_function__(
        cls, function: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function not in _FUNCTIONS:
            raise NotImplementedError(getattr(function, "__name__", str(function)))
        if not torch.is_grad_enabled():
            raise NotImplementedError("a part that runs without gradients")
        return _FUNCTIONS[function](*args, **(kwargs or {}))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def float(self) -> "_Symbol":
        return self

    long = float  # an index is held as a float too, and nothing else here takes one

    def relu(self, inplace: bool = False) -> graph.Symbol:
        found = self.recorder.relu(self)
        if inplace:
            self.places = found.places
        return found

    def flatten(self, start_dim: int, end_dim: int = -1) -> graph.Symbol:
        start, end = self.axis(start_dim) % self.places.ndim, self.axis(end_dim) % self.places.ndim
        return self.reshape(-1, *self.places.shape[:start], -1, *self.places.shape[end + 1 :])

    def squeeze(self, dim: int) -> graph.Symbol:
        return self._at(self.places.squeeze(self.axis(dim)))

    def expand(self, *shape: int) -> graph.Symbol:
        sizes = [old if new == -1 else new for old, new in zip(self.shape, shape, strict=True)]
        return self._at(np.broadcast_to(self.places, sizes[1:]))

    def gather(self, dim: int, index: graph.Symbol) -> graph.Symbol:
        picks = index.places.reshape(len(index.places), -1)
        if dim != 1 or index.shape[2:] != self.shape[2:] or (picks != picks[:, :1]).any():
            raise NotImplementedError("a gather of anything but whole rows along axis 1")
        return self.recorder.gather(self, self._at(picks[:, 0]))

    view, transpose = graph.Symbol.reshape, graph.Symbol.swapaxes


def _linear(x: _Symbol, weight: Tensor, bias: Tensor | None = None) -> graph.Symbol:
    names = x.recorder.names
    name, _, part = names.get(id(weight), "").rpartition(".")
    own_bias = next((key for key, found in names.items() if found == f"{name}.bias"), id(None))
    if part != "weight" or id(bias) != own_bias:
        raise NotImplementedError("a linear layer whose weight and bias are not one nn.Linear's")
    return x.recorder.linear(x, name, len(weight))


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    functional.linear: _linear,
    functional.relu: _Symbol.relu,
    torch.relu: _Symbol.relu,
    torch.gather: _Symbol.gather,
    torch.cat: lambda parts, dim=0: parts[0].recorder.join(parts, dim),
}


class Recorded:
    """A module's forward pass as kernels. Python's part in it is frozen as it ran that once."""

    def __init__(self, caller: ModuleCaller, twin: Any, sample: Mapping[str, Array]) -> None:
        """Records `twin`, a module like the caller's. Raises what it raises at a symbol."""
        if caller.history:
            raise NotImplementedError("the history, whose length changes")
        if hasattr(twin, "_orig_mod"):
            raise NotImplementedError("a module under torch.compile")
        named = dict(caller.module.named_parameters())
        self._parameters = list(named.values())
        self._sizes = [parameter.numel() for parameter in self._parameters]
        self._starts = dict(zip(named, np.cumsum([0, *self._sizes]).tolist(), strict=False))
        self._keys = [key for key in sample if key != MASKS]
        # A `Network` is recorded from its features on, which a kernel of their own works out.
        is_ours = isinstance(twin, Network) and not caller.encodes
        self._inputs = twin._blueprint.inputs if is_ours else None
        sizes = [math.prod(sample[key].shape[1:]) for key in self._keys]

        recorder = _Recorder(self._inputs.size if self._inputs else sum(sizes), _Symbol)
        recorder.names = {id(parameter): name for name, parameter in twin.named_parameters()}
        # The mask is no input here: the trainer applies it.
        if self._inputs:
            found = twin(Extracted(recorder.input), None)
        else:
            given: dict[str, Any] = {
                key: recorder.input[:, end - size : end].reshape(-1, *sample[key].shape[1:])
                for key, size, end in zip(self._keys, sizes, np.cumsum(sizes), strict=True)
            }
            found = twin(**given, masks=None) if caller.encodes else twin(given[OBSERVATIONS], None)
        found = [part for part in found if part is not None]
        self._graphs = [recorder.graph(results) for results in (found[:2], found)]
        self._programs: dict[tuple[bool, bool], compiled.Program] = {}
        self._spare: list[Array] = []
        self.rounded = False  # whether matrix products use bfloat16

    def frozen(self) -> Callable[[Mapping[str, Array]], list[Array]]:
        """From inputs to logits and values, by the weights as they are now."""
        program = self._program(False, self.rounded)
        packed = program.packed(self._flat())
        return lambda given: program(packed, self._joined(given))

    def __call__(
        self, given: Mapping[str, Array], beliefs: bool, exactly: bool = False
    ) -> Sequence[Tensor]:
        """Outputs whose gradient torch can follow to the module's parameters."""
        program = self._program(beliefs, self.rounded and not exactly)
        results, gradient = program.with_gradient(program.packed(self._flat()), self._joined(given))
        apply: Callable[..., Sequence[Tensor]] = _Pass.apply
        return apply(results, gradient, self._sizes, *self._parameters)

    def _program(self, beliefs: bool, rounded: bool) -> compiled.Program:
        if (beliefs, rounded) not in self._programs:
            self._programs[beliefs, rounded] = compiled.Program(
                self._graphs[beliefs], self._starts, rounded, self._spare, self._inputs
            )
        return self._programs[beliefs, rounded]

    def _flat(self) -> Array:
        return np.concatenate([p.detach().numpy() for p in self._parameters], axis=None)

    def _joined(self, given: Mapping[str, Array]) -> Array:
        if self._inputs:
            return given[OBSERVATIONS]
        parts = [given[key].reshape(len(given[key]), -1) for key in self._keys]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, 1, dtype=np.float32)


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, results: list[Array], gradient: Any, sizes: list[int], *parameters: Tensor
    ) -> tuple[Tensor, ...]:
        context.kept = gradient, sizes, [parameter.shape for parameter in parameters]
        return tuple(map(torch.from_numpy, results))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        gradient, sizes, shapes = context.kept
        flat = torch.from_numpy(gradient([part.numpy() for part in given], sum(sizes)))
        parts = zip(flat.split(sizes), shapes, strict=True)
        return None, None, None, *(part.view(shape) for part, shape in parts)
