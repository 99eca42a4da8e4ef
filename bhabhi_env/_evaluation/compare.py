"""Whether one bot, or one way of training, is really better than another."""

import contextlib
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Generic, TypeVar, cast

import numpy as np

from bhabhi_env._base.errors import BhabhiError, spelled, unknown, whole_number
from bhabhi_env._base.text import printable
from bhabhi_env._evaluation.benchmark import score, suite
from bhabhi_env._evaluation.benchmark.score import Score
from bhabhi_env._evaluation.benchmark.text import caveat, deals_played
from bhabhi_env._evaluation.evaluate import Evaluation, MatchTotals
from bhabhi_env._evaluation.match import Match, Schedule, progress_bar
from bhabhi_env._evaluation.opponents import Opponents, opened
from bhabhi_env._evaluation.runs import interval_over_runs, listed_runs, together
from bhabhi_env._evaluation.statistics import PRIOR_DEALS, Interval, Totals, critical_t
from bhabhi_env._evaluation.terms import Terms
from bhabhi_env._evaluation.wording import (
    describe_illegal,
    describe_opponents,
    describe_play,
    describe_table,
    with_interval,
)
from bhabhi_env._game.rules import Rules, RulesLike, as_rules
from bhabhi_env._specs.loading import BotLike

MEASURES = ("loss_rate", "mean_place", "score")
_GAMES = 10_000
POWER = 0.8  # the chance that `more_games` would show a difference of the size seen

Result = TypeVar("Result", bound=Evaluation | Score)


@dataclass(frozen=True)
class Comparison(Generic[Result]):
    """The result of `compare`. A higher score is better; on the other measures, lower is.

    Attributes:
        first: The first bot's `Evaluation`, or its `Score`. If several runs were given, it is their
            mean, and its intervals cover the luck of both the runs and the deals.
        second: The same for the second bot.
        games: The games that each bot played.
        measure: `loss_rate`, `mean_place` or `score`.
        difference: The first bot's figure minus the second's.
        interval: The 95% interval of the difference.
        significant: Whether the interval excludes zero.
        better: `"first"` or `"second"` if the difference is significant, and otherwise `None`.
        more_games: How many more games each bot would have to play for a difference of this size to
            be significant. It is 0 if the difference is significant already. Otherwise it is `None`
            if the bots are exactly level, or if a side has several runs.
        first_runs: The result of each of the first side's runs.
        second_runs: The result of each of the second side's runs.
    """

    first: Result
    second: Result
    games: int
    measure: str
    difference: float
    interval: Interval
    significant: bool
    better: str | None
    more_games: int | None
    first_runs: tuple[Result, ...] = ()
    second_runs: tuple[Result, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`."""
        return vars(self) | {
            "first": self.first.to_dict(),
            "second": self.second.to_dict(),
            "interval": list(self.interval),
            "first_runs": [run.to_dict() for run in self.first_runs],
            "second_runs": [run.to_dict() for run in self.second_runs],
        }

    def __str__(self) -> str:
        form = {"loss_rate": ".2%", "mean_place": ".3f", "score": ".1f"}[self.measure]
        rows = [
            (printable(side.bot), with_interval(*_figure(side, self.measure), form))
            for side in (self.first, self.second)
        ]
        rows.append(("difference", with_interval(self.difference, self.interval, "+" + form)))
        width = max(len(name) for name, _ in rows)
        table = [f"  {name:{width}}  {figures}" for name, figures in rows]
        return "\n".join([*self._heading(), *table, *self._notes(), self._verdict()])

    def _heading(self) -> list[str]:
        first: Evaluation | Score = self.first
        if isinstance(first, Score):
            return [
                f"Score on suite {first.suite}, where higher is better",
                f"{deals_played(first)}; {self.games:,} games each",
            ]
        label = "Loss rate" if self.measure == "loss_rate" else "Mean place"
        opponents = describe_opponents(first.against, first.shuffle)
        return [
            f"{label} against {opponents}, on the same deals",
            f"{describe_table(first.rules, first.view)}; {self.games:,} games each, "
            f"seed {first.seed}",
        ]

    def _notes(self) -> list[str]:
        runs = [_evaluations(run)[0] for run in (*self.first_runs, *self.second_runs)]
        opponents = _evaluations(self.first)[0].against_temperatures.items()
        play = describe_play([*((run.bot, run.temperature) for run in runs), *opponents])
        notes = [f"Networks' moves: {play}."] * bool(play)
        for side in (self.first, self.second):
            results = _evaluations(side)
            if count := sum(result.illegal for result in results):
                illegal = describe_illegal(count, results[0].on_illegal)
                notes.append(f"Illegal answers of {printable(side.bot)}: {illegal}.")
            notes += caveat(side) if isinstance(side, Score) else []
        return notes

    def _verdict(self) -> str:
        if self.better:
            alike = self.first.bot == self.second.bot
            name = f"the {self.better}" if alike else getattr(self, self.better).bot
            return f"The difference is real: {printable(name)} is better.{self._scope()}"
        if self._has_runs():
            return "The difference could be chance, in the runs or in the deals. Add runs first."
        if self.more_games is None:
            return "They are level on these deals. Any real difference lies within the interval."
        if self.measure == "score":
            deals = (self.games + self.more_games) // score.GAMES_A_DEAL
            return (
                "The difference could be chance. To show one of this size would take about "
                f"{deals:,} deals of each scenario."
            )
        return (
            f"The difference could be chance. To show one of this size would take about "
            f"{self.more_games:,} more games each ({self.games + self.more_games:,} in all)."
        )

    def _has_runs(self) -> bool:
        return max(len(self.first_runs), len(self.second_runs)) > 1

    def _scope(self) -> str:
        if self._has_runs() and min(len(self.first_runs), len(self.second_runs)) == 1:
            return " The side with one run is taken as a fixed bot."
        if self._has_runs():
            return " The interval covers both runs and deals."
        if any(_evaluations(side)[0].temperature is None for side in (self.first, self.second)):
            return ""
        return (
            "\nThat holds for these two networks. Two seeds of one config can differ too: to "
            "compare ways of training, give several runs a side."
        )


def _evaluations(result: Evaluation | Score) -> list[Evaluation]:
    return list(result.scenarios.values()) if isinstance(result, Score) else [result]


def _figure(result: Evaluation | Score, measure: str) -> tuple[float, Interval]:
    if isinstance(result, Score):
        return cast(tuple[float, Interval], (result.value, result.interval))  # it played them all
    if measure == "loss_rate":
        return result.loss_rate, result.interval
    return result.mean_place, result.place_interval


def compare(
    first: BotLike,
    second: BotLike,
    against: BotLike = "counter",
    rules: RulesLike | None = None,
    games: int = _GAMES,
    seed: int | None = 0,
    *,
    measure: str = "loss_rate",
    shuffle: bool = False,
    view: str = "full",
    on_illegal: str = "raise",
    deals: int = suite.DEALS,
    progress: bool = True,
) -> Comparison[Any]:
    """Evaluate two bots on the same deals, seats and opponents, and test the difference.

    Args:
        first: Anything that `evaluate` takes as a bot. To compare methods of training, give a list
            of runs that differ only in their seed. The interval then covers the luck of training
            too.
        second: The bot or the runs to compare it with. The two lists need not be equally long.
        against: As in `evaluate`.
        rules: As in `evaluate`.
        games: The number of games for each bot.
        seed: As in `evaluate`.
        measure: `loss_rate`, `mean_place`, or the benchmark's `score`. The benchmark has its own
            opponents, rules, deals and views, so it takes no argument that sets those.
        shuffle: As in `evaluate`.
        view: As in `evaluate`.
        on_illegal: As in `evaluate`.
        deals: As in `score`, and only for that measure.
        progress: As in `evaluate`.

    Examples:
        >>> compare("counter", "random", games=400).better
        'first'
    """
    if measure not in MEASURES:
        raise BhabhiError(unknown("measure", measure, MEASURES))
    specs, terms = (listed_runs(first), listed_runs(second)), Terms(view, on_illegal)
    if measure == "score":
        table = (against, as_rules(rules), games, seed, shuffle, view)
        if table != ("counter", Rules(), _GAMES, 0, False, "full"):
            raise BhabhiError(
                "the score has its own opponents, rules, deals and views, so none can be chosen. "
                f"For more games or fewer, set {spelled('--deals', 'deals=')}"
            )
        return _by_score(specs, whole_number("deals", deals, 1), on_illegal, progress)
    if deals != suite.DEALS:
        option = spelled("--games", "games=")
        raise BhabhiError(f"deals is for the measure 'score'. For {measure}, set {option}")
    schedule = Schedule.of(rules, games, seed)
    players = schedule.rules.players
    with contextlib.ExitStack() as stack:
        bots = [opened(spec, stack) for side in specs for spec in side]
        opponents = Opponents.open(against, schedule.rules, shuffle, stack)
        tallies = [MatchTotals(Match(bot, opponents, schedule, terms)) for bot in bots]
        advanced = progress_bar(len(bots) * schedule.games, progress, stack)
        every_place = np.array([tally.play_all(advanced) for tally in tallies])
    split, results = len(specs[0]), tuple(tally.result() for tally in tallies)
    places = np.split(every_place, [split])  # by side: (runs, deals, seats)
    scores = [1 * (side == players) if measure == "loss_rate" else side for side in places]
    span = 1 if measure == "loss_rate" else players - 1
    if len(bots) == 2:
        gaps = Totals(players)
        gaps.add(scores[0][0] - scores[1][0])
        difference, (interval, more_games) = gaps.mean, paired_test(gaps, span)
    else:
        parts = [scores[0].mean(axis=2), -scores[1].mean(axis=2)]
        difference = float(scores[0].mean() - scores[1].mean())
        interval = interval_over_runs(parts, (span / players) ** 2, -span, span)
        more_games = None if interval[0] <= 0 <= interval[1] else 0
    significant = more_games == 0
    return Comparison(
        first=together(results[:split], places[0]),
        second=together(results[split:], places[1]),
        games=schedule.games,
        measure=measure,
        difference=difference,
        interval=interval,
        significant=significant,
        better=("first" if difference < 0 else "second") if significant else None,
        more_games=more_games,
        first_runs=results[:split],
        second_runs=results[split:],
    )


def _by_score(
    specs: tuple[list[BotLike], list[BotLike]], deals: int, on_illegal: str, progress: bool
) -> Comparison[Score]:
    games, results = deals * score.GAMES_A_DEAL, []
    with contextlib.ExitStack() as stack:
        sides = [[opened(spec, stack) for spec in side] for side in specs]
        advanced = progress_bar(sum(map(len, sides)) * games, progress, stack)
        for bots in sides:
            results.append(result := score.score_of_runs(bots, deals, on_illegal, advanced))
            if result.failed:
                raise BhabhiError(
                    f"{result.bot} has no score, since it cannot play {', '.join(result.failed)}: "
                    f"{next(iter(result.failed.values()))}"
                )
    first, second = results
    parts = [score.points_by_deal(first.scenarios), -score.points_by_deal(second.scenarios)]
    difference, span = float(parts[0].mean() + parts[1].mean()), score.BEST - score.WORST
    interval = interval_over_runs(parts, score.PRIOR, -span, span)
    significant = not interval[0] <= 0 <= interval[1]
    more_games = 0 if significant else None
    if difference and not (significant or first.runs or second.runs):
        half = (interval[1] - interval[0]) / 2
        needed = _deals_needed(deals, half, critical_t(deals - 1 + PRIOR_DEALS), difference)
        more_games = (needed - deals) * score.GAMES_A_DEAL
    return Comparison(
        first=first,
        second=second,
        games=games,
        measure="score",
        difference=difference,
        interval=interval,
        significant=significant,
        better=("first" if difference > 0 else "second") if significant else None,
        more_games=more_games,
        first_runs=first.runs or (first,),
        second_runs=second.runs or (second,),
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
    needed = _deals_needed(gaps.deals, half, critical, gaps.mean)
    return interval, (needed - gaps.deals) * gaps.seats


def _deals_needed(deals: int, half: float, critical: float, difference: float) -> int:
    """The deals that would show `difference`, if so many `deals` left it uncertain by `half`."""
    error = half / critical  # the standard error
    return math.ceil(deals * (error * (critical + NormalDist().inv_cdf(POWER)) / difference) ** 2)
