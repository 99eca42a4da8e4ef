"""Who the learner plays, at which tables, and how much of them it is shown."""

from collections.abc import Sequence

import numpy as np

from bhabhi_env import Bot, Rules
from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.arena import LEARNER, Arena
from bhabhi_env._bots.scripted import ScriptedBot
from bhabhi_env._game.random_rules import random_rules
from bhabhi_env._kernels import scripts
from bhabhi_env._kernels.state import NO_DISCARDS, NO_HISTORY, NO_KNOWN, NO_VOIDS
from bhabhi_training._run.config import Config, LeagueConfig

_TABLES_AT_ONCE = 48
_VARIED_WEIGHTS = (
    *("lead_rank", "follow_rank", "throw_rank", "lead_short", "throw_short"),
    *("lead_risk", "follow_risk", "duck", "lead_void", "grudge"),
)


def new_round(
    config: Config,
    games: int,
    snapshot: Bot | None,
    rival: Bot | None,
    rng: np.random.Generator,
) -> Arena:
    """Dealt games, seated as the config's league says. The learner holds seat(s) in each."""
    league = config.league
    tables = [config.rules] * games
    if config.variety.tables:
        others = [random_rules(rng, first_release=True) for _ in range(_TABLES_AT_ONCE)]
        for row in np.flatnonzero(rng.random(games) < config.variety.tables):
            tables[row] = others[rng.integers(_TABLES_AT_ONCE)]
    bots: list[Bot] = [ScriptedBot(name, 0) for name in league.script_names]
    odds = [league.scripts / max(len(bots), 1)] * len(bots)
    for bot, share in ((snapshot, league.snapshots), (rival, league.rivals)):
        if bot is not None:
            bots.append(bot)
            odds.append(share)
    arena = Arena(tables, bots, int(rng.integers(2**63)), skip_forced=True)
    arena.start(arena.rows, _seating(league, tables, odds, rng))
    if league.varied:
        _vary(arena.styles, league.varied, rng)
    return arena


def missing_parts(games: int, share: float, rng: np.random.Generator) -> Array:
    """For each game, the parts that the learner's views leave out. A snapshot has no history."""
    missing = np.full(games, NO_HISTORY, np.int64)
    for part, chance in ((NO_DISCARDS, 0.45), (NO_KNOWN, 0.7), (NO_VOIDS, 0.25)):
        missing |= part * (rng.random(games) < chance)
    return np.asarray(missing * (rng.random(games) < share))


def _seating(
    league: LeagueConfig, tables: Sequence[Rules], odds: list[float], rng: np.random.Generator
) -> Array:
    players = np.array([rules.players for rules in tables])
    games, seats = len(tables), players.max()
    chances = np.array([*odds, max(1 - sum(odds), 0)])

    def draw(shape: tuple[int, int]) -> Array:
        drawn = rng.choice(len(chances), shape, p=chances / chances.sum())
        return np.where(drawn == len(odds), LEARNER, drawn)

    alike = draw((games, 1))
    mixed = (rng.random((games, 1)) < league.mixed) & (alike != LEARNER)
    seating = np.where(mixed, draw((games, seats)), alike)
    seating[np.arange(games), rng.integers(players)] = LEARNER
    return seating


def _vary(styles: Array, share: float, rng: np.random.Generator) -> None:
    """Give a share of the scripted seats weights and a rate of mistakes of their own."""
    chosen = (styles["kind"] >= scripts.RANDOM) & (rng.random((len(styles), 1)) < share)
    count = int(chosen.sum())
    for name in _VARIED_WEIGHTS:
        weights = styles[name][chosen] * rng.lognormal(0, 0.6, count)
        if name.endswith("_rank"):
            weights += rng.normal(0, 0.4, count)
        elif name != "grudge":
            weights += rng.exponential(0.6, count) * (rng.random(count) < 0.25)
        styles[name][chosen] = weights
    styles["take"][chosen] *= rng.uniform(0, 2, count)
    styles["rival"][chosen] = rng.integers(11, size=count)
    styles["mistakes"][chosen] = rng.uniform(0, 0.3, count) * (rng.random(count) < 0.5)
