"""Whether a snapshot is of the first trick.

Where an even deal fits and so does a later trick, it is taken to be the first, since a move that
suits the opening suits any trick.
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
    usual = usual_deal(rules, trick[0][0] if trick else request.seat)
    as_usual = all(size in (None, other) for size, other in zip(dealt, usual, strict=True))
    if as_usual and not (hidden and rules.opening_lead == "any"):
        return True
    return _opens_another_deal(request, told, usual, hidden)


def _shows_earlier_tricks(request: Request, hidden: bool) -> bool:
    if any(request.known or ()) and (hidden or request.trick):
        return True
    if hidden and request.discards:
        return True
    # With no discards yet, whoever leads a later trick has just picked up two cards or more.
    picked_up = request.known[request.seat] or () if request.known else ()
    voids = [suits for seat, suits in enumerate(request.voids or ()) if seat != request.seat]
    return not request.trick and (2 <= len(picked_up) < len(request.hand) or any(voids))


def _opens_another_deal(request: Request, told: list[int], usual: list[int], hidden: bool) -> bool:
    """For counts that are hidden, or not the `deal` option's: later tricks may leave them too."""
    rules, leading = request.rules, not request.trick
    forced = leading and rules.opening_lead == "ace"
    if forced and request.legal is not None and ACE_OF_SPADES not in request.legal:
        return False
    no_pick_up = request.known is not None or request.voids is not None
    if rules.first_trick == "waived":  # the counts are hidden
        certain = request.discards is not None or (rules.opening_lead, rules.decks) == ("ace", 1)
    else:
        certain = no_pick_up and (not hidden or request.discards is not None)
    if certain:
        return True
    earlier = [] if hidden or not leading else _before_a_pick_up(request, told)
    lopsided = max(told) - min(told) > 1
    opening = is_regular(rules, told) and not (lopsided and usual in earlier)
    matters = forced or (leading and rules.take_hand) or rules.first_trick == "waived"
    if matters and (hidden or not opening or any(is_regular(rules, deal) for deal in earlier)):
        request.doubt("maybe_opening" if opening else "maybe_later")
    return opening


def _before_a_pick_up(request: Request, counts: list[int]) -> list[list[int]]:
    """The deals that would leave these counts, had the leader just picked up the first trick."""
    players = len(counts)
    after = [(seat - request.seat) % players for seat in range(players)]
    fewest = players - 1 if request.rules.tochoo == "completes_trick" else 1
    return [
        [count + (turn <= won if turn else -won) for count, turn in zip(counts, after, strict=True)]
        for won in range(fewest, players)
    ]
