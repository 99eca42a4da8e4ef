"""Playing the scripted seats of many games without returning to Python."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.engine import look
from bhabhi_env._kernels.jit import kernel
from bhabhi_env._kernels.many import forced_move, play_logged
from bhabhi_env._kernels.scripts import ASK, ASK_UNLESS_FORCED, choose
from bhabhi_env._kernels.state import NOBODY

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
        game = games[row]
        while waiting[row] != IDLE:
            seat = game.public.to_move
            if seat == NOBODY:
                waiting[row] = IDLE
                break
            style = styles[row, seat]
            move = -1 if style.kind == ASK else forced_move(game)
            if move < 0:
                if style.kind <= ASK_UNLESS_FORCED:
                    waiting[row] = seating[row, seat]
                    break
                look(game, seat, scratch[0])
                move = choose(scratch[0], style, game.bot_rng)
            play_logged(game, move, history[row], picked_up[row])
