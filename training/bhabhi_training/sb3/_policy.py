"""The suit-sharing network as a features extractor, and a policy that keeps the sharing."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from bhabhi_env import BhabhiError, observation
from bhabhi_env._networks import blueprint
from bhabhi_env._networks.interface import MOVES
from bhabhi_training._models.network import TorchOps, extracted

USUAL_ARCHITECTURE = "suits"  # a stored model names its architecture only if it chose one


class Extractor(BaseFeaturesExtractor):
    """The trainer's network. Its 54 features are a score for each move, and then a value.

    One set of weights scores the cards of all four suits. Scores are relative to the mean of the
    playable cards, and any other card scores 0, which leaves a stock head less noise to ignore.

    Args:
        observation_space: The environment's, which Stable-Baselines3 passes.
        width: The size of each suit's vector.
        blocks: The number of times that the suits are mixed and refined.
        architecture: `suits` or `streams`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        width: int = 64,
        blocks: int = 2,
        architecture: str = USUAL_ARCHITECTURE,
    ):
        if observation_space.shape != (observation.SIZE,) or observation_space.dtype != np.int8:
            raise BhabhiError(
                f"Extractor reads the int8 observation of {observation.SIZE} values as the "
                f"environment gives it, not {observation_space}"
            )
        super().__init__(observation_space, MOVES + 1)
        self._blueprint = blueprint.checked(architecture, width, blocks)
        layers = self._blueprint.graph().layers
        self.layers = nn.ModuleDict({name: nn.Linear(n, m) for name, (m, n, _) in layers.items()})
        rng = np.random.default_rng(int(torch.randint(1 << 62, ())))  # SB3 seeds torch
        self.load_network(self._blueprint.fresh_weights(rng))

    def load_network(self, weights: Any) -> None:
        """Take the `weights` of a network from the trainer, as in `bot.network.weights`."""
        own, plan = self.layers.state_dict(), self._blueprint
        if any(np.shape(weights.get(key)) != tensor.shape for key, tensor in own.items()):
            raise BhabhiError(
                f"these weights do not fit a {plan.name} network of width {plan.width} with "
                f"{plan.blocks} blocks: give the architecture, width and blocks of theirs. "
                "champion-v0 is suits, and later champions are streams"
            )
        self.layers.load_state_dict({key: torch.tensor(weights[key]) for key in own})

    def forward(self, observations: Tensor) -> Tensor:
        features = extracted(self._blueprint, observations, like=next(self.parameters()))
        logits, values = self._blueprint.forward(TorchOps(self.layers), features)
        playable = _playable(observations)
        count = playable.sum(1, keepdim=True).clamp(min=1)
        scores = logits - (logits[:, :52] * playable).sum(1, keepdim=True) / count
        return torch.cat([scores[:, :52] * playable, scores[:, 52:], values[:, None]], dim=1)


class Policy(MaskableActorCriticPolicy):
    """A `MaskablePPO` policy whose logits and value are the `Extractor`'s own.

    The stock head gives each card weights of its own, which undoes much of the sharing. Here it is
    fixed as the identity. `policy_kwargs` may hold the network's `width`, `blocks` and
    `architecture`.

    Args:
        observation_space: The environment's, which Stable-Baselines3 passes.
        action_space: The environment's, which Stable-Baselines3 passes.
        lr_schedule: The schedule of the learning rate, which Stable-Baselines3 passes.
        width: As for `Extractor`.
        blocks: As for `Extractor`.
        architecture: As for `Extractor`.
        **kwargs: Any other argument of `MaskableActorCriticPolicy`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        width: int = 64,
        blocks: int = 2,
        architecture: str = USUAL_ARCHITECTURE,
        **kwargs: Any,
    ) -> None:
        fixed: dict[str, Any] = {"net_arch": [], "features_extractor_class": Extractor}
        for key, value in fixed.items():
            if kwargs.get(key, value) != value:
                raise BhabhiError(f"Policy sets {key} itself: for another, use 'MlpPolicy'")
        size = {"width": width, "blocks": blocks, "architecture": architecture}
        usual: dict[str, Any] = {"ortho_init": False, "features_extractor_kwargs": size}
        super().__init__(observation_space, action_space, lr_schedule, **usual | kwargs | fixed)
        for head, rows in ((self.action_net, slice(MOVES)), (self.value_net, slice(MOVES, None))):
            weight = torch.eye(MOVES + 1)[rows]
            head.load_state_dict({"weight": weight, "bias": torch.zeros(len(weight))})
            head.requires_grad_(False)


def _playable(observations: Tensor) -> Tensor:
    """1 for each card that is held and, if any is, of the led suit."""
    held = observations[:, observation.SLICES["hand"]].clamp(max=1).reshape(-1, 4, 13).float()
    following = held * observations[:, observation.SLICES["led_suit"], None]
    return torch.where(following.sum((1, 2), keepdim=True) > 0, following, held).flatten(1)
