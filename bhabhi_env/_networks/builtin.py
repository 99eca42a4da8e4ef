"""A network of one of our architectures, compiled. It needs no torch."""

import functools
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._base.machine import cores
from bhabhi_env._kernels import playing
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._networks import inputs
from bhabhi_env._networks.blueprint import Blueprint
from bhabhi_env._networks.compiled import Program, flattened
from bhabhi_env._networks.interface import InferenceNetwork, Outputs

# The least work for a thread, in positions times packed weights. It takes a few milliseconds,
# beside which starting the thread costs little.
_FOR_A_THREAD = 300_000_000
_cores = functools.cache(cores)  # which reads several files at each call


class BuiltinNetwork(InferenceNetwork):
    """A large batch is shared among the cores, which changes no output.

    If it is `rounded`, most of its matrix products use bfloat16 inputs, as in training.
    """

    compiled = True
    blueprint: Blueprint

    def __init__(
        self, blueprint: Blueprint, weights: Mapping[str, Array], rounded: bool = False
    ) -> None:
        self.blueprint, self.weights, self._rounded = blueprint, weights, rounded
        self.width, self.blocks = blueprint.width, blueprint.blocks
        self._programs: dict[bool, tuple[Program, Array]] = {}  # without beliefs, and with

    def predict(self, observations: Array, masks: Array, beliefs: bool = False) -> Outputs:
        seen, count = inputs.checked(observations), len(observations)
        if masks.shape != (count, MOVES):
            raise BhabhiError(
                f"{count} observations need masks of shape {(count, MOVES)}, not {masks.shape}"
            )
        if masks.dtype != np.int8 or not masks.flags.carray:
            masks = (masks != 0).astype(np.int8, order="C")
        program, packed = self._programs.get(beliefs) or self._compile(beliefs)
        out = np.empty((count, program.outputs), np.float32)

        def run(seen: Array, masks: Array, out: Array) -> None:
            program.run(packed, seen, out)
            playing.mask(out, masks)

        shares = min(count * len(packed) // _FOR_A_THREAD, count)
        if shares < 2 or (threads := min(shares, _threads())) < 2:
            run(seen, masks, out)
        else:
            first, *rest = zip(
                *(np.array_split(x, threads) for x in (seen, masks, out)), strict=True
            )
            # A pool that was kept would not survive a fork.
            with ThreadPoolExecutor(len(rest)) as pool:
                others = [pool.submit(run, *part) for part in rest]
                run(*first)
                for other in others:
                    other.result()
        return Outputs(out[:, :MOVES], out[:, MOVES], program.results(out)[2] if beliefs else None)

    def _compile(self, beliefs: bool) -> tuple[Program, Array]:
        flat, starts = flattened(self.weights)
        graph, features = self.blueprint.graph(beliefs), self.blueprint.inputs
        program = Program(graph, starts, self._rounded, features=features)
        self._programs[beliefs] = program, program.packed(flat)
        return self._programs[beliefs]

    def __reduce__(self) -> tuple[Any, ...]:
        made = self.blueprint, self.weights, self._rounded
        return BuiltinNetwork, made, {"needs_history": self.needs_history}


def _threads() -> int:
    """As numpy and torch do, it keeps to `OMP_NUM_THREADS`."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(limit), _cores()) if limit.isdecimal() else _cores()
