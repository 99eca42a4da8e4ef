"""A Stable-Baselines3 policy as a network that plays."""

from typing import Any

import numpy as np
from gymnasium import spaces
from torch import Tensor, nn

from bhabhi_env import BhabhiError, observation
from bhabhi_env._for_training import MOVES
from bhabhi_training._models.network import ModuleNetwork, frozen_copy

PARTS = (
    "pi_features_extractor",
    "vf_features_extractor",
    "mlp_extractor",
    "action_net",
    "value_net",
)


class ActorCritic(nn.ModuleDict):
    """The `PARTS` of an actor-critic policy, as a module that gives logits and values."""

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        actor, critic = self["pi_features_extractor"], self["vf_features_extractor"]
        features = actor(observations)
        hidden: Any = self["mlp_extractor"]
        latent = hidden.forward_critic(features if critic is actor else critic(observations))
        logits = self["action_net"](hidden.forward_actor(features))
        return logits, self["value_net"](latent)[:, 0]


def as_network(parts: nn.Module, name: str) -> ModuleNetwork:
    network = ModuleNetwork(parts, name)
    network.actor_critic = parts
    return network


def copy_parts(policy: Any, name: str) -> nn.Module:
    return frozen_copy(ActorCritic({part: getattr(policy, part) for part in PARTS}), name)


def copied(model: Any) -> ModuleNetwork:
    """A model, or its policy, as it is now."""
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
    return as_network(copy_parts(policy, name), name)
