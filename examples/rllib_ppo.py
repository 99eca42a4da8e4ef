"""RLlib's PPO, with its own action-masking module, against `random`. Needs the `rllib` extra.

As it starts, Ray asks the cloud providers' metadata addresses where it runs, even with its usage
statistics off. tests/test_other_trainers.py shows how to keep it from that.
"""

import os

import gymnasium
import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env

from bhabhi_env import MaskInObservation, evaluate, observation

ITERATIONS, MOVES = 16, 1_500
# To learn in a minute or two, it sees only its hand and the trick, and pays for each pick-up.
SEEN, PICK_UP = observation.SLICES["led_suit"].stop, 0.1


class Shaped(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        return seen, reward - PICK_UP * info["picked_up"], terminated, truncated, info


def make_env(config):
    env = gymnasium.make("bhabhi_env:Bhabhi-v0", opponents="random", skip_forced=True)
    space = gymnasium.spaces.Box(0, 2, (SEEN,), env.observation_space.dtype)
    env = gymnasium.wrappers.TransformObservation(Shaped(env), lambda seen: seen[:SEEN], space)
    return MaskInObservation(env)


class Trained:
    """The module as a bot that plays its likeliest move."""

    def __init__(self, module):
        self.module = module

    def choose_batch(self, turns):
        seen = {"observations": turns.observations[:, :SEEN], "action_mask": turns.masks}
        batch = {Columns.OBS: {key: torch.tensor(part).float() for key, part in seen.items()}}
        return self.module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS].argmax(dim=1)


def main():
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(num_cpus=1, include_dashboard=False)
    register_env("bhabhi", make_env)
    module = RLModuleSpec(ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [64]})
    algorithm = (
        PPOConfig()
        .environment("bhabhi")
        .env_runners(num_env_runners=0, num_envs_per_env_runner=32)
        .rl_module(rl_module_spec=module)
        .training(train_batch_size_per_learner=MOVES, minibatch_size=250, num_epochs=4)
        .training(lr=0.005, gamma=0.7, lambda_=0.7)
        .debugging(seed=0)
        .build_algo()
    )
    for _ in range(ITERATIONS):
        print(f"mean reward {algorithm.train()['env_runners']['episode_return_mean']:+.3f}")
    result = evaluate(Trained(algorithm.get_module()), against="random", games=4_000)
    low, high = result.interval
    print(f"lost {result.loss_rate:.1%} against random (95% interval {low:.1%} to {high:.1%})")
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main()
