"""Intervals for a method, which is known by several runs that all played the same deals.

A mean over runs and deals is uncertain for two reasons: other deals would give another, and so
would other runs. The two variances are added, as in a two-way analysis with random effects.
"""

import math
from collections.abc import Sequence

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._evaluation.statistics import PRIOR_DEALS, Interval, critical_t


def interval_over_runs(parts: Sequence[Array], prior: float, low: float, high: float) -> Interval:
    """The 95% interval, within `low` to `high`, of the sum of the means of `parts`.

    Each part is `(runs, deals)`: a side's mean score in each deal. One of a single run is taken as
    a fixed bot. `prior` is the variance that a deal's score is presumed to have.
    """
    by_deal = np.sum([part.mean(axis=0) for part in parts], axis=0)
    deals = len(by_deal)
    degrees = deals - 1 + PRIOR_DEALS
    variance = of_deals = (deals * by_deal.var() + PRIOR_DEALS * prior) / degrees / deals
    doubt = of_deals**2 / degrees  # Satterthwaite's sum, from which the degrees of freedom follow
    for part in parts:
        if (runs := len(part)) > 1:
            spread = part.mean(axis=1).var(ddof=1)
            # Runs that are equally good differ by this much too, and `of_deals` has counted it.
            noise = (part - part.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).mean() / deals
            variance += max(spread - noise, 0) / runs
            doubt += (max(spread, noise) / runs) ** 2 / (runs - 1)
    # A spread that looks small by chance must not buy the degrees of freedom of the deals.
    most = sum(len(part) - 1 for part in parts) or degrees
    half = critical_t(max(min(int(variance**2 / doubt), most), 1)) * math.sqrt(variance)
    return max(float(by_deal.mean() - half), low), min(float(by_deal.mean() + half), high)
