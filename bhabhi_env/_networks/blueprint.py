"""The architectures by name, and all that follows from one at a given size."""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, unknown, whole_number
from bhabhi_env._networks.architecture import Architecture, Ops, Tensor
from bhabhi_env._networks.graph import Graph, Recorder
from bhabhi_env._networks.heads import heads
from bhabhi_env._networks.inputs import VERSIONS, Features, InputVersion
from bhabhi_env._networks.streams import STREAMS
from bhabhi_env._networks.suits import SUITS

# An entry never changes, since checkpoints name it. A changed network gets a new name.
ARCHITECTURES = {"suits": SUITS, "streams": STREAMS}
_USUAL_GAIN = 1.2


@dataclass(frozen=True)
class Blueprint:
    name: str
    width: int
    blocks: int

    @property
    def architecture(self) -> Architecture:
        return ARCHITECTURES[self.name]

    @property
    def inputs(self) -> InputVersion:
        return VERSIONS[self.architecture.input_version]

    @property
    def options(self) -> dict[str, Any]:
        """As `Network` and a config's `[network]` take them."""
        return {"architecture": self.name, "width": self.width, "blocks": self.blocks}

    def body(self, ops: Ops, given: Features) -> tuple[Tensor, Tensor]:
        return self.architecture.body(ops, given, self.width, self.blocks)

    def heads(
        self, ops: Ops, given: Features, suits: Tensor, table: Tensor, beliefs: bool
    ) -> list[Tensor]:
        """Logits before the mask, values and, if asked for, beliefs."""
        return heads(ops, given, suits, self.architecture.summary(ops, suits, table), beliefs)

    def forward(self, ops: Ops, given: Features, beliefs: bool = False) -> list[Tensor]:
        return self.heads(ops, given, *self.body(ops, given), beliefs)

    def graph(self, beliefs: bool = False) -> Graph:
        return _recorded(self, beliefs)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of every tensor."""
        found: dict[str, tuple[int, ...]] = {}
        for name, layer in self.graph(beliefs=True).layers.items():
            found |= {f"{name}.weight": layer[:2], f"{name}.bias": layer[:1]}
        return found

    def fresh_weights(self, rng: np.random.Generator) -> dict[str, Array]:
        weights = {}
        for name, layer in self.graph(beliefs=True).layers.items():
            gain = self.architecture.gains.get(name.rstrip("0123456789"), _USUAL_GAIN)
            drawn = rng.normal(0, gain / math.sqrt(layer.inputs), layer[:2])
            weights[f"{name}.weight"] = drawn.astype(np.float32)
            weights[f"{name}.bias"] = np.zeros(layer.outputs, np.float32)
        return weights


def checked(architecture: object, width: object, blocks: object) -> Blueprint:
    """From a user's arguments."""
    if not isinstance(architecture, str) or architecture not in ARCHITECTURES:
        raise BhabhiError(unknown("architecture", architecture, ARCHITECTURES))
    return Blueprint(
        architecture, whole_number("width", width, 1), whole_number("blocks", blocks, 0)
    )


def among(shapes: Mapping[str, tuple[int, ...]]) -> Blueprint | None:
    """The network of ours whose every tensor is among those of these names and shapes, if any."""
    width = math.prod(shapes.get("suit.bias", (0,)))
    blocks = next(block for block in itertools.count() if f"up{block}.bias" not in shapes)
    plans = (Blueprint(name, width, blocks) for name in ARCHITECTURES if width)
    return next((plan for plan in plans if plan.shapes().items() <= shapes.items()), None)


@functools.lru_cache(maxsize=32)
def _recorded(blueprint: Blueprint, beliefs: bool) -> Graph:
    recorder = Recorder(blueprint.inputs.size)
    features = blueprint.inputs.unpacked(recorder.input)
    return recorder.graph(blueprint.forward(recorder, features, beliefs))
