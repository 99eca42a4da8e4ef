"""Registers the environments by name."""

import gymnasium

gymnasium.register(
    "Bhabhi-v0",
    entry_point="bhabhi_env._envs.single:BhabhiEnv",
    vector_entry_point="bhabhi_env._envs.vector:BhabhiVectorEnv",
)
