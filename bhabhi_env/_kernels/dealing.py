"""Deals that fit a sight.

Each unseen card goes to a *holder*: a seat, or the discards that a snapshot did not list. One
fitting deal is found as a matching, and a Metropolis chain walks on from it, so that a deal comes
up in proportion to the product of its cards' weights and none is ever rejected.
"""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import (
    ACE_OF_SPADES,
    DECK,
    add,
    add_pile,
    below,
    count,
    random_bits,
    uniform,
)
from bhabhi_env._kernels.jit import allocating_kernel, inner_kernel, kernel
from bhabhi_env._kernels.state import HIDDEN, NO_DISCARDS, NOBODY, SEATS, Record

UNLISTED = SEATS  # the holder of discards that the sight does not list
HOLDERS = SEATS + 1
STEPS = 8  # of the chain between two deals, for each unseen card
WARM_UP = 10  # deals' worth of steps before the first

PUZZLE = np.dtype(
    [
        ("unseen", "i8"),
        ("ace_seat", "i8"),  # gets an unseen ace of spades that is not among `cards`; or NOBODY
        ("cards", "i8", (104,)),
        ("holder", "i8", (104,)),  # of each of `cards`, or -1
        ("held", "i8", (HOLDERS,)),
        ("least", "i8", (HOLDERS,)),
        ("most", "i8", (HOLDERS,)),
        ("voids", "i8", (HOLDERS,)),
    ],
    align=True,
)


@allocating_kernel
def fit(sight: Record, puzzle: Record) -> bool:
    """Fill a zeroed `puzzle` with one deal that fits. False if there is none."""
    if not _list_unseen(sight, puzzle) or not _set_limits(sight, puzzle):
        return False
    for limits in (puzzle.least, puzzle.most):  # a path never takes a holder below what it has
        for index in range(puzzle.unseen):
            if puzzle.holder[index] < 0:
                _place(puzzle, index, limits)
    return bool(puzzle.held.sum() == puzzle.unseen and (puzzle.held >= puzzle.least).all())


@inner_kernel
def _list_unseen(sight: Record, puzzle: Record) -> bool:
    public = sight.public
    puzzle.ace_seat = NOBODY
    for card in range(52):
        copies = public.rules.decks - count(sight.hand, 1 << card)
        copies -= count(public.trick, 1 << card) + count(public.discards, 1 << card)
        for seat in range(public.rules.players):
            if seat != sight.seat:
                copies -= count(public.known[seat], 1 << card)
        if copies < 0:
            return False
        if card == ACE_OF_SPADES and copies and _has_openers_ace(sight, public.ace_seat - 1):
            puzzle.ace_seat, copies = public.ace_seat - 1, copies - 1
        for _ in range(copies):
            puzzle.cards[puzzle.unseen], puzzle.holder[puzzle.unseen] = card, -1
            puzzle.unseen += 1
    return True


@inner_kernel
def _has_openers_ace(sight: Record, seat: int) -> bool:
    """Whether it is hidden there. A request may come from an app in which another seat opens."""
    public = sight.public
    if seat == NOBODY or seat == sight.seat or public.voids[seat] & 1:
        return False
    return bool(public.counts[seat] != count(public.known[seat], DECK))


@inner_kernel
def _set_limits(sight: Record, puzzle: Record) -> bool:
    public = sight.public
    waiting, told = public.in_game, True  # a seat that has played may have no card left
    for position in range(public.played):
        waiting &= ~(1 << public.trick_seats[position])
    for seat in range(public.rules.players):
        if seat == sight.seat or not public.in_game >> seat & 1:
            continue
        known = count(public.known[seat], DECK) + (seat == puzzle.ace_seat)
        puzzle.voids[seat] = public.voids[seat]
        if public.counts[seat] == HIDDEN:
            puzzle.least[seat] = known == 0 and waiting >> seat & 1 == 1
            puzzle.most[seat], told = puzzle.unseen, False
        elif public.counts[seat] < known:
            return False
        else:
            puzzle.least[seat] = puzzle.most[seat] = public.counts[seat] - known
    if told or public.missing & NO_DISCARDS:
        puzzle.most[UNLISTED] = puzzle.unseen
    return True


@allocating_kernel
def _place(puzzle: Record, index: int, limits: Array) -> None:
    """Give a card a holder with room, if need be by passing other cards along a chain of them."""
    gets = np.full(HOLDERS, -1)  # the card that each holder reached would take
    queue = [index]
    for moving in queue:
        for holder in range(HOLDERS):
            if gets[holder] >= 0 or puzzle.voids[holder] >> puzzle.cards[moving] // 13 & 1:
                continue
            gets[holder] = moving
            if puzzle.held[holder] < limits[holder]:
                puzzle.held[holder] += 1
                while holder >= 0:
                    taken = gets[holder]
                    puzzle.holder[taken], holder = holder, puzzle.holder[taken]
                return
            for other in range(puzzle.unseen):
                if puzzle.holder[other] == holder:
                    queue.append(other)


@kernel
def walk(puzzle: Record, weights: Array, rng: Array, deals: int) -> None:
    """Shuffle for `deals` deals' worth. `weights[card, holder]` is 0 exactly where it is void."""
    loose = False
    for seat in range(SEATS):
        loose |= puzzle.least[seat] < puzzle.most[seat]
    for _ in range(deals * STEPS * puzzle.unseen):
        # Voids can rule out every swap of two cards, but never every ring of up to four.
        dice = int(random_bits(rng) >> np.uint64(1))
        ring = not loose or dice & 8 == 0
        length = 2 + (dice & 7 > 5) + (dice & 7 > 6) if ring else 1 + max((dice & 7) - 4, 0)
        _pass_along(puzzle, weights, rng, length, ring)


@inner_kernel
def _pass_along(puzzle: Record, weights: Array, rng: Array, length: int, ring: bool) -> None:
    """Propose that each of some cards goes to the holder of the next, and the last to anyone."""
    chosen = 0  # their indices, a byte each
    for _ in range(length):
        index = below(rng, puzzle.unseen)
        for earlier in range(4):
            if chosen >> 8 * earlier & 255 == index + 1:
                return
        chosen = chosen << 8 | index + 1
    giver = puzzle.holder[(chosen >> 8 * (length - 1)) - 1]
    taker = giver if ring else below(rng, HOLDERS)
    if taker != giver and (
        puzzle.held[giver] == puzzle.least[giver] or puzzle.held[taker] == puzzle.most[taker]
    ):
        return
    new, old, holder = 1.0, 1.0, taker
    for link in range(length):
        index = (chosen >> 8 * link & 255) - 1
        new *= weights[puzzle.cards[index], holder]
        holder = puzzle.holder[index]
        old *= weights[puzzle.cards[index], holder]
    if uniform(rng) * old >= new:
        return
    puzzle.held[giver] -= 1
    puzzle.held[taker] += 1
    for link in range(length):
        index = (chosen >> 8 * link & 255) - 1
        puzzle.holder[index], taker = taker, puzzle.holder[index]


@kernel
def deal_games(sight: Record, puzzle: Record, weights: Array, rng: Array, games: Array) -> None:
    """Fill zeroed `games` with fitting deals, each with dice of its own."""
    for row in range(len(games)):
        walk(puzzle, weights, rng, 1)
        game = games[row]
        game.public = sight.public
        game.rng[0] = random_bits(rng)
        add_pile(game.hands[sight.seat], sight.hand)
        for seat in range(game.public.rules.players):
            if seat != sight.seat:
                add_pile(game.hands[seat], sight.public.known[seat])
        if puzzle.ace_seat != NOBODY:
            add(game.hands[puzzle.ace_seat], 1 << ACE_OF_SPADES)
        for index in range(puzzle.unseen):
            if puzzle.holder[index] == UNLISTED:
                add(game.public.discards, 1 << puzzle.cards[index])
            else:
                add(game.hands[puzzle.holder[index]], 1 << puzzle.cards[index])
        for seat in range(game.public.rules.players):
            game.public.counts[seat] = count(game.hands[seat], DECK)
