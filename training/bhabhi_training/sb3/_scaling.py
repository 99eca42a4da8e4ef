"""What `VecNormalize` did to a model's observations. A saved model does not hold its statistics.

It does keep its last observation, as it read it, until it is given another environment. Under
`VecNormalize`, and always in DQN, it also keeps the original of that observation.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bhabhi_env import BhabhiError

WRAP = (
    "wrap it in an object with choose_batch, and new_memory if it remembers: "
    "docs/stable-baselines3.md has an example"
)
USE_IT = "give that model as the bot, or name it as package.module:name"
_WITH_STATISTICS = "env=VecNormalize.load(STATISTICS, sb3.VecEnv(1))"
_EITHER = (
    f"Load it in your own code with {_WITH_STATISTICS} if it was trained on scaled observations, "
    f"or else with env=VecNormalize(sb3.VecEnv(1), norm_obs=False); then {USE_IT}"
)


class Scaled(nn.Module):
    """`module` behind a copy of a `VecNormalize`'s statistics."""

    mean: Tensor
    spread: Tensor

    def __init__(self, module: nn.Module, wrapper: Any) -> None:
        super().__init__()
        self.module, self.clip = module, float(wrapper.clip_obs)
        seen, like = wrapper.obs_rms, next(module.parameters())
        self.register_buffer("mean", like.new_tensor(seen.mean))
        self.register_buffer("spread", like.new_tensor(np.sqrt(seen.var + wrapper.epsilon)))

    def forward(self, observations: Tensor, masks: Tensor) -> Any:
        scaled = (observations - self.mean) / self.spread
        return self.module(torch.clamp(scaled, -self.clip, self.clip), masks)


def scaler_of(model: Any, name: str) -> Any:
    """The `VecNormalize` that scales a model's observations, or `None` if it reads them raw."""
    wrapper, last = getattr(model, "_vec_normalize_env", None), getattr(model, "_last_obs", None)
    if wrapper is not None and wrapper.norm_obs:
        if model.num_timesteps and wrapper.obs_rms.count < 1:
            raise BhabhiError(
                f"{name} has learned, but its VecNormalize is new and has no statistics. {_EITHER}"
            )
        return wrapper
    if wrapper is None or last is not None:
        has_original = getattr(model, "_last_original_obs", None) is not None
        check_raw(name, None if last is None else last.dtype.kind == "f", has_original)
    return None


def check_raw(name: str, floats: bool | None, has_original: bool) -> None:
    """Refuse a model that may have learned from anything but raw observations.

    `floats` is whether its last observation has them, or `None` if it has kept none.
    """
    if floats and has_original:
        raise BhabhiError(
            f"{name} was trained on observations scaled by VecNormalize, and does not hold the "
            f"statistics. Load it in your own code with {_WITH_STATISTICS}; then {USE_IT}"
        )
    if floats:
        raise BhabhiError(f"{name} was trained on observations that a wrapper changed: {WRAP}")
    if floats is None and has_original:
        raise BhabhiError(
            f"{name} was given an environment after it last learned, and no longer shows whether "
            f"VecNormalize scaled its observations. {_EITHER}"
        )
