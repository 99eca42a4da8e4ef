"""The steps of a beam search for a line of a duel in which the opponent goes wrong."""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import lowest, mix
from bhabhi_env._kernels.duel import DRAWS, LOST, UNKNOWN, WON, distinct_moves, prospect
from bhabhi_env._kernels.engine import AT_RANDOM, moves_of, play
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.many import forced_move
from bhabhi_env._kernels.state import NOBODY, Record

NODES = 5_000  # for judging one position

# What is noted of each game in the beam.
LINE = np.dtype(
    [
        ("first", "i8"),  # the viewer's move that began it
        ("prospect", "i8"),  # the viewer's
        ("hope", "f8"),  # minus the reward that the opponent last expected
        ("key", "u8"),
        ("asks", "?"),  # the opponent has a choice to make
    ],
    align=True,
)


@kernel
def branch(
    games: Array,
    lines: Array,
    rows: Array,
    viewer: int,
    first_moves: int,
    frame: Record,
    new_games: Array,
    new_lines: Array,
) -> int:
    """Try each of the viewer's moves in `rows`, or `first_moves` if any. Counts the new lines."""
    found = 0
    for row in rows:
        game = games[row]
        if not _goes_on(game):
            continue
        ours = game.public.to_move == viewer
        moves = first_moves if first_moves else distinct_moves(game, frame) if ours else 1
        while moves and found < len(new_games):
            move = lowest(moves)
            moves &= moves - 1
            new_games[found], new_lines[found] = game, lines[row]
            child, line = new_games[found], new_lines[found]
            if first_moves:
                line.first = move
            if ours:
                play(child, move, AT_RANDOM)
            while _goes_on(child) and forced_move(child) >= 0:
                play(child, forced_move(child), AT_RANDOM)
            if _goes_on(child):
                line.key, line.asks = _key(child), child.public.to_move != viewer
                found += 1
    return found


@kernel
def answer(
    games: Array, lines: Array, rows: Array, moves: Array, memory: Record, frames: Array
) -> None:
    """Make the opponent's moves in `rows`, and note where that leaves the viewer."""
    for index in range(len(rows)):
        game, line = games[rows[index]], lines[rows[index]]
        seat = game.public.to_move
        memory.nodes = NODES
        result = _prospect_after(game, moves[index], seat, memory, frames)
        if result != UNKNOWN:
            line.prospect = DRAWS if result == DRAWS else WON if result == LOST else LOST


@inner_kernel
def _prospect_after(game: Record, move: int, seat: int, memory: Record, frames: Array) -> int:
    play(game, move, AT_RANDOM)
    public = game.public
    if public.to_move == NOBODY:
        return LOST if public.places[public.placed - 1] == seat else WON
    return DRAWS if public.drawn >= 0 else prospect(game, seat, memory, frames)


@inner_kernel
def _goes_on(game: Record) -> bool:
    """A line ends with the game, or at a draw, since nobody can plan on one."""
    return bool(moves_of(game) != 0 and game.public.drawn < 0)


@inner_kernel
def _key(game: Record) -> np.uint64:
    key = mix(np.uint64(game.public.trick[0] | int(game.public.to_move) << 52))
    for seat in range(game.public.rules.players):
        key = mix(mix(key ^ np.uint64(game.hands[seat, 0])) ^ np.uint64(game.hands[seat, 1]))
    return np.uint64(key)
