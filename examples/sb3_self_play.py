"""Self-play with MaskablePPO, from nothing to a saved bot.

python examples/sb3_self_play.py [ROUNDS]
"""

import sys

import torch
from sb3_contrib import MaskablePPO

from bhabhi_env import evaluate
from bhabhi_training import sb3


def train(rounds, path="self_play.zip"):
    envs = sb3.VecEnv(256, opponents="counter", skip_forced=True, play_out=False)
    model = MaskablePPO(
        sb3.Policy,
        envs,
        n_steps=32,
        batch_size=512,
        n_epochs=1,
        learning_rate=1e-3,
        gamma=1.0,
        gae_lambda=0.7,
        ent_coef=0.02,
        seed=0,
    )
    for _ in range(rounds):
        model.learn(envs.num_envs * model.n_steps, reset_num_timesteps=False)
        envs.set_opponents({model: 2, "counter": 1, "random": 1})  # a copy of the model as it is
    model.save(path)
    return path


if __name__ == "__main__":
    torch.set_num_threads(1)
    saved = train(int(sys.argv[1]) if len(sys.argv) > 1 else 15)
    print(evaluate(saved, against="counter", games=5_000, seed=1))
