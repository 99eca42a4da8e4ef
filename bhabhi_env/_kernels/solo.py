"""Kernels for games in which a learner holds one seat, `seats[row]`, and bots hold the others."""

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.autoplay import IDLE, LEARNER
from bhabhi_env._kernels.bits import MOVES, below, uniform
from bhabhi_env._kernels.encoder import encode
from bhabhi_env._kernels.engine import look
from bhabhi_env._kernels.jit import kernel
from bhabhi_env._kernels.many import is_legal, play_logged, redeal
from bhabhi_env._kernels.public import reward
from bhabhi_env._kernels.state import NOBODY

FORFEIT = -1.0  # the reward for an illegal action


@kernel
def start(
    games: Array,
    history: Array,
    picked_up: Array,
    styles: Array,
    seating: Array,
    waiting: Array,
    seats: Array,
    illegal: Array,
    dealt: Array,
    due: Array,
    wanted_seat: int,
    odds: Array,
    bot_styles: Array,
) -> None:
    """Deal each game that is `due`, and seat the learner (at random for `NOBODY`) and its bots.

    `odds[k]` holds each bot's cumulative chance of sitting `k + 1` seats after the learner.
    `bot_styles` has a style for each bot, and then the learner's.
    """
    players = seating.shape[1]
    for row in range(len(games)):
        if not due[row]:
            continue
        game = games[row]
        redeal(game, history[row])
        seat = below(game.bot_rng, players) if wanted_seat == NOBODY else wanted_seat
        seats[row], waiting[row], illegal[row] = seat, LEARNER, False
        for step in range(players):
            bot = LEARNER
            if step:
                bot, chance = 0, uniform(game.bot_rng)
                while odds[step - 1, bot] <= chance:
                    bot += 1
            other = (seat + step) % players
            seating[row, other] = bot
            styles[row, other] = bot_styles[bot]
            picked_up[row, other] = 0
            dealt[row, other, 0], dealt[row, other, 1] = game.hands[other, 0], game.hands[other, 1]


@kernel
def first_illegal(games: Array, waiting: Array, actions: Array) -> int:
    """The first game in progress whose action is no move at all, or else is illegal, or -1."""
    first = -1
    for row in range(len(games)):
        if waiting[row] == LEARNER and not is_legal(games[row], actions[row]):
            if not 0 <= actions[row] < MOVES:
                return row
            first = row if first < 0 else first
    return first


@kernel
def play(
    games: Array, history: Array, picked_up: Array, waiting: Array, illegal: Array, actions: Array
) -> None:
    """Make the learner's move in each game in progress. An illegal one ends that game."""
    for row in range(len(games)):
        if waiting[row] != LEARNER:
            continue
        picked_up[row, games[row].public.to_move] = 0
        if is_legal(games[row], actions[row]):
            play_logged(games[row], actions[row], history[row], picked_up[row])
        else:
            waiting[row], illegal[row] = IDLE, True


@kernel
def report(
    games: Array,
    tallies: Array,
    waiting: Array,
    seats: Array,
    illegal: Array,
    scratch: Array,
    observations: Array,
    masks: Array,
    rewards: Array,
    done: Array,
    picked_up: Array,
    places: Array,
    stopped: Array,
) -> None:
    """Describe each game as its learner sees it."""
    for row in range(len(games)):
        public, seat = games[row].public, seats[row]
        look(games[row], seat, scratch[0])
        encode(scratch[0], observations[row], masks[row])
        done[row], stopped[row] = waiting[row] == IDLE, public.stopped
        picked_up[row], places[row], rewards[row] = tallies[row, seat], 0, 0.0
        if illegal[row]:
            places[row], rewards[row] = public.rules.players, FORFEIT
            for move in range(MOVES):
                masks[row, move] = 0
        elif done[row]:
            for place in range(public.placed):
                if public.places[place] == seat:
                    places[row], rewards[row] = place + 1, reward(public, place)
