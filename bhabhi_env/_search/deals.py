"""Sampling the hidden cards of a view."""

from typing import Any, cast

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._game.view import View
from bhabhi_env._kernels import dealing, features, state
from bhabhi_env._kernels.dealing import HOLDERS, UNLISTED

_group_of = cast(Any, features.group_of).py_func  # compiled, it serves only other kernels
_DOUBT = 0.02  # added to every belief, so that no fitting deal is ruled out


class Dealer:
    """Deals that fit a view: its known cards, voids and counts."""

    def __init__(self, view: View, seed: int, beliefs: Array | None = None) -> None:
        """`beliefs[card, k]` is the chance that an unseen card is `k` seats after the viewer.

        Without them, and with the counts shown, all fitting deals are equally likely.
        """
        self._view = view
        self._puzzle = np.zeros(1, dealing.PUZZLE)[0]
        self._rng = np.array([seed], np.uint64)
        self.fits = dealing.fit(view._sight[0], self._puzzle)
        self.unseen = int(self._puzzle["unseen"])
        if self.fits:
            self._weights = self._weigh(beliefs)
            dealing.walk(self._puzzle, self._weights, self._rng, dealing.WARM_UP)

    def deal(self, count: int) -> Array:
        """`count` games, as `GAME` records. Only for a view that `fits`."""
        games = np.zeros(count, state.GAME)
        dealing.deal_games(self._view._sight[0], self._puzzle, self._weights, self._rng, games)
        return games

    def duel(self) -> Array | None:
        """The game itself, as one record, if two seats are left and the view settles both hands."""
        if not self.fits or len(self._opponents()) != 1:
            return None
        puzzle, (other,) = self._puzzle, self._opponents()
        possible = int(self._allowed()[puzzle["cards"][: self.unseen], other].sum())
        certain = (
            not puzzle["most"][UNLISTED]
            or not puzzle["most"][other]
            or possible == puzzle["least"][other]
        )
        return self.deal(1) if certain else None

    def _opponents(self) -> list[int]:
        """The other seats still in, in order of play."""
        view, in_game = self._view, int(self._view._public["in_game"])
        seats = [(view.seat + step) % view.rules.players for step in range(1, view.rules.players)]
        return [seat for seat in seats if in_game >> seat & 1]

    def _allowed(self) -> Array:
        """`(52, HOLDERS)`: 0 where a void keeps a card from a holder, and 1 elsewhere."""
        return np.asarray(1 - (self._puzzle["voids"] >> np.arange(52)[:, None] // 13 & 1))

    def _weigh(self, beliefs: Array | None) -> Array:
        seats = self._opponents()
        weights = np.zeros((52, HOLDERS))
        weights[:, seats] = 1 / max(len(seats), 1)
        if beliefs is not None:
            groups = [_group_of(position, len(seats)) for position in range(len(seats))]
            places = (np.array(seats) - self._view.seat) % self._view.rules.players
            weights[:, seats] = beliefs[:, places] + _DOUBT / np.bincount(groups)[groups]
        # This one matters only with counts hidden: the other hands are then about the size of ours.
        held = len(seats) * len(self._view.hand)
        weights[:, UNLISTED] = max(self.unseen / max(held, 1) - 1, 0.1)
        return np.asarray(weights * self._allowed())
