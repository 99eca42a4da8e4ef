"""How likely each deal is, given the view and the opponents' moves; and which deals to play."""

from typing import NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels import state
from bhabhi_env._networks.interface import softmax
from bhabhi_env._search.deals import Dealer, keys_of
from bhabhi_env._search.opponents import FIRST_SCRIPT, LIKE_NETWORK, STYLES, UNKNOWN, Opponents

# Distinct deals that are weighed for each one that is played. Weighing is half of a search's work,
# and gains little while most cards are unseen.
WEIGHED, WEIGHED_EARLY = 6, 2
DRAWN = 3  # deals drawn for each one that is weighed, to find that many that differ
MOST_DEALS = 8_192
# Powers that best predicted the true deal. A seat's moves are not independent evidence, and the
# beliefs that a deal was drawn by have read part of the same moves.
TRUST, TRUST_IN_BELIEFS = 0.5, 0.45
SURE = 0.8  # of a script, before one plays the seat: to underrate a player costs more

_RAW_GAME = np.dtype((np.void, state.GAME.itemsize))  # numpy joins bytes far faster than records


class Picks(NamedTuple):
    """The deals that one round plays. A likely deal comes up more than once, with other luck."""

    deals: Array  # `GAME` records
    rows: Array  # of `deals`, one for each pick
    seeds: Array  # of each pick's luck
    styles: Array  # `(picks, players)`: indices into `STYLES`


class Posterior:
    """A growing pool of distinct deals, each with a weight.

    Deals are drawn by the network's beliefs, and each one is weighed once, however often it comes
    up. Late in a game few deals fit, and the pool soon has them all.
    """

    def __init__(
        self, dealer: Dealer, opponents: Opponents, players: int, seed: int, early: bool = False
    ) -> None:
        self._dealer, self._opponents = dealer, opponents
        self._weighed = WEIGHED_EARLY if early else WEIGHED
        self._rng = np.random.default_rng([seed, 1])
        self.deals = np.empty(0, state.GAME)
        self._rows: dict[bytes, int] = {}  # by the hands
        self._drawn: list[int] = []  # how often each deal came up
        self._played = np.empty(0)  # and how often it was picked
        self._favoured = np.empty((0, players))  # by the beliefs
        # For each deal and seat, each style's prior times its chance to make the seat's moves.
        self._fits = np.empty((0, players, len(STYLES)))

    def pick(self, count: int) -> Picks:
        """Weigh more deals, and pick those that have been played less than their weight asks."""
        self.grow(self._weighed * count)
        owed = self.weights() * (self._played.sum() + count) - self._played
        rows = self._draw(np.maximum(owed, 0), count)
        self._played += np.bincount(rows, minlength=len(owed))
        chances = self.styles()
        chances[chances[:, FIRST_SCRIPT:].sum(axis=1) < SURE, FIRST_SCRIPT:] = 0
        styles = np.stack([self._draw(seat, count) for seat in chances], axis=1)
        seeds = self._rng.integers(1 << 64, size=count, dtype=np.uint64)
        return Picks(self.deals, rows, seeds, styles.astype(np.int8))

    def weights(self) -> Array:
        """The chance of each of `deals`."""
        scores = np.log(self._drawn) + TRUST * np.log(self._fits.sum(axis=2)).sum(axis=1)
        if self._opponents.can_read:
            read = 1 - self.styles()[:, UNKNOWN]
            scores -= (1 - TRUST_IN_BELIEFS) * (self._favoured * read).sum(axis=1)
        return softmax(scores)

    def styles(self) -> Array:
        """`(players, styles)`: the chance that each seat plays in each style."""
        totals = (np.array(self._drawn)[:, None, None] * self._fits).sum(axis=0)
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    def grow(self, wanted: int) -> None:
        """Draw until there are `wanted` new deals, or until it seems that there are no more."""
        wanted = min(wanted, MOST_DEALS - len(self.deals))
        if not wanted:
            return
        games, new = self._dealer.deal(DRAWN * wanted), list[int]()
        for index, hands in enumerate(keys_of(games["hands"])):
            row = self._rows.setdefault(hands, len(self._rows))
            if row == len(self._drawn):
                self._drawn.append(0)
                new.append(index)
            self._drawn[row] += 1
            if len(new) == wanted:
                break
        if new:
            self._add(games.take(new))

    def _add(self, games: Array) -> None:
        fits = np.zeros((len(games), *self._fits.shape[1:]))
        fits[:, :, LIKE_NETWORK] = 1
        for seat in self._dealer.opponents if self._opponents.can_read else ():
            fits[:, seat] = self._opponents.weights(games, seat)
        self._fits = np.concatenate([self._fits, fits])
        self._favoured = np.concatenate([self._favoured, self._dealer.log_weights(games)])
        self._played = np.concatenate([self._played, np.zeros(len(games))])
        joined = np.concatenate([self.deals.view(_RAW_GAME), games.view(_RAW_GAME)])
        self.deals = joined.view(state.GAME)

    def _draw(self, weights: Array, count: int) -> Array:
        """Indices in random order, each as nearly as often as its weight says."""
        marks = (self._rng.permutation(count) + self._rng.random()) / count
        ends = weights.cumsum()
        return np.asarray(ends[:-1].searchsorted(marks * ends[-1], side="right"))
