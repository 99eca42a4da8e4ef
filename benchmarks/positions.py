"""Seeded positions from every preset and table size, for checking one runtime against another."""

from collections.abc import Iterator

from bhabhi_env import Game, View
from bhabhi_env._bots.positions import sample_games


def games(count: int, seed: int = 0) -> Iterator[Game]:
    """`count` games, each paused at a move. Any 44 in a row cover every preset and table size."""
    return sample_games(count, seed)


def views(count: int, seed: int = 0) -> Iterator[View]:
    """The view of the seat to move in each of `games(count, seed)`."""
    return (game.view(game.to_move) for game in games(count, seed))
