"""The base of every algorithm. The loop owns the folder, the clock, the curves and the cluster."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bhabhi_env import BhabhiError, Bot
from bhabhi_env._base.arrays import Array
from bhabhi_env._networks import checkpoint
from bhabhi_training._learn import attributes
from bhabhi_training._learn.league import League
from bhabhi_training._learn.rollout import Rollout
from bhabhi_training._models.model import Model
from bhabhi_training._run.cluster import Cluster
from bhabhi_training._run.config import Config
from bhabhi_training._run.seeding import torch_seeded

_OURS = ("config", "cluster", "model", "league", "rng", "_made", "_fingerprints")  # attributes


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
        setup: The parts that the run provides. A subclass passes it on to `super().__init__`.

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
    _made: frozenset[str] = frozenset()  # the paths of all that `__init__` made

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
        """Shuffle `rows`, and split them into minibatches.

        Args:
            rows: Indices into a rollout.
            steps: The number of minibatches. Take it from `cluster.steps`, so that all processes
                agree.
        """
        order = self.rng.permutation(rows)
        return (np.sort(order[step::steps]) for step in range(steps))

    def state(self) -> dict[str, Any]:
        """What a resume needs besides the model and the league.

        By default that is every attribute that holds numbers, text, arrays or tensors, alone or in
        dicts, lists, tuples, sets and deques. Random generators are saved too, and so is all that
        has a `state_dict`, such as optimisers and modules, if `__init__` made them. If any other
        attribute changes, the next checkpoint refuses it by name, unless you define this method.
        """
        found = {}
        for name, value in self._attributes().items():
            with contextlib.suppress(attributes.Unsaveable):
                found[name] = attributes.saved_form(value, name, self._made)
        return found

    def restore(self, state: Mapping[str, Any]) -> None:
        """Continue from a saved state, when a run resumes.

        Args:
            state: The dict that `state` returned. Its tensors are on the CPU.
        """
        device, filled = self.cluster.device, set[int]()
        for name, value in state.items():
            setattr(
                self, name, attributes.restored(getattr(self, name, None), value, device, filled)
            )

    def close(self) -> None:
        """Release what the learner holds. The run calls it once, however it ends."""

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _OURS}

    def _note_what_init_made(self) -> None:
        """A resume makes these again, so only a later change to them could be lost."""
        made = self._attributes()
        self._made = frozenset(path for name in made for path in attributes.paths(made[name], name))
        state = Learner.state(self)
        self._fingerprints = dict.fromkeys(state, b"saved") | self._unsaved(state)

    def _checked_state(self) -> dict[str, Any]:
        state = self.state()
        for name, fingerprint in self._unsaved(state).items():
            if fingerprint != self._fingerprints.get(name):
                raise BhabhiError(
                    f"self.{name}, a {type(getattr(self, name)).__name__}, has changed in a way "
                    "that a checkpoint cannot hold, so a resume would lose it. Keep numbers, text, "
                    "arrays and tensors in plain dicts and lists; or give it state_dict and "
                    "load_state_dict, and make it in __init__; or define state and restore"
                )
        return state

    def _unsaved(self, state: Mapping[str, Any]) -> dict[str, bytes | None]:
        """A fingerprint of each attribute that the default `state` leaves out."""
        if type(self).state is not Learner.state:
            return {}
        module = self.model.module
        saved = [self, *(value for name, value in vars(self).items() if name in (*_OURS, *state))]
        known = {id(x): x for x in (*saved, *module.modules(), *module.parameters())}
        return {
            name: attributes.fingerprint(value, known, ignored=(Bot, Rollout, Setup))
            for name, value in self._attributes().items()
            if name not in state and not isinstance(value, Bot | Rollout)
        }

    def _step(self, number: int, progress: float) -> tuple[int, dict[str, float]]:
        """One update, with all its chance drawn from the seed, its number and the process."""
        seeds = np.random.SeedSequence(self.config.seed, spawn_key=(number, self.cluster.rank))
        self.updates, self.rng = number, np.random.default_rng(seeds)
        seeded = torch_seeded(int(self.rng.integers(2**63)), self.cluster.device)
        # Our own code draws nothing from torch, so such runs need not wait for each other.
        users_code = self.config.network.factory or ":" in self.config.trainer
        with seeded if users_code else contextlib.nullcontext():
            self.league._remember(number)
            result = self.update(progress)
        self.cluster._agree_on(list(self.model.module.buffers()))
        return result

    def _save_model(self, path: Path, notes: Mapping[str, Any]) -> None:
        checkpoint.save(path, self.model.weights(), **notes, **self.model._description)
