"""RLlib's PPO, with its own action-masking module, against `random`.

Install with  pip install ".[train,rllib]"  and run  python examples/rllib_ppo.py
"""

import contextlib
import os
import site
import tempfile
from pathlib import Path
from unittest import mock

# Ray then uses the loopback address, and not the machine's own. It reads this as it is imported.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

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


@contextlib.contextmanager
def local_ray():
    """Run Ray on this machine, without letting it call any other.

    Even with its usage statistics off, Ray asks the cloud providers' metadata addresses where it
    runs, unless its home folder holds a cluster's config. So it gets a temporary home that does.
    It also asks Google's address about any TPU that it finds, so it is told that there is none.
    """
    with tempfile.TemporaryDirectory() as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        variables = {
            "HOME": home,
            "USERPROFILE": home,  # the home folder on Windows
            "PYTHONUSERBASE": site.getuserbase(),  # where `pip install --user` put packages
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        with mock.patch.dict(os.environ, variables):
            ray.init("local", num_cpus=1, resources={"TPU": 0}, include_dashboard=False)
            try:
                yield
            finally:
                ray.shutdown()


def train():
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


if __name__ == "__main__":
    with local_ray():
        train()
