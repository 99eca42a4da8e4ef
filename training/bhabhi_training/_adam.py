"""Adam over one flat vector of weights, which makes averaging and saving them one step each."""

from collections.abc import Mapping

import numpy as np
import torch

from bhabhi_env._kernels.bits import Array

_BETAS = (0.9, 0.99)
_EPSILON = 1e-8


class Adam:
    def __init__(self, weights: Mapping[str, Array], device: torch.device) -> None:
        self._shapes = {name: weights[name].shape for name in sorted(weights)}
        flat = np.concatenate([weights[name].ravel() for name in self._shapes])
        self.flat = torch.tensor(flat, device=device)
        self._mean, self._square = torch.zeros_like(self.flat), torch.zeros_like(self.flat)
        self._steps = 0

    def named(self, flat: torch.Tensor) -> dict[str, torch.Tensor]:
        """The named tensors of a flat vector. They share its memory."""
        parts = flat.split([int(np.prod(shape)) for shape in self._shapes.values()])
        return {
            name: part.view(shape).detach()
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }

    def step(self, gradient: torch.Tensor, learning_rate: float) -> None:
        self._steps += 1
        first, second = (1 - beta**self._steps for beta in _BETAS)
        self._mean.lerp_(gradient, 1 - _BETAS[0])
        self._square.lerp_(gradient.square(), 1 - _BETAS[1])
        scale = (self._square / second).sqrt_().add_(_EPSILON)
        self.flat -= learning_rate / first * self._mean / scale

    def state(self) -> dict[str, Array]:
        vectors = {name: vector.cpu().numpy() for name, vector in self._vectors().items()}
        return vectors | {"adam.steps": np.array([self._steps])}

    def restore(self, state: Mapping[str, Array]) -> None:
        for name, vector in self._vectors().items():
            vector.copy_(torch.tensor(state[name]))
        self._steps = int(state["adam.steps"][0])

    def _vectors(self) -> dict[str, torch.Tensor]:
        return {"weights": self.flat, "adam.mean": self._mean, "adam.square": self._square}
