"""A Stable-Baselines3 zip as a network, without running the pickles in it.

The zip's JSON describes each pickled object in words. The policy is rebuilt from those and from
the shapes of its weights, which torch reads in its weights-only mode.
"""

import base64
import io
import json
import pickle
import pickletools
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.qrdqn.policies import QuantileNetwork
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.dqn.policies import QNetwork
from torch import Tensor, nn

from bhabhi_env import BhabhiError, observation
from bhabhi_env._for_training import MOVES, blueprint, checkpoint, interface, solo
from bhabhi_training.sb3._network import (
    ACTOR_CRITICS,
    OTHER_SPACES,
    PARTS,
    Q_NETWORKS,
    ActorCritic,
    QValues,
    as_network,
)
from bhabhi_training.sb3._policy import Extractor, Policy
from bhabhi_training.sb3._scaling import USE_IT, WRAP, check_raw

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
_NETWORKS = ("value_net.", "q_net_target.", "quantile_net_target.")  # that play once loaded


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
        _check_kind(weights, name)
        check_raw(name, _has_floats(data.get("_last_obs")), bool(data.get("_last_original_obs")))
        with torch.random.fork_rng(devices=[]):  # loading a bot must not move a seeded run's dice
            module = _rebuild(data, weights, name)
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
            f"Box({observation.SIZE}) of int8 and Discrete({MOVES}). {OTHER_SPACES}"
        )


def _check_kind(weights: dict[str, Tensor], name: str) -> None:
    remembers = any(key.startswith("lstm_actor.") for key in weights)
    if remembers or (weights and not any(key.startswith(_NETWORKS) for key in weights)):
        raise BhabhiError(
            f"{name} holds neither an actor-critic policy without memory nor a Q-network. "
            f"Load it in your own code, and {WRAP}"
        )


def _has_floats(array: dict[str, str] | None) -> bool | None:
    """Whether a pickled array names a type of floats. The pickle is listed, and not run."""
    if array is None:
        return None
    steps = pickletools.genops(base64.b64decode(array[":serialized:"]))
    return any(isinstance(word, str) and word in ("f2", "f4", "f8") for _, word, _ in steps)


def _describe(space: dict[str, Any]) -> str:
    kind = _class_name(space[":type:"]).rpartition(".")[2]
    if "n" in space:
        return f"{kind}({space['n']})"
    if not space.get("_shape"):
        return f"a {kind}"
    return f"{kind}({', '.join(map(str, space['_shape']))}) of {space['dtype']}"


def _class_name(text: str) -> str:
    return text.removeprefix("<class '").removesuffix("'>")


def _rebuild(data: dict[str, Any], weights: dict[str, Tensor], name: str) -> nn.Module:
    home, options = data["policy_class"].get("__module__"), data["policy_kwargs"]
    usual = _OURS if home == Policy.__module__ else _FLATTEN
    extractor = _class_name(options.get("features_extractor_class", usual))
    usual = f"{nn.Tanh.__module__}.{'ReLU' if home in Q_NETWORKS else 'Tanh'}"
    activation = _class_name(options.get("activation_fn", usual))
    own_pass = f". If the policy has a forward pass of its own, {WRAP}"
    for part, kind, known in (
        ("a policy from", home, (*ACTOR_CRITICS, *Q_NETWORKS)),
        ("the features extractor", extractor, (_FLATTEN, _OURS)),
        ("the activation", activation, _ACTIVATIONS),
    ):
        if kind not in known:
            raise BhabhiError(
                f"{name} has {part} {kind}, which only unpickling could restore. Load it in your "
                f"own code; then {USE_IT}{'' if kind != home else own_pass}"
            )
    ours, between = extractor == _OURS, _ACTIVATIONS[activation]
    if home in Q_NETWORKS:
        return _q_values(weights, Q_NETWORKS[home], ours, between)
    return _actor_critic(weights, options.get("share_features_extractor", True), ours, between)


def _actor_critic(
    weights: dict[str, Tensor], shared: bool, ours: bool, activation: type[nn.Module]
) -> ActorCritic:
    actor = _extractor(weights, "pi_features_extractor", ours)
    critic = actor if shared else _extractor(weights, "vf_features_extractor", ours)
    layers = {
        "pi": _sizes(weights, r"mlp_extractor\.policy_net\.\d+"),
        "vf": _sizes(weights, r"mlp_extractor\.value_net\.\d+"),
    }
    hidden = MlpExtractor(actor.features_dim, layers, activation, "cpu")
    heads = nn.Linear(hidden.latent_dim_pi, MOVES), nn.Linear(hidden.latent_dim_vf, 1)
    module = ActorCritic(dict(zip(PARTS, (actor, critic, hidden, *heads), strict=True)))
    module.load_state_dict({key: w for key, w in weights.items() if key.startswith(PARTS)})
    return module


def _q_values(
    weights: dict[str, Tensor], part: str, ours: bool, activation: type[nn.Module]
) -> QValues:
    weights = {
        k.removeprefix(f"{part}."): w for k, w in weights.items() if k.startswith(f"{part}.")
    }
    extractor = _extractor(weights, "features_extractor", ours)
    *hidden, outputs = _sizes(weights, rf"{part}\.\d+")
    moves: spaces.Space[Any] = spaces.Discrete(MOVES)
    options: dict[str, Any] = {"net_arch": hidden, "activation_fn": activation}
    kind: Any = QNetwork
    if part == "quantile_net":
        kind, options["n_quantiles"] = QuantileNetwork, outputs // MOVES
    network = kind(solo.observation_space(), moves, extractor, extractor.features_dim, **options)
    network.load_state_dict(weights)
    return QValues(network)


def _extractor(weights: dict[str, Tensor], part: str, ours: bool) -> Extractor | FlattenExtractor:
    if not ours:
        return FlattenExtractor(solo.observation_space())
    blocks = len(_sizes(weights, rf"{part}\.layers\.up\d+"))
    width = len(weights[f"{part}.layers.suit.bias"])
    fitting = (
        name
        for name in blueprint.ARCHITECTURES
        if all(
            f"{part}.layers.{layer}.bias" in weights
            for layer in blueprint.Blueprint(name, width, blocks).graph().layers
        )
    )
    # With no blocks, one architecture's layers may be among a later one's.
    return Extractor(solo.observation_space(), width, blocks, [blueprint.FIRST, *fitting][-1])


def _sizes(weights: dict[str, Tensor], layer: str) -> list[int]:
    """The outputs of each linear layer whose name matches, in order."""
    return [len(bias) for key, bias in weights.items() if re.fullmatch(rf"{layer}\.bias", key)]
