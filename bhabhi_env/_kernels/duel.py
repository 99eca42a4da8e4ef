"""Who wins a duel, with both hands open: a depth-first proof over whole tricks.

A duel has no cycles. A tochoo leaves the lead where it is and shrinks the follower's hand, and a
clean trick takes two cards out of play, of which a draw brings back at most one. So any chain of
winning moves ends in a win. `max_moves` can still cut a duel short, and is part of the position
wherever it is in reach.

The search keeps its own stack, since Numba cannot cache recursive kernels safely.
"""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import (
    DECK,
    SUIT,
    add,
    count,
    highest,
    lowest,
    mix,
    remove,
    size,
    suit_cards,
)
from bhabhi_env._kernels.engine import moves_of
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.public import next_seat
from bhabhi_env._kernels.state import Record

# How a trick or a search ends, for the leader.
UNKNOWN, LOST, WON, GOES_ON, DRAWS = range(-1, 4)
NO_MOVE = 52
PROOFS = 1 << 18
ODDS = 1 << 16
DEPTH = 512  # tricks; a longer line is `UNKNOWN`

MEMORY = np.dtype(
    [
        ("nodes", "i8"),  # how many more positions may be searched
        ("salt", "u8"),  # entries stored under another salt are not found
        ("proofs", "u8", (PROOFS,)),  # a key, with the result in its lowest bit
        ("odds_keys", "u8", (ODDS,)),
        ("odds", "f8", (ODDS,)),
    ],
    align=True,
)

# A position between tricks, and how far its search has come.
FRAME = np.dtype(
    [
        ("leader", "i8", (2,)),
        ("follower", "i8", (2,)),
        ("left", "i8"),  # moves until the game is stopped
        ("key", "u8"),
        ("leads", "i8"),  # still to try
        ("replies", "i8"),  # still to try against `lead`
        ("allowed", "i8"),  # the follower may play only these
        ("lead", "i8"),
        ("reply", "i8"),
        ("best", "f8"),
        ("worst", "f8"),
        ("lower_seat", "?"),  # the leader's, which wins a tie in a stopped game
        ("lucky", "?"),  # in a proof, reaching a draw counts as a win for the leader
        ("waived", "?"),
        ("swapped", "?"),  # the trick just tried passed the lead
    ],
    align=True,
)


@kernel
def set_up(game: Record, moves: int, frame: Record) -> bool:
    """Describe a duel in which the seat to move picks among `moves`. True if that seat leads."""
    public = game.public
    leads = public.played == 0
    leader = int(public.to_move if leads else public.trick_seats[0])
    follower = next_seat(public, leader)
    for copy in range(2):
        frame.leader[copy] = game.hands[leader, copy]
        frame.follower[copy] = game.hands[follower, copy]
    add(frame.leader, public.trick[0])
    frame.left = public.rules.max_moves - public.moves + public.played
    frame.lower_seat = leader < follower
    frame.waived = public.opening and public.rules.waived
    frame.leads = moves if leads else public.trick[0]
    frame.allowed = DECK if leads else moves
    return bool(leads)


@kernel
def winning_move(game: Record, moves: int, lucky: bool, memory: Record, frames: Array) -> int:
    """One of `moves` that wins by force; or `NO_MOVE`; or `UNKNOWN`.

    Reaching a draw counts as a win for the seat to move if `lucky`, and otherwise as a loss.
    """
    root = frames[0]
    leads = set_up(game, moves, root)
    root.lucky = lucky == leads
    result = prove(game.public.rules, memory, frames, False)
    if result == UNKNOWN:
        return UNKNOWN
    if (result == WON) != leads:
        return NO_MOVE
    return int(root.lead if leads else root.reply)


@kernel
def prospect(game: Record, seat: int, memory: Record, frames: Array) -> int:
    """`WON` or `LOST` for `seat` if that is certain, `DRAWS` if a draw decides, or `UNKNOWN`."""
    mine = game.public.to_move == seat
    for lucky in (False, True):
        move = winning_move(game, moves_of(game), lucky, memory, frames)
        if move == UNKNOWN:
            return UNKNOWN
        if (move == NO_MOVE) == lucky or game.public.rules.escapes:
            return WON if (move != NO_MOVE) == mine else LOST
    return DRAWS


@inner_kernel
def distinct_moves(game: Record, frame: Record) -> int:
    """The legal moves, with one of each set that gives the same renumbered position."""
    moves = moves_of(game)
    if set_up(game, moves, frame):
        return distinct_leads(frame, moves)
    next_lead(frame, True)
    return int(frame.replies)


@kernel
def prove(rules: Record, memory: Record, frames: Array, whole: bool) -> int:
    """`WON`, `LOST` or `UNKNOWN` for `frames[0]`, which is `whole` unless its moves are limited."""
    if whole:
        result = _enter(rules, memory, frames[0])
        if result != UNKNOWN:
            return result
    else:
        frames[0].leads = distinct_leads(frames[0], frames[0].leads)
    depth, result = 0, LOST  # `result` is that of the last trick tried at `depth`
    while True:
        frame = frames[depth]
        if not (frame.replies if result == WON else frame.leads):
            if depth or whole:
                stored = (frame.key ^ memory.salt) & ~np.uint64(1) | np.uint64(result)
                memory.proofs[frame.key & np.uint64(PROOFS - 1)] = stored
            if depth == 0:
                return result
            depth -= 1
            result ^= frames[depth].swapped
            continue
        if result == LOST:
            next_lead(frame, True)
        memory.nodes -= 1
        if memory.nodes < 0 or depth + 1 >= len(frames):
            return UNKNOWN
        next_reply(frame)
        child = frames[depth + 1]
        result = settle(rules, frame, child)
        if result == DRAWS:
            result = WON if frame.lucky else LOST
        elif result == GOES_ON:
            result = _enter(rules, memory, child)
            if result == UNKNOWN:
                depth, result = depth + 1, LOST
            else:
                result ^= frame.swapped


@inner_kernel
def settle(rules: Record, frame: Record, child: Record) -> int:
    """Play `lead` and `reply`. Unless that decides the duel, `child` is what follows."""
    if frame.left == 1:
        return _stopped(frame)
    follows = frame.lead // 13 == frame.reply // 13
    frame.swapped = follows and frame.reply > frame.lead
    child.left = frame.left - 2
    child.lower_seat = frame.lower_seat != frame.swapped
    child.lucky = frame.lucky != frame.swapped
    child.waived, child.allowed = False, DECK
    led = child.follower if frame.swapped else child.leader
    replied = child.leader if frame.swapped else child.follower
    for copy in range(2):
        led[copy], replied[copy] = frame.leader[copy], frame.follower[copy]
    remove(replied, 1 << frame.reply)
    if follows or frame.waived:
        remove(led, 1 << frame.lead)
    elif rules.shootout and count(led, DECK) == 1:
        return LOST
    else:
        add(led, 1 << frame.reply)
    if not child.follower[0]:
        return int(LOST ^ frame.swapped)
    if not child.leader[0] and rules.escapes:
        return int(WON ^ frame.swapped)
    if child.left == 0:
        return int(_stopped(child) ^ frame.swapped)
    return GOES_ON if child.leader[0] else DRAWS


@inner_kernel
def _stopped(frame: Record) -> int:
    margin = count(frame.follower, DECK) - count(frame.leader, DECK)
    return WON if margin + frame.lower_seat > 0 else LOST


@inner_kernel
def _enter(rules: Record, memory: Record, frame: Record) -> int:
    """What is known of a position. If nothing is, get it ready to search."""
    cards = count(frame.leader, DECK) + count(frame.follower, DECK)
    key = context(rules, frame, cards * cards // 2, frame.lucky and not rules.escapes)
    key += shape(frame)
    stored = memory.proofs[key & np.uint64(PROOFS - 1)]
    if (stored ^ key ^ memory.salt) <= np.uint64(1):
        return WON if stored & np.uint64(1) else LOST
    frame.key, frame.leads = key, distinct_leads(frame, frame.leader[0])
    return UNKNOWN


@inner_kernel
def context(rules: Record, frame: Record, longest: int, flag: bool) -> np.uint64:
    """A hash of all but the hands, for a duel that lasts at most `longest` moves."""
    clock = 2 * frame.left + frame.lower_seat if frame.left <= longest else 0
    options = 8 * clock + 4 * rules.escapes + 2 * rules.shootout + flag
    options |= (13 - rules.ranks) << 32 | rules.draws_all << 36
    return np.uint64(mix(np.uint64(options | 1 << 60)))


@inner_kernel
def shape(frame: Record) -> np.uint64:
    """A hash of the hands that ignores the order of the suits and the gaps between ranks."""
    total = np.uint64(0)
    for suit in range(4):
        total += mix(np.uint64(_pattern(frame, suit)))
    return total


@inner_kernel
def _pattern(frame: Record, suit: int) -> int:
    """Who holds each card of a suit that is in play, from the lowest up: renumbered ranks."""
    shift = 13 * suit
    mine, theirs = frame.leader[0] >> shift & SUIT, frame.follower[0] >> shift & SUIT
    twice = (frame.leader[1] | frame.follower[1]) >> shift
    live, pattern = mine | theirs, 0
    while live:
        rank = lowest(live)
        live &= live - 1
        pattern = 8 * pattern + (mine >> rank & 1) + 2 * (theirs >> rank & 1)
        pattern += 4 * (twice >> rank & 1)
    return int(pattern)


@inner_kernel
def _distinct(frame: Record, cards: int) -> int:
    """The highest of each run of `cards` that no other card in play divides.

    Discarding any card of a run leaves the same renumbered position. Throwing one does not.
    """
    live = frame.leader[0] | frame.follower[0]
    doubled = frame.leader[1] | frame.follower[1] | frame.leader[0] & frame.follower[0]
    single = left = cards & ~doubled
    while left:
        card = lowest(left)
        left &= left - 1
        above = live & suit_cards(card // 13) & -(2 << card)
        if above & -above & single:
            cards ^= 1 << card
    return cards


@inner_kernel
def distinct_leads(frame: Record, leads: int) -> int:
    return _distinct(frame, one_void_lead(frame, leads))


@inner_kernel
def one_void_lead(frame: Record, leads: int) -> int:
    """`leads` with just one of those that cannot be followed, which all come straight back."""
    if frame.waived:  # they are discarded
        return leads
    void = 0
    for suit in range(4):
        if not frame.follower[0] & suit_cards(suit):
            void |= leads & suit_cards(suit)
    return leads & ~void | void & -void


@inner_kernel
def next_lead(frame: Record, merge: bool) -> None:
    """Take the most promising of `leads`, and list the replies to it."""
    best, left = -1000, frame.leads
    while left:
        card = lowest(left)
        left &= left - 1
        whole = suit_cards(card // 13)
        mine, theirs = frame.leader[0] & whole, frame.follower[0] & whole
        below = (1 << card) - 1
        if not theirs:
            score = -999
        elif not theirs & below:
            score = 100 + size(mine & below)
        else:
            score = size(mine & below) - size(theirs & below)
        if score > best:
            best, frame.lead = score, card
    frame.leads ^= 1 << frame.lead
    following = frame.follower[0] & suit_cards(frame.lead // 13)
    frame.replies = (following if following else frame.follower[0]) & frame.allowed
    if following and merge:
        frame.replies = _distinct(frame, frame.replies)


@inner_kernel
def next_reply(frame: Record) -> None:
    """Take the most promising of `replies`."""
    if frame.replies & suit_cards(frame.lead // 13):
        ducks = frame.replies & (2 << frame.lead) - 1
        frame.reply = highest(ducks if ducks else frame.replies)
    else:
        best, left = -1000, frame.replies
        while left:
            card = lowest(left)
            left &= left - 1
            whole = suit_cards(card // 13)
            below = whole & (1 << card) - 1
            score = 4 * size(frame.leader[0] & below) + size(frame.follower[0] & below)
            if score > best:
                best, frame.reply = score, card
    frame.replies ^= 1 << frame.reply
