"""Self-play with Tianshou's REINFORCE: one policy plays every seat.

Install with  pip install ".[examples]"  and run  python examples/tianshou_self_play.py
"""

import logging

import numpy as np
import torch
from card_scorer import CardScorer
from tianshou.algorithm import Reinforce
from tianshou.algorithm.modelfree.reinforce import ProbabilisticActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OnPolicyTrainerParams

from bhabhi_env import bhabhi_v0

GAMES = 64  # in each update


class Actor(CardScorer):
    def forward(self, obs, state=None, info=None):
        return super().forward(obs.obs, obs.mask), state


class SelfPlay(Reinforce):
    def _preprocess_batch(self, batch, buffer, indices):
        """Credit each move with the final reward of the seat that made it.

        Tianshou's on-policy returns would reach only the seat that made the game's last move.
        """
        ends = np.flatnonzero(batch.done)
        final = batch.rew[ends[np.searchsorted(ends, np.arange(len(batch)))]]
        seats = [int(agent.removeprefix("player_")) for agent in batch.obs.agent_id]
        batch.returns = final[np.arange(len(batch)), seats]
        return batch


def main():
    logging.getLogger("tianshou.data.stats").setLevel(logging.ERROR)  # it expects a single reward
    torch.manual_seed(0)
    envs = DummyVectorEnv([lambda: PettingZooEnv(bhabhi_v0.env(strict=True))] * GAMES)
    envs.seed(0)
    actor = Actor()
    policy = ProbabilisticActorPolicy(
        actor=actor,
        dist_fn=lambda logits: torch.distributions.Categorical(logits=logits),
        action_space=envs.action_space[0],
        action_scaling=False,
    )
    algorithm = SelfPlay(policy=policy, optim=AdamOptimizerFactory(lr=0.1))
    algorithm.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(algorithm, envs, VectorReplayBuffer(GAMES * 1000, GAMES)),
            max_epochs=1,
            epoch_num_steps=60_000,
            collection_step_num_env_steps=None,
            collection_step_num_episodes=GAMES,
            batch_size=None,
        )
    )
    trained = CardScorer()
    trained.load_state_dict(actor.state_dict())
    trained.report()


if __name__ == "__main__":
    main()
