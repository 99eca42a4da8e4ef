"""The network as the search uses it."""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View
from bhabhi_env._kernels import many, state
from bhabhi_env._networks.interface import Network
from bhabhi_env._search.budget import Clock

_CHUNK = 128  # positions between two looks at the clock
_MOST_REMEMBERED = 20_000  # positions, of about 1.4 kB each
_LONGEST = 2_000  # moves that a rollout logs: far more than its few decisions take


class OutOfTime(Exception):
    """The clock ran out with positions still to evaluate."""


class Advisor:
    """Moves for simulated seats during one search. A position that recurs costs nothing."""

    def __init__(self, network: Network, view: View, clock: Clock) -> None:
        self.clock, self.needs_logs = clock, not network.observation_only
        self._network, self._view = network, view
        self._answers: dict[bytes, tuple[int, float]] = {}

    def logs(self, count: int) -> Array:
        """For `count` games: the moves so far, and room for more if the network reads them."""
        view = self._view
        if not self.needs_logs or view.history is None:
            return np.empty((count, 0, 2), np.int8)
        past = np.frombuffer(view._history, np.int8).reshape(-1, 2)
        logs = np.full((count, min(view.rules.max_moves, len(past) + _LONGEST), 2), -1, np.int8)
        logs[:, : len(past)] = past
        return logs

    def ask(
        self, games: Array, logs: Array, rows: Array, hurry: bool = True
    ) -> tuple[Array, Array]:
        """The move of the seat to move in each of `rows`, and the reward that it expects.

        With `hurry`, raises `OutOfTime` at the deadline.
        """
        sights = np.empty(len(rows), state.SIGHT)  # what the real view left out stays out
        many.look_partly(games, rows, games["public"]["missing"].astype(np.int64), sights)
        longest = sights["public"]["moves"].max(initial=0) if logs.size else 0
        turns = Turns([self._view.rules], sights, logs[rows, :longest], np.zeros_like(rows))
        if len(self._answers) > _MOST_REMEMBERED:
            self._answers.clear()
        keys = self._keys(turns)
        new = list({key: at for at, key in enumerate(keys) if key not in self._answers}.values())
        for start in range(0, max(len(new), 1), _CHUNK):
            if hurry and self.clock.left() < 0:
                raise OutOfTime
            if chunk := new[start : start + _CHUNK]:
                logits, values, _ = self._network(turns._subset(np.array(chunk)))
                answers = zip(logits.argmax(axis=1).tolist(), values.tolist(), strict=True)
                self._answers.update(zip((keys[at] for at in chunk), answers, strict=True))
        moves, expected = np.array([self._answers[key] for key in keys]).reshape(-1, 2).T
        return moves.astype(np.int64), expected.copy()

    def _keys(self, turns: Turns) -> list[bytes]:
        """Equal for two positions only if all that the network may read of them is."""
        if not self.needs_logs:
            return [observation.tobytes() for observation in turns.observations]
        parts = zip(turns._sights, turns._log, turns.lengths, strict=True)
        return [sight.tobytes() + log[:length].tobytes() for sight, log, length in parts]
