"""PPO with the regularisation of magnetic mirror descent. It uses only public names.

In a game with hidden cards, plain self-play can go round in circles: each policy beats the last,
and none is hard to beat. Two penalties damp that. One keeps each step close to the policy that
played the rollout. The other pulls towards a *magnet*, a copy of the policy that is renewed only
now and then. Both are KL divergences.
"""

from typing import Any

import numpy as np
from torch import Tensor

from bhabhi_env import Turns
from bhabhi_training import PPO, Rollout, Setup

Array = np.ndarray[Any, Any]


class MMD(PPO):
    """Magnetic mirror descent, with the settings under `[ppo]` and `[mmd]`."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.magnet_weights = self.model.weights()

    def play(self) -> Rollout:
        ppo = self.config.ppo
        if self.updates % self.config.mmd.magnet_every == 0:
            self.magnet_weights = self.model.weights()
        magnet = self.model.bot(self.magnet_weights)

        def policy(turns: Turns, logits: Array) -> tuple[None, dict[str, Array]]:
            return None, {"played": logits, "magnet": magnet.predict(turns, beliefs=False).logits}

        return self.league.play(self.cluster.share(ppo.games), self.rng, ppo.horizon, policy=policy)

    def penalties(self, log_probs: Tensor, extras: dict[str, Tensor]) -> dict[str, Tensor]:
        def divergence(logits: Tensor) -> Tensor:
            return (log_probs.exp() * (log_probs - logits.log_softmax(1))).sum(1)

        mmd = self.config.mmd
        return {
            "loss/step": mmd.step_weight * divergence(extras["played"]),
            "loss/magnet": mmd.magnet_weight * divergence(extras["magnet"]),
        }
