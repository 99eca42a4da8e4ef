"""Judging moves by playing sampled deals forward, with the network in every seat."""

import contextlib
import math
from collections.abc import Sequence

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels import rollouts, scripts, state
from bhabhi_env._search.advisor import Advisor, OutOfTime
from bhabhi_env._search.deals import Dealer
from bhabhi_env._search.opponents import Opponents
from bhabhi_env._search.solver import Solver

# A rollout's result is this blend of the viewer's values at its next decisions.
BLEND = np.array([0.1, 0.2, 0.2, 0.2, 0.3])
FIRST_ROUND = 10  # deals
LARGEST_ROUND = 256
PRIOR_WEIGHT = 0.003  # the reward that one unit of logit is worth, however many deals there are
PRIOR_DEALS = 32  # with this many deals, it is worth twice that
CONFIDENCE = 2.0  # standard errors by which a move may yet gain on the leader
WORTH_FINDING = 0.0012  # the least gain to search on for, for each unseen card, at usual effort
LEAST_SPREAD = 0.1  # assumed for the gap between two moves, until the deals show otherwise


class LookAhead:
    """The rollouts for one move. All moves are tried on the same deals, with the same draws."""

    def __init__(self, viewer: int, dealer: Dealer, advisor: Advisor, solver: Solver) -> None:
        self._viewer, self._dealer, self._advisor, self._solver = viewer, dealer, advisor, solver
        self._dealt = 0
        self._cost = 0.0  # seconds for one rollout, in the last round

    def best(self, moves: Sequence[int], logits: Array, opponents: Opponents | None) -> int:
        """The best of `moves`, the first of which is the network's. Those that trail drop out.

        The first round settles most choices, so only the later ones pay to read the `opponents`.
        """
        alive, results = np.array(moves, np.int64), np.empty((0, len(moves)))
        leader = moves[0]
        margin = WORTH_FINDING * max(self._dealer.unseen, 5) / self._advisor.clock.effort**0.5
        with contextlib.suppress(OutOfTime):
            while len(alive) > 1 and (deals := self._next_round(len(alive))):
                found = self._round(alive, deals, True, opponents if len(results) else None)
                if opponents and not len(results):
                    self._cost *= 2  # reading a deal costs about as much as playing it
                results = np.concatenate([results, found])
                scores, keep = standings(results, logits, margin)
                leader = int(alive[scores.argmax()])
                alive, results, logits = alive[keep], results[:, keep], logits[keep]
        return leader

    def values(self, moves: Sequence[int]) -> Array:
        """The mean reward after each of `moves`. The first round is played whatever it costs."""
        tried = np.array(moves, np.int64)
        first = min(FIRST_ROUND, self._advisor.clock.samples or 2)
        results = [self._round(tried, first, hurry=False)]
        with contextlib.suppress(OutOfTime):
            while deals := self._next_round(len(moves)):
                results.append(self._round(tried, deals, hurry=True))
        return np.asarray(np.concatenate(results).mean(axis=0))

    def _next_round(self, moves: int) -> int:
        """How many deals to play next: as many again as so far, if the budget has them."""
        clock = self._advisor.clock
        deals = min(max(self._dealt, FIRST_ROUND), LARGEST_ROUND)
        if clock.samples:
            return min(deals, clock.samples - self._dealt)
        if self._cost:
            deals = min(deals, int(0.9 * clock.left() / (self._cost * moves)))
        return deals if deals >= 2 else 0

    def _round(
        self, moves: Array, deals: int, hurry: bool, opponents: Opponents | None = None
    ) -> Array:
        """`(deals, moves)`: the result of each move on some new deals."""
        before = self._advisor.clock.left()
        results = self.play_out(moves, deals, len(BLEND), hurry, opponents) @ BLEND
        self._dealt += deals
        if math.isfinite(before):
            self._cost = (before - self._advisor.clock.left()) / results.size
        return np.asarray(results)

    def play_out(
        self,
        moves: Array,
        deals: int,
        decisions: int,
        hurry: bool,
        opponents: Opponents | None = None,
    ) -> Array:
        """`(deals, moves, decisions)`: what the viewer expects at each of its next decisions."""
        if opponents is None:
            dealt, styles = self._dealer.deal(deals), np.zeros((deals, state.SEATS), scripts.STYLE)
        else:
            dealt, styles = opponents.deal(deals)
        games = np.zeros(deals * len(moves), state.GAME)
        logs = self._advisor.logs(len(games))
        rollouts.start(dealt, moves, games, logs)
        filled, waiting = np.zeros((2, len(games)), np.int64)
        values = np.empty((len(games), decisions))
        progress = games, logs, self._viewer, filled, values
        scratch = np.zeros(1, state.SIGHT)[0], self._solver.memory, self._solver.frames
        while count := rollouts.run(*progress, styles, *scratch, waiting):
            rows = waiting[:count]
            rollouts.resume(*progress, rows, *self._advisor.ask(games, logs, rows, hurry))
        return values.reshape(deals, len(moves), decisions)


def standings(results: Array, logits: Array, margin: float) -> tuple[Array, Array]:
    """Each move's score from `(deals, moves)` results, and whether it may yet lead by `margin`."""
    deals = len(results)
    scores = results.mean(axis=0) + PRIOR_WEIGHT * (1 + PRIOR_DEALS / deals) * logits
    leader = scores.argmax()
    gaps = results - results[:, leader, None]
    variance = (deals * gaps.var(axis=0) + FIRST_ROUND * LEAST_SPREAD**2) / (deals + FIRST_ROUND)
    keep = scores + CONFIDENCE * np.sqrt(variance / deals) >= scores[leader] + margin
    keep[leader] = True
    return scores, keep
