"""The network, written once over the few array operations that numpy and torch share.

Each suit is a token. A block mixes the four through their sum and refines each with the same
weights, so the network treats all suits alike. One encoder serves every group of opponents.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._kernels import features as kernel
from bhabhi_env._kernels import layout

Tensor = Any  # a numpy array or a torch tensor
GROUP_WIDTH = 24
ILLEGAL = -1e9  # the logit of a move that the mask forbids


class Features(NamedTuple):
    suits: Tensor  # (n, 4, SUIT_FEATURES)
    cards: Tensor  # (n, 4, CARD_FEATURES, 13)
    groups: Tensor  # (n, GROUPS, GROUP_FEATURES)
    table: Tensor  # (n, TABLE_FEATURES)
    slots: Tensor  # (n, 52), int64


class Ops(NamedTuple):
    linear: Callable[[Tensor, Tensor, Tensor], Tensor]  # x @ weight.T + bias
    relu: Callable[[Tensor], Tensor]  # may work in place
    join: Callable[[list[Tensor]], Tensor]  # along axis 1
    gather: Callable[[Tensor, Tensor], Tensor]  # along axis 1


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    out = x.reshape(-1, x.shape[-1]) @ weight.T  # one matrix product, not one for each row
    out += bias
    return np.asarray(out.reshape(*x.shape[:-1], -1))


NUMPY = Ops(
    _linear,
    lambda x: np.maximum(x, 0, out=x),
    lambda parts: np.concatenate(parts, axis=1),
    lambda x, index: np.take_along_axis(x, index, axis=1),
)


def features(observations: Array) -> Features:
    """The network's inputs for `(n, observation.SIZE)` observations."""
    if observations.ndim != 2 or observations.shape[1] != layout.SIZE:
        raise BhabhiError(
            f"expected observations of shape (n, {layout.SIZE}): {observations.shape}"
        )
    n = len(observations)
    out = Features(
        np.zeros((n, 4, kernel.SUIT_FEATURES), np.float32),
        np.zeros((n, 4, kernel.CARD_FEATURES, 13), np.float32),
        np.zeros((n, kernel.GROUPS, kernel.GROUP_FEATURES), np.float32),
        np.zeros((n, kernel.TABLE_FEATURES), np.float32),
        np.empty((n, 52), np.int64),
    )
    kernel.derive(np.require(observations, np.int8, ("C", "W")), *out, np.zeros(1, kernel.WORK))
    return out


def layers(width: int, blocks: int) -> dict[str, tuple[int, int]]:
    """Each linear layer's `(outputs, inputs)`. Its tensors are `NAME.weight` and `NAME.bias`."""
    shapes = {
        "group": (GROUP_WIDTH, kernel.GROUP_FEATURES),
        "table": (width, kernel.TABLE_FEATURES + kernel.GROUPS * GROUP_WIDTH),
        "suit": (width, kernel.SUIT_FEATURES),
    }
    for block in range(blocks):
        shapes |= {f"{part}{block}": (width, width) for part in ("mix", "up", "down")}
    return shapes | {
        "policy": (13 + kernel.CARD_FEATURES, width),
        "summary": (width, width),
        "value": (2, width),  # and the logit of a take
        "belief": (13 * kernel.GROUPS, width),
    }


def shapes(width: int, blocks: int) -> dict[str, tuple[int, ...]]:
    """The name and shape of every tensor."""
    found: dict[str, tuple[int, ...]] = {}
    for name, shape in layers(width, blocks).items():
        found |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return found


def multiply_adds(width: int, blocks: int) -> int:
    """The cost of one move, without the belief head."""
    once = ("table", "mix", "summary", "value")
    return sum(
        outputs * inputs * (1 if name.startswith(once) else 4)
        for name, (outputs, inputs) in layers(width, blocks).items()
        if name != "belief"
    )


class Network:
    """The forward pass over `weights`, which are all numpy arrays or all torch tensors."""

    def __init__(self, weights: Mapping[str, Tensor], ops: Ops = NUMPY) -> None:
        self.weights, self.ops = weights, ops
        self.width = int(weights["suit.bias"].shape[0])
        self.blocks = sum(name.startswith("up") and name.endswith(".bias") for name in weights)

    def __call__(self, inputs: Features, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of the 53 moves, and the reward that the seat expects."""
        return self.heads(self.trunk(inputs), inputs, masks)

    def trunk(self, inputs: Features) -> Tensor:
        """One vector for each suit: `(n, 4, width)`."""
        relu, layer = self.ops.relu, self._layer
        groups = relu(layer("group", inputs.groups)).reshape(-1, kernel.GROUPS * GROUP_WIDTH)
        table = layer("table", self.ops.join([inputs.table, groups]))
        suits = relu(layer("suit", inputs.suits) + table[:, None])
        for block in range(self.blocks):
            mixed = layer(f"mix{block}", suits.sum(1) / 4)
            hidden = relu(layer(f"up{block}", suits) + mixed[:, None])
            suits = suits + layer(f"down{block}", hidden)
        return suits

    def heads(self, suits: Tensor, inputs: Features, masks: Tensor) -> tuple[Tensor, Tensor]:
        policy = self._layer("policy", suits)
        by_slot = self.ops.gather(policy[:, :, :13].reshape(-1, 52), inputs.slots)
        by_card = (policy[:, :, 13:, None] * inputs.cards).sum(2).reshape(-1, 52)
        value = self._layer("value", self.ops.relu(self._layer("summary", suits.sum(1) / 4)))
        logits = self.ops.join([by_slot + by_card, value[:, 1:]])
        return logits + (1 - masks) * ILLEGAL, value[:, 0]

    def beliefs(self, suits: Tensor) -> Tensor:
        """Logits of which group holds each card, if it is unseen: `(n, 52 slots, GROUPS)`."""
        return self._layer("belief", suits).reshape(-1, 52, kernel.GROUPS)

    def _layer(self, name: str, x: Tensor) -> Tensor:
        return self.ops.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.weights, *(() if self.ops is NUMPY else (self.ops,)))
