"""The ways in which front ends spell cards. JavaScript is given the same tables and patterns."""

import re
from collections.abc import Mapping
from typing import Any

from bhabhi_env import cards
from bhabhi_env._protocol.messages import refusal, show, whole

RANKS = {
    spelling: rank
    for rank, (letter, name) in enumerate(zip(cards.RANKS, cards.RANK_NAMES, strict=True))
    for spelling in (letter.lower(), name, str(rank + 2), f"{rank + 2:02}")
} | {"deuce": 0, "0": 8, "1": 12, "01": 12}
SUITS = {
    spelling: suit
    for suit, (name, symbols) in enumerate(
        zip(cards.SUIT_NAMES, ("♠♤", "♥♡❤", "♦♢", "♣♧"), strict=True)
    )
    for spelling in (name, name[:-1], name[0], *symbols)
}
# Unicode's playing cards run from the ace, and have a knight between the jack and the queen.
PICTURES = {
    chr(0x1F0A0 + 16 * suit + point): 13 * suit + rank
    for suit in range(4)
    for rank, point in enumerate((*range(2, 12), 13, 14, 1))
}
LONGEST = 64
BLANKS = " \t\r\n\u00a0\ufeff\ufe0e\ufe0f"  # the last two follow a symbol that may be an emoji

_RANK, _SUIT = "|".join(RANKS), "|".join(SUITS)
_GAP = f"[{BLANKS}_:./-]*"
RANK_FIRST = re.compile(f"({_RANK}){_GAP}(?:of{_GAP})?({_SUIT})")
SUIT_FIRST = re.compile(f"({_SUIT}){_GAP}({_RANK})")


def parse_card(card: object, field: str = "card") -> int:
    """The integer for a card in any spelling. A bare number is refused, as is `take`."""
    if isinstance(card, Mapping):
        return _from_parts(card, field)
    text = _tidy(card)
    if text in PICTURES:
        return PICTURES[text]
    if found := RANK_FIRST.fullmatch(text):
        return 13 * SUITS[found[2]] + RANKS[found[1]]
    if found := SUIT_FIRST.fullmatch(text):
        return 13 * SUITS[found[1]] + RANKS[found[2]]
    numbered = whole(card) is not None or re.fullmatch("[0-9]+", text)
    raise refusal(field, "numbered_card" if numbered else "not_card", value=show(card))


def parse_move(move: object, field: str = "move") -> int:
    """The integer for a card in any spelling, or for `take`."""
    return cards.TAKE if _tidy(move) == "take" else parse_card(move, field)


def parse_suit(suit: object, field: str = "suit") -> int:
    if _tidy(suit) not in SUITS:
        raise refusal(field, "not_suit", value=show(suit))
    return SUITS[_tidy(suit)]


def _tidy(text: object) -> str:
    return text.strip(BLANKS).lower() if isinstance(text, str) and len(text) <= LONGEST else ""


def _from_parts(card: Mapping[Any, Any], field: str) -> int:
    suit = _part(card, "suit")
    given = [part for part in (_part(card, "rank"), _part(card, "value")) if part is not None]
    if suit is None or not given:
        raise refusal(field, "card_parts")
    first = 13 * parse_suit(suit, field)
    # Beside a rank in words, a number is the app's own measure of strength or of points.
    given = [part for part in given if isinstance(part, str)] or given
    ranks = [_rank(part, field) for part in given]
    if ranks[0] != ranks[-1]:
        raise refusal(field, "two_ranks", rank=show(given[0]), value=show(given[1]))
    return first + ranks[0]


def _part(card: Mapping[Any, Any], name: str) -> Any:
    spellings = (name, name.capitalize(), name.upper())
    return next((card[key] for key in spellings if card.get(key) is not None), None)


def _rank(rank: object, field: str) -> int:
    text = str(whole(rank)) if whole(rank) else _tidy(rank)  # the number 0 is not a ten
    if text not in RANKS:
        raise refusal(field, "not_rank", value=show(rank))
    return RANKS[text]
