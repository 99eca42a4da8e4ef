"""Adam and Muon over one flat vector of weights, so that averaging and saving are one step each.

Muon steps each hidden matrix along its momentum with all singular values set to about 1, and leaves
biases and output layers to Adam.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import torch

from bhabhi_env._base.arrays import Array

_MOMENTUM = {"adam": 0.9, "muon": 0.95}
_SQUARE_DECAY = 0.99
_EPSILON = 1e-8
_MUON_SIZE = 0.25  # the root mean square of a step, in learning rates: about that of Adam's
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_OUTPUT_LAYERS = ("policy", "value", "belief")


class Optimiser:
    def __init__(self, kind: str, weights: Mapping[str, Array], device: torch.device) -> None:
        self._momentum = _MOMENTUM[kind]
        self._shapes = {name: weights[name].shape for name in sorted(weights)}
        flat = np.concatenate([weights[name].ravel() for name in self._shapes])
        self.flat = torch.tensor(flat, device=device)
        self._mean, self._square = torch.zeros_like(self.flat), torch.zeros_like(self.flat)
        self._steps = 0
        # The places of Muon's matrices in the vector, stacked by shape and laid on their long side.
        alike = defaultdict(list)
        for name, places in self.named(torch.arange(len(flat), device=device)).items():
            if kind == "muon" and places.ndim == 2 and not name.startswith(_OUTPUT_LAYERS):
                wide = places if places.shape[0] <= places.shape[1] else places.T
                alike[wide.shape].append(wide)
        self._matrices = [torch.stack(group) for group in alike.values()]

    def named(self, flat: torch.Tensor) -> dict[str, torch.Tensor]:
        """The named tensors of a flat vector. They share its memory."""
        parts = flat.split([int(np.prod(shape)) for shape in self._shapes.values()])
        return {
            name: part.view(shape).detach()
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in (self._momentum, _SQUARE_DECAY))
        self._mean.lerp_(gradient, 1 - self._momentum)
        self._square.lerp_(gradient.square(), 1 - _SQUARE_DECAY)
        direction = self._mean / first / (self._square / second).sqrt_().add_(_EPSILON)
        for places in self._matrices:
            ahead = self._mean[places].lerp(gradient[places], 1 - self._momentum)
            direction[places] = _MUON_SIZE * places.shape[2] ** 0.5 * _orthogonalised(ahead)
        self.flat -= learning_rate * direction

    def state(self) -> dict[str, Array]:
        vectors = {name: vector.cpu().numpy() for name, vector in self._vectors().items()}
        return vectors | {"adam.steps": np.array([self._steps])}

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, vector in self._vectors().items():
            vector.copy_(torch.tensor(state[name]))
        self._steps = int(state["adam.steps"][0])

    def _vectors(self) -> dict[str, torch.Tensor]:
        return {"weights": self.flat, "adam.mean": self._mean, "adam.square": self._square}


def _orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    linear, cubic, quintic = _NEWTON_SCHULZ
    x: torch.Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + _EPSILON)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear
        )
    return x
