"""Game records: the deal and the moves, as JSON."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.errors import BhabhiError, unknown, whole_number
from bhabhi_env._game.rules import Rules, as_rules, in_deck

FORMAT = 1
# `meta` is free for whoever writes the record: who sat where, for one.
_KEYS = ("format", "rules", "hands", "leader", "moves", "drawn", "meta")

Hands = Sequence[Sequence[int | str]]


@dataclass(frozen=True)
class GameRecord:
    rules: Rules
    hands: list[list[int]]
    leader: int | None
    moves: list[int]
    drawn: int | None = None

    def to_json(self) -> dict[str, Any]:
        record = {
            "format": FORMAT,
            "rules": self.rules.to_dict(),
            "hands": [[cards.text(card) for card in hand] for hand in self.hands],
            "leader": self.leader,
            "moves": [cards.text(move) for move in self.moves],
        }
        return record if self.drawn is None else record | {"drawn": cards.text(self.drawn)}

    @classmethod
    def from_json(cls, record: Mapping[str, Any]) -> "GameRecord":
        """Check a record's form. Whether its moves are legal shows only in play."""
        if not isinstance(record, Mapping):
            raise BhabhiError(f"a record is a JSON object, not {type(record).__name__}")
        if "format" in record and whole_number("a record's format", record["format"], 1) > FORMAT:
            raise BhabhiError(
                f"this record has format {record['format']}, and this release reads up to "
                f"{FORMAT}: upgrade the package"
            )
        for key in record:
            if key not in _KEYS:
                raise BhabhiError(unknown("record key", key, _KEYS))
        for key in ("format", "rules", "hands", "moves"):
            if record.get(key) is None:
                raise BhabhiError(f"the record has no {key!r}")
        rules, leader, drawn = as_rules(record["rules"]), record.get("leader"), record.get("drawn")
        return cls(
            rules,
            checked_hands(rules, record["hands"], leader),
            leader,
            _parsed("moves", record["moves"]),
            None if drawn is None else _parsed("drawn", [drawn])[0],
        )


def checked_hands(rules: Rules, hands: Hands, leader: int | None) -> list[list[int]]:
    """The hands as sorted integers, if a game can start from them."""
    given = enumerate(_listed("hands", hands))
    parsed = [sorted(_parsed(f"hands[{seat}]", hand)) for seat, hand in given]
    if len(parsed) != rules.players:
        raise BhabhiError(f"there are {len(parsed)} hands, but the rules seat {rules.players}")
    copies = Counter(card for hand in parsed for card in hand)
    if cards.TAKE in copies:
        raise BhabhiError("a hand holds cards, and 'take' (52) is not one")
    for card, held in copies.items():
        if not in_deck(rules, card):
            raise BhabhiError(
                f"the hands hold {cards.text(card)}, but ranks={rules.ranks} leaves it out"
            )
        if held > rules.decks:
            raise BhabhiError(
                f"the hands hold {cards.text(card)} {held} times, but decks={rules.decks}"
            )
    if leader is None:
        deck = (card for card in range(52) if in_deck(rules, card))
        lacking = [cards.text(card) for card in deck if copies[card] < rules.decks]
        if lacking:
            raise BhabhiError(
                f"without a leader the hands must be the whole deck, but they lack "
                f"{' '.join(lacking[:6])}{' and more' if len(lacking) > 6 else ''}"
            )
        if [] in parsed:
            raise BhabhiError(f"seat {parsed.index([])} has no cards: give a leader, or deal it in")
    elif not parsed[whole_number("leader", leader, 0, rules.players - 1)]:
        raise BhabhiError(f"the leader, seat {leader}, holds no cards")
    elif sum(map(bool, parsed)) < 2:
        raise BhabhiError("the leader and at least one other seat must hold cards")
    return parsed


def _listed(field: str, items: Any) -> list[Any]:
    scalar = isinstance(items, np.ndarray) and items.ndim == 0
    if scalar or isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise BhabhiError(f"{field} must be a list, not {items!r}")
    return list(items)


def _parsed(field: str, moves: Any) -> list[int]:
    parsed = []
    for index, move in enumerate(_listed(field, moves)):
        try:
            parsed.append(cards.parse(move))
        except BhabhiError as error:
            raise BhabhiError(f"{field}[{index}]: {error}") from None
    return parsed
