"""RLlib's PPO, with its own action-masking module, against `random`.

Install with  pip install ".[rllib]"  and run  python examples/rllib_ppo.py

As it starts, Ray asks the cloud providers' metadata addresses where it runs, even with its usage
statistics off. tests/test_other_trainers.py shows how to keep it from that.
"""

import os

import gymnasium
import ray
import torch
from card_scorer import CardScorer
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.models.base import ENCODER_OUT
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env

from bhabhi_env import MaskInObservation

ITERATIONS, MOVES = 10, 2_048


class Unchanged(torch.nn.Module):
    def forward(self, batch):
        return {ENCODER_OUT: batch[Columns.OBS]}


class Head(CardScorer):
    def forward(self, observation, mask=1):  # RLlib applies the mask itself
        return super().forward(observation, mask)


class Module(ActionMaskingTorchRLModule):
    """The stock module, with `CardScorer` as its actor.

    The stock actor has to learn each card on its own, and so needs many times the moves.
    """

    def setup(self):
        super().setup()
        self.encoder.actor_encoder, self.pi = Unchanged(), Head()


def make_env(config):
    env = gymnasium.make("bhabhi_env:Bhabhi-v0", opponents="random", skip_forced=True, strict=True)
    return MaskInObservation(env)


def main():
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(num_cpus=1, include_dashboard=False)
    register_env("bhabhi", make_env)
    critic = {"fcnet_hiddens": [8], "vf_share_layers": False}
    algorithm = (
        PPOConfig()
        .environment("bhabhi")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
        .rl_module(rl_module_spec=RLModuleSpec(Module, model_config=critic))
        .training(train_batch_size_per_learner=MOVES, minibatch_size=256, num_epochs=2)
        .training(lr=0.02, gamma=1.0, lambda_=1.0)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(ITERATIONS):
        print(f"mean reward {algorithm.train()['env_runners']['episode_return_mean']:+.3f}")
    algorithm.get_module().pi.report()
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
