"""Solving duels within a budget."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from bhabhi_env._kernels import duel, duel_odds
from bhabhi_env._kernels.bits import Array
from bhabhi_env._kernels.duel import NO_MOVE, UNKNOWN
from bhabhi_env._search.budget import Clock

_SLICE = 10_000  # nodes between two looks at the clock: a millisecond or two
_EXACT_SLICES = 4  # for exact odds, before rough ones will do
_LEAST_SLICES = 50  # under a budget in samples, which otherwise buys one slice for each
_TIME_SHARE = 0.75  # of the time: the rest is for the look-ahead, should the solver fail

_spare: list[tuple[Array, Array]] = []  # tables that no search is using
_salts = itertools.count(1)


class Solver:
    """The solver for one move. A search cut short carries on from what its table has kept."""

    def __init__(self, memory: Array, frames: Array, clock: Clock) -> None:
        self.memory, self.frames, self._clock = memory[0], frames, clock
        self._used = 0  # slices that ran out
        self._reserve = clock.left() * (1 - _TIME_SHARE)

    @staticmethod
    @contextlib.contextmanager
    def borrowed(clock: Clock) -> Iterator["Solver"]:
        """A solver with a table that no other thread has, and that remembers no earlier move."""
        try:
            memory, frames = _spare.pop()
        except IndexError:
            memory, frames = np.zeros(1, duel.MEMORY), np.zeros(duel.DEPTH, duel.FRAME)
            memory.view(np.uint8).fill(0)  # take the page faults now, and not in mid-search
        memory["salt"] = next(_salts) << 1
        try:
            yield Solver(memory, frames, clock)
        finally:
            _spare.append((memory, frames))

    def winning_move(self, game: Array, moves: Iterable[int]) -> int | None:
        """One of `moves` that wins before any draw; `NO_MOVE`; or `None` past the limit."""
        allowed = sum(1 << move for move in moves)
        move = self._run(
            lambda: duel.winning_move(game[0], allowed, False, self.memory, self.frames)
        )
        return None if move is None else int(move)

    def chances(self, game: Array, moves: Sequence[int]) -> dict[int, float]:
        """The chance to win after each of `moves` that is solved within the limit.

        Chances of 0 and 1 are proven. Those between are all exact, or else all rough.
        """
        found: dict[int, float] = {}
        for move in moves:
            if self.winning_move(game, [move]) not in (None, NO_MOVE):
                found[move] = 1.0
        rest = [move for move in moves if move not in found]
        odds = self._odds(game, rest, rough=False)
        if len(odds) < len(rest):
            odds = self._odds(game, rest, rough=True)
        return found | odds

    def _odds(self, game: Array, moves: Sequence[int], rough: bool) -> dict[int, float]:
        found: dict[int, float] = {}
        retries = itertools.count() if rough else iter(range(_EXACT_SLICES))
        for move in moves:
            chance = self._run(
                lambda move=move: duel_odds.chance_to_win(  # type: ignore[misc]
                    game[0], 1 << move, rough, self.memory, self.frames
                ),
                retries,
            )
            if chance is None:
                break
            found[move] = min(max(chance, 0.0), 1.0)
        return found

    def _run(
        self, search: Callable[[], float], retries: Iterator[int] | None = None
    ) -> float | None:
        """Search slice after slice, until the budget or `retries` runs out."""
        for _ in itertools.chain([0], itertools.count() if retries is None else retries):
            if self._spent():
                break
            self.memory["nodes"] = _SLICE
            result = search()
            if result != UNKNOWN:
                return result
            self._used += 1
        return None

    def _spent(self) -> bool:
        """Even the smallest budget has one whole slice."""
        if not self._used:
            return False
        if self._clock.samples:
            return self._used >= max(self._clock.samples, _LEAST_SLICES)
        return self._clock.left() < self._reserve
