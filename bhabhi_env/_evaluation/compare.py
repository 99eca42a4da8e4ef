"""Whether one bot is really better than another."""

import contextlib
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

from bhabhi_env._base.errors import BhabhiError, unknown
from bhabhi_env._evaluation.evaluate import Evaluation, Tally
from bhabhi_env._evaluation.match import Match, Schedule, opened, opened_opponents, progress_bar
from bhabhi_env._evaluation.statistics import Interval, Totals, critical_t
from bhabhi_env._evaluation.wording import describe_opponents, describe_rules, with_interval
from bhabhi_env._game.rules import RulesLike
from bhabhi_env._specs.loading import BotLike

MEASURES = ("loss_rate", "mean_place")
POWER = 0.8  # the chance that `more_games` would show a difference of the size seen


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`. On both measures, lower is better."""

    first: Evaluation
    second: Evaluation
    games: int  # for each bot
    measure: str
    difference: float  # first minus second
    interval: Interval  # 95%
    significant: bool  # whether the interval excludes zero
    better: str | None  # "first" or "second", if the difference is significant
    more_games: int | None  # for each bot: 0 if significant, None if there is no difference at all

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`."""
        nested = {"first": self.first.to_dict(), "second": self.second.to_dict()}
        return vars(self) | nested | {"interval": list(self.interval)}

    def __str__(self) -> str:
        by_losses = self.measure == "loss_rate"
        label, form = ("Loss rate", ".2%") if by_losses else ("Mean place", ".3f")
        rows = [
            (result.bot, with_interval(result.loss_rate, result.interval, form))
            if by_losses
            else (result.bot, with_interval(result.mean_place, result.place_interval, form))
            for result in (self.first, self.second)
        ]
        rows.append(("difference", with_interval(self.difference, self.interval, "+" + form)))
        width = max(len(name) for name, _ in rows)
        lines = [
            f"{label} against {describe_opponents(self.first.against)}, on the same deals",
            f"{describe_rules(self.first.rules)}; {self.games:,} games each, "
            f"seed {self.first.seed}",
            *(f"  {name:{width}}  {figures}" for name, figures in rows),
            self._verdict(),
        ]
        return "\n".join(lines)

    def _verdict(self) -> str:
        if self.better:
            alike = self.first.bot == self.second.bot
            name = f"the {self.better}" if alike else getattr(self, self.better).bot
            return f"The difference is real: {name} is better."
        if self.more_games is None:
            return "They are level on these deals. Any real difference lies within the interval."
        return (
            f"The difference could be chance. To show one of this size would take about "
            f"{self.more_games:,} more games each ({self.games + self.more_games:,} in all)."
        )


def compare(
    first: BotLike,
    second: BotLike,
    against: BotLike = "counter",
    rules: RulesLike | None = None,
    games: int = 10_000,
    seed: int | None = 0,
    *,
    measure: str = "loss_rate",
    progress: bool = True,
) -> Comparison:
    """Evaluate two bots on the same deals, seats and opponents, and test the difference.

    Each plays `games` games, exactly as in `evaluate`. `measure` is `loss_rate` or `mean_place`.
    """
    if measure not in MEASURES:
        raise BhabhiError(unknown("measure", measure, MEASURES))
    schedule = Schedule.of(rules, games, seed)
    players = schedule.rules.players
    gaps = Totals(players)
    with contextlib.ExitStack() as stack:
        bots = opened(first, stack), opened(second, stack)
        opponents = opened_opponents(against, schedule.rules, stack)
        tallies = [Tally(Match(bot, opponents, schedule)) for bot in bots]
        advanced = progress_bar(2 * schedule.games, progress, stack)
        for deals in schedule.blocks():
            places = [tally.play(deals, advanced) for tally in tallies]
            scores = [
                1 * (found == players) if measure == "loss_rate" else found for found in places
            ]
            gaps.add(scores[0] - scores[1])
    interval, more_games = paired_test(gaps, 1 if measure == "loss_rate" else players - 1)
    significant = more_games == 0
    return Comparison(
        first=tallies[0].result(),
        second=tallies[1].result(),
        games=schedule.games,
        measure=measure,
        difference=gaps.mean,
        interval=interval,
        significant=significant,
        better=("first" if gaps.mean < 0 else "second") if significant else None,
        more_games=more_games,
    )


def paired_test(gaps: Totals, span: int) -> tuple[Interval, int | None]:
    """The t interval of differences of at most `span` a game, and the games still needed."""
    variance = gaps.variance(prior=span**2)  # as if one game of a deal differed fully
    critical = critical_t(gaps.degrees)
    half = critical * math.sqrt(variance)
    interval = max(gaps.mean - half, -span), min(gaps.mean + half, span)
    if abs(gaps.mean) > half:
        return interval, 0
    if gaps.total == 0:
        return interval, None
    deals = gaps.deals * variance * ((critical + NormalDist().inv_cdf(POWER)) / gaps.mean) ** 2
    return interval, (math.ceil(deals) - gaps.deals) * gaps.seats
