"""`train`: planning a run, starting it, and seeing it to its end."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch

from bhabhi_env import BhabhiError
from bhabhi_env._base.errors import spelled
from bhabhi_env._evaluation.wording import describe_rules
from bhabhi_training._learn.learner import Learner
from bhabhi_training._run.cluster import from_chief
from bhabhi_training._run.config import Config
from bhabhi_training._run.config_files import ConfigLike
from bhabhi_training._run.console import Progress, stop_requests
from bhabhi_training._run.folder import RunFolder, describe_launch
from bhabhi_training._run.ranks import Ranks
from bhabhi_training._run.trainers import section_of
from bhabhi_training._train.logger import RunCounters, RunLogger
from bhabhi_training._train.loop import Report, Run
from bhabhi_training._train.plan import plan
from bhabhi_training._train.processes import started


class Finished(NamedTuple):
    path: Path
    config: Config
    counters: RunCounters
    is_chief: bool

    @property
    def spec(self) -> str | Path:
        """The trained bot."""
        factory = self.config.network.factory
        return f"{factory}@{self.path}" if factory else self.path


def train(
    config: ConfigLike | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    quiet: bool = False,
    network: Callable[..., torch.nn.Module] | None = None,
    callback: Callable[[Report], object] | None = None,
) -> Path:
    """Train a network by self-play.

    Args:
        config: A name from configs/, a TOML file, a dict of the same shape or a `Config`.
        out: The run's folder. By default it is a new one in runs/.
        resume: Go on with the run in `out`, or start it if there is none yet.
        overrides: Values to change, as in `{"minutes": 10, "ppo.clip": 0.1}`.
        quiet: Show no progress.
        network: A class or function that makes your own torch module, in place of
            `network.factory`. It is called with `network.options`.
        callback: Called with a `Report` after each update, in this process. If it returns `False`,
            the run saves and stops. Under `torchrun`, only the rank that writes the run's folder
            calls it.

    Returns:
        The run's folder, which `load_bot` takes.
    """
    return run_training(config, out, resume, overrides or {}, quiet, network, callback).path


def run_training(
    source: ConfigLike | None,
    out: str | os.PathLike[str] | None,
    resume: bool,
    overrides: Mapping[str, Any],
    quiet: bool = False,
    network: Any = None,
    callback: Callable[[Report], object] | None = None,
) -> Finished:
    if out is None and resume:
        raise BhabhiError(f"to resume, name the run's folder with {spelled('--out', 'out')}")
    if callback is not None and not callable(callback):
        raise BhabhiError(f"callback must be a function of a report, not {callback!r}")
    name = Path(source).stem if isinstance(source, str | os.PathLike) else "default"
    path = Path("runs", name) if out is None else Path(os.path.expanduser(out))
    folder = RunFolder(path, numbered=out is None)
    with contextlib.ExitStack() as stack:
        stack.callback(folder.release)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        ranks = stack.enter_context(contextlib.closing(Ranks()))
        ranks.elect(folder.holds_a_run())
        saved = from_chief(
            ranks, lambda: plan(source, folder, resume, overrides, network, ranks.size)
        )
        notes = saved[1]
        config, counters = Config.from_dict(notes["config"]), RunCounters(**notes["run"])
        console = Progress(shown=ranks.rank == ranks.chief and not quiet)
        resumed = folder.path if counters.launches else None
        learner = stack.enter_context(started(config, network, saved, ranks, resumed, console))
        cluster, run = learner.cluster, Run(learner, counters)

        folder.path = Path(from_chief(ranks, lambda: ({}, _claim(folder, counters)))[1]["path"])
        console.say(_introduction(learner, counters, folder.path, notes.get("fresh", [])))
        launch = describe_launch(
            ranks.size, cluster._team.size, cluster.device, counters.moves, notes["changes"]
        )
        counters.launches.append(launch)
        if cluster.is_chief:
            kept = {key: notes[key] for key in ("first_given", "fitted")}
            logger = RunLogger(learner, kept, folder, counters, console)
            run.logger, run.callback = stack.enter_context(contextlib.closing(logger)), callback
        _play_out(run, folder.path, console, launched=ranks.size > 1)
        return Finished(folder.path, config, counters, cluster.is_chief)


def _claim(folder: RunFolder, counters: RunCounters) -> dict[str, Any]:
    folder.claim(is_new=not counters.launches)
    return {"path": str(folder.path)}


def _introduction(learner: Learner, counters: RunCounters, path: Path, fresh: list[str]) -> str:
    config, cluster = learner.config, learner.cluster
    doing = f"Resuming after {counters.moves:,} moves" if counters.launches else "Training"
    budget = f"{config.steps:,} moves" if config.steps else f"{config.minutes:g} min"
    processes = f"{cluster.size} process{'es' * (cluster.size > 1)}"
    lines = [
        f"{doing} in {path}: {budget} on {cluster.device}, {processes}. Ctrl-C saves and stops.",
        f"Rules: {describe_rules(config.rules)}.",
    ]
    if config.trainer != "sb3":  # which trains a copy of its own
        lines.append(f"The network runs in {learner.model.runs_in}.")
    if config.init and not counters.launches:
        section = section_of(config.trainer)
        rate = (
            f", at a learning rate of {getattr(config, section).learning_rate:g}" if section else ""
        )
        lines.append(f"Starting from {config.init}{rate}.")
        lines += [f"These start fresh: {', '.join(fresh)}."] * bool(fresh)
    return "\n".join(lines)


def _play_out(run: Run, path: Path, console: Progress, launched: bool) -> None:
    """Train to the end. Raises `KeyboardInterrupt`, once saved, if a signal asked it to stop."""
    with stop_requests(launched) as asked:
        try:
            run.loop(asked.is_set)
        except FloatingPointError as error:
            raise BhabhiError(
                f"training stopped at a NaN in {error}. The last good checkpoint is in {path}; "
                "a lower learning rate usually helps"
            ) from None
    if run.progress < 1:
        console.close()
        out = f'"{path}"' if " " in str(path) else path
        how = spelled(
            f"bhabhi train --out {out} --resume", f"train(out={str(path)!r}, resume=True)"
        )
        console.say(f"Saved at {run.progress:.0%}. To go on: {how}")
        if asked.is_set() or not run.dismissed:
            raise KeyboardInterrupt
