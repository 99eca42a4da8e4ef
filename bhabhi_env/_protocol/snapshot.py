"""The table that a snapshot of the present describes."""

import copy
from typing import Any

from bhabhi_env import cards
from bhabhi_env._kernels import state
from bhabhi_env._protocol.facts import misfit
from bhabhi_env._protocol.messages import RequestError, refusal, say
from bhabhi_env._protocol.opening import is_opening
from bhabhi_env._protocol.request import Request
from bhabhi_env._protocol.table import Table, Trick, is_picked_up


def table_of_snapshot(request: Request, counts: list[int | None]) -> Table:
    table = _with_trick(request, counts, request.trick or [])
    if reason := misfit(request, table):
        raise RequestError("counts", reason)
    table = _with_optional(request, table)
    if _has_drawn(request, table):
        table.drawn = request.hand[0]
        if request.known is not None:
            table.known[request.seat] = request.hand
    if request.discards is None or table.discards != request.discards:
        table.missing |= state.NO_DISCARDS
    table.missing |= state.NO_HISTORY | state.NO_KNOWN * (request.known is None)
    table.missing |= state.NO_VOIDS * (request.voids is None)
    return table


def _with_trick(request: Request, counts: list[int | None], trick: Trick) -> Table:
    """A table with the right seats in the game, on which the open trick has been played."""
    rules, names, table = request.rules, request.seats.shown, Table(request.rules)
    table.counts, table.opening = counts, is_opening(request, counts, trick)
    for seat, count in enumerate(counts):
        if count == 0 and seat not in dict(trick):
            table.get_away(seat)
    if len(table.in_game) < 2:
        raise refusal("counts", "alone")

    def check_turn(field: str, seat: int) -> None:
        if table.trick and seat != (due := table.next_seat(table.trick[-1][0])):
            raise refusal(field, "out_of_turn", seat=names[seat], other=names[due])

    for index, (seat, card) in enumerate(trick):
        check_turn(f"trick[{index}]", seat)
        table.lay(seat, card)
        cut_short = rules.tochoo == "ends_trick" and is_picked_up(rules, table.trick, table.opening)
        if cut_short or len(table.trick) == len(table.in_game):
            raise refusal(f"trick[{index}]", "trick_over", card=cards.text(card))
    check_turn("seat", request.seat)
    return table


def _with_optional(request: Request, table: Table) -> Table:
    """Add the discards, each seat's known cards and each void, as far as some deal fits them."""
    known = [held or [] for held in request.known or table.known]
    voids = [(seat, s) for seat, suits in enumerate(request.voids or ()) for s in suits or ()]
    whole = copy.copy(table)
    whole.discards, whole.known, whole.voids = request.discards or [], known, [*table.voids]
    for seat, suit in voids:
        whole.voids[seat] |= 1 << suit
    if not misfit(request, whole):
        return whole

    def attempt(field: str, part: list[Any], place: int | slice, value: Any) -> None:
        before, part[place] = part[place], value
        if reason := misfit(request, table):
            part[place] = before
            request.leave_out(field, reason)

    attempt("discards", table.discards, slice(None), whole.discards)
    for seat, held in enumerate(known):
        attempt(request.field("known", seat), table.known, seat, held)
    for seat, suit in sorted({*voids}):
        field = f"{request.field('voids', seat)} ({cards.SUIT_NAMES[suit]})"
        attempt(field, table.voids, seat, table.voids[seat] | 1 << suit)
    return table


def _has_drawn(request: Request, table: Table) -> bool:
    if not request.drawn:
        return False
    if table.trick:
        request.leave_out("drawn", say("drawn_late"))
    elif len(request.hand) > 1 or table.opening:
        raise refusal("drawn", "drawn_hand")
    return not table.trick
