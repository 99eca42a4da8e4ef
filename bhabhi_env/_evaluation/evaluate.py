"""How often one bot loses."""

import contextlib
import os
from dataclasses import dataclass
from typing import Any

from bhabhi_env._base.arrays import Array
from bhabhi_env._evaluation.match import (
    Keep,
    Match,
    Progress,
    Schedule,
    opened,
    opened_opponents,
    progress_bar,
)
from bhabhi_env._evaluation.recording import recorder
from bhabhi_env._evaluation.statistics import Interval, Totals
from bhabhi_env._evaluation.wording import describe_opponents, describe_rules, with_interval
from bhabhi_env._game.rules import Rules, RulesLike
from bhabhi_env._specs.loading import BotLike


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`. Rates are shares of `games`, and intervals are 95%."""

    games: int
    loss_rate: float
    interval: Interval
    chance: float  # the loss rate of a bot that is as good as its opponents
    first_rate: float
    first_interval: Interval
    mean_place: float  # from 1
    place_interval: Interval
    stopped: int  # games that `max_moves` ended
    bot: str
    against: tuple[str, ...]  # clockwise from the bot
    rules: Rules
    seed: int

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`."""
        plain = {key: list(v) if isinstance(v, tuple) else v for key, v in vars(self).items()}
        return plain | {"rules": self.rules.to_dict()}

    def __str__(self) -> str:
        middle = (self.rules.players + 1) / 2
        lost = with_interval(self.loss_rate, self.interval, ".2%")
        first = with_interval(self.first_rate, self.first_interval, ".2%")
        place = with_interval(self.mean_place, self.place_interval, ".3f")
        return (
            f"{self.bot} against {describe_opponents(self.against)}\n"
            f"{describe_rules(self.rules)}; {self.games:,} games, seed {self.seed}\n"
            f"  lost        {lost}; chance is {self.chance:.2%}\n"
            f"  first away  {first}\n"
            f"  mean place  {place}; chance is {middle:g}\n"
            f"  stopped     {self.stopped:,}"
        )


class Tally:
    """What a match has shown so far, in constant memory."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self._players = match.schedule.rules.players
        self.lost, self.first, self.place = (Totals(self._players) for _ in range(3))

    def play(self, deals: range, advanced: Progress, finished: Keep | None = None) -> Array:
        """`Match.play`, with the places counted."""
        places = self.match.play(deals, advanced, finished)
        self.lost.add(places == self._players)
        self.first.add(places == 1)
        self.place.add(places)
        return places

    def result(self) -> Evaluation:
        return Evaluation(
            games=self.lost.games,
            loss_rate=self.lost.mean,
            interval=self.lost.interval(),
            chance=1 / self._players,
            first_rate=self.first.mean,
            first_interval=self.first.interval(),
            mean_place=self.place.mean,
            place_interval=self.place.interval(1, self._players),
            stopped=self.match.stopped,
            bot=self.match.names[0],
            against=tuple(self.match.names[1:]),
            rules=self.match.schedule.rules,
            seed=self.match.schedule.seed,
        )


def evaluate(
    bot: BotLike,
    against: BotLike = "counter",
    rules: RulesLike | None = None,
    games: int = 10_000,
    seed: int | None = 0,
    *,
    record: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Evaluation:
    """Seat one `bot` against copies of `against`, or against a list, clockwise from the bot.

    Each is a spec, a bot, a callable `view -> move`, or an object with `choose` or `choose_batch`.
    Every deal is played from every seat, so `games` is rounded up to a multiple of the players.
    A seed gives the same result every time; `None` picks one, which the result names.

    `record` is a file to write the games to, as JSON Lines. One that exists is replaced only with
    `overwrite`. `progress` allows a bar on standard error, if that is a terminal.
    """
    schedule = Schedule.of(rules, games, seed)
    with contextlib.ExitStack() as stack:
        match = Match(
            opened(bot, stack), opened_opponents(against, schedule.rules, stack), schedule
        )
        keep = None if record is None else stack.enter_context(recorder(match, record, overwrite))
        advanced, tally = progress_bar(schedule.games, progress, stack), Tally(match)
        for deals in schedule.blocks():
            tally.play(deals, advanced, keep)
    return tally.result()
