"""What the chief writes as a run goes on: checkpoints, curves and the progress bar."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bhabhi_env._for_training import Array
from bhabhi_training._learn.learner import Learner
from bhabhi_training._run.config import FORMAT, Config
from bhabhi_training._run.console import Progress
from bhabhi_training._run.curves import Curves
from bhabhi_training._run.folder import RunFolder
from bhabhi_training._run.metrics import Metrics


@dataclass
class Tally:
    """How far a run has come. It is saved with every checkpoint."""

    updates: int = 0
    moves: int = 0
    seconds: float = 0.0
    curve: list[dict[str, Any]] = field(default_factory=list)  # loss rates along the way
    events: dict[str, int] = field(default_factory=dict)  # the size of each TensorBoard file
    launches: list[dict[str, Any]] = field(default_factory=list)
    first_format: int = FORMAT  # of configs, in the release that began the run


@dataclass
class Scribe:
    learner: Learner
    first_given: Config  # before overrides; see `config_files.resumed`
    folder: RunFolder
    tally: Tally
    console: Progress
    _logs: tuple[Curves, Metrics] | None = None

    def save(self, tensors: dict[str, Array], opening: bool) -> None:
        """Write a checkpoint. The `opening` one claims the folder: nothing comes before it."""
        config, folder, tally = self.learner.config, self.folder, self.tally
        if opening:
            folder.claim(is_new=len(tally.launches) == 1)
        if self._logs:
            tally.events = self._logs[0].sizes()
        notes = {"config": config.to_dict(), "first_given": self.first_given.to_dict()}
        folder.save_state((tensors, notes | {"run": dataclasses.asdict(tally)}))
        self._save_model(folder.path / self.learner._model_file)
        if opening:
            folder.record(config, tally.launches)
            folder.drop_kept(after=tally.moves)
            metrics = Metrics(folder.path, tally.updates)
            self._logs = Curves(folder.path, tally.moves, tally.events), metrics

    def keep(self, moves: int) -> None:
        self._save_model(self.folder.kept(moves, Path(self.learner._model_file).suffix))

    def log(self, scalars: Mapping[str, float], progress: float) -> None:
        assert self._logs
        tally, (curves, metrics) = self.tally, self._logs
        curves.add(tally.moves, scalars)
        metrics.add(
            {**scalars, "moves": tally.moves, "seconds": tally.seconds, "updates": tally.updates}
        )
        status = f"{tally.moves / 1e6:.1f}M moves, {scalars['speed/moves_per_second']:,.0f}/s"
        if tally.curve and (rates := tally.curve[-1]["loss_rates"]):
            status += ", loses " + ", ".join(f"{r:.1%} v {name}" for name, r in rates.items())
        self.console.show(progress, status)

    def close(self) -> None:
        self.console.close()
        if self._logs:
            self._logs[0].close()
            if rows := self._logs[1].behind:
                self.console.say(
                    f"metrics.csv was locked, so only TensorBoard has the last {rows} rows."
                )

    def _save_model(self, path: Path) -> None:
        training = {
            key: getattr(self.tally, key) for key in ("updates", "moves", "seconds", "curve")
        }
        self.learner._save_model(
            path, {"config": self.learner.config.to_dict(), "training": training}
        )
