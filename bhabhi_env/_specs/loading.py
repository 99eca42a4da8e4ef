"""From a spec to a bot."""

import importlib
import math
import numbers
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, cast

from bhabhi_env._base.errors import BhabhiError, needing, unknown
from bhabhi_env._bots.base import Bot, UserBot
from bhabhi_env._bots.kinds import Remembers
from bhabhi_env._bots.planner import Planner
from bhabhi_env._bots.policy import NetworkBot, champion
from bhabhi_env._bots.remembering import RememberingBot
from bhabhi_env._bots.scripted import SCRIPTS, ScriptedBot
from bhabhi_env._networks.checkpoint import BUILT_IN, CHAMPIONS, MODEL_FILE, load_network
from bhabhi_env._networks.contents import Kind, kind_of, wrong_kind
from bhabhi_env._networks.onnx import OnnxNetwork
from bhabhi_env._specs.imports import NAME, imported, split_factory, users_code
from bhabhi_env._specs.paths import BUILT_IN_NAMES, as_spec, holds_network, model_file, pinned

# A spec, a path, a bot, a callable, a model, or an object with `choose` or `choose_batch`.
BotLike = Any

# Each makes a bot of another library's player and a seed, or gives `None` for any other object.
# `bhabhi_env.openspiel` adds one when it is imported.
ADAPTERS: list[Callable[[Any, int | None], Bot | None]] = []

NAMES = (*BUILT_IN_NAMES, *(f"{name}+search" for name in CHAMPIONS))
_NO_RUN = f"it is not a run's folder, which has a {MODEL_FILE}"
_OF_A_PLAYER = ("choose", "choose_batch", "new_memory")
_SEARCH = re.compile(r"(?P<base>.+)\+search(?::(?P<budget>[^\\/]*))?")
# A file whose contents are of no known kind goes to the reader for its suffix, which says why.
_SUFFIXES = {".safetensors": Kind.SAFETENSORS, ".onnx": Kind.ONNX, ".zip": Kind.SB3}


class _TorchLoaders(Protocol):
    def from_model(self, player: Any, seed: int | None) -> Bot | None: ...

    def from_weights(self, path: Path, factory: Any, name: str) -> Bot: ...

    def from_sb3_zip(self, path: Path, name: str) -> Bot: ...


def load_bot(
    spec: BotLike,
    seed: int | None = None,
    *,
    network: Callable[..., Any] | None = None,
    temperature: float | None = None,
) -> Bot:
    """A bot with `choose(view)` and `choose_batch(batch)`.

    Args:
        spec: Text that names a bot: a script's name, `champion`, a path, `module:name`,
            `module:name@PATH`, `cmd:...` or a URL. Add `+search` to a network's name to make it
            look ahead. You may also give a function from a view to a move, an object with `choose`
            or `choose_batch`, or a model. A bot is returned as it is. If a network in the working
            folder has a built-in name, write `./champion` or `builtin:champion`.
        seed: Makes a bot that uses chance repeatable.
        network: The class or function that makes the torch module whose weights `spec` holds.
        temperature: A network draws its moves from the softmax of its logits divided by this. At
            0 it plays its likeliest move. The default is 0, or 1 for a model that is in memory,
            unless that is a Q-network.

    Examples:
        >>> game = Game(seed=0)
        >>> load_bot("champion").choose(game.view(game.to_move))  # the ace of spades opens
        12
    """
    if temperature is None:
        return _loaded(spec, seed, network)
    number = isinstance(temperature, numbers.Real) and not isinstance(temperature, bool)
    if not (number and 0 <= temperature < math.inf):
        raise BhabhiError(f"temperature must be a number, 0 or more, not {temperature!r}")
    bot = _loaded(spec, seed, network)
    if not isinstance(bot, NetworkBot):
        raise BhabhiError(f"a temperature goes with a network without search, not with {bot.name}")
    return bot.at_temperature(float(temperature), seed)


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
    if hasattr(player, "new_memory") and not isinstance(player, Remembers):
        return RememberingBot(player, name or getattr(player, "name", None), owned)
    return player if isinstance(player, Bot) else UserBot(player, name, owned)


def spec_without_search(spec: str) -> str:
    """The spec of the network that `spec` searches with, or `spec` itself if it does not search."""
    searching = _searching(spec)
    return searching["base"] if searching else spec


def _searching(spec: str) -> re.Match[str] | None:
    """The parts of a spec that ends in `+search`, unless that is a part of a network's own path."""
    found = _SEARCH.fullmatch(spec)
    if not found or not holds_network(spec):
        return found
    if (base := found["base"]) in BUILT_IN_NAMES:
        raise _ambiguous(spec)
    if holds_network(base):
        raise BhabhiError(
            f"{spec} is both the path of a network, and {base} with search. Write "
            f"{model_file(spec)} for the first, or {model_file(base)}{spec.removeprefix(base)} "
            "for the second; or rename the first"
        )
    return None


def _ambiguous(spec: str) -> BhabhiError:
    return BhabhiError(
        f"{spec} is both a built-in bot and a network in the working folder. Write "
        f"{pinned(spec)} for the built-in one, or {as_spec(spec)} for yours"
    )


def _built_in(name: str, seed: int | None) -> Bot:
    if name not in BUILT_IN_NAMES:
        raise BhabhiError(unknown("built-in bot", name, BUILT_IN_NAMES))
    if name == Planner.name:
        return Planner()
    return ScriptedBot(name, seed) if name in SCRIPTS else champion(name)


def _from_text(spec: str, seed: int | None, network: Any) -> Bot:
    if searching := _searching(spec):
        from bhabhi_env._search.bot import with_search

        base = load_bot(searching["base"], seed, network=network)
        return with_search(base, searching["budget"], seed)
    factory, path = split_factory(spec)
    if factory and network is None:
        with users_code(f"cannot load the bot {spec}"):
            network = imported(factory)
    if network is not None:
        return _from_path(Path(path), network, spec)
    if spec in BUILT_IN_NAMES and holds_network(spec):
        raise _ambiguous(spec)
    if spec in BUILT_IN_NAMES or spec.startswith(BUILT_IN):
        return _built_in(spec.removeprefix(BUILT_IN), seed)
    if spec and (model_file(spec) or os.path.exists(os.path.expanduser(spec))):
        return _from_path(Path(spec))
    if NAME.fullmatch(spec):
        return _from_module(spec, seed)
    if Path(spec).suffix or re.search(r"[\\/]", spec):
        raise BhabhiError(f"cannot load the bot {spec}: there is no such file or folder")
    raise BhabhiError(f"{unknown('bot', spec, NAMES)}, a path, or package.module:name")


def _from_model(player: Any, seed: int | None) -> Bot | None:
    """A copy of a torch module or a Stable-Baselines3 model; `None` for anything else."""
    for adapter in ADAPTERS:
        if bot := adapter(player, seed):
            return bot
    # Whoever has a model has imported torch.
    if "torch" not in sys.modules or any(hasattr(player, name) for name in _OF_A_PLAYER):
        return None
    parts = player, getattr(player, "policy", None)
    if not any(isinstance(part, sys.modules["torch"].nn.Module) for part in parts):
        return None
    return _with_torch().from_model(player, seed)


def _with_torch() -> _TorchLoaders:
    """The trainer's loaders. They are imported by name, so that PyInstaller leaves torch out."""
    with needing("train"):
        return cast(_TorchLoaders, importlib.import_module("bhabhi_training._loading"))


def _from_path(path: Path, factory: Any = None, spec: str | None = None) -> Bot:
    name, file = spec or as_spec(path), model_file(path)
    if file is None:
        exists = os.path.exists(os.path.expanduser(path))
        fault = _NO_RUN if exists else "there is no such file or folder"
        raise BhabhiError(f"cannot load the bot {name}: {fault}")
    if factory is not None:
        return _with_torch().from_weights(file, factory, name)
    kind = kind_of(file) or _SUFFIXES.get(file.suffix.lower())
    if kind is Kind.SAFETENSORS:
        return NetworkBot(load_network(file)[0], name)
    if kind is Kind.ONNX:
        return NetworkBot(OnnxNetwork(file, name), name)
    if kind is Kind.SB3:
        return _with_torch().from_sb3_zip(file, name)
    if kind is None:
        raise BhabhiError(f"{file} is not a checkpoint, an ONNX file or a Stable-Baselines3 model")
    raise wrong_kind(file, kind, "a network")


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
