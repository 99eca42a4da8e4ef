"""The trainer's peer: self-play PPO in one plain loop, as CleanRL would write it.

It has the trainer's network and the same `Batch`, and nothing else of ours. Like the trainer, it
learns only from moves with a choice, and follows each seat's own decisions.
"""

import time

import numpy as np
import torch
from torch.distributions import Categorical

from bhabhi_env import Batch
from bhabhi_training import Network

GAMES, STEPS, MINIBATCH, EPOCHS = 256, 64, 512, 1
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 6e-3, 0.7, 0.2, 0.06, 2.0


@torch.no_grad()
def collect(network, batch):
    """For each step: the games with a choice, their seats, their decisions and the result."""
    steps = []
    for _ in range(STEPS):
        rows = np.flatnonzero(batch.masks.sum(axis=1) > 1)
        seen, masks = (
            torch.from_numpy(batch.observations[rows]),
            torch.from_numpy(batch.masks[rows]),
        )
        logits, values, _ = network(seen, masks)
        policy, seats = Categorical(logits=logits, validate_args=False), batch.to_move[rows]
        moves = batch.masks.argmax(axis=1)
        moves[rows] = actions = policy.sample()
        rewards, done = batch.step(moves)
        decisions = seen, masks, actions, policy.log_prob(actions), values
        steps.append((rows, seats, decisions, rewards.copy(), done.copy()))
    return steps


def advantages_of(steps):
    """Generalised advantage estimation. A seat's last decision in an unfinished game gets NaN."""
    next_value, next_advantage, found = np.full((GAMES, 4), np.nan), np.zeros((GAMES, 4)), []
    for rows, seats, (*_, values), rewards, done in reversed(steps):
        next_value[done], next_advantage[done] = rewards[done], 0
        surprise = next_value[rows, seats] - values.numpy()
        found.append(surprise + GAE_LAMBDA * next_advantage[rows, seats])
        next_value[rows, seats], next_advantage[rows, seats] = values, np.nan_to_num(found[-1])
    return torch.tensor(np.concatenate(found[::-1]), dtype=torch.float32)


def train(seconds, seed):
    """The network after so many seconds, and the moves that it has learnt from."""
    torch.manual_seed(seed)
    network, batch = Network(), Batch(size=GAMES, seed=seed)
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5, fused=True)
    collect(network, batch)  # which loads the kernels
    start, moves = time.perf_counter(), 0
    while (progress := (time.perf_counter() - start) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - progress)
        steps = collect(network, batch)
        columns = zip(*(step[2] for step in steps), strict=True)
        seen, masks, actions, log_probs, values = map(torch.cat, columns)
        advantages = advantages_of(steps)
        known = advantages.isfinite().nonzero()[:, 0]
        moves += len(known)
        for _ in range(EPOCHS):
            for rows in known[torch.randperm(len(known))].tensor_split(len(known) // MINIBATCH):
                logits, new_values, _ = network(seen[rows], masks[rows])
                policy = Categorical(logits=logits, validate_args=False)
                ratio = (policy.log_prob(actions[rows]) - log_probs[rows]).exp()
                scaled = (advantages[rows] - advantages[rows].mean()) / advantages[rows].std()
                gain = torch.min(ratio * scaled, ratio.clamp(1 - CLIP, 1 + CLIP) * scaled)
                error = (new_values - values[rows] - advantages[rows]).square()
                optimiser.zero_grad()
                (VALUE_WEIGHT * error - gain - ENTROPY * policy.entropy()).mean().backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
                optimiser.step()
    return network, moves
