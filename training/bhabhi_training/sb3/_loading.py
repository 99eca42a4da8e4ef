"""A Stable-Baselines3 zip as a network, without running the pickles in it.

The zip's JSON describes each pickled object in words. The policy is rebuilt from those and from
the shapes of its weights, which torch reads in its weights-only mode.
"""

import io
import json
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import Tensor, nn

from bhabhi_env import BhabhiError, observation
from bhabhi_env._for_training import MOVES, checkpoint, interface, solo
from bhabhi_training.sb3._network import PARTS, ActorCritic, as_network
from bhabhi_training.sb3._policy import Extractor, Policy

_POLICY_MODULES = (
    "sb3_contrib.common.maskable.policies",
    "stable_baselines3.common.policies",
    Policy.__module__,
)
_FLATTEN = "stable_baselines3.common.torch_layers.FlattenExtractor"
_OURS = f"{Extractor.__module__}.{Extractor.__name__}"
_ACTIVATIONS = {
    f"{kind.__module__}.{kind.__name__}": kind
    for kind in (
        *(nn.Tanh, nn.ReLU, nn.ReLU6, nn.LeakyReLU, nn.PReLU, nn.ELU, nn.SELU, nn.CELU, nn.GELU),
        *(nn.SiLU, nn.Mish, nn.Sigmoid, nn.Softplus, nn.Softsign, nn.Hardtanh, nn.Hardswish),
        nn.Identity,
    )
}
_WAY_OUT = "Load it in your own code, and name that as package.module:name"


def load_zip(path: Path, name: str) -> interface.Network:
    """The saved policy."""
    try:
        with zipfile.ZipFile(path) as archive:
            if missing := {"data", "policy.pth"} - set(archive.namelist()):
                raise BhabhiError(
                    f"{name} is not a Stable-Baselines3 model: it holds no {min(missing)!r}"
                )
            data, tensors = json.loads(archive.read("data")), archive.read("policy.pth")
        _check_spaces(data, name)
        weights = torch.load(io.BytesIO(tensors), map_location="cpu", weights_only=True)
        with torch.random.fork_rng(devices=[]):  # loading a bot must not move a seeded run's dice
            module = _rebuild(data, weights, name)
        module.load_state_dict({k: w for k, w in weights.items() if k.startswith(PARTS)})
    except BhabhiError:
        raise
    except OSError as error:
        raise BhabhiError(f"cannot read {name}: {error.strerror or error}") from None
    except pickle.UnpicklingError:
        raise BhabhiError(f"{name} is damaged: its policy.pth is not plain weights") from None
    except _DAMAGE as error:
        raise BhabhiError(
            f"{name} is damaged, or is not a Stable-Baselines3 model: "
            f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        ) from None
    if not all(weight.isfinite().all() for weight in module.parameters()):
        raise BhabhiError(f"{name} is damaged: some of its weights are not finite")
    return as_network(module.requires_grad_(False), name)


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def _check_spaces(data: dict[str, Any], name: str) -> None:
    seen, moves = data["observation_space"], data["action_space"]
    checkpoint.check_observation_version(name, seen.get(solo.VERSION_MARK, observation.VERSION))
    found = seen.get("_shape"), seen.get("dtype"), str(moves.get("n"))
    if found != ([observation.SIZE], "int8", str(MOVES)):
        raise BhabhiError(
            f"{name} was trained on something other than Bhabhi-v0: its observations are "
            f"{_describe(seen)} and its actions {_describe(moves)}, where Bhabhi-v0 has "
            f"Box({observation.SIZE}) of int8 and Discrete({MOVES})"
        )
    # Under VecNormalize a model keeps its last observation twice. Scaled, it is 4 times the size.
    scaled, raw = (data.get(key) for key in ("_last_obs", "_last_original_obs"))
    if scaled and raw and len(scaled[":serialized:"]) > 2 * len(raw[":serialized:"]):
        raise BhabhiError(
            f"{name} was trained on observations scaled by VecNormalize, whose statistics are "
            f"not in the zip. {_WAY_OUT}"
        )


def _describe(space: dict[str, Any]) -> str:
    kind = _class_name(space[":type:"]).rpartition(".")[2]
    if "n" in space:
        return f"{kind}({space['n']})"
    if not space.get("_shape"):
        return f"a {kind}"
    return f"{kind}({', '.join(map(str, space['_shape']))}) of {space['dtype']}"


def _class_name(text: str) -> str:
    return text.removeprefix("<class '").removesuffix("'>")


def _rebuild(data: dict[str, Any], weights: dict[str, Tensor], name: str) -> ActorCritic:
    home, options = data["policy_class"].get("__module__"), data["policy_kwargs"]
    usual = _OURS if home == Policy.__module__ else _FLATTEN
    extractor = _class_name(options.get("features_extractor_class", usual))
    activation = _class_name(options.get("activation_fn", next(iter(_ACTIVATIONS))))
    for part, kind, known in (
        ("a policy from", home, _POLICY_MODULES),
        ("the features extractor", extractor, (_FLATTEN, _OURS)),
        ("the activation", activation, _ACTIVATIONS),
    ):
        if kind not in known:
            raise BhabhiError(
                f"{name} has {part} {kind}, which only unpickling could restore. {_WAY_OUT}"
            )

    def new_extractor() -> nn.Module:
        if extractor == _FLATTEN:
            return nn.Flatten()
        blocks = len(_sizes(weights, r"pi_features_extractor\.layers\.up\d+"))
        width = len(weights["pi_features_extractor.layers.suit.bias"])
        return Extractor(solo.observation_space(), width, blocks)

    actor = new_extractor()
    critic = actor if options.get("share_features_extractor", True) else new_extractor()
    layers = {
        "pi": _sizes(weights, r"mlp_extractor\.policy_net\.\d+"),
        "vf": _sizes(weights, r"mlp_extractor\.value_net\.\d+"),
    }
    features = getattr(actor, "features_dim", observation.SIZE)
    hidden = MlpExtractor(features, layers, _ACTIVATIONS[activation], "cpu")
    heads = nn.Linear(hidden.latent_dim_pi, MOVES), nn.Linear(hidden.latent_dim_vf, 1)
    return ActorCritic(dict(zip(PARTS, (actor, critic, hidden, *heads), strict=True)))


def _sizes(weights: dict[str, Tensor], layer: str) -> list[int]:
    """The outputs of each linear layer whose name matches, in order."""
    return [len(bias) for key, bias in weights.items() if re.fullmatch(rf"{layer}\.bias", key)]
