"""Registers the environments by name."""

import gymnasium
import pettingzoo

gymnasium.register(
    "Bhabhi-v0",
    entry_point="bhabhi_env._envs.single:BhabhiEnv",
    vector_entry_point="bhabhi_env._envs.vector:BhabhiVectorEnv",
    # Gymnasium's wrappers would hide `action_masks` and `set_opponents`. It makes its own checks.
    order_enforce=False,
    disable_env_checker=True,
)

if hasattr(pettingzoo, "register"):  # from 1.27 on
    pettingzoo.register("aec", "bhabhi/bhabhi-v0", "bhabhi_env.bhabhi_v0:env")
