"""Playing sampled deals forward, with pauses for the network to move.

A rollout is a `GAME`, a `STATE`, and a row of `values` that gets the reward that the searching
seat, the *viewer*, expects at each of its next few decisions. Rollouts of many positions run side
by side, and none depends on the others. A script, like the network, is shown only the sight of the
seat to move. The moves go into a row of `logs` as far as that reaches, which is not at all for a
network that reads no history.
"""

import math

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import mix, size
from bhabhi_env._kernels.duel import LOST, WON, prospect
from bhabhi_env._kernels.engine import AT_RANDOM, look, play
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.many import forced_move
from bhabhi_env._kernels.output_cache import LIKELIEST
from bhabhi_env._kernels.public import next_seat, reward
from bhabhi_env._kernels.scripts import ASK, choose
from bhabhi_env._kernels.state import NO_DISCARDS, SEATS, Record

DUEL_NODES = 300  # for a duel that a rollout reaches: about the cost of a few network moves
HOPE = 0.002  # an estimate stays so far from the worst reward and the best, which are for results

STATE = np.dtype(
    [
        ("viewer", "i8"),
        ("filled", "i8"),  # values so far
        ("styles", "i1", (SEATS,)),  # for each seat, an index into the styles that `run` is given
    ],
    align=True,
)


@kernel
def start(
    deals: Array,
    picks: Array,
    seeds: Array,
    styles: Array,
    moves: Array,
    games: Array,
    logs: Array,
    states: Array,
) -> None:
    """Make each of `moves` in each deal picked. The moves share a pick's luck and styles."""
    for row in range(len(games)):
        pick = row // len(moves)
        games[row] = deals[picks[pick]]
        game, state = games[row], states[row]
        game.rng[0], game.bot_rng[0] = seeds[pick], mix(seeds[pick])
        state.viewer, state.filled = game.public.to_move, 0
        for seat in range(styles.shape[1]):
            state.styles[seat] = styles[pick, seat]
        _play(game, moves[row % len(moves)], logs[row])


@kernel
def run(
    games: Array,
    logs: Array,
    states: Array,
    values: Array,
    styles: Array,
    sight: Record,
    memory: Record,
    frames: Array,
    waiting: Array,
) -> int:
    """Play on until each rollout ends or needs the network. Lists and counts those that do."""
    found = 0
    for row in range(len(games)):
        game, state = games[row], states[row]
        while state.filled < values.shape[1]:
            place = _place_of(game, state, styles, memory, frames)
            if place >= 0:
                for column in range(state.filled, values.shape[1]):
                    values[row, column] = reward(game.public, place)
                state.filled = values.shape[1]
            elif forced_move(game) >= 0:
                _play(game, forced_move(game), logs[row])
            elif styles[state.styles[game.public.to_move]].kind != ASK:
                look(game, game.public.to_move, sight)
                style = styles[state.styles[sight.seat]]
                _play(game, choose(sight, style, game.bot_rng), logs[row])
            else:
                waiting[found] = row
                found += 1
                break
    return found


@inner_kernel
def _play(game: Record, move: int, log: Array) -> None:
    if game.public.moves < len(log):
        log[game.public.moves, 0], log[game.public.moves, 1] = game.public.to_move, move
    play(game, move, AT_RANDOM)


@inner_kernel
def _place_of(game: Record, state: Record, styles: Array, memory: Record, frames: Array) -> int:
    """The viewer's place from 0, if it has one or a duel assures it of one; or else -1.

    A script cannot be counted on to win a duel that it should.
    """
    public, viewer = game.public, state.viewer
    for place in range(public.placed):
        if public.places[place] == viewer:
            return place
    if size(public.in_game) == 2 and not public.played and not public.missing & NO_DISCARDS:
        memory.nodes = DUEL_NODES
        memory.salt += np.uint64(2)  # so that no other rollout's proofs decide how far it gets
        result = prospect(game, viewer, memory, frames)
        scripted = styles[state.styles[next_seat(public, viewer)]].kind != ASK
        if result == WON or (result == LOST and not scripted):
            return int(public.placed + (result == LOST))
    return -1


@kernel
def resume(
    games: Array,
    logs: Array,
    states: Array,
    values: Array,
    rows: Array,
    answers: Array,
    numbers: Array,
) -> None:
    """Make the network's moves in `rows`, whose answers have these `numbers`.

    The viewer makes its likeliest move, and notes what it expects. The other seats draw theirs
    from the policy, since real opponents will not play just as the network does.
    """
    for index in range(len(rows)):
        row, answer = rows[index], answers[numbers[index]]
        game, state, move = games[row], states[row], int(answer.moves[0])
        if game.public.to_move == state.viewer:
            best = reward(game.public, game.public.placed)
            values[row, state.filled] = min(max(answer.value, HOPE - 1), best - HOPE)
            state.filled += 1
        else:
            move = _drawn(answer, game)
        _play(game, move, logs[row])


@inner_kernel
def _drawn(answer: Record, game: Record) -> int:
    """A move drawn from the policy, by the Gumbel trick.

    A seat's noise for a card is the same in all rollouts of one pick, so that they differ by the
    viewer's move and not by luck.
    """
    best, highest = int(answer.moves[0]), -math.inf
    for rank in range(LIKELIEST):
        move = int(answer.moves[rank])
        bits = mix(game.bot_rng[0] + np.uint64(64 * game.public.to_move + move))
        chance = (float(bits >> np.uint64(12)) + 0.5) / (1 << 52)
        score = -answer.gaps[rank] - math.log(-math.log(chance))
        if score > highest:
            best, highest = move, score
    return best
