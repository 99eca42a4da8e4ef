"""Whether some deal fits what a request says of the present."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._game.packing import as_pile, pack_rules
from bhabhi_env._game.rules import deck_size
from bhabhi_env._kernels import state
from bhabhi_env._protocol.messages import say
from bhabhi_env._protocol.request import Request

ALL_SUITS = 15


@dataclass(frozen=True)
class Facts:
    opening: bool
    trick: Sequence[tuple[int, int]]
    counts: Sequence[int | None]
    discards: Sequence[int] | None  # of the cards that were dealt
    known: Sequence[Sequence[int]]
    voids: Sequence[int]  # a bit for each suit


def blank_sight(request: Request) -> Array:
    sight = np.zeros(1, state.SIGHT)
    sight["public"]["rules"] = pack_rules(request.rules)
    sight["seat"], sight["hand"] = request.seat, as_pile(request.hand)
    return sight


def misfit(request: Request, facts: Facts) -> str | None:
    """Why no deal fits these facts and the request's hand, or `None` if one does."""
    rules = request.rules
    decks, dealt = rules.decks, deck_size(rules)
    if facts.opening and (facts.discards or any(facts.known)):
        return say("too_early")
    located = Counter([*request.hand, *(card for _, card in facts.trick), *(facts.discards or ())])
    for seat, known in enumerate(facts.known):
        if reason := _seat_misfit(request, facts, seat):
            return reason
        located.update(() if seat == request.seat else known)
    if spare := [card for card, copies in located.items() if copies > decks]:
        return say("copies", card=cards.text(min(spare)), copies=located[min(spare)], decks=decks)

    playing = {seat for seat, _ in facts.trick}
    least = [
        max(len(facts.known[seat]), seat not in playing) if count is None else count
        for seat, count in enumerate(facts.counts)
    ]
    total = sum(least) + len(facts.trick) + len(facts.discards or ())
    closed = facts.discards is not None or facts.opening  # no card is left unaccounted for
    if total > dealt or (total < dealt and closed and None not in facts.counts):
        discards = " and the discards" if facts.discards else ""
        return say("total", discards=discards, cards=total, total=dealt)

    unseen = [rules.ranks * decks] * 4
    for card, copies in located.items():
        unseen[card // 13] -= copies
    rooms = [
        (ALL_SUITS & ~facts.voids[seat], least[seat] - len(facts.known[seat]), count is None)
        for seat, count in enumerate(facts.counts)
        if seat != request.seat
    ]
    return None if _can_share(unseen, rooms, closed) else say("no_deal")


def _seat_misfit(request: Request, facts: Facts, seat: int) -> str | None:
    name, known, count = request.seats.shown[seat], facts.known[seat], facts.counts[seat]
    lacked, held = 0, list(known)
    if seat == request.seat:
        if lost := Counter(known) - Counter(request.hand):
            return say("not_held", seat=name, card=cards.text(min(lost)))
        lacked, held = facts.voids[seat], list(Counter(request.hand) - Counter(known))
    elif count is not None and len(known) > count:
        return say("over_count", seat=name, count=count, length=len(known))
    for player, card in facts.trick:
        if player == seat and card // 13 != facts.trick[0][1] // 13:
            lacked = 1 << facts.trick[0][1] // 13
    for card in sorted(held):
        if lacked >> card // 13 & 1:
            suit = cards.SUIT_NAMES[card // 13]
            return say("not_void", seat=name, suit=suit, card=cards.text(card))
    return None


def _can_share(unseen: list[int], rooms: list[tuple[int, int, bool]], closed: bool) -> bool:
    """Hall's condition. A room is the suits a seat may hold, how many, and whether any more."""
    supplies = [0]  # by set of suits
    for cards_left in unseen:
        supplies += [supply + cards_left for supply in supplies]
    for suits, supply in enumerate(supplies):
        demand = space = 0
        for allowed, size, more in rooms:
            if not allowed & ~suits:
                demand += size
            if allowed & suits:
                space += supply if more else size
        if demand > supply or (closed and space < supply):
            return False
    return True
