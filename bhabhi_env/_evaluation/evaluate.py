"""How often one bot loses."""

import contextlib
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, spelled
from bhabhi_env._base.text import printable
from bhabhi_env._bots.base import Bot
from bhabhi_env._evaluation.match import Keep, Match, Progress, Schedule, progress_bar
from bhabhi_env._evaluation.opponents import Opponents, opened, spec_key
from bhabhi_env._evaluation.recording import recorder
from bhabhi_env._evaluation.statistics import Interval, Totals
from bhabhi_env._evaluation.terms import Terms
from bhabhi_env._evaluation.wording import (
    describe_illegal,
    describe_opponents,
    describe_play,
    describe_table,
    with_interval,
)
from bhabhi_env._game.rules import Rules, RulesLike
from bhabhi_env._specs.loading import BotLike
from bhabhi_env._specs.pools import as_pool


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`. Rates are shares of `games`, and intervals are 95%.

    Attributes:
        games: The games played.
        loss_rate: The share of games in which the bot came last.
        interval: The interval of `loss_rate`.
        chance: The loss rate of a bot that is as good as its opponents.
        first_rate: The share of games in which it got away first.
        first_interval: The interval of `first_rate`.
        mean_place: Its mean finishing place, where 1 is first.
        place_interval: The interval of `mean_place`.
        stopped: The number of games that `max_moves` ended.
        bot: The bot's name.
        against: The name of each other seat's bot or pool, clockwise from the bot.
        rules: The `Rules` of the games.
        seed: The seed of the deals.
        shuffle: Whether the opponents sat in a fresh order in each deal.
        temperature: The temperature at which the bot drew its moves. It is 0 if a network played
            its likeliest move, and `None` for a bot that searches or has no network.
        against_temperatures: The same, by name, for each opponent that has one.
        view: What the bot was shown.
        on_illegal: What was done when the bot's answer was not a legal move.
        illegal: How many such answers the bot gave.
    """

    games: int
    loss_rate: float
    interval: Interval
    chance: float
    first_rate: float
    first_interval: Interval
    mean_place: float
    place_interval: Interval
    stopped: int
    bot: str
    against: tuple[str, ...]
    rules: Rules
    seed: int
    shuffle: bool = False
    temperature: float | None = None
    against_temperatures: dict[str, float] = field(default_factory=dict, hash=False)
    view: str = "full"
    on_illegal: str = "raise"
    illegal: int = 0
    _losses: bytes = field(default=b"", repr=False)  # a byte for each deal of each run
    _runs: int = field(default=1, repr=False)

    @property
    def per_deal(self) -> Array:
        """int64, `(deals,)`: the games that the bot lost of each deal, in the seed's order."""
        return np.asarray(self._per_run_and_deal().sum(0, np.int64))

    def _per_run_and_deal(self) -> Array:
        return np.frombuffer(self._losses, np.uint8).reshape(self._runs, -1)

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`."""
        plain = {key: list(v) if isinstance(v, tuple) else v for key, v in vars(self).items()}
        del plain["_losses"], plain["_runs"]
        return plain | {"rules": self.rules.to_dict()}

    def __str__(self) -> str:
        middle = (self.rules.players + 1) / 2
        lost = with_interval(self.loss_rate, self.interval, ".2%")
        first = with_interval(self.first_rate, self.first_interval, ".2%")
        place = with_interval(self.mean_place, self.place_interval, ".3f")
        play = describe_play([(self.bot, self.temperature), *self.against_temperatures.items()])
        illegal = describe_illegal(self.illegal, self.on_illegal)
        lines = [
            f"{printable(self.bot)} against {describe_opponents(self.against, self.shuffle)}",
            f"{describe_table(self.rules, self.view)}; {self.games:,} games, seed {self.seed}",
            f"  lost        {lost}; chance is {self.chance:.2%}",
            f"  first away  {first}",
            f"  mean place  {place}; chance is {middle:g}",
            f"  stopped     {self.stopped:,}",
            illegal and f"  illegal     {illegal}",
            play and f"  moves       {play}",
        ]
        return "\n".join(filter(None, lines))


class MatchTotals:
    """What a match has shown so far."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self._players = match.schedule.rules.players
        self.lost, self.first, self.place = (Totals(self._players) for _ in range(3))
        self._losses = bytearray()

    def play(self, deals: range, advanced: Progress, finished: Keep | None = None) -> Array:
        """`Match.play`, with the places counted."""
        places = self.match.play(deals, advanced, finished)
        self.lost.add(places == self._players)
        self._losses += (places == self._players).sum(axis=1, dtype=np.uint8).tobytes()
        self.first.add(places == 1)
        self.place.add(places)
        return places

    def play_all(self, advanced: Progress) -> Array:
        """`play` the whole schedule."""
        blocks = self.match.schedule.blocks()
        return np.concatenate([self.play(deals, advanced).astype(np.int8) for deals in blocks])

    def result(self) -> Evaluation:
        bot, opponents = self.match.bot, self.match.opponents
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
            bot=bot.name,
            against=opponents.names,
            rules=self.match.schedule.rules,
            seed=self.match.schedule.seed,
            shuffle=opponents.shuffle,
            temperature=bot._traits.temperature,
            against_temperatures={
                one.name: one._traits.temperature
                for one in opponents.bots
                if one._traits.temperature is not None
            },
            view=self.match.terms.view,
            on_illegal=self.match.terms.on_illegal,
            illegal=self.match.illegal,
            _losses=bytes(self._losses),
        )


def evaluate(
    bot: BotLike,
    against: BotLike = "counter",
    rules: RulesLike | None = None,
    games: int = 10_000,
    seed: int | None = 0,
    *,
    shuffle: bool = False,
    view: str = "full",
    on_illegal: str = "raise",
    record: str | os.PathLike[str] | None = None,
    only_lost: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Evaluation:
    """How often one bot loses. Each deal is played once with the bot in each seat.

    Args:
        bot: A spec, a bot, a callable from a view to a move, or an object with `choose` or
            `choose_batch`.
        against: The bot for all the other seats. It may also be a pool, `{bot: weight}`, from which
            each seat's bot is drawn for each deal. A list gives a bot or a pool for each seat,
            clockwise from the measured bot.
        rules: A `Rules`, a preset's name or a dict. The default is `getaway`.
        games: The number of games, which is rounded up to a multiple of the number of players.
        seed: The same seed gives the same result. With `None` a seed is picked at random, and the
            result records it.
        shuffle: Seat a list of opponents in a fresh order for each deal.
        view: What the bot is shown, as an app might send it: `full`; `snapshot`, with no history;
            `discards`, which also lacks the known cards and the voids; or `bare`, which lacks the
            discards too. Its opponents always see all that they may.
        on_illegal: What to do when the bot's answer is not a legal move: `raise` a `BotError`, play
            a `random` legal card for it, or `lose` that game.
        record: A file to write the games to, as JSON Lines. If the bot plays copies of itself and
            uses no chance, each game then has a deal of its own, so that no two are the same.
        only_lost: Record only the games that the bot lost.
        overwrite: Allow `record` to replace a file.
        progress: Allow a bar on standard error, if that is a terminal.

    Examples:
        >>> evaluate("counter", against="counter", games=100).loss_rate
        0.25
    """
    schedule, terms = Schedule.of(rules, games, seed), Terms(view, on_illegal)
    if only_lost and record is None:
        raise BhabhiError(
            f"{spelled('--only-lost', 'only_lost')} chooses the games to record, so name a file "
            f"with {spelled('--record', 'record=')}"
        )
    with contextlib.ExitStack() as stack:
        measured = opened(bot, stack)
        opponents = Opponents.open(against, schedule.rules, shuffle, stack)
        repeats = view == "full" and _plays_one_game_a_deal(bot, against, measured)
        match = Match(measured, opponents, schedule, terms, repeats and record is not None)
        keep = None
        if record is not None:
            keep = stack.enter_context(recorder(match, record, overwrite, only_lost))
        advanced, tally = progress_bar(schedule.games, progress, stack), MatchTotals(match)
        for deals in schedule.blocks():
            tally.play(deals, advanced, keep)
    return tally.result()


def _plays_one_game_a_deal(bot: BotLike, against: BotLike, loaded: Bot) -> bool:
    """Whether every seat holds the same bot, and that bot is not known to use chance."""
    entries = against if isinstance(against, list | tuple) else [against]
    specs = [bot, *(spec for entry in entries for spec, _ in as_pool(entry))]
    paths = (os.fspath(spec) if isinstance(spec, os.PathLike) else spec for spec in specs)
    return len({spec_key(spec) for spec in paths}) == 1 and not loaded._traits.uses_chance
