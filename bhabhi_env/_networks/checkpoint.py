"""Checkpoints: safetensors files whose metadata says what they hold. Nothing is unpickled.

The metadata has `format`, `observation_version`, `checksum` (SHA-256 of the tensors) and JSON
under any other key, such as `config`.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from bhabhi_env import observation
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._base.files import shipped, write_atomically
from bhabhi_env._networks.suits import Network, shapes

FORMAT = 1
MODEL_FILE = "model.safetensors"  # the network in a run's folder
SB3_MODEL_FILE = "model.zip"  # the same, from Stable-Baselines3


def champion_path() -> Path:
    return shipped("checkpoints") / "champion.safetensors"


def save(path: Path, tensors: Mapping[str, Array], **notes: Any) -> None:
    """Write `tensors` atomically, with each of `notes` as JSON in the metadata."""
    arrays = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    notes |= {"format": FORMAT, "observation_version": observation.VERSION}
    metadata = {key: json.dumps(value) for key, value in notes.items()}
    write_atomically(path, safetensors.numpy.save(arrays, metadata | {"checksum": _sum(arrays)}))


def load(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    """The tensors and the notes of a file that `save` wrote."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            _check_versions(path, metadata)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        checksum = metadata.pop("checksum", None)
        notes = {key: json.loads(value) for key, value in metadata.items()}
    except OSError as error:
        raise BhabhiError(f"cannot read the checkpoint {path}: {error}") from None
    except (safetensors.SafetensorError, json.JSONDecodeError, TypeError) as error:
        raise BhabhiError(f"{path} is damaged, or is not a checkpoint: {error}") from None
    if checksum != _sum(tensors):
        raise BhabhiError(f"{path} is damaged: its weights do not match their checksum")
    return tensors, notes


def load_network(path: Path) -> tuple[Network, dict[str, Any]]:
    """The float32 network in a checkpoint or a run's folder, and the checkpoint's notes."""
    if path.is_dir():
        if not (path / MODEL_FILE).exists():
            raise BhabhiError(f"{path} is not a run's folder: it has no {MODEL_FILE}")
        path /= MODEL_FILE
    tensors, notes = load(path)
    if "suit.bias" not in tensors:
        raise BhabhiError(f"{path} holds no network; in a run's folder that is {MODEL_FILE}")
    network = Network({name: tensor.astype(np.float32) for name, tensor in tensors.items()})
    if {name: t.shape for name, t in tensors.items()} != shapes(network.width, network.blocks):
        raise BhabhiError(f"{path} is damaged: its tensors do not make up a network")
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
        raise BhabhiError(f"{path} is damaged: some of its weights are not finite")
    return network, notes


def check_observation_version(source: object, version: object) -> None:
    if str(version) != str(observation.VERSION):
        raise BhabhiError(
            f"{source} was made for observation version {version}, and this release has "
            f"version {observation.VERSION}"
        )


def _check_versions(path: Path, metadata: Mapping[str, str]) -> None:
    number = metadata.get("format", "")
    if not number.isdecimal() or "observation_version" not in metadata:
        raise BhabhiError(f"{path} is not a Bhabhi checkpoint: its metadata has no format number")
    if int(number) > FORMAT:
        raise BhabhiError(
            f"{path} has checkpoint format {number}, and this release reads up to {FORMAT}: "
            "upgrade the package"
        )
    check_observation_version(path, metadata["observation_version"])


def _sum(tensors: Mapping[str, Array]) -> str:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.hexdigest()
