"""Adam and Muon over one flat vector of weights, so that averaging and saving are one step each.

Muon steps each hidden matrix along its momentum with all singular values set to about 1, and leaves
biases and output layers to Adam.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch

from bhabhi_env import BhabhiError
from bhabhi_env._for_training import unknown
from bhabhi_training._run.cluster import take_gradient

_MOMENTUM = {"adam": 0.9, "muon": 0.95}
_SQUARE_DECAY = 0.99
_EPSILON = 1e-8
_MUON_SIZE = 0.25  # the root mean square of a step, in learning rates: about that of Adam's
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_OUTPUT_LAYERS = ("policy", "value", "belief")


class Optimiser:
    """Adam or Muon, with far less overhead for each step than torch's on a small network.

    It moves the module's parameters into one vector of its own, so make it before anything else
    holds on to their memory.

    Args:
        module: Whose parameters learn. Those that need no gradient are left alone.
        kind: `adam`; or `muon` for the matrices of `nn.Linear` layers, except those whose names
            hold `policy`, `value` or `belief`, and Adam for the rest.
    """

    def __init__(self, module: torch.nn.Module, kind: str = "adam") -> None:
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
        # The places of Muon's matrices in the vector, stacked by shape and laid on their long side.
        alike, start = defaultdict(list), 0
        for name, parameter in named.items():
            end = start + parameter.numel()
            parameter.data = self._flat[start:end].view_as(parameter)
            hidden = id(parameter) in linear and not any(word in name for word in _OUTPUT_LAYERS)
            if kind == "muon" and hidden:
                places = torch.arange(start, end, device=parameter.device).view_as(parameter)
                wide = places if places.shape[0] <= places.shape[1] else places.T
                alike[wide.shape].append(wide)
            start = end
        self._matrices = [torch.stack(group) for group in alike.values()]

    def take_gradient(self) -> torch.Tensor:
        """The gradients as one vector, for `Cluster.average` and `step`. They are cleared."""
        return take_gradient(self._parameters)

    def step(self, gradient: torch.Tensor, learning_rate: float, max_norm: float = 0) -> None:
        """Change the weights.

        Args:
            gradient: As `take_gradient` gives it.
            learning_rate: The size of this step.
            max_norm: A longer gradient is shortened to this. 0 is no limit.
        """
        if max_norm:
            gradient = gradient * (max_norm / (gradient.norm() + 1e-6)).clamp(max=1)
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in (self._momentum, _SQUARE_DECAY))
        self._mean.lerp_(gradient, 1 - self._momentum)
        self._square.lerp_(gradient.square(), 1 - _SQUARE_DECAY)
        direction = self._mean / first / (self._square / second).sqrt_().add_(_EPSILON)
        for places in self._matrices:
            ahead = self._mean.take(places).lerp_(gradient.take(places), 1 - self._momentum)
            direction.put_(places, _orthogonalised(ahead).mul_(_MUON_SIZE * places.shape[2] ** 0.5))
        self._flat.sub_(direction, alpha=learning_rate)

    def state_dict(self) -> dict[str, Any]:
        """Its moments and its count of steps. The weights are the module's to save."""
        return {"mean": self._mean, "square": self._square, "steps": self._steps}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on where another left off.

        Args:
            state: What its `state_dict` gave.
        """
        self._mean.copy_(torch.as_tensor(state["mean"]))
        self._square.copy_(torch.as_tensor(state["square"]))
        self._steps = state["steps"]


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    linear, cubic, quintic = _NEWTON_SCHULZ
    x: torch.Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + _EPSILON)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear
        )
    return x
