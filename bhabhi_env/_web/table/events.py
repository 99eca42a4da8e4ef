"""What a move did, as events and in words, from one seat's views before and after it.

Nothing here sees the game, so an event cannot hold what its seat may not know.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from bhabhi_env import cards
from bhabhi_env._game.view import Moves, View
from bhabhi_env._web.table.words import hand_in_words, listed, ordinal

Event = dict[str, Any]  # `kind` and `text`, and what the page needs to animate it


def dealt(view: View) -> Event:
    text = f"New game. You hold {len(view.hand)} cards. {hand_in_words(view.hand)}"
    return {"kind": "deal", "text": text}


def events_between(
    before: View, after: View, names: Sequence[str], personal: bool = True
) -> list[Event]:
    """The events of the one move that led from `before` to `after`.

    With `personal` the viewer is "you", and learns the cards of a hand that it takes.
    """
    return list(_Telling(before, after, names, after.seat if personal else None).events())


def top_position(trick: Moves) -> int:
    """Where in a trick its top card lies."""
    suit = trick[0][1] // 13
    return max(range(len(trick)), key=lambda at: (trick[at][1] // 13 == suit, trick[at][1], -at))


def trick_as_json(trick: Moves, waived: bool) -> list[dict[str, Any]]:
    """Each card of a trick, with its marks. Off-suit cards are no tochoo in a `waived` trick."""
    top = top_position(trick) if trick else None
    return [
        {
            "seat": seat,
            "card": cards.text(card),
            "top": position == top,
            "tochoo": card // 13 != trick[0][1] // 13 and not waived,
        }
        for position, (seat, card) in enumerate(trick)
    ]


def is_waived(view: View) -> bool:
    return view.opening and view.rules.first_trick == "waived"


class _Telling:
    def __init__(self, before: View, after: View, names: Sequence[str], you: int | None) -> None:
        self.before, self.after, self.names, self.you = before, after, names, you
        self.seat, self.move = after._history[-2:]

    def events(self) -> Iterator[Event]:
        after = self.after
        if self.move == cards.TAKE:
            yield self._take()
        else:
            trick = (*self.before.trick, (self.seat, self.move))
            yield self._play(trick)
            if not after.trick and (settled := self._settled(trick)):
                yield settled
        yield from self._places()
        if after.drawn is not None:
            drawer = int(after._public["to_move"])
            words = f"drew the {cards.name(after.drawn)} from the discards."
            yield self._event("draw", drawer, words, card=cards.text(after.drawn))

    def _play(self, trick: Moves) -> Event:
        tochoo = trick_as_json(trick, is_waived(self.before))[-1]["tochoo"]
        verb = "played" if self.before.trick else "led"
        words = f"{verb} the {cards.name(self.move)}.{' Tochoo!' if tochoo else ''}"
        return self._event("play", self.seat, words, card=cards.text(self.move), tochoo=tochoo)

    def _take(self) -> Event:
        giver = self.after.places[len(self.before.places)]
        words = "took your hand." if giver == self.you else f"took {self.names[giver]}'s hand."
        if self.seat == self.you:
            gained = Counter(self.after.hand) - Counter(self.before.hand)
            words += f" {hand_in_words(list(gained.elements()))}"
        return self._event("take", self.seat, words, giver=giver)

    def _settled(self, trick: Moves) -> Event | None:
        shown = trick_as_json(trick, is_waived(self.before))
        top = trick[top_position(trick)][0]
        if self.after._public["picked_up"]:
            which = listed([cards.name(card) for _, card in trick])
            words = f"picked up {len(trick)} cards{': ' + which if top == self.you else ''}."
            return self._event("pickup", top, words, trick=shown)
        if self.after._public["stopped"] and self.after.discards == self.before.discards:
            return None  # unfinished, and given back
        return self._event("clean", top, "took the trick, and it is discarded.", trick=shown)

    def _places(self) -> Iterator[Event]:
        after, players = self.after, self.after.rules.players
        stopped = bool(after._public["stopped"])
        for place in range(len(self.before.places), len(after.places)):
            seat = after.places[place]
            if not after._public["in_game"] >> seat & 1:
                words = f"got away, in {ordinal(place + 1)} place."
                yield self._event("away", seat, words, place=place + 1)
        if len(after.places) == players:
            if stopped:
                text = (
                    f"The game was stopped after {after.rules.max_moves:,} moves. "
                    "Those still in are placed by the cards that they hold."
                )
                yield {"kind": "stopped", "text": text}
            loser = after.places[-1]
            yield self._event("over", loser, f"{'are' if loser == self.you else 'is'} the Bhabhi.")

    def _event(self, kind: str, seat: int, words: str, **details: Any) -> Event:
        subject = "You" if seat == self.you else self.names[seat]
        return {"kind": kind, "seat": seat, "text": f"{subject} {words}", **details}
