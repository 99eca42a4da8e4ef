"""Expert iteration: the network learns the moves that a search with it finds. Public names only.

A searched move costs hundreds of played ones, and search gains almost nothing early in a game. So
only some of the late positions are searched. PPO goes on learning from all the moves, which
teaches the early game, and the values and the beliefs that the search stands on.
"""

from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from bhabhi_env import Bot, Turns, search
from bhabhi_training import PPO, Rollout

Array = np.ndarray[Any, Any]


class Expert(PPO):
    """PPO that also imitates its own search, with the settings under `[ppo]` and `[expert]`."""

    def play(self) -> Rollout:
        ppo, bot = self.config.ppo, self.model.bot()

        def policy(turns: Turns, logits: Array) -> tuple[None, dict[str, Array]]:
            return None, self.advice(bot, turns)

        return self.league.play(self.cluster.share(ppo.games), self.rng, ppo.horizon, policy=policy)

    def advice(self, bot: Bot, turns: Turns) -> dict[str, Array]:
        """For each position the search's `policy`, and what is at `stake`: 0 if none was made."""
        expert = self.config.expert
        rows = np.flatnonzero(self.rng.random(turns.size) < expert.share)
        offered = Turns.from_views([turns.view(row) for row in rows.tolist()])
        seed = int(self.rng.integers(2**63))
        found = search(bot, offered, expert.samples, seed, most_unseen=expert.most_unseen)
        # The spread of the values says how much the choice matters. A won duel has only one value,
        # that of a winning move: if the network would have played another, all is at stake.
        spread = np.nanmax(found.values, axis=1) - np.nanmin(found.values, axis=1)
        favourites = bot.probabilities(offered).argmax(axis=1)
        untried = np.isnan(found.values[np.arange(len(rows)), favourites])
        policy, stake = np.zeros(turns.masks.shape, np.float32), np.zeros(turns.size, np.float32)
        policy[rows], stake[rows] = found.policy, np.where(untried, 1, spread)
        return {"policy": policy, "stake": stake}

    def loss(
        self, rollout: Rollout, rows: Array, targets: dict[str, Array], entropy_bonus: float
    ) -> tuple[Tensor, dict[str, Tensor]]:
        # The searched positions are few and dear, so every gradient step draws on them.
        loss, parts = super().loss(rollout, rows, targets, entropy_bonus)
        expert, stakes = self.config.expert, rollout.extras["stake"]
        searched = self.rng.permutation(np.flatnonzero(stakes))[: len(rows)]
        if len(searched) < 2:  # a normalisation layer needs two
            return loss, parts
        outputs, given = self.model(
            rollout.inputs(searched),
            policy=rollout.extras["policy"][searched],
            weights=stakes[searched] / stakes[searched].sum(),
        )
        surprise = functional.cross_entropy(outputs.logits, given["policy"], reduction="none")
        imitation = surprise @ given["weights"]
        agreed = outputs.logits.argmax(1) == given["policy"].argmax(1)
        parts |= {"loss/expert": imitation.detach(), "expert/agreement": agreed.float().mean()}
        return loss + expert.weight * imitation, parts
