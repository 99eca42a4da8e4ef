"""The chance of winning a duel in which a last card draws.

What a draw brings depends on the real ranks, so the exact search renumbers nothing. The *rough*
search, which reaches far larger duels, lets the first position that it meets stand for all that
are the same once renumbered. In both, the proofs of `duel` cut off every position that one side
wins before any draw.
"""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import DECK, count, lowest, mix, size
from bhabhi_env._kernels.duel import (
    DRAWS,
    GOES_ON,
    LOST,
    ODDS,
    UNKNOWN,
    WON,
    context,
    distinct_leads,
    next_lead,
    next_reply,
    one_void_lead,
    prove,
    set_up,
    settle,
    shape,
)
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.public import deck
from bhabhi_env._kernels.state import Record

_OPEN = -2.0  # in place of a chance: the position has to be searched


@kernel
def chance_to_win(game: Record, moves: int, rough: bool, memory: Record, frames: Array) -> float:
    """For the seat to move, with the best of `moves` and best play after it; or `UNKNOWN`."""
    leads = set_up(game, moves, frames[0])
    chance = _search(game.public.rules, rough, memory, frames)
    return chance if leads or chance == UNKNOWN else 1 - chance


@inner_kernel
def _search(rules: Record, rough: bool, memory: Record, frames: Array) -> float:
    """A frame whose leader has no card stands for a draw."""
    _open(frames[0], frames[0].leads, rough)
    depth = 0
    while True:
        frame = frames[depth]
        if memory.nodes < 0 or depth + 2 >= len(frames):
            return UNKNOWN
        memory.nodes -= 1
        child = frames[depth + 1]
        if not _advance(frame, rough):
            chance = frame.best
            if depth == 0:
                return float(chance)
            if frame.leader[0]:
                _store(memory, frame.key, chance)
            depth -= 1
            _report(frames[depth], 1 - chance if frames[depth].swapped else chance)
            continue
        outcome = settle(rules, frame, child) if frame.leader[0] else _draw(frame, child)
        if outcome == DRAWS:
            _open_draw(rules, frame, child)
            depth += 1
        elif outcome == GOES_ON:
            chance = _enter(rules, rough, memory, frames[depth + 1 :])
            if chance == UNKNOWN:
                return UNKNOWN
            if chance == _OPEN:
                depth += 1
            else:
                _report(frame, 1 - chance if frame.swapped else chance)
        else:
            _report(frame, float(outcome))


@inner_kernel
def _open(frame: Record, leads: int, rough: bool) -> None:
    frame.leads = distinct_leads(frame, leads) if rough else one_void_lead(frame, leads)
    frame.best = frame.worst = 0.0
    frame.replies = 0


@inner_kernel
def _advance(frame: Record, rough: bool) -> bool:
    """Move on to the next trick or drawn card that could matter. False if there is none."""
    if not frame.leader[0]:
        return bool(frame.leads)
    if not frame.replies or frame.worst <= frame.best:
        frame.best = max(frame.best, frame.worst)
        if not frame.leads or frame.best >= 1:
            return False
        next_lead(frame, rough)
        frame.worst = 1.0
    next_reply(frame)
    return True


@inner_kernel
def _report(frame: Record, chance: float) -> None:
    if frame.leader[0]:
        frame.worst = min(frame.worst, chance)
    else:
        frame.best += chance * frame.worst * (1 + (frame.replies >> frame.lead & 1))


@inner_kernel
def _open_draw(rules: Record, before: Record, frame: Record) -> None:
    """`leads` and `replies` become the pile to draw from, and `worst` the chance of one card."""
    held = frame if rules.draws_all else before  # the hands that the pile is the rest of
    once = held.leader[0] | held.follower[0]
    twice = held.leader[1] | held.follower[1] | held.leader[0] & held.follower[0]
    frame.leads = deck(rules) & ~(twice if rules.decks == 2 else once)
    frame.replies = deck(rules) & ~once if rules.decks == 2 else 0
    if not frame.leads:  # no earlier discards: the draw is from this trick
        frame.leads = 1 << before.lead | 1 << before.reply
        frame.replies = 1 << before.lead & 1 << before.reply
    cards = size(frame.leads) + size(frame.replies)
    frame.best, frame.worst, frame.swapped = 0.0, 1 / cards, False


@inner_kernel
def _draw(frame: Record, child: Record) -> int:
    frame.lead = lowest(frame.leads)
    frame.leads &= frame.leads - 1
    child.leader[0], child.leader[1] = 1 << frame.lead, 0
    child.follower[0], child.follower[1] = frame.follower[0], frame.follower[1]
    child.left, child.lower_seat = frame.left, frame.lower_seat
    child.waived, child.allowed = False, DECK
    return GOES_ON


@inner_kernel
def _enter(rules: Record, rough: bool, memory: Record, frames: Array) -> float:
    """The chance of the leader of `frames[0]` if it is stored or certain; or else `_OPEN`."""
    frame = frames[0]
    cards = count(frame.leader, DECK) + count(frame.follower, DECK)
    key = context(rules, frame, cards * cards, rules.decks == 2)
    if rough:
        key += shape(frame)
    else:
        for copy in range(2):
            key = mix(mix(key ^ np.uint64(frame.leader[copy])) ^ np.uint64(frame.follower[copy]))
    slot = key & np.uint64(ODDS - 1)
    if memory.odds_keys[slot] == key ^ memory.salt:
        return float(memory.odds[slot])
    for certain in (WON, LOST):
        frame.lucky = certain == LOST
        result = prove(rules, memory, frames, True)
        if result in (certain, UNKNOWN):
            return float(result)
    frame.key = key
    _open(frame, frame.leader[0], rough)
    return _OPEN


@inner_kernel
def _store(memory: Record, key: np.uint64, chance: float) -> None:
    slot = key & np.uint64(ODDS - 1)
    memory.odds_keys[slot], memory.odds[slot] = key ^ memory.salt, chance
