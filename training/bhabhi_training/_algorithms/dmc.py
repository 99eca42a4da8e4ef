"""Deep Monte Carlo, as in DouZero. It uses only public names: copy it to start your own.

The network's logits are read as the reward to expect after each move. It plays the best of them,
or now and then any move, and fits the one that it played to the reward that really followed.
"""

from typing import Any

import numpy as np
import torch

from bhabhi_training import Learner, Setup

Array = np.ndarray[Any, Any]


class DMC(Learner):
    """Deep Monte Carlo, with the settings under `[dmc]`."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.parameters = list(self.model.module.parameters())
        self.optimiser = torch.optim.Adam(self.parameters, betas=(0.9, 0.99), fused=True)

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        dmc, cluster = self.config.dmc, self.cluster
        epsilon = dmc.epsilon_start + progress * (dmc.epsilon_end - dmc.epsilon_start)
        learning_rate = self.optimiser.param_groups[0]["lr"] = dmc.learning_rate * (1 - progress)

        def choose(logits: Array, masks: Array) -> Array:
            any_move = (masks * (1 + self.rng.random(masks.shape))).argmax(axis=1)
            exploring = self.rng.random(len(masks)) < epsilon
            return np.asarray(np.where(exploring, any_move, logits.argmax(axis=1)))

        rollout = self.league.play(cluster.share(dmc.games), self.rng, choose=choose)
        returns = rollout.returns(dmc.gamma)
        known = np.flatnonzero(~np.isnan(returns))

        steps = cluster.steps(cluster.total(len(known))[0], dmc.minibatch)
        total = torch.zeros((), device=cluster.device)
        for rows in self.minibatches(known, steps):
            self.optimiser.zero_grad()
            if len(rows) > 1:  # a normalisation layer needs two
                outputs, given = self.model(
                    rollout.inputs(rows), actions=rollout.actions[rows], returns=returns[rows]
                )
                # A move is worth the position's value and its own lead over the other moves.
                legal = outputs.logits > -1e8
                mean = (outputs.logits * legal).sum(1) / legal.sum(1)
                lead = outputs.logits.gather(1, given["actions"][:, None])[:, 0] - mean
                loss = (outputs.values + lead - given["returns"]).square().mean()
                loss.backward()
                total += loss.detach() / steps
            cluster.average_gradients(self.parameters)
            self.optimiser.step()
        scalars = {"schedule/learning_rate": learning_rate, "schedule/epsilon": epsilon}
        return len(known), scalars | {"loss/action_value": total.item()}
