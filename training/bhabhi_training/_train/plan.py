"""From a config, overrides and a folder to the settings and the weights that a run starts with."""

import json
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bhabhi_env import BhabhiError, load_bot
from bhabhi_env._for_training import Array, checkpoint, imports
from bhabhi_training._run import config_files
from bhabhi_training._run.cluster import Parcel
from bhabhi_training._run.config import Config, flattened
from bhabhi_training._run.config_files import ConfigLike
from bhabhi_training._run.folder import CONFIG_FILE, RunFolder

# The settings that may name something to import or to run.
_CODE = ("trainer", "reward", "network.factory", "eval_against", "league.rival_bots")


def plan(
    source: ConfigLike | None,
    folder: RunFolder,
    resume: bool,
    overrides: Mapping[str, Any],
    network: Any,
) -> Parcel:
    """All is checked before anything is written."""
    given = None if source is None else config_files.read(source)
    saved, file_format = folder.saved(resume), checkpoint.FORMAT
    if saved:
        tensors, notes = saved
        before, first = Config._stored(notes["config"]), Config._stored(notes["first_given"])
        if network is not None and not before.network.factory:
            raise BhabhiError(f"{folder.path} trains a network of this project: leave out network=")
        tally = {"first_format": 1} | notes["run"]
        older = tally["first_format"] == 1
        config = config_files.resumed(before, first, given, overrides, older)
        file_format = notes["format"]
        vouched = dict(overrides) | (
            {} if network is None else {"network.factory": config.network.factory}
        )
        _check_trust(config, given.config if given else None, vouched, folder.path)
    else:
        before = first = given.config if given else config_files.load("default")
        if network is not None:
            overrides = {**overrides, "network.factory": _name_of(network)}
        config, tally, tensors = config_files.overridden(first, overrides), {}, {}
        if config.init:
            config, tensors = _with_init(config, overrides)
    if config.network.options and not config.network.factory:
        raise BhabhiError("network.options is for your own network, and network.factory names none")
    for spec in config.eval_against:
        load_bot(spec).close()
    changes = config_files.differences(before, config)
    notes = {"config": config.to_dict(), "first_given": first.to_dict(), "run": tally}
    return tensors, notes | {"changes": changes, "format": file_format}


def _name_of(network: Any) -> str:
    """What the config and the checkpoints call a class or function that was given in Python."""
    maker = getattr(network, "func", network)  # of a `functools.partial`
    name = f"{getattr(maker, '__module__', '')}:{getattr(maker, '__name__', type(maker).__name__)}"
    return name if imports.NAME.fullmatch(name) else "__main__:network"


def _check_trust(
    config: Config, given: Config | None, overrides: Mapping[str, Any], out: Path
) -> None:
    """A checkpoint alone causes no import: a config or an override must name the same code."""
    used = flattened(config.to_dict())
    vouched = [flattened(overrides), flattened(given.to_dict()) if given else {}]
    for key in _CODE:
        named = used[key] if isinstance(used[key], str) else json.dumps(used[key])
        if ":" not in named or key in vouched[0] or vouched[1].get(key) == used[key]:
            continue
        file = out / CONFIG_FILE
        if not file.exists() or flattened(config_files.load(file).to_dict())[key] != used[key]:
            raise BhabhiError(
                f"the run in {out} has {key} = {named}, and only its checkpoint says so, "
                f"which never causes an import. If you trust that code, "
                f"add --set {key}={shlex.quote(named)}"
            )


def _with_init(config: Config, overrides: Mapping[str, Any]) -> tuple[Config, dict[str, Array]]:
    """The weights that `config.init` names, and the config with the network that they are for."""
    factory, path = imports.split_factory(config.init)
    if factory := config.network.factory or factory:
        if not os.path.exists(os.path.expanduser(path)):
            raise BhabhiError(
                f"init must be a checkpoint or a run's folder of {factory}, and {path} is neither"
            )
        weights, notes = checkpoint.load_model(Path(os.path.expanduser(path)))
        options = notes["architecture"].get("options", {}) | config.network.options
        return config_files.overridden(
            config, {"network.factory": factory, "network.options": options}
        ), weights
    bot = load_bot(config.init)
    network = None if bot._searches else bot._own_network
    if network is None or network.blueprint is None:
        raise BhabhiError(f"init must be a network from this trainer, and {config.init} is not")
    found = network.blueprint
    size = {
        "network.architecture": found.name,
        "network.width": found.width,
        "network.blocks": found.blocks,
    }
    for key, value in size.items():
        if overrides.get(key, value) != value:
            raise BhabhiError(f"{key} is {overrides[key]}, but {config.init} has {value}")
    return config_files.overridden(config, size), dict(network.weights)
