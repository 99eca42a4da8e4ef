"""The base of every algorithm. The loop owns the folder, the clock, the curves and the cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bhabhi_env import Bot
from bhabhi_env._for_training import Array, NetworkBot, checkpoint
from bhabhi_training._learn.league import League
from bhabhi_training._models.model import Model
from bhabhi_training._run.cluster import Cluster
from bhabhi_training._run.config import Config

_PLAIN = (torch.Tensor, np.ndarray, np.number, bool, int, float, str)


@dataclass(frozen=True)
class Setup:
    """What a `Learner` is made with. Pass it on to `super().__init__`."""

    config: Config
    cluster: Cluster
    model: Model
    league: League


class Learner:
    """An algorithm. Define `update`, and name the class in the config: `trainer = "module:Name"`.

    Every process of a run has one. They start with equal weights, and must keep them equal.

    Args:
        setup: What the run hands it. A subclass passes it on to `super().__init__`.

    Attributes:
        config: The run's `Config`. `config.options` is free for your own settings.
        cluster: The `Cluster` of the run's processes.
        model: The `Model` to train.
        league: The `League`, which plays the model and gives a `Rollout`.
        updates: The number of updates made so far.
        rng: A numpy generator for this update and this process. torch's own is seeded likewise.
    """

    _model_file = checkpoint.MODEL_FILE
    _in_workers = True  # whether it can run in several processes

    def __init__(self, setup: Setup) -> None:
        self.config, self.cluster = setup.config, setup.cluster
        self.model, self.league = setup.model, setup.league
        self.updates, self.rng = 0, np.random.default_rng(setup.config.seed)

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        """Play and learn once.

        Args:
            progress: How much of the budget is spent, from 0 to 1.

        Returns:
            The moves that this process made, and scalars by name. Those are averaged over the
            processes and logged, and the run stops if one is not finite.
        """
        raise NotImplementedError(f"{type(self).__name__} must define update(progress)")

    def minibatches(self, rows: Array, steps: int) -> Iterator[Array]:
        """`rows` shuffled and dealt into parts.

        Args:
            rows: Indices into a rollout.
            steps: The number of parts. Take it from `cluster.steps`, so that all processes agree.
        """
        order = self.rng.permutation(rows)
        return (np.sort(order[step::steps]) for step in range(steps))

    def state(self) -> dict[str, Any]:
        """What a resume needs besides the model and the league.

        By default that is each attribute that is a number, text, an array or a tensor, or has a
        `state_dict`, as optimisers, schedulers and modules do. To keep more, such as a list, add it
        here and take it in `restore`. Dicts, lists and tuples of those kinds can be saved.
        """
        return {
            name: value if isinstance(value, _PLAIN) else value.state_dict()
            for name, value in vars(self).items()
            if isinstance(value, _PLAIN) or hasattr(value, "load_state_dict")
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take back what `state` gave.

        Args:
            state: That dict, with its tensors on the processor.
        """
        for name, value in state.items():
            held = getattr(self, name, None)
            if hasattr(held, "load_state_dict"):
                held.load_state_dict(value)  # type: ignore[union-attr]
            elif isinstance(held, torch.Tensor) and held.shape == value.shape:
                held.detach().copy_(value)  # in place, since an optimiser may hold it
            else:
                is_tensor = isinstance(value, torch.Tensor)
                setattr(self, name, value.to(self.cluster.device) if is_tensor else value)

    def close(self) -> None:
        """Release what the learner holds. The run calls it once, however it ends."""

    def _step(self, number: int, progress: float) -> tuple[int, dict[str, float]]:
        """One update, with all its chance drawn from the seed, its number and the process."""
        seeds = np.random.SeedSequence(self.config.seed, spawn_key=(number, self.cluster.rank))
        self.updates, self.rng = number, np.random.default_rng(seeds)
        seed = int(self.rng.integers(2**63))
        on_processor = self.cluster.device.type == "cpu"  # seeding every kind of device is slow
        (torch.default_generator.manual_seed if on_processor else torch.manual_seed)(seed)
        self.league._remember(number)
        result = self.update(progress)
        self.cluster._agree_on(list(self.model.module.buffers()))
        return result

    def _bot(self) -> Bot:
        return NetworkBot(self.model._network(self.model.weights()), "learner")

    def _save_model(self, path: Path, notes: Mapping[str, Any]) -> None:
        checkpoint.save(path, self.model.weights(), **notes, **self.model._description)
