"""Self-play training and export, on torch. Needs the `train` extra."""

from typing import TYPE_CHECKING, Any

from bhabhi_env._base.errors import require

if TYPE_CHECKING:
    from bhabhi_training import sb3
    from bhabhi_training._export.onnx import export_onnx
    from bhabhi_training._run.config import Config
    from bhabhi_training._train.launch import train

__all__ = ["Config", "export_onnx", "sb3", "train"]

_HOMES = {"Config": "_run.config", "export_onnx": "_export.onnx", "train": "_train.launch"}


def __getattr__(name: str) -> Any:
    # Loaded on first use: each pulls in a different heavy library.
    if name == "sb3":
        return require(f"{__name__}.sb3", "train")
    if name in _HOMES:
        return getattr(require(f"{__name__}.{_HOMES[name]}", "train"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
