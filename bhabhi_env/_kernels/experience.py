"""What the trainer takes from games: observations, labels for the belief head, advantages."""

import math

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import MOVES, lowest, size
from bhabhi_env._kernels.encoder import encode, forget
from bhabhi_env._kernels.engine import look
from bhabhi_env._kernels.features import group_of
from bhabhi_env._kernels.jit import kernel
from bhabhi_env._kernels.public import next_seat, reward
from bhabhi_env._kernels.state import SEATS


@kernel
def observe(
    games: Array,
    rows: Array,
    missing: Array,
    scratch: Array,
    observations: Array,
    masks: Array,
    holders: Array,
    players: Array,
) -> None:
    """Encode these games for their seats to move, leaving out each game's `missing` parts.

    `holders`, filled with -1, gets the group of opponents that holds each unseen card. That is a
    label, never an input. `players` gets a number for each seat of each game.
    """
    sight = scratch[0]
    for index in range(len(rows)):
        game = games[rows[index]]
        seat = int(game.public.to_move)
        players[index] = rows[index] * SEATS + seat
        look(game, seat, sight)
        if missing[rows[index]]:
            forget(sight, missing[rows[index]])
        encode(sight, observations[index], masks[index])
        opponents = size(game.public.in_game) - 1
        for position in range(opponents):
            seat = next_seat(game.public, seat)
            hand, known = game.hands[seat], sight.public.known[seat]
            hidden = hand[0] & ~known[0] | hand[1] & ~known[1]
            while hidden:
                card = lowest(hidden)
                hidden &= hidden - 1
                # Of two hidden copies, label the nearer or the farther one by turns.
                if holders[index, card] < 0 or (game.public.moves + card) & 1:
                    holders[index, card] = group_of(position, opponents)


@kernel
def sample(logits: Array, masks: Array, dice: Array, actions: Array, log_probs: Array) -> None:
    """Draw a legal move for each row, by the softmax of its logits and a uniform number."""
    for row in range(len(logits)):
        best, total = -math.inf, 0.0
        for move in range(MOVES):
            if masks[row, move]:
                best = max(best, logits[row, move])
        for move in range(MOVES):
            if masks[row, move]:
                total += math.exp(logits[row, move] - best)
        left = dice[row] * total
        for move in range(MOVES):
            if masks[row, move] and left >= 0:
                actions[row] = move
                left -= math.exp(logits[row, move] - best)
        log_probs[row] = logits[row, actions[row]] - best - math.log(total)


@kernel
def final_rewards(games: Array, rewards: Array) -> None:
    """The reward of every seat that has its place, by `players` number."""
    for row in range(len(games)):
        public = games[row].public
        for place in range(public.placed):
            rewards[row * SEATS + public.places[place]] = reward(public, place)


@kernel
def estimate_advantages(
    players: Array, values: Array, later: Array, carried: Array, decay: float, advantages: Array
) -> None:
    """Generalised advantage estimation along each seat's own decisions, without discount.

    `later` starts as each seat's final reward, or NaN if its game was cut short. Its last
    decision then only lends its value to the one before, and gets NaN itself.
    """
    for index in range(len(players) - 1, -1, -1):
        player = players[index]
        advantage = later[player] - values[index] + decay * carried[player]
        advantages[index] = advantage
        carried[player] = advantage if advantage == advantage else 0.0
        later[player] = values[index]
