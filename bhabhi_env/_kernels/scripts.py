"""The scripted players. Each sees one `SIGHT`, and nothing else of the game."""

from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._kernels.bits import (
    DECK,
    RANK_IN_EVERY_SUIT,
    TAKE,
    count,
    highest,
    lowest,
    on_stack,
    pick,
    size,
    suit_cards,
    uniform,
)
from bhabhi_env._kernels.engine import moves_in_sight
from bhabhi_env._kernels.jit import inner_kernel, kernel
from bhabhi_env._kernels.public import led_suit, next_seat
from bhabhi_env._kernels.state import HIDDEN, SEATS, Record

# A style's `kind`. The first two mark a seat that Python plays: always, or when it has a choice.
ASK, ASK_UNLESS_FORCED, RANDOM, HIGHEST, LOWEST, TIPS, WEIGHED = range(7)

# A `WEIGHED` player scores each card and plays the best. Ranks count from 0 to 1.
WEIGHTS = (
    "lead_rank",
    "follow_rank",
    "throw_rank",
    "lead_short",  # times 1 / cards held in the suit
    "throw_short",
    "lead_risk",  # against the chance of picking up
    "follow_risk",
    "duck",  # for staying under the top card, unless last in a clean trick
    "lead_void",  # against leading a suit that someone is known to lack
    "grudge",  # for leading low at the rival, and for throwing high cards at it alone
    "middle",  # for middling ranks
    "shadow",  # for the card nearest in rank to the top card
    "shown",  # for cards that everyone knows it holds
    "take",  # the chance of taking a hand where that is allowed
    "mistakes",  # the chance of a random card
)
STYLE = np.dtype([("kind", "i4"), ("rival", "i4"), *((name, "f4") for name in WEIGHTS)], align=True)

_FALLING = np.ones((105, 27))  # [n, k] is n (n - 1) ... (n - k + 1)
_FALLING[:, 1:] = np.maximum(np.arange(105.0)[:, None] - np.arange(26), 0).cumprod(axis=1)


@kernel
def choose(sight: Record, style: Record, rng: Array) -> int:
    """The script's move for the seat to move."""
    legal = moves_in_sight(sight)
    if legal >> TAKE and style.take > 0 and uniform(rng) < style.take:
        return TAKE
    legal &= DECK
    if size(legal) == 1:
        return int(lowest(legal))
    if style.kind == RANDOM or (style.mistakes > 0 and uniform(rng) < style.mistakes):
        return pick(rng, legal, 0)
    if style.kind == HIGHEST:
        return _by_rank(legal, True)
    if style.kind == LOWEST:
        return _by_rank(legal, False)
    if style.kind == TIPS:
        return _tips(sight.public, sight.seat, legal)
    return _best_score(sight, style, legal)


@kernel
def choose_all(sights: Array, styles: Array, rng: Array, moves: Array) -> None:
    for row in range(len(sights)):
        moves[row] = choose(sights[row], styles[0], rng)


@inner_kernel
def _by_rank(cards: int, high: bool) -> int:
    ranks = (cards | cards >> 13 | cards >> 26 | cards >> 39) & suit_cards(0)
    rank = highest(ranks) if high else lowest(ranks)
    return int(lowest(cards & RANK_IN_EVERY_SUIT << rank))


@inner_kernel
def _seats_after(public: Record) -> int:
    return int(size(public.in_game) - public.played - 1)


@inner_kernel
def _lacks(public: Record, seat: int, suit: int) -> bool:
    return bool(public.voids[seat] >> suit & 1) and not public.known[seat, 0] & suit_cards(suit)


@inner_kernel
def _void_ahead(public: Record, seat: int, suit: int) -> bool:
    for _ in range(_seats_after(public)):
        seat = next_seat(public, seat)
        if _lacks(public, seat, suit):
            return True
    return False


@inner_kernel
def _tips(public: Record, seat: int, legal: int) -> int:
    open_suits = fresh = 0  # suits that no later seat is known to lack; those not yet gone round
    for suit in range(4):
        if legal & suit_cards(suit) and not _void_ahead(public, seat, suit):
            open_suits |= suit_cards(suit)
            left = 13 * public.rules.decks - count(public.discards, suit_cards(suit))
            if left >= 2.5 * size(public.in_game):
                fresh |= suit_cards(suit)
    if not public.played:
        if legal & fresh:
            return _by_rank(legal & fresh, True)
        return _by_rank(legal & open_suits if legal & open_suits else legal, False)
    if not legal & suit_cards(led_suit(public)):
        return _by_rank(legal, True)
    safe = not public.tochoo and (_seats_after(public) == 0 or legal & fresh != 0)
    under = legal & (2 << public.trick_cards[public.top]) - 1
    if safe or not under or (public.opening and public.rules.waived):
        return int(highest(legal))
    return int(highest(under))


@inner_kernel
def _best_score(sight: Record, style: Record, legal: int) -> int:
    public = sight.public
    leading = public.played == 0
    throwing = not leading and not legal & suit_cards(led_suit(public))
    top = int(public.trick_cards[public.top])
    free = not leading and not public.tochoo and _seats_after(public) == 0
    free |= public.opening and public.rules.waived
    rival = (sight.seat + 1 + style.rival % (public.rules.players - 1)) % public.rules.players
    caution = 0.0 if throwing or free else style.lead_risk if leading else style.follow_risk
    unseen = _unseen(sight) if caution else (0, 0)
    # Of each seat still to play: its number, its hidden cards, those that may be of the suit at
    # hand, and the chance that it has none of that suit.
    later = on_stack(SEATS, 0), on_stack(SEATS, 0), on_stack(SEATS, 0), on_stack(SEATS, 0.0)
    facing = _list_later(sight, unseen, later) if caution else 0

    best, best_score = -1, -np.inf
    for suit in range(4):
        cards = legal & suit_cards(suit)
        if not cards:
            continue
        short = 1.0 / count(sight.hand, suit_cards(suit))
        base, slope = 0.0, float(style.follow_rank)
        if leading:
            base, slope = style.lead_short * short, style.lead_rank
            if style.lead_void and _void_ahead(public, sight.seat, suit):
                base -= style.lead_void
            if style.grudge and _traps(public, sight.seat, rival, suit):
                base, slope = base + style.grudge + style.lead_void, -1.0
        elif throwing:
            base, slope = style.throw_short * short, style.throw_rank
            if style.grudge and public.trick_seats[public.top] != rival:
                slope -= style.grudge
        _weigh_voids(public, suit, unseen, later, facing)
        while cards:  # from the top, so that the risk of most cards is never needed
            card = int(highest(cards))
            cards ^= 1 << card
            rank = card % 13 / 12
            score = base + slope * rank - style.middle * abs(rank - 0.5)
            score += style.shown * (public.known[sight.seat, 0] >> card & 1)
            if not leading:
                score -= style.shadow * abs(rank - top % 13 / 12)
            if not leading and not throwing and card <= top:
                score += 0.0 if free else style.duck
            elif caution < 0 or (caution and score >= best_score):
                score -= caution * _risk(public, card, unseen, later, facing)
            if score > best_score or (score == best_score and card < best):
                best, best_score = card, score
    return best


@inner_kernel
def _traps(public: Record, seat: int, rival: int, suit: int) -> bool:
    """Whether a lead of `suit` reaches the rival, and then a seat that lacks it."""
    passed = False
    for _ in range(_seats_after(public)):
        seat = next_seat(public, seat)
        if _lacks(public, seat, suit):
            return passed
        passed |= seat == rival
    return False


@inner_kernel
def _unseen(sight: Record) -> tuple[int, int]:
    """The pile of cards whose place the seat does not know."""
    public = sight.public
    once = sight.hand[0] | public.discards[0]
    twice = sight.hand[1] | public.discards[1] | sight.hand[0] & public.discards[0]
    twice |= public.trick[1] | once & public.trick[0]
    once |= public.trick[0]
    for seat in range(public.rules.players):
        if seat != sight.seat:
            twice |= public.known[seat, 1] | once & public.known[seat, 0]
            once |= public.known[seat, 0]
    return (DECK & ~twice, DECK & ~once) if public.rules.decks == 2 else (DECK & ~once, 0)


@inner_kernel
def _list_later(sight: Record, unseen: tuple[int, int], later: Any) -> int:
    public, seat, (seats, hidden, _, _) = sight.public, int(sight.seat), later
    for index in range(_seats_after(public)):
        seats[index] = seat = next_seat(public, seat)
        hidden[index] = public.counts[seat] - count(public.known[seat], DECK)
        if public.counts[seat] == HIDDEN:
            total = size(unseen[0]) + size(unseen[1])
            hidden[index] = min(total // (size(public.in_game) - 1), 13)
    return _seats_after(public)


@inner_kernel
def _weigh_voids(
    public: Record, suit: int, unseen: tuple[int, int], later: Any, facing: int
) -> None:
    seats, hidden, possible, voids = later
    cards, total = suit_cards(suit), size(unseen[0]) + size(unseen[1])
    in_suit = size(unseen[0] & cards) + size(unseen[1] & cards)
    for index in range(facing):
        seat = np.uint64(seats[index])
        possible[index] = hidden[index] * (1 - (public.voids[seat] >> suit & 1))
        voids[index] = _none_of(in_suit, total, possible[index]) * (
            public.known[seat, 0] & cards == 0
        )


@inner_kernel
def _risk(public: Record, card: int, unseen: tuple[int, int], later: Any, facing: int) -> float:
    """The chance of picking up with `card` on top, if later seats duck whenever they can.

    It multiplies by conditions, since the processor could not predict a branch on them.
    """
    seats, _, possible, voids = later
    under = suit_cards(card // 13) & (2 << card) - 1
    total = size(unseen[0]) + size(unseen[1])
    lower = size(unseen[0] & under) + size(unseen[1] & under)
    clean, cut = (0.0, 1.0) if public.tochoo else (1.0, 0.0)  # chances of still being on top
    for index in range(facing):
        unknown = public.known[np.uint64(seats[index]), 0] & under == 0
        ducks = 1 - _none_of(lower, total, possible[index]) * unknown
        cut = cut * (ducks + voids[index] if public.rules.completes else 1.0) + clean * voids[index]
        clean *= ducks
    return cut


@inner_kernel
def _none_of(wanted: int, total: int, held: int) -> float:
    """The chance that `held` of `total` cards include none of `wanted` given ones."""
    taken, rest = np.uint64(max(min(wanted, held), 0)), np.uint64(max(total - max(wanted, held), 0))
    return float(_FALLING[rest, taken] / _FALLING[np.uint64(total), taken])
