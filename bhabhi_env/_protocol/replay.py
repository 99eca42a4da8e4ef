"""Playing a history out on a table, and finding the first thing that no game could do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bhabhi_env import cards
from bhabhi_env._kernels.bits import TAKE
from bhabhi_env._protocol.messages import RequestError, refusal, say
from bhabhi_env._protocol.request import Entry, Request
from bhabhi_env._protocol.spelling import DISCARD, PICK_UP
from bhabhi_env._protocol.table import Table, Trick, givers


@dataclass
class Supplied:
    """A trick with a tochoo, whose outcome came from the rules and not from the app."""

    at: int  # the index of its last card
    trick: Trick
    picker: int | None
    confirmed: bool = False  # whether the picker has since been seen to hold a card of it


class Fault(NamedTuple):
    error: RequestError
    card: int | None = None  # the card that is not where the history put it
    holder: int | None = None  # the seat that has it, if that is known


class Replay:
    """The table after `entries`, if each seat was dealt at least its number in `sizes`.

    The sizes tell only when a seat may have run out, so that it gets away or draws.
    """

    def __init__(self, request: Request, entries: Sequence[Entry], sizes: Sequence[int]) -> None:
        self.request, self.table = request, Table(request.rules)
        self.held = list(sizes)
        self.shown: Counter[int] = Counter()  # the copies of each card that everyone has seen
        self.fault: Fault | None = None
        self.warnings: dict[str, str] = {}  # the first of each kind
        self.skipped = False  # whether a seat did not play when its turn came
        self.supplied: list[Supplied] = []
        self.taken: list[int] = []
        self.emptied: dict[int, Fault] = {}  # seats that drew, and the fault if they had a card
        self._last = self._last_appearances(entries)
        blind_takes = (n for n, one in enumerate(entries) if one.move == TAKE and one.giver is None)
        self._last_blind_take = max(blind_takes, default=-1)
        self.may_draw = False  # whether a seat may have drawn a card that it has not led yet
        for self._now, entry in enumerate(entries):
            field = f"history[{entry.at}]"
            if entry.move != DISCARD and entry.seat in self.taken:
                self.refuse(field, "was_taken", entry.seat)
            elif entry.move < TAKE:
                self._play(field, entry.seat, entry.move)
            elif entry.move == TAKE:
                self._take(field, entry.seat, entry.giver)
            else:
                self._settle(entry)
            self.may_draw = entry.move == DISCARD or (entry.move == TAKE and self.may_draw)
        self._check_hand()

    def refuse(self, field: str, key: str, seat: int, **values: object) -> None:
        error = refusal(field, key, seat=self.request.seats.shown[seat], **values)
        self.fault = self.fault or Fault(error)

    def _last_appearances(self, entries: Sequence[Entry]) -> dict[int | None, int]:
        last: dict[int | None, int] = dict.fromkeys(self.table.in_game, -1)
        for now, entry in enumerate(entries):
            if entry.move != DISCARD:
                last[entry.seat] = last[entry.giver] = now
        holders = [seat for seat, count in enumerate(self.request.counts or ()) if count != 0]
        return last | dict.fromkeys([*holders, self.request.seat], len(entries))

    def _play(self, field: str, seat: int, card: int) -> None:
        table = self.table
        self._note_turn(field, seat)
        self._draw_if_empty(field, seat, card)
        self._show(field, seat, card, card in table.known[seat])
        led = table.trick[0][1] // 13 if table.trick else card // 13
        if led != card // 13 and any(held // 13 == led for held in table.known[seat]):
            self._warn(field, "revoked", seat, suit=cards.SUIT_NAMES[led])
        table.lay(seat, card)
        self.held[seat] -= 1

    def _note_turn(self, field: str, seat: int) -> None:
        table = self.table
        while table.trick and (due := table.next_seat(before := table.trick[-1][0])) != seat:
            self.skipped = True
            if self.request.counts is None or due in dict(table.trick) or not self._is_done(due):
                if table.next_seat(seat) == before:
                    self._warn(field, "backwards", seat)
                return
            table.get_away(due)

    def _is_done(self, seat: int) -> bool:
        """Whether nothing shows that the seat still holds a card."""
        return self._last[seat] <= self._now and not self.table.known[seat]

    def _draw_if_empty(self, field: str, seat: int, card: int) -> None:
        table, rules = self.table, self.request.rules
        cannot_hide = self.held[seat] <= 0 or table.voids[seat] >> card // 13 & 1
        if table.known[seat] or not (self.may_draw and cannot_hide and card in table.discards):
            return
        if self.shown[card] >= rules.decks:  # no hidden copy is left, so it must be a draw
            self.emptied.setdefault(seat, self._elsewhere(field, seat, card))
        elif rules.last_card != "draws":
            return
        table.draw(seat, card)
        self.held[seat] += 1

    def _show(self, field: str, seat: int, card: int, is_known: bool) -> None:
        """`seat` is seen to hold `card`."""
        if is_known:
            for one in self.supplied:
                one.confirmed |= one.picker == seat and card in dict(one.trick).values()
            return
        self.shown[card] += 1
        if self.shown[card] > self.request.rules.decks:
            self.fault = self.fault or self._elsewhere(field, seat, card)
        self.fault = self.fault or self.emptied.get(seat)
        if self.table.voids[seat] >> card // 13 & 1:
            self.table.voids[seat] ^= 1 << card // 13
            self._warn(field, "revoked", seat, suit=cards.SUIT_NAMES[card // 13])

    def _settle(self, entry: Entry) -> None:
        table, trick = self.table, self.table.trick
        picker = entry.seat if entry.move == PICK_UP else None
        if entry.supplied and givers(trick):
            self.supplied.append(Supplied(entry.at, trick, picker))
        if picker is not None:
            self.held[picker] += len(trick)
        table.settle(picker)
        # With `counts`, a seat that ends with none is out, unless its hand may yet be taken.
        counted = self.request.counts is not None and self._now > self._last_blind_take
        for seat, _ in trick:
            if self._is_done(seat) and seat in table.in_game and (counted or self.held[seat] <= 0):
                table.get_away(seat)

    def _take(self, field: str, seat: int, giver: int | None) -> None:
        table = self.table
        giver = self._next_holder(seat) if giver is None else giver
        if giver == seat or giver in self.taken:
            self.refuse(field, "no_take", seat)
            return
        table.take(seat, giver)
        self.held[seat] += max(self.held[giver], 0)
        self.held[giver] = min(self.held[giver], 0)
        self.taken.append(giver)
        self.emptied.pop(seat, None)
        if giver not in dict(table.trick):  # or else it leaves when the trick is over
            table.get_away(giver)

    def _next_holder(self, seat: int) -> int:
        """The next seat. If that one plays on, then a seat before it still had a card."""
        table, players = self.table, self.request.rules.players
        giver = table.next_seat(seat)
        if self._last[giver] > self._now or giver == seat:
            for other in reversed(table.places):
                between = (other - seat) % players < ((giver - seat) % players or players)
                if between and other not in self.taken:
                    table.come_back(other)
                    return other
        return giver

    def _check_hand(self) -> None:
        seat, hand = self.request.seat, self.request.hand
        if seat in self.taken:
            self.refuse("seat", "was_taken", seat)
        self._note_turn("seat", seat)
        if len(hand) == 1:
            self._draw_if_empty("hand[0]", seat, hand[0])
        known = Counter(self.table.known[seat])
        for index, card in enumerate(hand):
            known[card] -= 1
            self._show(f"hand[{index}]", seat, card, known[card] >= 0)
        if lost := +known:
            name, card = self.request.seats.shown[seat], min(lost)
            error = refusal("hand", "not_held", seat=name, card=cards.text(card))
            self.fault = self.fault or Fault(error, card)

    def _elsewhere(self, field: str, seat: int, card: int) -> Fault:
        name = self.request.seats.shown[seat]
        return Fault(refusal(field, "elsewhere", seat=name, card=cards.text(card)), card, seat)

    def _warn(self, field: str, key: str, seat: int, **values: object) -> None:
        name = self.request.seats.shown[seat]
        self.warnings.setdefault(key, say(key, field=field, seat=name, **values))
