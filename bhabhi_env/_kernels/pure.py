"""The game as pure functions, for JAX: each reads one array of `STATE`s and writes another.

JAX holds a state as plain numbers, which a user's program can change. Kernels check no index, so a
state carries a checksum, and only one that these kernels made is ever played.
"""

from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import MOVES, mix
from bhabhi_env._kernels.encoder import encode
from bhabhi_env._kernels.engine import AT_RANDOM, deal, look, play
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.many import is_legal
from bhabhi_env._kernels.public import pay
from bhabhi_env._kernels.state import GAME, NOBODY, Record

# `seat` is the seat to move or, once the game is over, the one that moved last.
STATE = np.dtype([("game", GAME), ("seat", "i8"), ("checksum", "u8")], align=True)
WORDS = STATE.itemsize // 8
FORFEIT = -1.0  # the reward for an illegal action


@kernel
def start(
    keys: Array,
    states: Array,
    words: Array,
    seats: Array,
    observations: Array,
    masks: Array,
    blank: Array,
    scratch: Array,
) -> None:
    """Deal a game for each row of `keys`. `words` is the memory of `states`, as uint64.

    `blank[0]` is a state that holds only the rules, and a checksum to start from.
    """
    for row in range(len(states)):
        state = states[row]
        state.game = blank[0].game
        for word in keys[row]:
            state.game.rng[0] = mix(state.game.rng[0] ^ np.uint64(word))
        deal(state.game)
        state.seat = seats[row] = state.game.public.to_move
        state.checksum = _checksum(words[row], blank[0])
        _observe(state, state.seat, scratch[0], observations[row], masks[row])


@kernel
def step(
    before: Array,
    were_over: Array,
    actions: Array,
    states: Array,
    words: Array,
    seats: Array,
    observations: Array,
    masks: Array,
    rewards: Array,
    over: Array,
    deals_again: bool,
    blank: Array,
    scratch: Array,
) -> None:
    """Make a move in each game that is not over."""
    for row in range(len(states)):
        states[row] = before[row]
        state = states[row]
        for seat in range(rewards.shape[1]):
            rewards[row, seat] = 0
        over[row] = were_over[row] or state.game.public.to_move == NOBODY or _is_padding(state)
        if not over[row]:
            over[row] = _move(state.game, np.int64(actions[row]), rewards[row])
            if over[row] and deals_again:
                deal(state.game)
            if state.game.public.to_move != NOBODY:
                state.seat = state.game.public.to_move
    # In a pass of its own: a copy of a game that has just moved would wait for those writes.
    for row in range(len(states)):
        state = states[row]
        if not _is_padding(state):
            state.checksum = _checksum(words[row], blank[0])
        seats[row] = state.seat
        _observe(state, state.seat, scratch[0], observations[row], masks[row])
        for move in range(MOVES if over[row] and (_is_padding(state) or not deals_again) else 0):
            masks[row, move] = 1


@kernel
def observe(states: Array, seats: Array, observations: Array, mask: Array, scratch: Array) -> None:
    for row in range(len(states)):
        _observe(states[row], np.int64(seats[row]), scratch[0], observations[row], mask)


@kernel
def are_sound(words: Array, blank: Array) -> bool:
    """Whether each state is one of ours, or all zeros: JAX programs pad their arrays with those."""
    for row in range(len(words)):
        if words[row, WORDS - 1] != _checksum(words[row], blank[0]):
            for word in words[row]:
                if word:
                    return False
    return True


@inner_kernel
def _is_padding(state: Record) -> bool:
    return bool(state.game.public.rules.players == 0)


@inner_kernel
def _move(game: Record, move: Any, rewards: Array) -> bool:
    """True if it ends the game, as an illegal one does with a loss for its maker."""
    if not is_legal(game, move):
        for seat in range(len(rewards)):
            rewards[seat] = FORFEIT if seat == game.public.to_move else 1 / (len(rewards) - 1)
        return True
    play(game, move, AT_RANDOM)
    if game.public.to_move == NOBODY:
        pay(game.public, rewards)
    return bool(game.public.to_move == NOBODY)


@inner_kernel
def _checksum(words: Array, blank: Record) -> np.uint64:
    """Of all words but the last. Each counts by its place, so that a shuffle is noticed too."""
    total = blank.checksum
    for index in range(WORDS - 1):
        total += (words[index] ^ words[index] >> np.uint64(32)) * np.uint64(2 * index + 1)
    return np.uint64(mix(total))


@inner_kernel
def _observe(state: Record, seat: Any, sight: Record, observation: Array, mask: Array) -> None:
    look(state.game, seat, sight)
    encode(sight, observation, mask)
