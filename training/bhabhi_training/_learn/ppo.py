"""Self-play PPO: collect whole games, estimate advantages, update.

Each thread plays its own games and computes the gradient of its own share of every minibatch.
The kernels and torch release the GIL, and small matrices scale better this way than inside torch.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from bhabhi_env import Bot, load_bot
from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._networks import checkpoint
from bhabhi_env._networks.suits import Features, Network
from bhabhi_training._learn import league as _league
from bhabhi_training._learn import rollout as _rollout
from bhabhi_training._learn.optimiser import Optimiser
from bhabhi_training._models.suits import (
    TORCH,
    TorchBot,
    as_numpy,
    fresh_weights,
    on_torch,
    torch_features,
)
from bhabhi_training._run.cluster import Cluster
from bhabhi_training._run.config import Config

Result = TypeVar("Result")
_LOSSES = ("loss/policy", "loss/value", "loss/belief", "policy/entropy", "policy/kl")


class Experience(NamedTuple):
    rollout: _rollout.Rollout
    advantages: Array
    weights: Array  # 0 for a move that is skipped


class PPO:
    """A `Learner`."""

    def __init__(self, config: Config, cluster: Cluster) -> None:
        self.config, self.cluster = config, cluster
        size, rng = config.network, np.random.default_rng(config.seed)
        fresh = fresh_weights(size.width, size.blocks, rng)
        self.optimiser = Optimiser(config.ppo.optimiser, fresh, cluster.device)
        weights = self.optimiser.named(self.optimiser.flat)
        self.network = Network({name: w.requires_grad_() for name, w in weights.items()}, TORCH)
        self.pool: list[Tensor] = []
        self.rivals = [self._rival(spec) for spec in config.league.rival_bots]
        self._threads = ThreadPoolExecutor(cluster.threads, "ppo", torch.set_num_threads, (1,))

    def start_from(self, weights: Mapping[str, Array]) -> None:
        for name, tensor in self.optimiser.named(self.optimiser.flat).items():
            tensor.copy_(torch.tensor(weights[name]))

    def update(self, number: int, progress: float) -> tuple[int, dict[str, float]]:
        ppo, cluster = self.config.ppo, self.cluster
        self._take_snapshot(number)
        seeds = np.random.SeedSequence(self.config.seed, spawn_key=(number, cluster.rank))
        rngs = [np.random.default_rng(seed) for seed in seeds.spawn(cluster.threads)]
        shares = self._each_thread(self._play, rngs)

        found = np.concatenate([share.advantages for share in shares])
        found = found[~np.isnan(found)]
        moves, total, squares = cluster.total(len(found), found.sum(), np.square(found).sum())
        mean = total / max(moves, 1)
        spread = max(squares / max(moves, 1) - mean**2, 1e-8) ** 0.5
        entropy = ppo.entropy_start + progress * (ppo.entropy_end - ppo.entropy_start)
        learning_rate = ppo.learning_rate * (1 - progress)
        gradient_of = partial(self._gradient, mean=mean, spread=spread, entropy_bonus=entropy)

        steps = max(round(moves / cluster.size / ppo.minibatch), 1)  # the same on every rank
        losses = torch.zeros(len(_LOSSES), device=cluster.device)
        for _ in range(ppo.epochs):
            orders = [rngs[0].permutation(np.flatnonzero(share.weights)) for share in shares]
            for step in range(steps):
                parts = self._each_thread(gradient_of, shares, [o[step::steps] for o in orders])
                combined = torch.stack(parts).mean(0)
                cluster.average(combined)
                gradient, measured = combined[: -len(_LOSSES)], combined[-len(_LOSSES) :]
                if ppo.max_grad_norm:
                    gradient *= (ppo.max_grad_norm / (gradient.norm() + 1e-6)).clamp(max=1)
                self.optimiser.step(gradient, learning_rate)
                losses += measured / (steps * ppo.epochs)
        scalars = dict(zip(_LOSSES, losses.tolist(), strict=True))
        return len(found), scalars | {"schedule/learning_rate": learning_rate}

    def _play(self, rng: np.random.Generator) -> Experience:
        config = self.config
        games = -(-config.ppo.games // self.cluster.threads)
        snapshot = rival = None
        if self.pool:
            earlier = self.optimiser.named(self.pool[rng.integers(len(self.pool))])
            snapshot = TorchBot(Network(earlier, TORCH), "snapshot")
        if self.rivals:
            rival = self.rivals[rng.integers(len(self.rivals))]._reseeded(int(rng.integers(2**63)))
        arena = _league.new_round(config, games, snapshot, rival, rng)
        missing = _league.missing_parts(games, config.variety.partial_views, rng)
        rollout = _rollout.collect(arena, self.bot(), missing, rng)
        advantages = _rollout.advantages(arena, rollout, config.ppo.gae_lambda)
        weights = _rollout.thinned(advantages, config.ppo.skip_below, rng)
        return Experience(rollout, advantages, weights)

    def _gradient(
        self, share: Experience, rows: Array, mean: float, spread: float, entropy_bonus: float
    ) -> Tensor:
        """The flat gradient for these moves, followed by the values of `_LOSSES`."""
        ppo, rollout, device = self.config.ppo, share.rollout, self.cluster.device
        if not len(rows):
            return torch.zeros(len(self.optimiser.flat) + len(_LOSSES), device=device)
        masks, actions, old_log_probs, old_values, advantages, weights = (
            torch.from_numpy(array[rows]).to(device)
            for array in (
                *(rollout.masks, rollout.actions, rollout.log_probs, rollout.values),
                *(share.advantages, share.weights),
            )
        )
        weights = weights / weights.sum()
        inputs = torch_features(rollout.observations[rows], device)
        suits = self.network.trunk(inputs)
        logits, values = self.network.heads(suits, inputs, masks)

        log_probs = logits.log_softmax(1)
        change = log_probs.gather(1, actions[:, None])[:, 0] - old_log_probs
        ratio, scaled = change.exp(), (advantages - mean) / spread
        policy = (
            -torch.min(ratio * scaled, ratio.clamp(1 - ppo.clip, 1 + ppo.clip) * scaled) @ weights
        )
        value = (values - old_values - advantages).square() @ weights
        entropy = -(logits.softmax(1) * log_probs).sum(1) @ weights
        belief = self._belief_loss(suits, inputs, rollout.holders[rows])
        loss = policy + ppo.value_weight * value + ppo.belief_weight * belief
        loss -= entropy_bonus * entropy

        parameters = list(self.network.weights.values())
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        measured = torch.stack([policy, value, belief, entropy, (ratio - 1 - change) @ weights])
        return torch.cat([*(gradient.reshape(-1) for gradient in gradients), measured.detach()])

    def _belief_loss(self, suits: Tensor, inputs: Features, holders: Array) -> Tensor:
        if not self.config.ppo.belief_weight:
            return suits.new_zeros(())
        labels = torch.from_numpy(holders).to(suits.device).reshape(-1)
        unseen = (labels >= 0).nonzero()[:, 0]
        slots = unseen - unseen % 52 + inputs.slots.reshape(-1)[unseen]
        logits = self.network.beliefs(suits).flatten(0, 1).index_select(0, slots)
        # With the groups first, torch's softmax is several times faster.
        log_probs: Tensor = logits.T.contiguous().log_softmax(0)
        return -log_probs.gather(0, labels[unseen].long()[None]).sum() / max(len(unseen), 1)

    def _take_snapshot(self, number: int) -> None:
        league = self.config.league
        if league.snapshots and number and number % league.snapshot_every == 0:
            if len(self.pool) == league.pool:  # dropping at random keeps a few old ones
                del self.pool[np.random.default_rng(number).integers(league.pool)]
            self.pool.append(self.optimiser.flat.clone())

    def _rival(self, spec: str) -> Bot:
        bot = load_bot(spec, self.config.seed)
        if type(bot) is NetworkBot:
            return TorchBot(on_torch(bot.network.weights, self.cluster.device), bot.name)
        return bot

    def _each_thread(self, job: Callable[..., Result], *arguments: Any) -> list[Result]:
        run = map if self.cluster.threads == 1 else self._threads.map
        return list(run(job, *arguments))

    def bot(self) -> TorchBot:
        return TorchBot(self.network, "learner")

    def state(self) -> dict[str, Array]:
        pool = {f"pool.{index:04}": flat.cpu().numpy() for index, flat in enumerate(self.pool)}
        return self.optimiser.state() | pool

    def restore(self, state: Mapping[str, Array]) -> None:
        self.optimiser.restore(state)
        names = sorted(name for name in state if name.startswith("pool."))
        self.pool = [torch.tensor(state[name], device=self.cluster.device) for name in names]

    def save_model(self, folder: Path, notes: Mapping[str, Any]) -> None:
        checkpoint.save(folder / checkpoint.MODEL_FILE, as_numpy(self.network.weights), **notes)

    def close(self) -> None:
        self._threads.shutdown()
        for rival in self.rivals:
            rival.close()
