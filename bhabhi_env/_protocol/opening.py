"""Whether a snapshot is of the first trick.

Where an even deal fits and so does a later trick, a leader is taken to open, since a lead that
suits the opening suits any trick. Otherwise a pick-up after the usual deal is preferred.
"""

from collections.abc import Sequence

from bhabhi_env._game.rules import deck_size
from bhabhi_env._kernels.bits import ACE_OF_SPADES
from bhabhi_env._protocol.deals import is_regular, shares, usual_deal
from bhabhi_env._protocol.messages import refusal
from bhabhi_env._protocol.request import Request

Trick = Sequence[tuple[int, int]]


def is_opening(request: Request, counts: list[int | None], trick: Trick) -> bool:
    rules, playing = request.rules, {seat for seat, _ in trick}
    dealt = [None if n is None else n + (seat in playing) for seat, n in enumerate(counts)]
    told = [size for size in dealt if size is not None]
    hidden = None in dealt
    all_held = 0 not in told and (hidden or sum(told) >= deck_size(rules))
    if trick:
        opens = trick[0][1] == ACE_OF_SPADES or rules.opening_lead == "any"
    else:
        opens = ACE_OF_SPADES in request.hand

    if request.opening is not None:
        if request.opening and not (all_held and opens):
            raise refusal("opening", "not_opening")
        return request.opening
    if all_held and not hidden and rules.first_trick == "waived":  # which leaves discards
        if not opens and trick:
            request.doubt("other_lead")
        return opens
    share, spare = shares(rules)
    fresh = min(told) >= share and sum(told) - share * len(told) <= spare
    if not (all_held and opens and fresh) or _shows_earlier_tricks(request, hidden):
        return False
    return _suits_the_opening(request, dealt, trick)


def _shows_earlier_tricks(request: Request, hidden: bool) -> bool:
    if any(request.known or ()) and (hidden or request.trick):
        return True
    if hidden and request.discards:
        return True
    # With no discards yet, whoever leads a later trick has just picked up two cards or more.
    picked_up = request.known[request.seat] or () if request.known else ()
    return not request.trick and 2 <= len(picked_up) < len(request.hand)


def _suits_the_opening(request: Request, dealt: list[int | None], trick: Trick) -> bool:
    """For counts that a deal may give: pick-ups may leave them too."""
    rules, leader = request.rules, trick[0][0] if trick else request.seat
    told, hidden = [size for size in dealt if size is not None], None in dealt
    usual, regular = usual_deal(rules, leader), is_regular(rules, told)
    as_usual = all(size in (None, other) for size, other in zip(dealt, usual, strict=True))
    if _has_older_voids(request, trick):  # from a tochoo, unless the app looked into the hands
        opening = as_usual and not hidden
        if regular:
            request.doubt("maybe_opening" if opening else "maybe_later")
        return opening
    if as_usual and not hidden:
        return True
    forced = not trick and rules.opening_lead == "ace"
    if forced and request.legal is not None and ACE_OF_SPADES not in request.legal:
        return False
    if _excludes_earlier_tricks(request, trick, hidden):
        return True

    earlier = [] if hidden else _before_a_pick_up(request, told, trick)
    may_follow_usual = hidden or usual in earlier
    if forced:
        even = max(told) <= shares(rules)[0] + 1
        preferred = {*(request.legal or ())} <= {ACE_OF_SPADES} and (even or not may_follow_usual)
    else:
        preferred = (not trick and rules.take_hand) or not may_follow_usual
    opening = as_usual or (regular and preferred)
    if hidden or not opening or any(is_regular(rules, deal) for deal in earlier):
        request.doubt("maybe_opening" if opening else "maybe_later")
    return opening


def _tochoos(trick: Trick) -> set[tuple[int, int]]:
    """The seats that have not followed, each with the led suit."""
    return {(seat, trick[0][1] // 13) for seat, card in trick if card // 13 != trick[0][1] // 13}


def _has_older_voids(request: Request, trick: Trick) -> bool:
    voids = {(seat, suit) for seat, suits in enumerate(request.voids or ()) for suit in suits or ()}
    return any(seat != request.seat for seat, _ in voids - _tochoos(trick))


def _excludes_earlier_tricks(request: Request, trick: Trick, hidden: bool) -> bool:
    rules = request.rules
    if rules.first_trick == "normal":
        no_pick_up = request.known is not None or request.voids is not None
        return no_pick_up and (not hidden or request.discards is not None)
    only_ace = (rules.opening_lead, rules.decks) == ("ace", 1)
    goes_on = rules.tochoo == "ends_trick" and bool(_tochoos(trick))
    return request.discards is not None or only_ace or goes_on


def _before_a_pick_up(request: Request, counts: list[int], trick: Trick) -> list[list[int]]:
    """The deals that would leave these counts, had the leader just picked up the first trick."""
    rules, leader = request.rules, trick[0][0] if trick else request.seat
    after = [(seat - leader) % rules.players for seat in range(rules.players)]
    fewest, most = 1, rules.players - 1  # of the cards won
    if rules.tochoo == "completes_trick":
        fewest = most
    elif not trick and rules.opening_lead == "ace":  # it holds all of them: spades, but for one
        most = min(most, sum(card <= ACE_OF_SPADES for card in request.hand))
    return [
        [count + (turn <= won if turn else -won) for count, turn in zip(counts, after, strict=True)]
        for won in range(fewest, most + 1)
    ]
