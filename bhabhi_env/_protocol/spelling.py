"""The ways in which front ends spell cards. JavaScript is given the same tables and patterns."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bhabhi_env import cards
from bhabhi_env._protocol.messages import RequestError, refusal, show, whole
from bhabhi_env._protocol.numbering import STANDARD, Numbering
from bhabhi_env._protocol.values import key_of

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
_USUAL = {cards.text(card): card for card in range(52)}
LONGEST = 64
BLANKS = " \t\r\n\u00a0\ufeff\ufe0e\ufe0f"  # the last two follow a symbol that may be an emoji
LONGEST_LIST = 3  # a suit, a rank and a value

_RANK, _SUIT = "|".join(RANKS), "|".join(SUITS)
_GAP = f"[{BLANKS}_:./-]*"
_ENUM = r"(?:[a-z]*(?:card|face|rank|suit|value)[a-z]*\.)?"  # as in Suit.hearts
RANK_FIRST = re.compile(f"{_ENUM}({_RANK}){_GAP}(?:of{_GAP})?{_ENUM}({_SUIT})")
SUIT_FIRST = re.compile(f"{_ENUM}({_SUIT}){_GAP}{_ENUM}({_RANK})")
QUALIFIER = re.compile(r"^(?:[a-z_][a-z0-9_]*\.)+")
JOINT = re.compile(f"{_GAP}(?:of{_GAP})?")
# A record or a tuple, as printed: Card(suit=HEARTS, rank=TEN), or (Hearts, Ten).
PRINTED = re.compile(r"[A-Za-z]* ?[(\[{]([ -~♠-♧❤\ufe0e\ufe0f]*)[)\]}]")
PRINTED_PART = re.compile(r"([A-Za-z]+) ?[=:] ?([^ ,)\]}]+)")


def parse_card(card: object, field: str = "card", numbering: Numbering = STANDARD) -> int:
    """The integer for a card in any spelling. What `numbering` covers is read by it alone."""
    if type(card) is str and numbering is STANDARD and card in _USUAL:
        return _USUAL[card]
    if numbering.cards is not None:
        own = _part(card, "id") if isinstance(card, Mapping) else card
        return _numbered(card if own is None else own, field, numbering.cards, "cards")
    text = _tidy(card)
    if isinstance(card, str) and text and (printed := PRINTED.fullmatch(card)):
        return _from_printed(card, printed[1], field, numbering)
    if isinstance(card, Mapping):
        return _from_object(card, field, numbering)
    if isinstance(card, list | tuple) and 2 <= len(card) <= LONGEST_LIST:
        return _from_lists(card, [card], field, numbering)
    if isinstance(card, str) and text and numbering != STANDARD:
        return _from_lists(card, _halves(card), field, numbering)
    if text in PICTURES:
        return PICTURES[text]
    if found := RANK_FIRST.fullmatch(text):
        return 13 * SUITS[found[2]] + RANKS[found[1]]
    if found := SUIT_FIRST.fullmatch(text):
        return 13 * SUITS[found[1]] + RANKS[found[2]]
    numbered = whole(card) is not None or re.fullmatch("[0-9]+", text)
    raise refusal(field, "numbered_card" if numbered else "not_card", value=show(card))


def parse_move(move: object, field: str = "move", numbering: Numbering = STANDARD) -> int:
    """The integer for a card in any spelling, or for `take`."""
    return cards.TAKE if _tidy(move) == "take" else parse_card(move, field, numbering)


def parse_suit(suit: object, field: str = "suit", numbering: Numbering = STANDARD) -> int:
    if numbering.suits is not None:
        return _numbered(suit, field, numbering.suits, "suits")
    if _word(suit) not in SUITS:
        raise refusal(field, "not_suit", value=show(suit))
    return SUITS[_word(suit)]


def _tidy(text: object) -> str:
    return text.strip(BLANKS).lower() if isinstance(text, str) and len(text) <= LONGEST else ""


def _unprinted(part: str) -> int | str:
    return int(part) if re.fullmatch("[0-9]{1,9}", part) else part


def _word(text: object) -> str:
    """A rank or a suit, without the name of its enum."""
    return QUALIFIER.sub("", _tidy(text))


def _numbered(value: object, field: str, keys: list[str], part: str) -> int:
    if (key := key_of(value)) not in keys:
        raise refusal(field, "unnumbered", value=show(value), part=part)
    return keys.index(key)


def _from_printed(card: str, inside: str, field: str, numbering: Numbering) -> int:
    named = [(key, _unprinted(part)) for key, part in PRINTED_PART.findall(card)]
    if len(dict(named)) < len(named):
        raise refusal(field, "two_cards", value=show(card))
    if named:
        return _from_object(dict(named), field, numbering)
    parts = [_unprinted(part.strip()) for part in inside.split(",")]
    return _from_lists(card, [parts] * (2 <= len(parts) <= LONGEST_LIST), field, numbering)


def _from_object(card: Mapping[Any, Any], field: str, numbering: Numbering) -> int:
    suit = _part(card, "suit")
    given = [part for part in (_part(card, "rank"), _part(card, "value")) if part is not None]
    if suit is None or not given:
        raise refusal(field, "card_parts")
    return _from_parts(suit, given, field, numbering)


def _from_lists(
    card: object, lists: Iterable[Sequence[Any]], field: str, numbering: Numbering
) -> int:
    """The one card that these lists can be, each with its suit in any place."""
    found = set()
    for parts in lists:
        for index, suit in enumerate(parts):
            with contextlib.suppress(RequestError):
                found.add(_from_parts(suit, [*parts[:index], *parts[index + 1 :]], "", numbering))
    if len(found) != 1:
        problem = "not_card" if numbering == STANDARD else "not_own_card"
        raise refusal(field, "two_cards" if found else problem, value=show(card))
    return found.pop()


def _halves(text: str) -> list[tuple[str, str]]:
    """Every way to cut text in two, with or without a gap between."""
    ends = ((cut, (JOINT.match(text, cut) or [""])[0]) for cut in range(1, len(text)))
    return [(text[:cut], text[cut + len(gap) :]) for cut, gap in ends]


def _from_parts(suit: object, given: list[Any], field: str, numbering: Numbering) -> int:
    first = 13 * parse_suit(suit, field, numbering)
    # Beside a rank in words, a number is the app's own measure of strength or of points.
    given = [part for part in given if isinstance(part, str) == numbering.worded] or given
    ranks = [_rank(part, field, numbering) for part in given]
    if ranks[0] != ranks[-1]:
        raise refusal(field, "two_ranks", rank=show(given[0]), value=show(given[1]))
    return first + ranks[0]


def _part(card: Mapping[Any, Any], name: str) -> Any:
    spellings = (name, name.capitalize(), name.upper())
    return next((card[key] for key in spellings if card.get(key) is not None), None)


def _rank(rank: object, field: str, numbering: Numbering) -> int:
    if numbering.ranks is not None:
        return _numbered(rank, field, numbering.ranks, "ranks")
    text = str(whole(rank)) if whole(rank) else _word(rank)  # the number 0 is not a ten
    if text not in RANKS:
        raise refusal(field, "not_rank", value=show(rank))
    return RANKS[text]
