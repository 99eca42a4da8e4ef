"""The network as the search uses it."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import threadpoolctl

from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._kernels import layout, rollouts, state
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._search.budget import Clock

_CHUNK = 128  # positions between two looks at the clock
_MOST_REMEMBERED = 20_000  # positions, of about 1.4 kB each


class OutOfTime(Exception):
    """The clock ran out with positions still to evaluate."""


class Advisor:
    """Moves for simulated seats during one search. An observation that recurs costs nothing."""

    def __init__(self, bot: NetworkBot, clock: Clock) -> None:
        self.clock = clock
        self._bot = bot
        self._sight = np.zeros(1, state.SIGHT)[0]
        self._answers: dict[bytes, tuple[int, float]] = {}

    def ask(self, games: Array, rows: Array, hurry: bool = True) -> tuple[Array, Array]:
        """The move of the seat to move in each of `rows`, and the reward that it expects.

        With `hurry`, raises `OutOfTime` at the deadline.
        """
        observations = np.empty((len(rows), layout.SIZE), np.int8)
        masks = np.empty((len(rows), MOVES), np.int8)
        rollouts.observe_rows(games, rows, self._sight, observations, masks)
        if len(self._answers) > _MOST_REMEMBERED:
            self._answers.clear()
        keys = [observation.tobytes() for observation in observations]
        new = list({key: at for at, key in enumerate(keys) if key not in self._answers}.values())
        for start in range(0, max(len(new), 1), _CHUNK):
            if hurry and self.clock.left() < 0:
                raise OutOfTime
            if chunk := new[start : start + _CHUNK]:
                logits, values = self._bot.predict(observations[chunk], masks[chunk])
                answers = zip(logits.argmax(axis=1).tolist(), values.tolist(), strict=True)
                self._answers.update(zip((keys[at] for at in chunk), answers, strict=True))
        moves, expected = np.array([self._answers[key] for key in keys]).reshape(-1, 2).T
        return moves.astype(np.int64), expected.copy()


class _OneThread:
    """Holds BLAS to one thread while any search runs. Its pool only slows such small products."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._searches = 0
        self._limit: Any = None

    @functools.cached_property
    def _blas(self) -> Any:
        return threadpoolctl.ThreadpoolController().select(user_api="blas")

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._searches:
                self._limit = self._blas.limit(limits=1)
            self._searches += 1
        try:
            yield
        finally:
            with self._lock:
                self._searches -= 1
                if not self._searches:
                    self._limit.restore_original_limits()


one_thread = _OneThread()
