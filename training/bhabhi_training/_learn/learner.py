"""What the training loop needs from an algorithm."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from bhabhi_env import Bot
from bhabhi_env._base.arrays import Array


class Learner(Protocol):
    """Built as `Learner(config, cluster)`. The loop owns the folder, the clock and the logs."""

    def start_from(self, weights: Mapping[str, Array]) -> None:
        """Take the weights of the network that `config.init` names, before the first update."""

    def update(self, number: int, progress: float) -> tuple[int, dict[str, float]]:
        """Play and learn once. Return the learner's moves, and scalars for TensorBoard.

        `progress` runs from 0 to 1. Draw all chance from `config.seed` and `number`, so that a
        resumed run repeats. The loop stops the run if a scalar is not finite.
        """

    def bot(self) -> Bot:
        """The present policy, to evaluate."""

    def state(self) -> dict[str, Array]:
        """All that `restore` needs: weights, optimiser and opponent pool."""

    def restore(self, state: Mapping[str, Array]) -> None: ...

    def save_model(self, folder: Path, notes: Mapping[str, Any]) -> None:
        """Atomically write the file that `load_bot(folder)` plays."""

    def close(self) -> None: ...
