"""The training loop: update, log, evaluate and save, until the budget is spent."""

import contextlib
import dataclasses
import math
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.core import event

from bhabhi_env import evaluate
from bhabhi_env._base.errors import BhabhiError
from bhabhi_training._learn.learner import Learner
from bhabhi_training._run.cluster import Cluster, Parcel
from bhabhi_training._run.config import Config
from bhabhi_training._run.console import Progress, stop_requests
from bhabhi_training._run.curves import Curves
from bhabhi_training._run.folder import RunFolder

_CURVE_SEED = 2**40  # deals for the curves, apart from those of any usual evaluation


@contextlib.contextmanager
def _working_time() -> Iterator[Callable[[], float]]:
    """A clock that leaves out the compiling of kernels, so that a first run trains as long."""
    compiling = event.TimingListener()
    with event.install_listener("numba:compile", compiling):
        yield lambda: time.monotonic() - (compiling.duration if compiling.done else 0.0)


@dataclass
class Tally:
    """How far a run has come. It is saved with every checkpoint."""

    updates: int = 0
    moves: int = 0
    seconds: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)  # loss rates along the way
    events: dict[str, int] = field(default_factory=dict)  # the size of each TensorBoard file
    launches: list[dict[str, Any]] = field(default_factory=list)


@dataclass
class Run:
    config: Config
    first_given: Config  # before overrides; see `_config_files.resumed`
    cluster: Cluster
    folder: RunFolder
    learner: Learner
    tally: Tally
    console: Progress
    _curves: Curves | None = None  # the chief's

    @property
    def progress(self) -> float:
        if self.config.steps:
            return min(self.tally.moves / self.config.steps, 1.0)
        return min(self.tally.seconds / (60 * self.config.minutes), 1.0)

    def play_out(self) -> None:
        """Train to the end. Raises `KeyboardInterrupt`, once saved, if asked to stop."""
        with stop_requests() as asked, _working_time() as now:
            try:
                self.cluster.from_chief(self._open)
                self._loop(asked.is_set, now)
            except FloatingPointError as error:
                raise BhabhiError(
                    f"training stopped at a NaN in {error}. The last good checkpoint is in "
                    f"{self.folder.path}; a lower ppo.learning_rate usually helps"
                ) from None
            finally:
                self.console.close()
                if self._curves:
                    self._curves.close()
        if self.progress < 1:
            out = f'"{self.folder.path}"' if " " in str(self.folder.path) else self.folder.path
            self.console.say(
                f"Saved at {self.progress:.0%}. To go on: bhabhi train --out {out} --resume"
            )
            raise KeyboardInterrupt

    def _loop(self, asked_to_stop: Callable[[], bool], now: Callable[[], float]) -> None:
        config, tally = self.config, self.tally
        saved = evaluated = tally.seconds
        origin, stopping = now() - tally.seconds, False
        while self.progress < 1 and not stopping:
            moves, scalars = self.learner.update(tally.updates, self.progress)
            for name, value in scalars.items():
                if not math.isfinite(value):
                    raise FloatingPointError(name)
            # Every rank goes by the chief's clock, so that all stop and save together.
            clock = (now() - origin) * self.cluster.is_chief
            all_moves, seconds, stops = self.cluster.total(moves, clock, asked_to_stop())
            scalars["speed/moves_per_second"] = all_moves / max(seconds - tally.seconds, 1e-9)
            tally.updates, tally.moves = tally.updates + 1, tally.moves + int(all_moves)
            tally.seconds, stopping = seconds, stops > 0

            if self._curves:
                if self.progress >= 1 or seconds - evaluated >= config.eval_seconds:
                    evaluated = seconds
                    scalars |= self._evaluate()
                self._curves.add(tally.moves, scalars)
                self._show(scalars["speed/moves_per_second"])
            if stopping or self.progress >= 1 or seconds - saved >= config.checkpoint_seconds:
                saved = seconds
                self._check_weights()
                self.cluster.from_chief(self._save)

    def _evaluate(self) -> dict[str, float]:
        config, tally = self.config, self.tally
        if not config.eval_games:
            return {}
        bot, games = self.learner.bot(), config.eval_games
        rates = {
            name: evaluate(bot, name, config.rules, games, _CURVE_SEED, progress=False).loss_rate
            for name in config.eval_against
        }
        tally.curve.append({"moves": tally.moves, "seconds": tally.seconds, "loss_rates": rates})
        return {f"loss_rate/{name}": rate for name, rate in rates.items()}

    def _show(self, speed: float) -> None:
        status = f"{self.tally.moves / 1e6:.1f}M moves, {speed:,.0f}/s"
        if self.tally.curve and (rates := self.tally.curve[-1]["loss_rates"]):
            status += ", loses " + ", ".join(f"{r:.1%} v {name}" for name, r in rates.items())
        self.console.show(self.progress, status)

    def _check_weights(self) -> None:
        """Never save over a good checkpoint with NaNs, or with ranks that have drifted apart."""
        checksum = 0
        for name, tensor in sorted(self.learner.state().items()):
            if not np.isfinite(tensor).all():
                raise FloatingPointError(name)
            checksum = zlib.crc32(tensor.tobytes(), checksum)
        differs = self.cluster.total(checksum)[0] != checksum * self.cluster.size
        if self.cluster.total(differs)[0]:
            raise BhabhiError(
                "the ranks no longer have equal weights. Give every node the same kind of "
                "processor and the same torch, and launch again with --resume"
            )

    def _open(self) -> Parcel:
        self.folder.claim(is_new=len(self.tally.launches) == 1)
        self._save()
        self.folder.record(self.config, self.tally.launches)
        self._curves = Curves(self.folder.path, self.tally.moves, self.tally.events)
        return {}, {}

    def _save(self) -> Parcel:
        if self._curves:
            self.tally.events = self._curves.sizes()
        config, tally = self.config.to_dict(), dataclasses.asdict(self.tally)
        notes = {"config": config, "first_given": self.first_given.to_dict(), "run": tally}
        self.folder.save_state((self.learner.state(), notes))
        training = {key: tally[key] for key in ("updates", "moves", "seconds", "curve")}
        self.learner.save_model(self.folder.path, {"config": config, "training": training})
        return {}, {}
