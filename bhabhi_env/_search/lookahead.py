"""Comparing moves by their rollouts, in rounds, until one is clearly best or the budget ends."""

import contextlib
from collections.abc import Sequence

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.rollouts import HOPE
from bhabhi_env._search.advisor import Advisor
from bhabhi_env._search.budget import Clock, OutOfTime
from bhabhi_env._search.posterior import Posterior
from bhabhi_env._search.rollouts import Round, play_out

# A rollout's result is this blend of the viewer's values at its next decisions.
BLEND = np.array([0.15, 0.15, 0.2, 0.2, 0.3])
FIRST_ROUND = 8  # picks; each later round has as many as all before it
LARGEST_ROUND = 64
CONFIDENCE = 2.0  # standard errors by which a move may yet gain on the leader
WORTH_FINDING = 0.006  # the least gain to search on for, with the usual budget

# Before any rollout, a move is taken to cost `LOGIT_WORTH` for each unit by which its logit trails,
# give or take `doubt`. The network is nearly right early in a game, and can be far out later.
LOGIT_WORTH = 0.004
MOST_DOUBT, ENDGAME = 0.15, 7  # the doubt with so many unseen cards, or fewer
# A few rollouts may miss a rare difference between two moves. So their gap is taken to have varied
# by this share of the variance of the game's result, besides what was seen.
UNSEEN_VARIANCE = 0.16


def doubt(unseen: int) -> float:
    return float(MOST_DOUBT * (ENDGAME / max(unseen, ENDGAME)) ** 1.5)


class Tally:
    """The results of some moves so far, all on the same picks, and what follows from them."""

    def __init__(self, logits: Array, doubt: float, best_reward: float) -> None:
        self.picks, self._doubt, self._best_reward = 0, doubt, best_reward
        self._priors = LOGIT_WORTH * (logits - logits.max())
        self._sums, self._products = np.zeros(len(logits)), np.zeros((len(logits), len(logits)))

    def add(self, results: Array) -> None:
        """`results` is `(picks, moves)`."""
        self.picks += len(results)
        self._sums += results.sum(axis=0)
        self._products += (results[:, :, None] * results[:, None]).sum(axis=0)

    def keep(self, moves: Array) -> None:
        self._priors, self._sums = self._priors[moves], self._sums[moves]
        self._products = self._products[moves][:, moves]

    def estimates(self) -> tuple[Array, Array]:
        """Each move's expected reward, and the standard error of its gap to the best one.

        A mean of few rollouts is mostly luck, so it is drawn towards what the network thinks.
        A result that never varies stands as it is.
        """
        means, count = self._sums / self.picks, len(self._sums)
        covariance = self._products / self.picks - np.outer(means, means)
        own = covariance.diagonal()
        gaps = own + own[:, None] - 2 * covariance  # the variance of the gap between each two moves
        unseen = UNSEEN_VARIANCE * (1 + means.max()) * (self._best_reward - means.max())
        errors = (self.picks * gaps + unseen * (1 - np.eye(count))).clip(0) / self.picks**2
        noise = errors.sum() / max(2 * count * (count - 1), 1)
        trust = self._doubt**2 / (self._doubt**2 + noise)
        surprises = means - self._priors
        values = means - (1 - trust) * (surprises - surprises.mean())
        steady = (own < 1e-12) & (self.picks >= FIRST_ROUND)
        values = np.where(steady, means, values.clip(HOPE - 1, self._best_reward - HOPE)).round(9)
        return values, np.sqrt(trust * errors[values.argmax()])


class LookAhead:
    """The rollouts of one position. A move drops out unless it may yet lead by `margin`, if any."""

    def __init__(
        self,
        position: int,
        posterior: Posterior,
        moves: Sequence[int],
        tally: Tally,
        margin: float | None,
    ) -> None:
        self.position, self.posterior, self.moves = position, posterior, np.array(moves, np.int64)
        self._tally, self._margin = tally, margin
        self._alive: dict[int, float] = {}
        self._behind: dict[int, float] = {}  # how far each move trailed when it dropped out

    @property
    def settled(self) -> bool:
        return self._margin is not None and len(self.moves) == 1

    def values(self) -> dict[int, float]:
        """The reward to expect after each move. There are none before the first round."""
        best = max(self._alive.values(), default=0)
        return {move: max(best - gap, -1) for move, gap in self._behind.items()} | self._alive

    def next_round(self, picks: int) -> Round:
        return Round(self.position, self.moves, self.posterior.pick(picks))

    def add(self, results: Array) -> None:
        self._tally.add(results)
        values, errors = self._tally.estimates()
        keep = np.ones(len(values), bool)
        if self._margin is not None:
            keep = values + CONFIDENCE * errors >= values.max() + self._margin
            keep[values.argmax()] = True
        gaps = values.max() - values[~keep]
        self._behind.update(zip(self.moves[~keep].tolist(), gaps.tolist(), strict=True))
        self._alive = dict(zip(self.moves[keep].tolist(), values[keep].tolist(), strict=True))
        self.moves = self.moves[keep]
        self._tally.keep(keep)


def look_ahead(searches: Sequence[LookAhead], advisor: Advisor) -> None:
    """Play rounds for all of `searches` together, until each is settled or the budget is spent."""
    clock, played = advisor.clock, 0
    picks = min(FIRST_ROUND, clock.samples or max(int(20 * clock.effort), 2))
    with contextlib.suppress(OutOfTime):
        while searches and picks:
            before, rounds = clock.left(), [search.next_round(picks) for search in searches]
            for search, values in zip(searches, play_out(rounds, len(BLEND), advisor), strict=True):
                search.add((values * BLEND).sum(axis=2))
            played += picks
            searches = [search for search in searches if not search.settled]
            picks = _next_size(clock, played, picks, before)


def _next_size(clock: Clock, played: int, last: int, before: float) -> int:
    """The picks of the next round. The `last` round began with the time `before` left."""
    wanted = min(played, LARGEST_ROUND)
    if clock.samples:
        return min(wanted, clock.samples - played)
    left = clock.left()
    return min(wanted, max(int(0.9 * last * left / max(before - left, 1e-9)), 0))
