"""Self-play training and export, on torch. Needs the `train` extra."""

import importlib
from typing import TYPE_CHECKING, Any

from bhabhi_env._for_training import needing

if TYPE_CHECKING:
    from bhabhi_training import sb3
    from bhabhi_training._export.onnx import export_onnx
    from bhabhi_training._learn.league import League
    from bhabhi_training._learn.learner import Learner, Setup
    from bhabhi_training._learn.optimiser import Optimiser
    from bhabhi_training._learn.rollout import Outcome, Rollout
    from bhabhi_training._models.model import Model
    from bhabhi_training._run.cluster import Cluster
    from bhabhi_training._run.config import Config
    from bhabhi_training._train.launch import train
    from bhabhi_training._train.loop import Report

__all__ = [
    "Cluster",
    "Config",
    "League",
    "Learner",
    "Model",
    "Optimiser",
    "Outcome",
    "Report",
    "Rollout",
    "Setup",
    "export_onnx",
    "sb3",
    "train",
]

_HOMES = {
    "_export.onnx": ["export_onnx"],
    "_learn.league": ["League"],
    "_learn.learner": ["Learner", "Setup"],
    "_learn.optimiser": ["Optimiser"],
    "_learn.rollout": ["Outcome", "Rollout"],
    "_models.model": ["Model"],
    "_run.cluster": ["Cluster"],
    "_run.config": ["Config"],
    "_train.launch": ["train"],
    "_train.loop": ["Report"],
}


def __getattr__(name: str) -> Any:
    # Loaded on first use: each pulls in a different heavy library.
    with needing("train"):
        if name == "sb3":
            return importlib.import_module(f"{__name__}.sb3")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
