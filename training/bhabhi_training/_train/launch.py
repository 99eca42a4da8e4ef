"""`train`: from a config and a folder to a run that is ready to play out."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from bhabhi_env import load_bot
from bhabhi_env._base.errors import BhabhiError, require
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_training._learn.learner import Learner
from bhabhi_training._learn.ppo import PPO
from bhabhi_training._run import config_files
from bhabhi_training._run.cluster import Cluster, Parcel
from bhabhi_training._run.config import Config
from bhabhi_training._run.config_files import ConfigLike
from bhabhi_training._run.console import Progress
from bhabhi_training._run.folder import RunFolder, describe_launch, unused_folder
from bhabhi_training._train.loop import Run, Tally


def train(
    config: ConfigLike | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
) -> Path:
    """Train a network, and return the run's folder, which `load_bot` takes.

    `config` is a name from configs/, a TOML file, a dict of the same shape or a `Config`.
    `overrides` changes its values, as in `{"minutes": 10, "ppo.clip": 0.1}`. `out` defaults to a
    new folder in runs/. With `resume` the run in `out` goes on, or starts if there is none yet.
    """
    return run_training(config, out, resume, overrides or {}, quiet).folder.path


def run_training(
    source: ConfigLike | None,
    out: str | os.PathLike[str] | None,
    resume: bool,
    overrides: Mapping[str, Any],
    quiet: bool = False,
) -> Run:
    if out is None and resume:
        raise BhabhiError("to resume, name the run's folder with --out")
    name = Path(source).stem if isinstance(source, str | os.PathLike) else "default"
    folder = RunFolder(unused_folder(name) if out is None else Path(os.path.expanduser(out)))
    with contextlib.ExitStack() as stack:
        stack.callback(folder.release)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        cluster = stack.enter_context(contextlib.closing(Cluster()))
        cluster.elect(folder.holds_a_run())
        tensors, plan = cluster.from_chief(lambda: _plan(source, folder, resume, overrides))
        config, tally = Config.from_dict(plan["config"]), Tally(**plan["run"])
        cluster.use(config.device, config.threads)
        learner = stack.enter_context(contextlib.closing(_learner(config, cluster)))
        if tally.launches:
            learner.restore(tensors)
        elif config.init:
            learner.start_from(tensors)

        console = Progress(shown=cluster.is_chief and not quiet)
        doing = f"Resuming after {tally.moves:,} moves" if tally.launches else "Training"
        budget = f"{config.steps:,} moves" if config.steps else f"{config.minutes:g} min"
        console.say(
            f"{doing} in {folder.path}: {budget} on {cluster.device}, "
            f"{cluster.size} x {cluster.threads} threads. Ctrl-C saves and stops."
        )
        tally.launches.append(describe_launch(cluster, tally.moves, plan["changes"]))
        first_given = Config.from_dict(plan["first_given"])
        run = Run(config, first_given, cluster, folder, learner, tally, console)
        run.play_out()
        return run


def _plan(
    source: ConfigLike | None, folder: RunFolder, resume: bool, overrides: Mapping[str, Any]
) -> Parcel:
    """The config and the weights to start from. All is checked before anything is written."""
    given = None if source is None else config_files.load(source)
    saved = folder.saved(resume)
    if saved:
        tensors, notes = saved
        before, first = Config.from_dict(notes["config"]), Config.from_dict(notes["first_given"])
        config, tally = config_files.resumed(before, first, given, overrides), notes["run"]
    else:
        before = first = given or config_files.load("default")
        config, tally, tensors = config_files.overridden(first, overrides), {}, {}
        if config.init:
            config, tensors = _with_init(config, overrides)
    for spec in config.eval_against:
        load_bot(spec).close()
    changes = config_files.differences(before, config)
    notes = {"config": config.to_dict(), "first_given": first.to_dict(), "run": tally}
    return tensors, notes | {"changes": changes}


def _with_init(config: Config, overrides: Mapping[str, Any]) -> tuple[Config, dict[str, Any]]:
    """The weights that `config.init` names, and the config with their network's size."""
    bot = load_bot(config.init)
    if not isinstance(bot, NetworkBot):
        raise BhabhiError(f"init must be a network from this trainer, and {config.init} is not")
    size = {"network.width": bot.network.width, "network.blocks": bot.network.blocks}
    for key, value in size.items():
        if overrides.get(key, value) != value:
            raise BhabhiError(f"{key} is {overrides[key]}, but {config.init} has {value}")
    return config_files.overridden(config, size), dict(bot.network.weights)


def _learner(config: Config, cluster: Cluster) -> Learner:
    if config.trainer == "ppo":
        return PPO(config, cluster)
    learner: Learner = require("bhabhi_training.sb3._learner", "train").Sb3Learner(config, cluster)
    return learner
