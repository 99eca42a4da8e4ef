"""A network of one of our architectures, compiled. It needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._networks.blueprint import Blueprint
from bhabhi_env._networks.compiled import Program, flattened
from bhabhi_env._networks.inputs import features
from bhabhi_env._networks.interface import Network, Outputs, masked

_CHUNK = 64  # positions whose features are held at once: they then stay in the processor's cache


class OwnNetwork(Network):
    compiled = True
    blueprint: Blueprint

    def __init__(self, blueprint: Blueprint, weights: Mapping[str, Array]) -> None:
        self.blueprint, self.weights = blueprint, weights
        self.width, self.blocks = blueprint.width, blueprint.blocks
        self._programs: dict[bool, tuple[Program, Array]] = {}  # without beliefs, and with

    def predict(self, observations: Array, masks: Array, beliefs: bool = False) -> Outputs:
        if masks.shape != (len(observations), MOVES):
            raise BhabhiError(
                f"{len(observations)} observations need masks of shape "
                f"{(len(observations), MOVES)}, not {masks.shape}"
            )
        program, packed = self._programs.get(beliefs) or self._compile(beliefs)
        if len(masks) <= _CHUNK:
            logits, *rest = program(packed, features(observations))
        else:
            chunks = (observations[at : at + _CHUNK] for at in range(0, len(masks), _CHUNK))
            found = [program(packed, features(chunk)) for chunk in chunks]
            logits, *rest = map(np.concatenate, zip(*found, strict=True))
        return Outputs(masked(logits, masks), *rest)

    def _compile(self, beliefs: bool) -> tuple[Program, Array]:
        flat, starts = flattened(self.weights)
        program = Program(self.blueprint.graph(beliefs), starts)
        self._programs[beliefs] = program, program.packed(flat)
        return self._programs[beliefs]

    def __reduce__(self) -> tuple[Any, ...]:
        return OwnNetwork, (self.blueprint, self.weights)
