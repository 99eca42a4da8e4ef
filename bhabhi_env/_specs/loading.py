"""From a spec to a bot."""

import importlib
import inspect
import os
import re
import sys
from pathlib import Path
from typing import Any

from bhabhi_env._base.errors import BhabhiError, require, unknown
from bhabhi_env._bots.base import Bot, UserBot
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._bots.scripted import SCRIPTS, ScriptedBot
from bhabhi_env._networks.checkpoint import SB3_MODEL_FILE, champion_path, load_network

# A spec, a path, a bot, a callable, a model, or an object with `choose` or `choose_batch`.
BotLike = Any

NAMES = (*SCRIPTS, "champion", "champion+search")
_SEARCH = re.compile(r"(?P<base>.+)\+search(?::(?P<budget>[^\\/]*))?")
_IMPORT = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load_bot(spec: BotLike, seed: int | None = None) -> Bot:
    """A bot with `choose(view)` and `choose_batch(batch)`. docs/bots.md lists the specs.

    `seed` makes a bot that uses chance repeatable. A bot is returned as it is.
    """
    if isinstance(spec, Bot):
        return spec
    if isinstance(spec, os.PathLike):
        return _from_path(Path(spec))
    if not isinstance(spec, str):
        return _from_model(spec, seed) or UserBot(spec)
    if spec in SCRIPTS:
        return ScriptedBot(spec, seed)
    if spec == "champion":
        return NetworkBot(load_network(champion_path())[0], spec)
    if spec.startswith(("cmd:", "http://", "https://")):
        from bhabhi_env._bots.outside import outside_bot

        return outside_bot(spec)
    if searching := _SEARCH.fullmatch(spec):
        from bhabhi_env._search.bot import with_search

        return with_search(load_bot(searching["base"], seed), searching["budget"], seed)
    if spec and os.path.exists(os.path.expanduser(spec)):
        return _from_path(Path(spec))
    if _IMPORT.fullmatch(spec):
        return _from_module(spec, seed)
    if Path(spec).suffix or re.search(r"[\\/]", spec):
        raise BhabhiError(f"cannot load the bot {spec}: there is no such file or folder")
    raise BhabhiError(f"{unknown('bot', spec, NAMES)}, a path, or package.module:name")


def _from_model(player: Any, seed: int | None) -> Bot | None:
    """A copy of a torch module or a Stable-Baselines3 model; `None` for anything else."""
    torch = sys.modules.get("torch")  # whoever has a model has imported it
    if torch is None or hasattr(player, "choose") or hasattr(player, "choose_batch"):
        return None
    model = getattr(player, "policy", player)
    from_sb3 = isinstance(model, torch.nn.Module) and hasattr(model, "observation_space")
    if not from_sb3 and (not isinstance(player, torch.nn.Module) or _takes_a_view(player)):
        return None
    home = "bhabhi_training.sb3._bot" if from_sb3 else "bhabhi_training._models.module_bot"
    bot: Bot = require(home, "train").snapshot(player)
    return bot._reseeded(seed)


def _takes_a_view(module: Any) -> bool:
    """Whether a user's torch module has a `forward` of one argument, and so is a plain callable."""
    if type(module).__module__.startswith("torch."):  # a layer, or a compiled or scripted wrapper
        return False
    kinds = [given.kind for given in inspect.signature(module.forward).parameters.values()]
    return kinds == [inspect.Parameter.POSITIONAL_OR_KEYWORD]


def _from_path(path: Path) -> Bot:
    name, path = str(path), Path(os.path.expanduser(path))
    if not path.exists():
        raise BhabhiError(f"cannot load the bot {name}: there is no such file or folder")
    if (path / SB3_MODEL_FILE).is_file():
        path /= SB3_MODEL_FILE
    if path.is_file() and path.suffix.lower() == ".zip":
        bot: Bot = require("bhabhi_training.sb3._loading", "train").load_zip(path, name)
        return bot
    if path.is_file() and path.suffix.lower() == ".onnx":
        from bhabhi_env._bots.onnx import OnnxBot

        return OnnxBot(path, name)
    return NetworkBot(load_network(path)[0], name)


def _from_module(spec: str, seed: int | None) -> Bot:
    module, _, attribute = spec.partition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # a console script, unlike `python -m`, does not look there
    try:
        player: Any = importlib.import_module(module)
        for part in attribute.split("."):
            player = getattr(player, part)
        if owned := isinstance(player, type):
            player = player()
    except Exception as error:
        raise BhabhiError(f"cannot load the bot {spec}: {type(error).__name__}: {error}") from error
    if copied := _from_model(player, seed):
        copied.name = spec
        return copied
    return player if isinstance(player, Bot) else UserBot(player, spec, owned)
