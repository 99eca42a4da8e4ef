"""What `load_bot` finds under the entry point `bhabhi.networks`: the networks that need torch."""

from pathlib import Path
from typing import Any

from bhabhi_env._for_training import interface, needing
from bhabhi_training._models.network import from_checkpoint, from_module

__all__ = ["from_checkpoint", "from_module", "from_sb3_model", "from_sb3_zip"]


def from_sb3_model(model: Any) -> interface.Network:
    with needing("train"):
        from bhabhi_training.sb3._network import copied
    return copied(model)


def from_sb3_zip(path: Path, name: str) -> interface.Network:
    with needing("train"):
        from bhabhi_training.sb3._loading import load_zip
    return load_zip(path, name)
