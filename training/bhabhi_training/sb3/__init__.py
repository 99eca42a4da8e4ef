"""Stable-Baselines3: a native vector environment, and the suit-sharing network for its policies."""

from bhabhi_training.sb3._policy import Extractor, Policy
from bhabhi_training.sb3._vec_env import VecEnv

__all__ = ["Extractor", "Policy", "VecEnv"]
