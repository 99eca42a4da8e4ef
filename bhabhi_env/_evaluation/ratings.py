"""Ratings from a cross table.

The model is Luce's: each seat is the loser with odds of `10 ** (-rating / 400)`. One bot among
copies of another therefore loses with odds of `10 ** ((theirs - its) / 400) / (players - 1)`.
With two players that is Elo's formula.
"""

import math
from typing import NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._evaluation.statistics import PRIOR_DEALS, critical_t

POINTS = 400 / math.log(10)  # for each unit of log odds


class Fit(NamedTuple):
    ratings: Array  # they average 0
    margins: Array  # half the width of each 95% interval
    expected: Array  # the loss rate that the ratings give each pair


class CrossTable:
    """The losses of each `(bot, opponent)` pair. All play the same deals, so they vary together."""

    def __init__(self, pairs: list[tuple[int, int]], players: int) -> None:
        self._players, self._deals = players, 0
        bots = np.eye(1 + max(map(max, pairs)))
        self._design = np.array([bots[opponent] - bots[bot] for bot, opponent in pairs])
        self._losses = np.zeros(len(pairs))
        self._products = np.zeros_like(bots)

    def add(self, losses: Array) -> None:
        """Take in more deals: the games of each that each pair's bot lost, as `(deals, pairs)`."""
        scores = losses @ self._design  # all that the likelihood needs to know of a deal
        self._deals += len(losses)
        self._losses += losses.sum(axis=0)
        self._products += scores.T @ scores

    def fit(self) -> Fit:
        """Maximum likelihood by Newton's method, and sandwich intervals over the deals."""
        design, offset = self._design, -math.log(self._players - 1)
        # One more game for each pair, lost at the rate of chance, keeps every rating finite.
        games, losses = self._deals * self._players + 1, self._losses + 1 / self._players
        strengths = np.zeros(design.shape[1])
        for _ in range(200):
            expected = 1 / (1 + np.exp(-design @ strengths - offset))
            information = design.T * (games * expected * (1 - expected)) @ design
            # Only differences matter. The added constant fixes the mean, and is taken out again.
            inverse = np.linalg.inv(information + 1) - 1 / len(strengths) ** 2
            step = inverse @ design.T @ (losses - games * expected)
            strengths += step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-9:
                break
        total = self._losses @ design
        scatter = self._products - np.outer(total, total) / self._deals
        degrees = self._deals - 1 + PRIOR_DEALS
        noise = (self._deals * scatter + PRIOR_DEALS * information) / degrees
        # Where a bot always or never lost, the deals show no scatter, and the added game is all.
        certain = np.isin(self._losses, (0, games - 1))
        noise += design.T * (certain * games * expected * (1 - expected)) @ design
        errors = np.sqrt(np.diag(inverse @ noise @ inverse))
        return Fit(POINTS * strengths, POINTS * critical_t(degrees) * errors, expected)
