"""From a spec to a bot."""

import inspect
import math
import numbers
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bhabhi_env._base.errors import BhabhiError, unknown
from bhabhi_env._bots.base import Bot, UserBot
from bhabhi_env._bots.policy import NetworkBot, champion
from bhabhi_env._bots.remembering import RememberingBot
from bhabhi_env._bots.scripted import SCRIPTS, ScriptedBot
from bhabhi_env._networks.checkpoint import CHAMPIONS, SB3_MODEL_FILE, load_network
from bhabhi_env._networks.onnx import OnnxNetwork
from bhabhi_env._specs.imports import NAME, imported, split_factory, users_code
from bhabhi_env._specs.plugin import torch_networks

# A spec, a path, a bot, a callable, a model, or an object with `choose` or `choose_batch`.
BotLike = Any

NAMES = (*SCRIPTS, *CHAMPIONS, *(f"{name}+search" for name in CHAMPIONS))
_OF_A_PLAYER = ("choose", "choose_batch", "new_memory")
_SEARCH = re.compile(r"(?P<base>.+)\+search(?::(?P<budget>[^\\/]*))?")


def load_bot(
    spec: BotLike,
    seed: int | None = None,
    *,
    network: Callable[..., Any] | None = None,
    temperature: float | None = None,
) -> Bot:
    """A bot with `choose(view)` and `choose_batch(batch)`.

    Args:
        spec: A script's name, `champion`, a path, `module:name`, `module:name@PATH`, `cmd:...` or
            a URL; a network's may end in `+search`. Or a callable from a view to a move, an object
            with `choose` or `choose_batch`, or a model. A bot is returned as it is.
        seed: Makes a bot that uses chance repeatable.
        network: The class or function that makes the torch module whose weights `spec` holds.
        temperature: A network draws its moves from the softmax of its logits divided by this. At
            0 it plays its likeliest move. The default is 0, or 1 for a model that is in memory,
            unless that is a Q-network.

    Example:
        >>> game = Game(seed=0)
        >>> load_bot("champion").choose(game.view(game.to_move))  # the ace of spades opens
        12
    """
    if temperature is None:
        return _loaded(spec, seed, network)
    number = isinstance(temperature, numbers.Real) and not isinstance(temperature, bool)
    if not (number and 0 <= temperature < math.inf):
        raise BhabhiError(f"temperature must be a number, 0 or more, not {temperature!r}")
    return _loaded(spec, seed, network)._at_temperature(float(temperature), seed)


def _loaded(spec: BotLike, seed: int | None, network: Any) -> Bot:
    if isinstance(spec, os.PathLike):
        return _from_path(Path(spec), network)
    if isinstance(spec, str) and not spec.startswith(("cmd:", "http://", "https://")):
        return _from_text(spec, seed, network)
    if network is not None:
        raise BhabhiError(f"network= goes with a checkpoint or a run's folder, not with {spec!r}")
    if isinstance(spec, str):
        from bhabhi_env._bots.outside import outside_bot

        return outside_bot(spec)
    return _from_model(spec, seed) or _from_player(spec)


def _from_player(player: Any, name: str | None = None, owned: bool = False) -> Bot:
    if hasattr(player, "new_memory") and not getattr(player, "_remembers", False):
        return RememberingBot(player, name or getattr(player, "name", None), owned)
    return player if isinstance(player, Bot) else UserBot(player, name, owned)


def _from_text(spec: str, seed: int | None, network: Any) -> Bot:
    if searching := _SEARCH.fullmatch(spec):
        from bhabhi_env._search.bot import with_search

        base = load_bot(searching["base"], seed, network=network)
        return with_search(base, searching["budget"], seed)
    factory, path = split_factory(spec)
    if factory and network is None:
        with users_code(f"cannot load the bot {spec}"):
            network = imported(factory)
    if network is not None:
        return _from_path(Path(path), network, spec)
    if spec in SCRIPTS:
        return ScriptedBot(spec, seed)
    if spec in CHAMPIONS:
        return champion(spec)
    if spec and os.path.exists(os.path.expanduser(spec)):
        return _from_path(Path(spec))
    if NAME.fullmatch(spec):
        return _from_module(spec, seed)
    if Path(spec).suffix or re.search(r"[\\/]", spec):
        raise BhabhiError(f"cannot load the bot {spec}: there is no such file or folder")
    raise BhabhiError(f"{unknown('bot', spec, NAMES)}, a path, or package.module:name")


def _from_model(player: Any, seed: int | None) -> Bot | None:
    """A copy of a torch module or a Stable-Baselines3 model; `None` for anything else."""
    torch = sys.modules.get("torch")  # whoever has a model has imported it
    if torch is None or any(hasattr(player, name) for name in _OF_A_PLAYER):
        return None
    model = getattr(player, "policy", player)
    if isinstance(model, torch.nn.Module) and hasattr(model, "observation_space"):
        network = torch_networks().from_sb3_model(player)
        if not hasattr(model, "action_dist"):  # a Q-network has no policy to draw from
            return NetworkBot(network, type(player).__name__)
    elif isinstance(player, torch.nn.Module) and not _takes_a_view(player):
        network = torch_networks().from_module(player)
    else:
        return None
    return NetworkBot(network, type(player).__name__, np.random.default_rng(seed))


def _takes_a_view(module: Any) -> bool:
    """Whether a user's torch module has a `forward` of one argument, and so is a plain callable."""
    if type(module).__module__.startswith("torch."):  # a layer, or a compiled or scripted wrapper
        return False
    kinds = [given.kind for given in inspect.signature(module.forward).parameters.values()]
    return kinds == [inspect.Parameter.POSITIONAL_OR_KEYWORD]


def _from_path(path: Path, factory: Any = None, spec: str | None = None) -> Bot:
    name, path = spec or str(path), Path(os.path.expanduser(path))
    if not path.exists():
        raise BhabhiError(f"cannot load the bot {name}: there is no such file or folder")
    if (path / SB3_MODEL_FILE).is_file():
        path /= SB3_MODEL_FILE
    kind = path.suffix.lower() if path.is_file() else ""
    if factory is not None:
        network = torch_networks().from_checkpoint(path, factory, name)
    elif kind == ".zip":
        network = torch_networks().from_sb3_zip(path, name)
    else:
        network = OnnxNetwork(path, name) if kind == ".onnx" else load_network(path)[0]
    return NetworkBot(network, name)


def _from_module(spec: str, seed: int | None) -> Bot:
    try:
        player = imported(spec)
        if owned := isinstance(player, type):
            player = player()
    except Exception as error:
        raise BhabhiError(f"cannot load the bot {spec}: {type(error).__name__}: {error}") from error
    if copied := _from_model(player, seed):
        copied.name = spec
        return copied
    return _from_player(player, spec, owned)
