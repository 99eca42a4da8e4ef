"""Seeded positions from every preset and table size, for test vectors and cross-checks."""

import itertools
import random
from collections.abc import Iterator

from bhabhi_env._bots.scripted import ScriptedBot
from bhabhi_env._game.game import Game
from bhabhi_env._game.rules import MAX_PLAYERS, PRESETS, Rules

TABLES = tuple(itertools.product(PRESETS, range(2, MAX_PLAYERS + 1)))
_PLAYERS = ("random", "tips", "counter", "taker")
_PER_GAME = 8  # positions taken from one game, at most


def sample_games(count: int, seed: int = 0) -> Iterator[Game]:
    """`count` dealt games, each paused before a move. They take `TABLES` in turn.

    Some also hide counts or the ace, have two decks at a small table, or end by a move limit.
    """
    rng = random.Random(seed)
    share = min(-(-count // len(TABLES)), _PER_GAME)
    sources = [_positions_at(preset, players, share, rng) for preset, players in TABLES]
    return map(next, itertools.islice(itertools.cycle(sources), count))


def _positions_at(preset: str, players: int, share: int, rng: random.Random) -> Iterator[Game]:
    while True:
        rules = Rules.preset(
            preset,
            players=players,
            decks=2 if rng.random() < 0.15 else None,
            max_moves=rng.randrange(40, 120) if rng.random() < 0.1 else None,
            show_counts=rng.random() > 0.15,
            hide_ace=rng.random() < 0.15,
        )
        start = Game(rules, rng.getrandbits(64))
        bots = [ScriptedBot(rng.choice(_PLAYERS), rng.getrandbits(64)) for _ in range(players)]
        game, moves = start.copy(), []
        while (seat := game.to_move) is not None:
            moves.append(bots[seat].choose(game.view(seat)))
            game.play(moves[-1])
        chosen = set(rng.sample(range(len(moves)), min(share, len(moves))))
        for index, move in enumerate(moves[: max(chosen) + 1]):
            if index in chosen:
                yield start.copy()
            start.play(move)
