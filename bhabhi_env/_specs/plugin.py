"""Networks that need torch. The trainer offers them as a plugin, so the game never imports it."""

import functools
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

from bhabhi_env._base.errors import MissingExtra, needing
from bhabhi_env._networks.interface import Network


class TorchNetworks(Protocol):
    def from_module(self, module: Any) -> Network:
        """A copy of a torch module, as it is now."""

    def from_checkpoint(self, path: Path, factory: Any, name: str) -> Network:
        """The module that `factory` makes, with a checkpoint's options and weights."""

    def from_sb3_model(self, model: Any) -> Network:
        """A copy of a Stable-Baselines3 model or policy, as it is now."""

    def from_sb3_zip(self, path: Path, name: str) -> Network: ...


@functools.cache
def torch_networks() -> TorchNetworks:
    for entry in metadata.entry_points(group="bhabhi.networks", name="torch"):
        with needing("train"):
            found: TorchNetworks = entry.load()
        return found
    raise MissingExtra(
        "the trainer is not installed, or its installation is older than this code: "
        'in the project\'s folder, run  python -m pip install ".[train]"'
    )
