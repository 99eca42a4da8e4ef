"""A Stable-Baselines3 policy as a bot."""

from typing import Any

import numpy as np
from gymnasium import spaces
from torch import Tensor, nn

from bhabhi_env import observation
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._networks.suits import ILLEGAL
from bhabhi_training._models.module_bot import ModuleBot, frozen_copy

PARTS = (
    "pi_features_extractor",
    "vf_features_extractor",
    "mlp_extractor",
    "action_net",
    "value_net",
)


class ActorCritic(nn.ModuleDict):
    """The `PARTS` of an actor-critic policy, as a module from `(observation, mask)` to logits."""

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        logits = self._logits(self["pi_features_extractor"](observations.float()))
        return logits.masked_fill(masks == 0, ILLEGAL)

    def logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        actor, critic = self["pi_features_extractor"], self["vf_features_extractor"]
        features = actor(observations)
        hidden: Any = self["mlp_extractor"]
        latent = hidden.forward_critic(features if critic is actor else critic(observations))
        return self._logits(features), self["value_net"](latent)[:, 0]

    def _logits(self, features: Tensor) -> Tensor:
        hidden: Any = self["mlp_extractor"]
        logits: Tensor = self["action_net"](hidden.forward_actor(features))
        return logits


class Sb3Bot(ModuleBot):
    module: ActorCritic

    def _outputs(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        return self.module.logits_and_values(observations)


def copy_parts(policy: Any, name: str) -> nn.Module:
    return frozen_copy(ActorCritic({part: getattr(policy, part) for part in PARTS}), name)


def snapshot(model: Any) -> Sb3Bot:
    """An opponent that draws its moves from a model, or its policy, as it is now."""
    name, policy = type(model).__name__, getattr(model, "policy", model)
    if not all(hasattr(policy, part) for part in PARTS) or hasattr(policy, "lstm_actor"):
        raise BhabhiError(
            f"a {name} cannot play as it is: only actor-critic policies without memory can "
            "(MaskablePPO, PPO, A2C). Wrap it in an object with choose_batch"
        )
    seen, moves = policy.observation_space, policy.action_space
    if (seen.shape, seen.dtype, moves) != ((observation.SIZE,), np.int8, spaces.Discrete(MOVES)):
        raise BhabhiError(
            f"this {name} was made for something other than Bhabhi-v0: it has observations of "
            f"shape {seen.shape} and type {seen.dtype}, and the actions {moves}"
        )
    if getattr(getattr(model, "_vec_normalize_env", None), "norm_obs", False):
        raise BhabhiError(
            f"this {name} reads observations scaled by VecNormalize, and a bot gets them "
            "unscaled: train with norm_obs=False"
        )
    return Sb3Bot(copy_parts(policy, name), name, np.random.default_rng())
