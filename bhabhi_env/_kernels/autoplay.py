"""Playing the scripted seats of many games without returning to Python."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.engine import look
from bhabhi_env._kernels.jit import kernel
from bhabhi_env._kernels.many import forced_move, play_logged
from bhabhi_env._kernels.scripts import ASK, ASK_UNLESS_FORCED, choose
from bhabhi_env._kernels.state import NOBODY, Record

LEARNER = -1  # in `seating`: the caller plays this seat
IDLE = -2  # in `waiting`: the game is over, or set aside


@kernel
def run_scripts(
    games: Array,
    history: Array,
    picked_up: Array,
    styles: Array,
    seating: Array,
    scratch: Array,
    waiting: Array,
) -> None:
    """Play on in each game that is not `IDLE`, then note in `waiting` whom it waits for."""
    for row in range(len(games)):
        if waiting[row] != IDLE:
            seat = run_row(games[row], history[row], picked_up[row], styles[row], scratch[0])
            waiting[row] = IDLE if seat == NOBODY else seating[row, seat]


@kernel
def run_row(game: Record, history: Array, picked_up: Array, styles: Array, sight: Record) -> int:
    """Play on in one game. Gives the seat that Python must play, or `NOBODY` at the end."""
    while game.public.to_move != NOBODY:
        seat = int(game.public.to_move)
        style = styles[seat]
        move = -1 if style.kind == ASK else forced_move(game)
        if move < 0:
            if style.kind <= ASK_UNLESS_FORCED:
                return seat
            look(game, seat, sight)
            move = choose(sight, style, game.bot_rng)
        play_logged(game, move, history, picked_up)
    return NOBODY
