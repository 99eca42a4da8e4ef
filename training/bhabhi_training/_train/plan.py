"""From a config, overrides and a folder to the settings and the weights that a run starts with."""

import json
import math
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bhabhi_env import Batch, BhabhiError, load_bot
from bhabhi_env._base import migrations
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import spelled
from bhabhi_env._base.run_files import CONFIG_FILE, STATE_FILE
from bhabhi_env._base.tables import flattened, nested
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._networks import checkpoint
from bhabhi_env._networks.builtin import BuiltinNetwork
from bhabhi_training._models.model import Model, count_weights
from bhabhi_training._models.saving import name_of
from bhabhi_training._models.weights import Weights
from bhabhi_training._run import config_files
from bhabhi_training._run.cluster import TensorsAndNotes
from bhabhi_training._run.config import Config, stated, values
from bhabhi_training._run.config_files import ConfigLike
from bhabhi_training._run.devices import find_device, taking_turns
from bhabhi_training._run.folder import RunFolder
from bhabhi_training._run.trainers import reads, refuse_unread
from bhabhi_training._train import fitting
from bhabhi_training._train.logger import RunCounters
from bhabhi_training._train.start import with_start
from bhabhi_training._train.user_code import UserCode

# The settings that may name something to import or to run.
_CODE = ("trainer", "reward", "network.factory", "eval_against", "league.rival_bots")
# Settings for opponents whose share of the games is 0 unless it is given.
_NEEDS_SHARE = {
    "league.rival_bots": "league.rivals",
    "league.pool": "league.snapshots",
    "league.snapshot_every": "league.snapshots",
}


def plan(
    source: ConfigLike | None,
    folder: RunFolder,
    resume: bool,
    overrides: Mapping[str, Any],
    network: Any,
    ranks: int,
) -> TensorsAndNotes:
    """All is checked before anything is written."""
    given = None if source is None else config_files.load(source)
    overrides = flattened(overrides)
    if saved := folder.saved(resume):
        tensors, notes = saved[0], migrations.run_notes(saved[1], reads)
        if strays := notes["run"].keys() - vars(RunCounters()).keys():  # not every format sums it
            raise BhabhiError(
                f"{folder.path / STATE_FILE} is damaged: it has the key {min(strays)!r}"
            )
        before = Config.from_dict(notes["config"])
        config = _resumed(before, notes, given, overrides, network, folder.path)
        notes["fitted"] = [key for key in notes["fitted"] if key not in overrides]
        if notes["fitted"] and (config.steps, config.minutes) != (before.steps, before.minutes):
            sizes = _update_sizes(config, network, ranks)
            config = config_files.overridden(config, {key: sizes[key] for key in notes["fitted"]})
        changes = config_files.differences(before, config)
    else:
        first = given or config_files.load("default")
        if network is not None:
            overrides["network.factory"] = name_of(network)
        config, start = with_start(first, overrides, network)
        _check_new(config)
        changes = config_files.differences(first, config)
        tensors, fresh, strength = _first_weights(config, start, network)
        config, fitted = _fitted(config, strength, network, ranks)
        notes = {"first_given": nested(stated(first)), "run": {}, "fitted": fitted}
        notes |= {"format": checkpoint.FORMAT, "fresh": fresh}
    return tensors, notes | {"config": config.to_dict(), "changes": changes}


def _check_new(config: Config) -> None:
    given = stated(config)
    refuse_unread(config.trainer, given)
    if config.network.options and not config.network.factory:
        raise BhabhiError("network.options is for your own network, and network.factory names none")
    for key, share in _NEEDS_SHARE.items():
        if given.get(key) and share not in given:
            raise BhabhiError(
                f"{key} is about opponents that would never play: give their share of the games "
                f"as {share}"
            )
    for spec in given.get("eval_against", ()):
        load_bot(spec).close()
    if config.trainer == "clone" and not config.clone.records:
        raise BhabhiError("the clone trainer needs clone.records: a file of recorded games")
    _check_for_choices(config)


def _first_weights(
    config: Config, start: Weights | None, network: Any
) -> tuple[dict[str, Array], list[str], float]:
    """The weights after `init`, the names of those that it left fresh, and its strength."""
    if start is None:
        return {}, [], 0.0
    factory, device = UserCode.named_by(config, network).factory, find_device(config.device)
    with taking_turns(device):
        model = Model(config_files.overridden(config, {"network.compile": False}), factory, device)
        fresh = start.load_into(model.module, config.network.factory or "the network", partly=True)
        weights, bot = model.weights(), model.bot()
    # Fresh layers may hide for a while how much the others know, and large steps would erase that.
    if fresh and (plan := start.blueprint) and plan.shapes().keys() == start.tensors.keys():
        tensors = {name: tensor.astype(np.float32) for name, tensor in start.tensors.items()}
        bot = NetworkBot(BuiltinNetwork(plan, tensors), config.init)
    return weights, fresh, fitting.strength(bot, config.rules)


def _fitted(config: Config, strength: float, network: Any, ranks: int) -> tuple[Config, list[str]]:
    """The config with every default settled, and the settings that follow its budget."""
    # A strong start has little to learn, and the noise of small updates would only harm it.
    sizes = _update_sizes(config, network, ranks) if strength < 0.5 else {}
    defaults = fitting.for_trainer(config.trainer) | fitting.step_sizes(config.trainer, strength)
    following = [key for key in sizes if key not in stated(config) and reads(config.trainer, key)]
    return fitting.with_defaults(config, defaults | sizes), following


def _update_sizes(config: Config, network: Any, ranks: int) -> dict[str, int]:
    if config.steps:
        return fitting.update_sizes(config.trainer, config.steps / ranks)
    if find_device(config.device).type != "cpu":
        return fitting.update_sizes(config.trainer, math.inf)
    weights = count_weights(config, UserCode.named_by(config, network).factory)
    return fitting.update_sizes(config.trainer, fitting.likely_moves(config, weights))


def _resumed(
    before: Config,
    notes: Mapping[str, Any],
    given: Config | None,
    overrides: Mapping[str, Any],
    network: Any,
    out: Path,
) -> Config:
    if network is not None and not before.network.factory:
        raise BhabhiError(f"{out} trains a network of this project: leave out network=")
    config = config_files.resumed(before, Config.from_dict(notes["first_given"]), given, overrides)
    vouched = {*overrides, *["network.factory"] * (network is not None)}
    _check_trust(config, given, vouched, out)
    for spec in set(config.eval_against) - set(before.eval_against):
        load_bot(spec).close()
    return config


def _check_for_choices(config: Config) -> None:
    """Refuse rules under which every game is stopped before any seat has a choice to make."""
    if config.variety.tables:
        return
    games = Batch(config.rules, size=64, seed=0)
    for _ in range(config.rules.max_moves):
        if games.masks.sum(axis=1).max() > 1:
            return
        games.step(games.masks.argmax(axis=1))
    raise BhabhiError(
        f"there is nothing to learn: under these rules, with max_moves = {config.rules.max_moves}, "
        "every move is forced"
    )


def _check_trust(config: Config, given: Config | None, vouched: set[str], out: Path) -> None:
    """A checkpoint alone causes no import: a config or an override must name the same code."""
    used = values(config)
    for key in _CODE:
        named = used[key] if isinstance(used[key], str) else json.dumps(list(used[key]))
        if ":" not in named or key in vouched or (given and values(given)[key] == used[key]):
            continue
        file = out / CONFIG_FILE
        if not file.exists() or values(config_files.load(file))[key] != used[key]:
            raise BhabhiError(
                f"the run in {out} has {key} = {named}, and only its checkpoint says so, "
                "which never causes an import. If you trust that code, add "
                + spelled(f"--set {key}={shlex.quote(named)}", f"overrides={ {key: used[key]} }")
            )
