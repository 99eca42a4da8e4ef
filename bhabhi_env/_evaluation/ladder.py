"""Everyone against everyone."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._evaluation import charts
from bhabhi_env._evaluation.evaluate import Evaluation, MatchTotals
from bhabhi_env._evaluation.match import Match, Schedule, progress_bar
from bhabhi_env._evaluation.opponents import opened
from bhabhi_env._evaluation.ratings import CrossTable
from bhabhi_env._evaluation.statistics import Interval
from bhabhi_env._game.rules import Rules, RulesLike
from bhabhi_env._specs.loading import BotLike


class Rating(NamedTuple):
    """One bot's strength in a `Ladder`.

    Attributes:
        rating: On Elo's scale, where the ladder's mean is 0.
        interval: Its 95% interval.
    """

    rating: float
    interval: Interval


@dataclass(frozen=True)
class Ladder:
    """The result of `ladder`.

    Attributes:
        ratings: Each bot's rating and its 95% interval, by name, with the best bot first.
        table: For each pair `(bot, opponent)`, the `Evaluation` of the first against copies of the
            second.
        misfit: The widest gap between a loss rate and what the ratings predict.
        games: The games played for each entry of `table`.
        rules: The `Rules` of the games.
        seed: The seed of the deals.
    """

    ratings: Mapping[str, Rating]
    table: Mapping[tuple[str, str], Evaluation]
    misfit: float
    games: int
    rules: Rules
    seed: int

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`. `table[bot][opponent]` is an evaluation."""
        ratings = [
            {"bot": name, "rating": rating, "interval": list(interval)}
            for name, (rating, interval) in self.ratings.items()
        ]
        table = {
            bot: {other: self.table[bot, other].to_dict() for other in self.ratings if other != bot}
            for bot in self.ratings
        }
        return vars(self) | {"ratings": ratings, "table": table, "rules": self.rules.to_dict()}

    def plot(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Draw the ratings and the cross table. Needs the `plot` extra.

        Args:
            path: A `.png`, `.svg` or `.pdf` file.
            overwrite: Allow it to replace a file.
        """
        charts.save_plot(self, path, overwrite)

    def __str__(self) -> str:
        return charts.as_text(self)


def ladder(
    bots: Iterable[BotLike] | Mapping[str, BotLike],
    rules: RulesLike | None = None,
    games: int = 10_000,
    seed: int | None = 0,
    *,
    progress: bool = True,
) -> Ladder:
    """Evaluate each bot against copies of each other one, on the same deals, and rate them.

    Args:
        bots: A list of anything that `evaluate` takes as a bot. To choose the names that are shown,
            give a dict from names to bots.
        rules: As in `evaluate`.
        games: The number of games that each bot plays against each other one.
        seed: As in `evaluate`.
        progress: As in `evaluate`.

    Examples:
        >>> list(ladder(["random", "counter"], games=100).ratings)
        ['counter', 'random']
    """
    schedule = Schedule.of(rules, games, seed)
    players = schedule.rules.players
    if isinstance(bots, str) or not isinstance(bots, Iterable):
        bots = [bots]
    specs = list(bots.values() if isinstance(bots, Mapping) else bots)
    if len(specs) < 2:
        raise BhabhiError(f"a ladder needs at least two bots, and this one has {len(specs)}")
    pairs = list(itertools.permutations(range(len(specs)), 2))
    cross = CrossTable(pairs, players)
    with contextlib.ExitStack() as stack:
        loaded = [opened(spec, stack) for spec in specs]
        names = _distinct(bots if isinstance(bots, Mapping) else (bot.name for bot in loaded))
        tallies = [
            MatchTotals(Match(loaded[i], [loaded[j]] * (players - 1), schedule)) for i, j in pairs
        ]
        advanced = progress_bar(len(pairs) * schedule.games, progress, stack)
        for deals in schedule.blocks():
            losses = [(tally.play(deals, advanced) == players).sum(axis=1) for tally in tallies]
            cross.add(np.stack(losses, axis=1))
    fit, results = cross.fit(), [tally.result() for tally in tallies]
    ratings = {
        name: Rating(rating, (rating - margin, rating + margin))
        for name, rating, margin in zip(
            names, fit.ratings.tolist(), fit.margins.tolist(), strict=True
        )
    }
    return Ladder(
        ratings=dict(sorted(ratings.items(), key=lambda entry: -entry[1].rating)),
        table={(names[i], names[j]): result for (i, j), result in zip(pairs, results, strict=True)},
        misfit=float(np.abs(fit.expected - [result.loss_rate for result in results]).max()),
        games=schedule.games,
        rules=schedule.rules,
        seed=schedule.seed,
    )


def _distinct(names: Iterable[object]) -> list[str]:
    """The names, with a number after each repeat."""
    found: list[str] = []
    for name in map(str, names):
        labels = itertools.chain([name], (f"{name} ({copy})" for copy in itertools.count(2)))
        found.append(next(label for label in labels if label not in found))
    return found
