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

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.qrdqn.policies import QuantileNetwork
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor, MlpExtractor
from stable_baselines3.dqn.policies import QNetwork
from torch import Tensor, nn

from bhabhi_env import BhabhiError, observation
from bhabhi_env._envs import solo
from bhabhi_env._networks import blueprint, checkpoint, interface
from bhabhi_env._networks.interface import MOVES
from bhabhi_training._run.seeding import torch_seeded
from bhabhi_training.sb3._network import (
    ACTOR_CRITICS,
    KEYED_SPACES,
    OTHER_SPACES,
    PARTS,
    Q_NETWORKS,
    ActorCritic,
    AsTrained,
    QValues,
    as_network,
)
from bhabhi_training.sb3._policy import USUAL_ARCHITECTURE, Extractor, Policy
from bhabhi_training.sb3._scaling import MASK, OBSERVATIONS, USE_IT, WRAP, check_raw, has_fractions

_FLATTEN = f"{FlattenExtractor.__module__}.{FlattenExtractor.__name__}"
_COMBINED = f"{CombinedExtractor.__module__}.{CombinedExtractor.__name__}"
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
_KEYED_SIZES = {OBSERVATIONS: observation.SIZE, MASK: MOVES}
# One entry of a `Dict` space, as the JSON words it: its key, lower bound, shape and type.
_KEYED_BOX = re.compile(r"'(\w+)': Box\(([^,]*),[^(]*\(([^)]*)\), (\w+)\)")


def load_zip(path: Path, name: str) -> interface.InferenceNetwork:
    """The saved policy."""
    try:
        with zipfile.ZipFile(path) as archive:
            data, tensors = json.loads(archive.read("data")), archive.read("policy.pth")
        seen = _observation_space(data, name)
        keyed = isinstance(seen, spaces.Dict)
        weights = torch.load(io.BytesIO(tensors), map_location="cpu", weights_only=True)
        _check_kind(weights, name)
        changed = _was_changed(data.get("_last_obs"), keyed)
        check_raw(name, changed, bool(data.get("_last_original_obs")))
        with torch_seeded(0):  # so that loading a bot leaves the generator of a seeded run alone
            module = _rebuild(data, weights, seen, name)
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
    return as_network(AsTrained(module.requires_grad_(False), keyed), name, data.get("bhabhi"))


_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


def _observation_space(data: dict[str, Any], name: str) -> spaces.Space[Any]:
    """That of `Bhabhi-v0` or of `MaskInObservation`, with its keys in the model's own order."""
    seen, moves = data["observation_space"], data["action_space"]
    checkpoint.check_observation_version(name, seen.get(solo.VERSION_MARK, observation.VERSION))
    words = str(seen.get("spaces"))
    boxes = {key: tuple(rest) for key, *rest in _KEYED_BOX.findall(words)}
    wanted = {key: ("0.0", f"{size},", "float32") for key, size in _KEYED_SIZES.items()}
    keyed = boxes == wanted and words.count("': ") == len(wanted)
    flat = (seen.get("_shape"), seen.get("dtype")) == ([observation.SIZE], "int8")
    if not (keyed or flat) or str(moves.get("n")) != str(MOVES):
        raise BhabhiError(
            f"{name} was trained on something other than Bhabhi-v0: its observations are "
            f"{_describe(seen)} and its actions {_describe(moves)}, where Bhabhi-v0 has "
            f"Box({observation.SIZE}) of int8 and Discrete({MOVES}). {OTHER_SPACES}"
        )
    if keyed:
        return spaces.Dict([(key, KEYED_SPACES[key]) for key in boxes])
    return solo.observation_space()


def _check_kind(weights: dict[str, Tensor], name: str) -> None:
    remembers = any(key.startswith("lstm_actor.") for key in weights)
    if remembers or (weights and not any(key.startswith(_NETWORKS) for key in weights)):
        raise BhabhiError(
            f"{name} holds neither an actor-critic policy without memory nor a Q-network. "
            f"Load it in your own code, and {WRAP}"
        )


def _was_changed(last: dict[str, str] | None, keyed: bool) -> bool | None:
    """Whether a wrapper changed a pickled observation. The pickle is listed, and not run."""
    if last is None:
        return None
    words = [word for _, word, _ in pickletools.genops(base64.b64decode(last[":serialized:"]))]
    floats = {word for word in words if isinstance(word, str)} & {"f2", "f4", "f8"}
    if not keyed or floats != {"f4"}:
        return bool(floats)
    # `MaskInObservation` makes float32 of whole numbers, so only the values can tell.
    arrays = (word for word in words if isinstance(word, bytes | bytearray) and len(word) >= MOVES)
    return has_fractions(np.frombuffer(array, np.float32) for array in arrays)


def _describe(space: dict[str, Any]) -> str:
    kind = _class_name(space[":type:"]).rpartition(".")[2]
    if "n" in space:
        return f"{kind}({space['n']})"
    if not space.get("_shape"):
        return f"a {kind}"
    return f"{kind}({', '.join(map(str, space['_shape']))}) of {space['dtype']}"


def _class_name(text: str) -> str:
    return text.removeprefix("<class '").removesuffix("'>")


def _rebuild(
    data: dict[str, Any], weights: dict[str, Tensor], seen: spaces.Space[Any], name: str
) -> nn.Module:
    home, options = data["policy_class"].get("__module__"), data["policy_kwargs"]
    stock = _COMBINED if isinstance(seen, spaces.Dict) else _FLATTEN
    usual = _OURS if home == Policy.__module__ else stock
    extractor = _class_name(options.get("features_extractor_class", usual))
    usual = f"{nn.Tanh.__module__}.{'ReLU' if home in Q_NETWORKS else 'Tanh'}"
    activation = _class_name(options.get("activation_fn", usual))
    own_pass = f". If the policy has a forward pass of its own, {WRAP}"
    for part, kind, known in (
        ("a policy from", home, (*ACTOR_CRITICS, *Q_NETWORKS)),
        ("the features extractor", extractor, (stock, _OURS)),
        ("the activation", activation, _ACTIVATIONS),
    ):
        if kind not in known:
            raise BhabhiError(
                f"{name} has {part} {kind}, which only unpickling could restore. Load it in your "
                f"own code; then {USE_IT}{'' if kind != home else own_pass}"
            )
    ours, between = extractor == _OURS, _ACTIVATIONS[activation]
    if home in Q_NETWORKS:
        return _q_values(weights, seen, Q_NETWORKS[home], ours, between)
    shared = options.get("share_features_extractor", True)
    return _actor_critic(weights, seen, shared, ours, between)


def _actor_critic(
    weights: dict[str, Tensor],
    seen: spaces.Space[Any],
    shared: bool,
    ours: bool,
    activation: type[nn.Module],
) -> ActorCritic:
    actor = _extractor(weights, seen, "pi_features_extractor", ours)
    critic = actor if shared else _extractor(weights, seen, "vf_features_extractor", ours)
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
    weights: dict[str, Tensor],
    seen: spaces.Space[Any],
    part: str,
    ours: bool,
    activation: type[nn.Module],
) -> QValues:
    weights = {
        k.removeprefix(f"{part}."): w for k, w in weights.items() if k.startswith(f"{part}.")
    }
    extractor = _extractor(weights, seen, "features_extractor", ours)
    *hidden, outputs = _sizes(weights, rf"{part}\.\d+")
    moves: spaces.Space[Any] = spaces.Discrete(MOVES)
    options: dict[str, Any] = {"net_arch": hidden, "activation_fn": activation}
    kind: Any = QNetwork
    if part == "quantile_net":
        kind, options["n_quantiles"] = QuantileNetwork, outputs // MOVES
    network = kind(seen, moves, extractor, extractor.features_dim, **options)
    network.load_state_dict(weights)
    return QValues(network)


def _extractor(
    weights: dict[str, Tensor], seen: spaces.Space[Any], part: str, ours: bool
) -> Extractor | FlattenExtractor | CombinedExtractor:
    if not ours:
        return CombinedExtractor(seen) if isinstance(seen, spaces.Dict) else FlattenExtractor(seen)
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
    return Extractor(seen, width, blocks, [USUAL_ARCHITECTURE, *fitting][-1])


def _sizes(weights: dict[str, Tensor], layer: str) -> list[int]:
    """The outputs of each linear layer whose name matches, in order."""
    return [len(bias) for key, bias in weights.items() if re.fullmatch(rf"{layer}\.bias", key)]
