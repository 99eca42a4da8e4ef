"""`exploit`: training one seat against copies of a fixed bot."""

import contextvars
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bhabhi_env import Bot, Evaluation, evaluate, load_bot
from bhabhi_env._base.errors import whole_number
from bhabhi_env._bots.kinds import network_of
from bhabhi_env._specs.imports import split_factory
from bhabhi_env._specs.loading import BotLike, spec_without_search
from bhabhi_env._specs.paths import as_spec, pinned
from bhabhi_training._train.launch import run_training
from bhabhi_training._train.loop import Report

# A config can hold only specs. For a target that is an object, `__getattr__` below serves this one.
_GIVEN_SPEC = f"{__name__}:given_bot"
_GIVEN: contextvars.ContextVar[Bot] = contextvars.ContextVar("given_bot")


@dataclass(frozen=True)
class BestResponse:
    """What `exploit` found. You can use it wherever a run's folder or a bot is expected.

    Attributes:
        path: The run's folder.
        result: The best response's `Evaluation` against the target, on fresh deals. It is `None`
            under `torchrun`, in every rank but the one that writes the folder.
        start: The same for the network that it started from, if there was one.
        init: The spec of that network.
        moves: The moves that it learnt from.
        seconds: The time that this took.
    """

    path: Path
    result: Evaluation | None
    start: Evaluation | None
    init: str
    moves: int
    seconds: float

    def __fspath__(self) -> str:
        return str(self.path)


def exploit(
    bot: BotLike,
    out: str | os.PathLike[str] | None = None,
    *,
    resume: bool = False,
    overrides: Mapping[str, Any] | None = None,
    games: int = 20_000,
    quiet: bool = False,
    callback: Callable[[Report], object] | None = None,
) -> BestResponse:
    """Train a best response to a bot, and measure it.

    The further its loss rate is below chance, the more exploitable the bot is. It starts from the
    target's weights if the target is a stored network, and otherwise from the champion's.

    Args:
        bot: The target: a spec, or anything else that `load_bot` takes.
        out: As for `train`.
        resume: As for `train`.
        overrides: Changes to the config `exploit`, such as `{"minutes": 5}`. The default budget is
            15 minutes.
        games: The number of games for each measurement at the end.
        quiet: As for `train`.
        callback: As for `train`.
    """
    games = whole_number("games", games, 1)
    if isinstance(bot, str | os.PathLike):
        spec = bot if isinstance(bot, str) else as_spec(bot)
        target = pinned(spec)  # the new run may take its name
    else:
        spec = target = _GIVEN_SPEC
        _GIVEN.set(load_bot(bot))
    settings = _aimed_at(spec) | dict(overrides or {})
    done = run_training("exploit", out, resume, settings, quiet, callback=callback)
    init, rules, counters = done.config.init, done.config.rules, done.counters
    result, start = (
        evaluate(each, target, rules, games, progress=not quiet) if each and done.is_chief else None
        for each in (done.spec, pinned(init))
    )
    return BestResponse(done.path, result, start, init, counters.moves, counters.seconds)


def _aimed_at(spec: str) -> dict[str, Any]:
    with load_bot(spec) as bot:
        network = None if spec == _GIVEN_SPEC else network_of(bot)
    trainable = network is not None and (network.blueprint or split_factory(spec)[0])
    return {
        "league.rival_bots": [spec],
        "init": spec_without_search(spec) if trainable else pinned("champion"),
        "eval_against": [] if bot._traits.speed == "slow" else [spec],
    }


def __getattr__(name: str) -> Bot:
    if name == "given_bot" and (bot := _GIVEN.get(None)):
        return bot
    raise AttributeError(f"{name}: a run against a bot in memory goes on only through exploit")
