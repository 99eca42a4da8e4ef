"""A whole algorithm on `Batch`: self-play PPO without a critic, then evaluation as a bot.

python examples/own_algorithm.py [UPDATES]
"""

import sys

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from bhabhi_env import Batch, evaluate, observation

RANKS = torch.linspace(-1, 1, 13)


class Player(nn.Module):
    """From six facts about a suit, weighs the suit, a card's rank, and beating the top card."""

    def __init__(self):
        super().__init__()
        self.weigh = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 3))

    def forward(self, observations, masks):
        parts = observation.split(observations)
        hand, trick, top, discards = (
            parts[name].reshape(-1, 4, 13).float()
            for name in ("hand", "trick", "top_card", "discards")
        )
        led = parts["led_suit"].float()
        leading = 1 - led.sum(1, keepdim=True).expand(-1, 4)
        void = parts["voids"][:, 1:].amax(1)  # row 0 is the viewer
        facts = [led, leading, void, hand.sum(2) / 4, trick.sum(2) / 2, discards.sum(2) / 8]
        suit, rank, beats = self.weigh(torch.stack(facts, dim=2)).split(1, dim=2)
        scores = suit + rank * RANKS + beats * top.cumsum(2)
        logits = nn.functional.pad(scores.flatten(1), (0, 1), value=-1e4)  # never take a hand
        return logits.masked_fill(masks == 0, -1e9)

    @torch.no_grad()
    def choose_batch(self, batch):
        """This method makes it a bot."""
        return self(torch.tensor(batch.observations), torch.tensor(batch.masks)).argmax(1)


@torch.no_grad()
def collect(player, batch, steps):
    """Play every seat. Return each move, with the discounted rewards that its seat then got."""
    moves, outcomes = [], []
    for _ in range(steps):
        # The next step overwrites the batch's arrays, so keep copies. torch.tensor makes one.
        seen, masks = torch.tensor(batch.observations), torch.tensor(batch.masks)
        policy = Categorical(logits=player(seen, masks))
        actions, seats = policy.sample(), batch.to_move.copy()
        rewards, done = batch.step(actions)
        moves.append((seen, masks, actions, policy.log_prob(actions)))
        outcomes.append((seats, rewards - 0.2 * batch.picked_up, done.copy()))  # shaped

    future, returns = np.zeros((batch.size, batch.players)), []
    for seats, rewards, done in reversed(outcomes):
        future = rewards + 0.98 * future * ~done[:, None]
        returns.append(torch.tensor(future[np.arange(batch.size), seats]))
    return *map(torch.cat, zip(*moves, strict=True)), torch.cat(returns[::-1])


def train(updates, seed=0):
    torch.manual_seed(seed)
    player, batch = Player(), Batch("getaway", size=256, seed=seed)
    optimiser = torch.optim.Adam(player.parameters(), lr=0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, updates)
    for _ in range(updates):
        seen, masks, actions, old, returns = collect(player, batch, steps=64)
        advantages = (returns - returns.mean()) / returns.std()
        for rows in torch.randperm(len(actions)).chunk(8):
            policy = Categorical(logits=player(seen[rows], masks[rows]))
            ratio = (policy.log_prob(actions[rows]) - old[rows]).exp()
            gain = torch.min(ratio * advantages[rows], ratio.clamp(0.8, 1.2) * advantages[rows])
            optimiser.zero_grad()
            (-gain - 0.05 * policy.entropy()).mean().backward()
            optimiser.step()
        schedule.step()
    return player


if __name__ == "__main__":
    torch.set_num_threads(1)
    trained = train(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
    for opponent in ("random", "counter"):
        print(evaluate(trained, against=opponent, games=10_000, seed=1))
