"""One number for a bot: how it does on the suite."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, whole_number
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.kinds import network_of
from bhabhi_env._evaluation.benchmark import exposure, suite
from bhabhi_env._evaluation.benchmark.text import as_text
from bhabhi_env._evaluation.evaluate import Evaluation, MatchTotals
from bhabhi_env._evaluation.match import Progress, progress_bar
from bhabhi_env._evaluation.opponents import opened
from bhabhi_env._evaluation.runs import interval_over_runs, listed_runs, name_of_runs, together
from bhabhi_env._evaluation.statistics import Interval
from bhabhi_env._evaluation.terms import Terms
from bhabhi_env._specs.loading import BotLike

GAMES_A_DEAL = sum(scenario.rules.players for scenario in suite.SCENARIOS.values())
BEST, WORST = 100.0, 100 - 100 * GAMES_A_DEAL / len(suite.SCENARIOS)
# The variance that one deal of every scenario is presumed to have: that of one loss a deal.
PRIOR = 100**2 / len(suite.SCENARIOS)


@dataclass(frozen=True)
class Score:
    """The result of `score`.

    Attributes:
        value: The percentage of its fair share of losses that the bot avoids, averaged over the
            scenarios. 100 never loses, 0 loses as often as its opponents do, and below 0 is worse.
            `None` if the bot could not play some scenario.
        interval: The 95% interval of the score, which covers the luck of the deals and of any runs.
            It is `None` when `value` is.
        suite: The suite's name, `"v1"`.
        scenarios: The `Evaluation` of each scenario that was played, by name.
        bot: The bot's name.
        deals: The number of deals in each scenario. Each is played once from every seat.
        failed: For each scenario that the bot could not play, the reason.
        trained_against: The suite's held-out opponents that the bot trained against, started from
            or is itself, as far as its checkpoint tells. If there are any, the score overstates its
            strength.
        runs: Each run's own score, if several were given.
    """

    value: float | None
    interval: Interval | None
    suite: str
    scenarios: dict[str, Evaluation] = field(hash=False)
    bot: str
    deals: int
    failed: dict[str, str] = field(default_factory=dict, hash=False)
    trained_against: tuple[str, ...] = ()
    runs: tuple["Score", ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`."""
        return vars(self) | {
            "interval": self.interval and list(self.interval),
            "scenarios": {name: result.to_dict() for name, result in self.scenarios.items()},
            "trained_against": list(self.trained_against),
            "runs": [run.to_dict() for run in self.runs],
        }

    def __str__(self) -> str:
        return as_text(self)


def score(
    bot: BotLike, deals: int = suite.DEALS, *, on_illegal: str = "raise", progress: bool = True
) -> Score:
    """A bot's score on the benchmark: twelve fixed scenarios, with fixed deals.

    Args:
        bot: Anything that `evaluate` takes as a bot. To score a method of training, give a list of
            runs that differ only in their seed. The interval then covers the luck of training too.
        deals: How many of each scenario's deals to play. Fewer take less time, but give a wider
            interval.
        on_illegal: As in `evaluate`.
        progress: As in `evaluate`.

    Examples:
        >>> score("lowest", deals=2).value < 0
        True
    """
    deals, terms = whole_number("deals", deals, 1), Terms(on_illegal=on_illegal)
    with contextlib.ExitStack() as stack:
        bots = [opened(spec, stack) for spec in listed_runs(bot)]
        advanced = progress_bar(len(bots) * deals * GAMES_A_DEAL, progress, stack)
        return score_of_runs(bots, deals, terms.on_illegal, advanced)


def score_of_runs(bots: Sequence[Bot], deals: int, on_illegal: str, advanced: Progress) -> Score:
    played: dict[str, tuple[Evaluation, ...]] = {}
    combined, failed = {}, {}
    for name, scenario in suite.SCENARIOS.items():
        tallies = [MatchTotals(scenario.match(bot, deals, on_illegal)) for bot in bots]
        try:
            places = np.array([tally.play_all(advanced) for tally in tallies], np.int8)
        except BhabhiError as error:
            failed[name] = str(error)
            continue
        played[name] = tuple(tally.result() for tally in tallies)
        combined[name] = together(played[name], places)
    runs = tuple(
        _summed([bot], {name: each[index] for name, each in played.items()}, deals, failed)
        for index, bot in enumerate(bots)
    )
    return runs[0] if len(runs) == 1 else _summed(bots, combined, deals, failed, runs)


def points_by_deal(scenarios: dict[str, Evaluation]) -> Array:
    """`(runs, deals)`: the score on the first deal of every scenario, on the second, and so on.

    A bot plays a deal from every seat, so its fair share is one loss a deal at any table.
    """
    losses = np.array([result._per_run_and_deal() for result in scenarios.values()])
    return np.asarray(100 * (1 - losses.mean(axis=0)))


def _summed(
    bots: Sequence[Bot],
    scenarios: dict[str, Evaluation],
    deals: int,
    failed: dict[str, str],
    runs: tuple[Score, ...] = (),
) -> Score:
    value = interval = None
    if not failed:
        points = points_by_deal(scenarios)
        value, interval = float(points.mean()), interval_over_runs([points], PRIOR, WORST, BEST)
    names = [bot.name for bot in bots]
    met = exposure.held_out_among(names)
    for network in filter(None, map(network_of, bots)):
        met |= exposure.met_by(network.notes)
    name = name_of_runs(names)
    return Score(
        value, interval, suite.VERSION, scenarios, name, deals, failed, tuple(sorted(met)), runs
    )
