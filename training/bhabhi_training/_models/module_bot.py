"""A torch module as a bot."""

import copy

import numpy as np
import torch
from torch import Tensor

from bhabhi_env import Batch
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._bots.base import Bot, BotError
from bhabhi_env._bots.policy import PolicyBot
from bhabhi_env._game.turns import Turns
from bhabhi_env._networks.suits import ILLEGAL

# The types in which a user's module is offered its observation and mask, until it takes one pair.
INPUT_TYPES = [
    (observation, mask)
    for observation in (torch.float32, torch.int64)
    for mask in (torch.float32, torch.bool)
]


class ModuleBot(PolicyBot):
    """`module` maps `(observation, mask)` to logits, or to a tuple that starts with them.

    With `dice` the bot draws its move from the policy. Without, it plays the likeliest.
    """

    def __init__(
        self, module: torch.nn.Module, name: str, dice: np.random.Generator | None = None
    ) -> None:
        self.module, self.name, self._dice = module.eval().requires_grad_(False), name, dice
        self._device = next(module.parameters(), torch.empty(0)).device
        self._types = INPUT_TYPES[0]

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array | None]:
        inputs = [
            torch.tensor(array, device=self._device).to(kind)
            for array, kind in zip((observations, masks), self._types, strict=True)
        ]
        try:
            with torch.inference_mode():
                outputs, values = self._outputs(*inputs)
                logits = outputs.float().cpu().numpy()
        except Exception as error:
            raise BotError(f"bot {self.name!r} raised {type(error).__name__}: {error}") from error
        if logits.shape != masks.shape:
            raise BotError(
                f"bot {self.name!r} gave logits of shape {logits.shape}, not {masks.shape}"
            )
        logits = np.where(masks, np.maximum(logits, ILLEGAL / 2), ILLEGAL)
        if not np.isfinite(logits).all():
            raise BotError(f"bot {self.name!r} gave logits that are not finite")
        return logits, None if values is None else values.float().cpu().numpy()

    def choose_batch(self, batch: Turns) -> Array:
        logits = self.predict(batch.observations, batch.masks)[0]
        if self._dice is not None:
            logits = logits + self._dice.gumbel(size=logits.shape)
        return np.asarray(logits.argmax(axis=1))

    def _outputs(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor | None]:
        outputs = self.module(observations, masks)
        return outputs[0] if isinstance(outputs, tuple | list) else outputs, None

    def _reseeded(self, seed: int | None) -> Bot:
        twin = copy.copy(self)
        twin._dice = None if self._dice is None else np.random.default_rng(seed)
        return twin


def frozen_copy(module: torch.nn.Module, name: str) -> torch.nn.Module:
    try:
        return copy.deepcopy(module)
    except Exception as error:
        raise BhabhiError(f"cannot copy the model {name} to play against: {error}") from error


def snapshot(module: torch.nn.Module) -> Bot:
    """An opponent that draws its moves from `module` as it is now."""
    name = type(module).__name__
    bot = ModuleBot(frozen_copy(module, name), name, np.random.default_rng())
    sample, errors = Batch(size=2, seed=0), []
    for types in INPUT_TYPES:
        bot._types = types
        try:
            bot.choose_batch(sample)
        except BotError as error:
            errors.append(error)
        else:
            return bot
    raise BotError(
        f"{errors[0]}. A module must map batches of (observation, mask) to logits"
    ) from errors[0]
