"""The training loop: update, log, evaluate and save, until the budget is spent."""

import functools
import json
import math
import numbers
import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bhabhi_env import BhabhiError, Bot, evaluate
from bhabhi_env._specs import imports
from bhabhi_env._specs.paths import pinned
from bhabhi_training._learn.learner import Learner
from bhabhi_training._models.saving import checkpoint_path
from bhabhi_training._run.clock import Clock
from bhabhi_training._run.devices import taking_turns
from bhabhi_training._train import state
from bhabhi_training._train.logger import RunCounters, RunLogger
from bhabhi_training._train.user_code import user_errors

# Added to the run's seed, for the deals of its curves: each seed has its own, and they are apart
# from those of any usual evaluation.
_CURVE_SEED = 2**40
_MOST_IDLE = 1000  # updates in a row that make no move


@dataclass(frozen=True)
class Report:
    """What `train`'s callback is given after each update.

    Attributes:
        moves: The learner's moves so far, over all launches and processes.
        seconds: The time spent so far.
        progress: How much of the budget that is, from 0 to 1.
        scalars: The numbers that this update logged. After an evaluation they include
            `loss_rate/OPPONENT`.
    """

    moves: int
    seconds: float
    progress: float
    scalars: Mapping[str, float]
    _bot: Callable[[], Bot] = field(repr=False)
    _save: Callable[[Path], None] = field(repr=False)

    @functools.cached_property
    def bot(self) -> Bot:
        """A lasting copy of the policy after this update. Ask for it inside the callback."""
        return self._bot()

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the network after this update, as the run's own checkpoints are written.

        Call it inside the callback.

        Args:
            path: The file to write. An earlier checkpoint there is replaced.
            overwrite: Allow it to replace any other file too.
        """
        self._save(checkpoint_path(path, overwrite))


@dataclass
class Run:
    """Every process runs the loop in step. Only the chief has a `logger` and a `callback`."""

    learner: Learner
    counters: RunCounters
    logger: RunLogger | None = None
    callback: Callable[[Report], object] | None = None
    dismissed: bool = False  # by the callback

    @property
    def progress(self) -> float:
        config = self.learner.config
        if config.steps:
            return min(self.counters.moves / config.steps, 1.0)
        return min(self.counters.seconds / (60 * config.minutes), 1.0)

    def loop(self, asked_to_stop: Callable[[], bool]) -> None:
        config, cluster, counters = self.learner.config, self.learner.cluster, self.counters
        self._save(opening=True)
        # Once it has freed a large block, glibc stops returning smaller ones to the system, from
        # which each gradient step would have to fetch its pages again.
        np.empty(30 << 20, np.uint8)
        if not counters.updates and (start := self._evaluate()) and self.logger:
            self.logger.log(start, 0.0)
        saved = evaluated = counters.seconds
        with Clock(counters.seconds).running() as clock:
            stopping, idle = False, 0
            while self.progress < 1 and not stopping:
                before = counters.moves
                scalars, stopping = self._update(clock.seconds, asked_to_stop)
                idle = 0 if counters.moves > before else idle + 1
                if config.steps and idle == _MOST_IDLE:
                    raise BhabhiError(
                        f"the last {idle} updates made no moves, so steps would never be reached"
                    )
                if config.eval_steps:
                    due = _multiple_passed(before, counters.moves, config.eval_steps) > 0
                else:
                    due = counters.seconds - evaluated >= config.eval_seconds
                if due or self.progress >= 1:
                    evaluated = counters.seconds
                    scalars |= self._evaluate()
                stopping |= self._report(
                    scalars, _multiple_passed(before, counters.moves, config.keep_steps)
                )
                if (
                    stopping
                    or self.progress >= 1
                    or counters.seconds - saved >= config.checkpoint_seconds
                ):
                    saved = counters.seconds
                    self._save()
        cluster.total(0)  # a worker that left early would look dead

    def _update(
        self, clock: Callable[[], float], asked_to_stop: Callable[[], bool]
    ) -> tuple[dict[str, float], bool]:
        learner, counters = self.learner, self.counters
        with user_errors(learner.config), taking_turns(learner.cluster.device):
            result = learner._step(counters.updates, self.progress)
        moves, own = _checked(result, learner.config.trainer)
        # Every process goes by the chief's clock, so that all stop and save together.
        message = json.dumps([moves, own, clock(), asked_to_stop()]).encode()
        made, logged, clocks, stops = zip(
            *map(json.loads, learner.cluster._exchange(message)), strict=True
        )
        scalars = {}
        for name in dict.fromkeys(name for each in logged for name in each):
            values = [each[name] for each in logged if name in each]
            scalars[name] = sum(values) / len(values)
            if not math.isfinite(scalars[name]):
                raise FloatingPointError(name)
        seconds = clocks[learner.cluster._chief]
        scalars["speed/moves_per_second"] = sum(made) / max(seconds - counters.seconds, 1e-9)
        counters.updates, counters.moves, counters.seconds = (
            counters.updates + 1,
            counters.moves + sum(made),
            seconds,
        )
        return scalars, any(stops)

    def _evaluate(self) -> dict[str, float]:
        """The opponents are shared out among the processes, so that none stands idle."""
        config, cluster, counters = self.learner.config, self.learner.cluster, self.counters
        if not config.eval_games:
            return {}
        names, games, bot = (
            config.eval_against,
            config.eval_games,
            self._bot_after(counters.updates),
        )
        team, found = cluster._team, [0.0] * len(names)
        if cluster.rank - team.member == cluster._chief:  # other machines may lack those bots
            for index in range(team.member, len(names), team.size):
                opponent, seed = pinned(names[index]), _CURVE_SEED + config.seed
                result = evaluate(bot, opponent, config.rules, games, seed, progress=False)
                found[index] = result.loss_rate
        rates = dict(zip(names, cluster.total(*found) if names else [], strict=True))
        counters.curve.append(
            {"moves": counters.moves, "seconds": counters.seconds, "loss_rates": rates}
        )
        return {f"loss_rate/{name}": rate for name, rate in rates.items()}

    def _report(self, scalars: dict[str, float], keep: int) -> bool:
        """Log the update, and say whether the callback has ended the run."""
        counters = self.counters
        if self.logger:
            self.logger.log(scalars, self.progress)
            if keep:
                with taking_turns(self.learner.cluster.device):
                    self.logger.keep(keep)
        if self.callback:
            bot = functools.partial(self._bot_after, counters.updates)
            save = functools.partial(self._save_after, counters.updates)
            report = Report(
                counters.moves, counters.seconds, self.progress, dict(scalars), bot, save
            )
            with imports.users_code("the callback failed"):
                answer = self.callback(report)
            self.dismissed = answer is not None and _is_false(answer)
        self.dismissed = self.learner.cluster.total(self.dismissed)[0] > 0
        return self.dismissed

    def _bot_after(self, updates: int) -> Bot:
        with self._still_at(updates, "ask for report.bot"):
            return self.learner.model.bot()

    def _save_after(self, updates: int, path: Path) -> None:
        assert self.logger is not None
        with self._still_at(updates, "call report.save"):
            self.logger.save_model(path)

    def _still_at(self, updates: int, advice: str) -> AbstractContextManager[Any]:
        if updates != self.counters.updates:
            raise BhabhiError(f"training has moved on: {advice} inside the callback")
        return taking_turns(self.learner.cluster.device)

    def _save(self, opening: bool = False) -> None:
        learner, logger = self.learner, self.logger
        with taking_turns(learner.cluster.device):
            with user_errors(learner.config):
                tensors = state.gather(learner)
            learner.cluster._on_chief(lambda: logger.save(tensors, opening) if logger else None)


def _multiple_passed(before: int, after: int, step: int) -> int:
    """The last multiple of `step` above `before` and up to `after`, or 0."""
    return after // step * step if step and after // step > before // step else 0


def _is_false(answer: Any) -> bool:
    """`False`, numpy's or torch's too. A callback that gives 0 or `[]` by the way goes on."""
    return (answer.item() if getattr(answer, "ndim", None) == 0 else answer) is False


def _checked(result: Any, trainer: str) -> tuple[int, dict[str, float]]:
    try:
        moves, scalars = result
        if isinstance(moves, numbers.Integral) and int(moves) >= 0:
            return int(moves), {str(name): float(value) for name, value in scalars.items()}
    except (TypeError, ValueError, AttributeError):
        pass
    raise BhabhiError(
        f"update of the trainer {trainer} must return its number of moves and a dict of numbers, "
        f"not {result!r:.200}"
    )
