"""The code that a config names, and the learner that is made of it."""

import contextlib
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from bhabhi_env import BhabhiError
from bhabhi_env._for_training import Array, imports, needing
from bhabhi_training._algorithms.dmc import DMC
from bhabhi_training._algorithms.ppo import PPO
from bhabhi_training._learn.league import League
from bhabhi_training._learn.learner import Learner, Setup
from bhabhi_training._models.model import Model
from bhabhi_training._run.cluster import Cluster
from bhabhi_training._run.config import Config
from bhabhi_training._train import state


@dataclass(frozen=True)
class Parts:
    """Workers get these as objects, so that a notebook's classes serve as well as a file's."""

    trainer: type[Learner]
    factory: Any
    reward: Any
    # By module, what a worker's own import would lack: the bots that the config names in
    # `__main__`, and the plain values of the user's modules, which a sweep may have changed.
    variables: dict[str, dict[str, Any]]

    @classmethod
    def named_by(cls, config: Config, network: Any) -> "Parts":
        trainer = _trainer(config.trainer)
        if not (isinstance(trainer, type) and issubclass(trainer, Learner)):
            raise BhabhiError(
                f"trainer {config.trainer} is not a subclass of bhabhi_training.Learner"
            )
        reward = _imported("reward", config.reward)
        if config.reward and not callable(reward):
            raise BhabhiError(f"reward {config.reward} is not a function")
        factory = (
            _imported("network.factory", config.network.factory) if network is None else network
        )
        specs = " ".join([*config.league.rival_bots, *config.eval_against])
        main = vars(sys.modules["__main__"])
        in_main = {
            name: main[name] for name in re.findall(r"\b__main__:(\w+)", specs) if name in main
        }
        homes = {str(getattr(part, "__module__", "")) for part in (trainer, factory, reward)}
        homes = {
            home for home in homes & sys.modules.keys() if not home.startswith(("bhabhi_", "__"))
        }
        variables = {home: _plain_values(sys.modules[home]) for home in homes}
        return cls(trainer, factory, reward, variables | {"__main__": in_main})

    @contextlib.contextmanager
    def learner(
        self,
        config: Config,
        cluster: Cluster,
        tensors: Mapping[str, Array],
        plan: Mapping[str, Any],
    ) -> Iterator[Learner]:
        """The learner as the plan has it: resumed, started from `init`, or new."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(
                torch.random.fork_rng(devices=[])
            )  # the caller's dice stay as they are
            torch.default_generator.manual_seed(config.seed)
            model = Model(config, self.factory, cluster.device)
            if self.factory is not None and cluster.size > 1:  # it may draw from any generator
                first = safetensors.numpy.save(model.weights() if cluster.is_chief else {})
                model.load(safetensors.numpy.load(cluster._exchange(first)[cluster._chief]))
            if config.init and not plan["run"]:
                model.load(tensors, config.init)
            league = League(config, model, self.reward)
            stack.callback(league._close)
            with blaming_a_users(config):
                learner = self.trainer(Setup(config, cluster, model, league))
                stack.callback(learner.close)
                if plan["run"]:
                    state.restore(learner, tensors, plan["format"])
            yield learner


def blaming_a_users(config: Config) -> contextlib.AbstractContextManager[None]:
    """Words what a trainer raises, if it is a user's own."""
    if ":" in config.trainer:
        return imports.users_code(f"the trainer {config.trainer} failed")
    return contextlib.nullcontext()


def _plain_values(module: Any) -> dict[str, Any]:
    def plain(value: Any) -> bool:
        if type(value) in (list, tuple, dict):
            return all(map(plain, value.items() if isinstance(value, dict) else value))
        return value is None or isinstance(value, bool | int | float | str | np.number)

    return {key: value for key, value in vars(module).items() if key[:2] != "__" and plain(value)}


def _trainer(name: str) -> Any:
    if name == "sb3":
        with needing("train"):
            from bhabhi_training.sb3._learner import Sb3Learner
        return Sb3Learner
    return {"ppo": PPO, "dmc": DMC}.get(name) or _imported("trainer", name)


def _imported(key: str, name: str) -> Any:
    with imports.users_code(f"cannot import {key} {name}"):
        return imports.imported(name) if name else None
