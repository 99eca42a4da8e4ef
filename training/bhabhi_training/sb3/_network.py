"""A Stable-Baselines3 policy as a network that plays."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor, nn

from bhabhi_env import Batch, BhabhiError, load_bot, observation
from bhabhi_env._for_training import MOVES, imports
from bhabhi_training._models.network import ModuleNetwork, frozen_copy
from bhabhi_training.sb3._policy import Policy
from bhabhi_training.sb3._scaling import WRAP, Scaled, scaler_of

PARTS = (
    "pi_features_extractor",
    "vf_features_extractor",
    "mlp_extractor",
    "action_net",
    "value_net",
)
# Where the policies are whose forward pass is known: actor-critics, and the name of each Q-network.
ACTOR_CRITICS = (
    "sb3_contrib.common.maskable.policies",
    "stable_baselines3.common.policies",
    Policy.__module__,
)
Q_NETWORKS = {DQNPolicy.__module__: "q_net", QRDQNPolicy.__module__: "quantile_net"}
OTHER_SPACES = f"If it learned Bhabhi through wrappers of yours, {WRAP}"


class ActorCritic(nn.ModuleDict):
    """The `PARTS` of an actor-critic policy, as a module that gives logits and values."""

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        actor, critic = self["pi_features_extractor"], self["vf_features_extractor"]
        features = actor(observations)
        hidden: Any = self["mlp_extractor"]
        latent = hidden.forward_critic(features if critic is actor else critic(observations))
        logits = self["action_net"](hidden.forward_actor(features))
        return logits, self["value_net"](latent)[:, 0]


class QValues(nn.Module):
    """A Q-network, of values or of their quantiles. The position is worth its best legal move."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        values = self.network(observations)
        values = values.mean(1) if values.dim() == 3 else values
        return values, torch.where(masks > 0, values, values.amin(1, keepdim=True)).amax(1)


def as_network(module: nn.Module, name: str) -> ModuleNetwork:
    network = ModuleNetwork(module, name)
    network.actor_critic = module if isinstance(module, ActorCritic) else None
    return network


def copied(model: Any) -> ModuleNetwork:
    """A model, or its policy, as it is now."""
    name, policy = type(model).__name__, getattr(model, "policy", model)
    seen, moves = policy.observation_space, policy.action_space
    if (seen.shape, seen.dtype, moves) != ((observation.SIZE,), np.int8, spaces.Discrete(MOVES)):
        raise BhabhiError(
            f"this {name} was made for something other than Bhabhi-v0: it has observations of "
            f"shape {seen.shape} and type {seen.dtype}, and the actions {moves}. {OTHER_SPACES}"
        )
    module = frozen_copy(_playing_part(policy, name), name).eval()
    scaler = scaler_of(model, f"this {name}")
    if type(policy).__module__ not in (*ACTOR_CRITICS, *Q_NETWORKS):
        _check_choices(module, policy, name)
    return as_network(module if scaler is None else Scaled(module, scaler), name)


def _playing_part(policy: Any, name: str) -> nn.Module:
    if isinstance(policy, DQNPolicy):
        return QValues(policy.q_net)
    if isinstance(policy, QRDQNPolicy):
        return QValues(policy.quantile_net)
    if all(hasattr(policy, part) for part in PARTS) and not hasattr(policy, "lstm_actor"):
        return ActorCritic({part: getattr(policy, part) for part in PARTS})
    raise BhabhiError(
        f"a {name} cannot play as it is: only actor-critic policies without memory (MaskablePPO, "
        f"PPO, A2C), DQN and QRDQN can. To play it, {WRAP}"
    )


def _check_choices(module: nn.Module, policy: Any, name: str) -> None:
    """A user's subclass may have a forward pass of its own, which its parts do not show."""
    batch, bot = Batch(size=32, seed=0), load_bot("random", 0)
    for _ in range(20):
        batch.step(bot.choose_batch(batch))
    modes = {part: part.training for part in policy.modules()}
    with imports.users_code(f"cannot try the policy of this {name}"), torch.no_grad():
        try:
            chosen = policy.predict(batch.observations.copy(), deterministic=True)[0]
        finally:
            for part, training in modes.items():
                part.training = training
        given = (
            torch.tensor(x).float().to(policy.device) for x in (batch.observations, batch.masks)
        )
        logits = module(*given)[0].cpu().numpy()
    # It may apply the mask itself.
    best_legal = np.where(batch.masks, logits, -np.inf).max(axis=1)
    found = logits[np.arange(batch.size), chosen]
    if not (np.isclose(found, logits.max(axis=1)) | np.isclose(found, best_legal)).all():
        raise BhabhiError(
            f"{type(policy).__name__}, the policy of this {name}, chooses by a forward pass of "
            f"its own. To play it, {WRAP}"
        )
