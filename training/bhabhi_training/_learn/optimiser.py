"""Adam and Muon over one flat vector of weights, so that averaging and saving are one step each.

Muon steps each hidden matrix along its momentum with all singular values set to about 1, and leaves
biases and output layers to Adam.

torch has both, but on the default network its `Muon` and fused `AdamW` take 2.1 times as long for a
step, and processes cannot share their work.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch

from bhabhi_env import BhabhiError
from bhabhi_env._base.errors import unknown
from bhabhi_training._run.cluster import Cluster, take_gradient
from bhabhi_training._run.team import Team

_MOMENTUM = {"adam": 0.9, "muon": 0.95}
_SQUARE_DECAY = 0.99
_EPSILON = 1e-8
_MUON_SIZE = 0.25  # the root mean square of a step, in learning rates: about that of Adam's
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_OUTPUT_LAYERS = ("policy", "value", "belief")


class _Matrix(NamedTuple):
    places: slice  # in the flat vector
    shape: torch.Size

    @property
    def work(self) -> int:
        return min(self.shape) ** 2 * (2 * max(self.shape) + min(self.shape))

    def of(self, flat: torch.Tensor) -> torch.Tensor:
        """A view of its part of a flat vector, laid on its long side."""
        matrix = flat[self.places].view(self.shape)
        return matrix if self.shape[0] <= self.shape[1] else matrix.T


class Optimiser:
    """Adam or Muon, with far less overhead for each step than torch's on a small network.

    It keeps the module's parameters in one vector of its own.

    Args:
        module: The module to train. Parameters that do not require a gradient are left alone.
        kind: `adam` or `muon`. Muon is used only for the weight matrices of `nn.Linear` layers, and
            not for output layers, whose names contain `policy`, `value` or `belief`. All other
            parameters then use Adam.
        cluster: If given, the processes on a machine share Muon's work, so all must step together
            with the same gradient.
    """

    def __init__(
        self, module: torch.nn.Module, kind: str = "adam", cluster: Cluster | None = None
    ) -> None:
        if kind not in _MOMENTUM:
            raise BhabhiError(unknown("optimiser", kind, _MOMENTUM))
        named = {name: p for name, p in sorted(module.named_parameters()) if p.requires_grad}
        self._momentum, self._parameters = _MOMENTUM[kind], list(named.values())
        self._flat = torch.cat([parameter.detach().reshape(-1) for parameter in self._parameters])
        self._mean, self._square = torch.zeros_like(self._flat), torch.zeros_like(self._flat)
        self._steps = 0
        linear = {
            id(layer.weight) for layer in module.modules() if isinstance(layer, torch.nn.Linear)
        }
        self._direction, self._matrices, start = torch.zeros_like(self._flat), [], 0
        self._homes: list[torch.Tensor] = []  # each parameter's part of the flat vector
        for name, parameter in named.items():
            places = slice(start, start := start + parameter.numel())
            parameter.data = home = self._flat[places].view_as(parameter)
            self._homes.append(home)
            hidden = id(parameter) in linear and not any(word in name for word in _OUTPUT_LAYERS)
            if kind == "muon" and hidden:
                self._matrices.append(_Matrix(places, parameter.shape))
        # Muon's work is shared among one machine's processes, each taking the largest matrix left.
        # Machines that shared it differently would round differently, and drift apart.
        shared = cluster is not None and cluster._teams_alike and self._flat.device.type == "cpu"
        self._team = cluster._team if cluster and shared else Team()
        loads, self._own = [0] * self._team.size, defaultdict(list)
        for matrix in sorted(self._matrices, key=lambda matrix: -matrix.work):
            member = loads.index(min(loads))
            loads[member] += matrix.work
            if member == self._team.member:
                self._own[tuple(sorted(matrix.shape))].append(matrix)
        self._by_adam = torch.full_like(self._flat, not self._team.member)
        for matrix in self._matrices:
            self._by_adam[matrix.places] = 0

    def take_gradient(self) -> torch.Tensor:
        """The gradients as one vector, for `Cluster.average` and `step`. They are cleared."""
        return take_gradient(self._parameters)

    def step(
        self, gradient: torch.Tensor, learning_rate: float, max_norm: float = 0, decay: float = 0
    ) -> None:
        """Change the weights.

        Args:
            gradient: The vector that `take_gradient` returned.
            learning_rate: The size of this step.
            max_norm: A longer gradient is shortened to this. 0 is no limit.
            decay: Every weight shrinks by this share of itself, times `learning_rate`.
        """
        for parameter, home in zip(self._parameters, self._homes, strict=True):
            if parameter.data_ptr() != home.data_ptr():  # the module has moved it
                parameter.data = home.copy_(parameter.detach())
        if max_norm:
            gradient = gradient * (max_norm / (gradient.norm() + 1e-6)).clamp(max=1)
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in (self._momentum, _SQUARE_DECAY))
        self._mean.lerp_(gradient, 1 - self._momentum)
        self._square.lerp_(gradient.square(), 1 - _SQUARE_DECAY)
        direction, size = self._direction, (self._square / second).sqrt_().add_(_EPSILON)
        torch.div(self._mean, size.mul_(first), out=direction)
        if self._matrices:
            direction *= self._by_adam
            ahead = self._mean.lerp(gradient, 1 - self._momentum)
            for (_, longer), group in self._own.items():
                turned = _orthogonalised(torch.stack([matrix.of(ahead) for matrix in group]))
                for matrix, step in zip(group, turned.mul_(_MUON_SIZE * longer**0.5), strict=True):
                    matrix.of(direction).copy_(step)
            if self._team.size > 1:
                self._team.add_up(direction.numpy(), lambda _: None)
        if decay:
            self._flat *= 1 - learning_rate * decay
        self._flat.sub_(direction, alpha=learning_rate)

    def state_dict(self) -> dict[str, Any]:
        """Its moments and its count of steps. The weights are the module's to save."""
        return {"mean": self._mean, "square": self._square, "steps": self._steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continue from the state of another optimiser.

        Args:
            state: What its `state_dict` gave.
        """
        self._mean.copy_(torch.as_tensor(state["mean"]))
        self._square.copy_(torch.as_tensor(state["square"]))
        self._steps = state["steps"]


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    linear, cubic, quintic = _NEWTON_SCHULZ
    x: torch.Tensor = matrices / (matrices.square().sum((1, 2), keepdim=True).sqrt_() + _EPSILON)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear
        )
    return x
