"""Reading a request: its form, and its seats and cards as numbers. Not yet whether it is true."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._base.options import MAX_PLAYERS, OPTIONS, PRESETS
from bhabhi_env._game.rules import Rules, usual_decks
from bhabhi_env._kernels.bits import TAKE
from bhabhi_env._protocol.levels import LEVELS
from bhabhi_env._protocol.messages import (
    LARGEST_WHOLE,
    RequestError,
    clipped,
    refusal,
    say,
    show,
    unknown,
)
from bhabhi_env._protocol.numbering import read_numbering
from bhabhi_env._protocol.spelling import DISCARD, parse_card, parse_event, parse_move, parse_suit
from bhabhi_env._protocol.values import (
    MAX_CARDS,
    MAX_HISTORY,
    as_choice,
    as_list,
    as_object,
    as_switch,
    as_whole,
    check_exact,
    key_of,
    needed,
)

KEYS = (
    *("id", "rules", "seats", "direction", "numbering", "seat", "hand", "history", "counts"),
    *("trick", "discards", "known", "voids", "drawn", "opening", "legal", "level", "seed"),
)
DIRECTIONS = ("clockwise", "anticlockwise")
# What an entry of `trick` or `history` may call its two parts.
SEAT_NAMES = ("seat", "player", "playerId", "player_id")
MOVE_NAMES = ("move", "card")
SUIT_KEYS, ID_KEYS = ("suit", "Suit", "SUIT"), ("id", "Id", "ID")  # of a card that lies flat
RULE_KEYS = ("preset", *OPTIONS)

Item = TypeVar("Item")
Reader = Callable[[Any, str], Item]  # from a value and its field


class Entry(NamedTuple):
    """One entry of a history."""

    at: int  # its index
    seat: int  # which means nothing for a discard
    move: int  # a card, `TAKE`, `PICK_UP` or `DISCARD`
    giver: int | None = None  # whose hand was taken, if the entry says
    supplied: bool = False  # whether it is an outcome that the rules gave


class Seats:
    """The caller's names for the seats: its own ids, or numbers from 0.

    Here seats are numbered in order of play, from the first that the caller lists.
    """

    def __init__(self, ids: Sequence[Any] | None, players: int, direction: str) -> None:
        self.own_ids = ids is not None
        listed = ids or range(players)
        self.keys: list[str] = []  # as listed
        for index, seat in enumerate(listed):
            key = key_of(seat)
            if key is None or key in self.keys:
                problem = "seat_id" if key is None else "seat_twice"
                raise refusal(f"seats[{index}]", problem, value=show(seat))
            self.keys.append(key)
        # From a place in the caller's lists to our number, and equally back.
        step = 1 if direction == "clockwise" else -1
        self.turned = [step * index % players for index in range(players)]
        self.shown = [show(listed[index]) for index in self.turned]

    def number(self, seat: object, field: str) -> int:
        if (key := key_of(seat)) in self.keys:
            return self.turned[self.keys.index(key)]
        if self.own_ids:
            raise unknown(field, "seat", seat, map(clipped, self.keys))
        raise refusal(field, "seat_number", value=show(seat), last=len(self.keys) - 1)

    def field(self, name: str, seat: int, given: object) -> str:
        """The field of one seat's entry in `given`, which is the request's `name`."""
        keyed, index = isinstance(given, Mapping), self.turned[seat]
        return f"{name}.{clipped(self.keys[index])}" if keyed else f"{name}[{index}]"

    def each(self, value: object, name: str, read: Reader[Item]) -> list[Item | None]:
        """An entry for each seat, from a list by seat or an object keyed by seat."""
        players = len(self.keys)
        if isinstance(value, Mapping):
            entries: list[Any] = [None] * players
            for key in sorted(value, key=str):
                entries[self.number(str(key), f"{name}.{clipped(str(key))}")] = value[key]
        elif not isinstance(value, list | tuple):
            raise refusal(name, "not_by_seat", value=show(value))
        elif len(value) != players:
            raise refusal(name, "seat_count", players=players, length=len(value))
        else:
            entries = [value[index] for index in self.turned]
        return [
            None if entry is None else read(entry, self.field(name, seat, value))
            for seat, entry in enumerate(entries)
        ]


@dataclasses.dataclass
class Request:
    """What was not sent is `None`."""

    given: dict[str, Any]  # as the caller spelled it
    options: dict[str, Any]  # the preset, and the options that were sent or counted
    rules: Rules
    seats: Seats
    seat: int
    hand: list[int]
    history: list[Entry] | None
    counts: list[int | None] | None
    trick: list[tuple[int, int]] | None
    discards: list[int] | None
    known: list[list[int] | None] | None
    voids: list[list[int] | None] | None
    drawn: bool | None
    opening: bool | None
    legal: list[int] | None
    level: str
    seed: int | None
    warnings: list[str] = dataclasses.field(default_factory=list)  # of what is hard to believe
    doubts: list[str] = dataclasses.field(default_factory=list)  # of what has two readings
    as_dealt: bool = False  # whether a history follows from the deal that the rules give
    undealt: int = 0  # cards that are in no hand and not in the discards, if that is known
    may_be_duel: bool = False  # if the spare cards of the deal went to other seats

    def field(self, name: str, seat: int) -> str:
        return self.seats.field(name, seat, self.given.get(name))

    def leave_out(self, field: str, reason: str) -> None:
        self.warnings.append(say("left_out", field=field, reason=reason))

    def doubt(self, key: str, **values: object) -> None:
        self.doubts.append(say(key, **values))


def read(request: object) -> Request:
    given = as_object(request, "request", KEYS, "")

    def optional(key: str, reader: Reader[Item]) -> Item | None:
        return reader(given[key], key) if key in given else None

    def by_seat(key: str, reader: Reader[Item]) -> list[Item | None] | None:
        return seats.each(given[key], key, reader) if key in given else None

    def turn(value: object, field: str) -> tuple[int, int]:
        move = _move_in(value, field, card)
        return _under_any_name(value, field, SEAT_NAMES, seats.number), move

    def entry(value: Any, field: str) -> tuple[int, int, int | None]:
        move = _move_in(value, field, event)
        seat = 0 if move == DISCARD else _under_any_name(value, field, SEAT_NAMES, seats.number)
        giver = value.get("from") if move == TAKE else None
        return seat, move, None if giver is None else seats.number(giver, f"{field}.from")

    def history(value: object, field: str) -> list[Entry]:
        entries = _list_of(entry, MAX_HISTORY)(value, field)
        return [Entry(at, *parts) for at, parts in enumerate(entries)]

    for key in ("id", "hand"):  # the parts that come back in the reply
        check_exact(given.get(key), key)
    options = _read_table(given)
    rules = _as_rules(options)
    direction = as_choice(given.get("direction", "clockwise"), "direction", "direction", DIRECTIONS)
    seats = Seats(given.get("seats"), rules.players, direction)
    numbering = read_numbering(given.get("numbering", {}))
    card, move, event, suit = (
        partial(parse, numbering=numbering)
        for parse in (parse_card, parse_move, parse_event, parse_suit)
    )
    return Request(
        given,
        options,
        rules,
        seats,
        seat=seats.number(needed(given, "seat"), "seat"),
        hand=_list_of(card)(needed(given, "hand"), "hand"),
        history=optional("history", history),
        counts=by_seat("counts", lambda count, field: as_whole(count, field, 0, 52 * rules.decks)),
        trick=optional("trick", _list_of(turn)),
        discards=optional("discards", _list_of(card)),
        known=by_seat("known", _list_of(card)),
        voids=by_seat("voids", _list_of(suit)),
        drawn=optional("drawn", as_switch),
        opening=optional("opening", as_switch),
        legal=optional("legal", _list_of(move)),
        level=as_choice(given.get("level", LEVELS[-1]), "level", "level", LEVELS),
        seed=optional("seed", lambda seed, field: as_whole(seed, field, 0, LARGEST_WHOLE)),
    )


def _list_of(read: Reader[Item], limit: int = MAX_CARDS) -> Reader[list[Item]]:
    return lambda value, field: [
        read(item, f"{field}[{index}]") for index, item in enumerate(as_list(value, field, limit))
    ]


def _move_in(entry: object, field: str, parse: Reader[int]) -> int:
    """The move of a turn. The card's own keys may lie in the turn itself."""
    if not isinstance(entry, dict | Mapping):
        raise refusal(field, "not_object", value=show(entry))
    try:
        return _under_any_name(entry, field, MOVE_NAMES, parse)
    except RequestError as error:
        signs = SUIT_KEYS + ID_KEYS * (error.key == "missing")  # a turn may have an id of its own
        if error.key == "two_names" or all(entry.get(name) is None for name in signs):
            raise
    return parse(entry, field)


def _under_any_name(entry: Any, field: str, names: Sequence[str], read: Reader[int]) -> int:
    """An app may use one of the names for something else, so one that can be read is enough."""
    found: dict[int, str] = {}
    error = None
    for name in names:
        if entry.get(name) is not None:
            try:
                found.setdefault(read(entry[name], f"{field}.{name}"), name)
            except RequestError as unread:
                error = error or unread
    if len(found) > 1:
        first, second, *_ = found.values()
        raise refusal(f"{field}.{second}", "two_names", other=first)
    if not found:
        raise error or refusal(f"{field}.{names[0]}", "missing")
    return next(iter(found))


def _read_table(given: dict[str, Any]) -> dict[str, Any]:
    preset, options = _read_options(given.get("rules", {}))
    lists = {"seats": as_list(given["seats"], "seats")} if "seats" in given else {}
    if isinstance(given.get("counts"), list | tuple | Mapping):
        lists["counts"] = given["counts"]
    for field, entries in lists.items():
        if len(entries) != options.setdefault("players", len(entries)):
            raise refusal(field, "seat_count", players=options["players"], length=len(entries))
        if not 2 <= len(entries) <= MAX_PLAYERS:
            raise refusal(field, "table_size", limit=MAX_PLAYERS, length=len(entries))
    return options | {"preset": preset}


def _as_rules(options: dict[str, Any]) -> Rules:
    try:
        return Rules.from_dict(options)
    except BhabhiError:  # each option is sound by itself
        players = options.get("players", Rules.players)
        values = {"players": players, "decks": usual_decks(players)} | options
        raise refusal("rules.ranks", "few_cards", **values) from None


def _read_options(rules: object) -> tuple[str, dict[str, Any]]:
    if isinstance(rules, Rules):
        rules = rules.to_dict() | {"decks": rules.decks}
    if isinstance(rules, str):
        return as_choice(rules, "rules", "preset", PRESETS), {}
    if not isinstance(rules, Mapping):
        raise refusal("rules", "not_rules", value=show(rules))
    found = as_object(rules, "rules", RULE_KEYS, "rules.")
    preset = as_choice(found.get("preset", "getaway"), "rules.preset", "preset", PRESETS)
    options: dict[str, Any] = {}
    for name in filter(found.__contains__, OPTIONS):
        option, value, field = OPTIONS[name], found[name], f"rules.{name}"
        if option.kind == "number":
            options[name] = as_whole(value, field, option.low, option.high)
        elif option.kind == "choice":
            options[name] = as_choice(value, field, f"{name} value", [*map(str, option.values)])
        else:
            options[name] = as_switch(value, field)
    return preset, options
