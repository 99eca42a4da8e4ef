"""The network of `bhabhi_env`, with torch weights."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._networks.suits import Features, Network, Ops, features, layers

TORCH = Ops(
    torch.nn.functional.linear,
    torch.relu_,
    lambda parts: torch.cat(parts, dim=1),
    lambda x, index: torch.gather(x, 1, index),
)
# Small first outputs: the policy starts near uniform, and each block near the identity.
_GAINS = {"policy": 0.02, "value": 0.05, "belief": 0.05, "down": 0.3, "mix": 0.7, "table": 0.7}


def fresh_weights(width: int, blocks: int, rng: np.random.Generator) -> dict[str, Array]:
    weights = {}
    for name, (outputs, inputs) in layers(width, blocks).items():
        spread = _GAINS.get(name.rstrip("0123456789"), 1.2) / math.sqrt(inputs)
        weights[f"{name}.weight"] = rng.normal(0, spread, (outputs, inputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return weights


def on_torch(weights: Mapping[str, Array], device: torch.device | str = "cpu") -> Network:
    """A network with its own torch copy of `weights`."""
    return Network({name: torch.tensor(w, device=device) for name, w in weights.items()}, TORCH)


def as_numpy(weights: Mapping[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in weights.items()}


def torch_features(observations: Array, device: torch.device | str = "cpu") -> Features:
    return Features(*(torch.from_numpy(part).to(device) for part in features(observations)))


class TorchBot(NetworkBot):
    """A network whose weights are torch tensors, and may still be learning."""

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        device = self.network.weights["suit.bias"].device
        with torch.inference_mode():
            inputs = torch_features(observations, device)
            logits, values = self.network(inputs, torch.from_numpy(masks).to(device))
        return logits.cpu().numpy(), values.cpu().numpy()
