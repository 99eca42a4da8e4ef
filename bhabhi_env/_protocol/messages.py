"""Every sentence of the protocol. The JavaScript module is given this table, and says the same."""

import numbers
import operator
import re
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Any

from bhabhi_env._base.errors import BhabhiError

LONGEST_QUOTE = 40
NEAR_ENOUGH = 2  # letters in common at the start of a misspelt word
LARGEST_WHOLE = 2**53 - 1  # in JavaScript

MESSAGES = {
    # The form of a request.
    "too_deep": "the request is nested more than {limit} levels deep",
    "too_many_values": "the request holds more than {limit} values",
    "not_finite": "the request holds a number that is infinite, or not a number",
    "too_large": "{field} holds a number beyond {limit}, which JavaScript would round: send it as "
    "text",
    "too_long": "{field} has {length} entries, and the limit is {limit}",
    "missing": "{field} is missing",
    "not_object": "{field} must be an object, not {value}",
    "not_list": "{field} must be a list, not {value}",
    "not_by_seat": "{field} must be a list by seat or an object keyed by seat, not {value}",
    "not_switch": "{field} must be true or false, not {value}",
    "not_whole": "{field} must be a whole number from {low} to {high}, not {value}",
    "not_rules": "rules must be a preset's name, or an object of preset and options, not {value}",
    "unknown": "unknown {kind} {value}: choose from {choices}",
    "unknown_near": 'unknown {kind} {value}: did you mean "{nearest}"? Choose from {choices}',
    "no_position": "send history (the moves so far), or a snapshot with counts and trick",
    "no_rules": "rules was not sent, so the getaway preset was used",
    "needs_history": "this network's last training run showed it no snapshots, so it may play far "
    "worse without the moves so far: send history",
    "few_cards": "ranks={ranks} and decks={decks} make too few cards for {players} players",
    "table_size": "a table has 2 to {limit} seats, but {field} has {length}",
    "seat_count": "{field} must have an entry for each of the {players} seats, and has {length}",
    "seat_id": "a seat's id must be text or a whole number, not {value}",
    "seat_twice": "seats lists {value} twice",
    "seat_number": "{value} is not a seat: give 0 to {last}, or list your own ids under seats",
    "two_names": "{field} disagrees with {other}",
    # Cards.
    "numbering_length": "{field} must have {wanted} values, and has {length}",
    "not_value": "{field} must be text or a whole number, not {value}",
    "value_twice": "numbering.{part} lists {value} twice",
    "two_numberings": "numbering takes only one of cards, ranks, and two with ace",
    "ace_among_ranks": "numbering.ace is among the numbers {low} to {high} of the two to the king",
    "unnumbered": "{value} is not in numbering.{part}",
    "not_own_card": "{value} is not a rank and a suit as numbering gives them",
    "two_cards": "{value} can be read as more than one card: send an object with suit and rank",
    "not_card": '{value} is not a card: give one such as "TH", "10♥" or "ten of hearts"',
    "numbered_card": "{value} is a bare number, and front ends number cards in different ways: "
    'give a rank and a suit, such as "TH", or list your 52 numbers under numbering.cards',
    "card_parts": "a card that is an object needs a suit, and a rank or a value",
    "not_suit": '{value} is not a suit: give a letter, name or symbol, such as "H", never a '
    "number unless it is in numbering.suits",
    "not_rank": "{value} is not a rank: give 2 to 10, J, Q, K or A, or list your own under "
    "numbering.ranks",
    "numbered_rank": "apps mean different ranks by the number {value}, so say which numbers your "
    "two and your ace have: add {lines} to the request",
    "numbering_line": '"numbering": {"two": {two}, "ace": {ace}}',
    "two_ranks": "the card's rank ({rank}) and value ({value}) disagree",
    "copies": "{card} appears {copies} times, but decks={decks}",
    "not_dealt": "{card} is not in the deck, which has only the highest ranks={ranks}",
    "empty_hand": "the hand is empty, so there is no card to play",
    # Moves.
    "out_of_turn": "seat {seat} cannot move here: it is the turn of seat {other}",
    "no_trick": "no card has been played since the last trick was picked up or discarded",
    "no_take": "seat {seat} cannot take its own hand, or one that was taken already",
    "was_taken": "seat {seat} has no cards, since its hand was taken",
    "elsewhere": "seat {seat} cannot hold {card}: the moves before put it elsewhere",
    "revoked": "{field} shows that seat {seat} held {suit} and did not follow suit",
    "backwards": "{field} shows that seat {seat} plays after the seat that follows it: if play "
    "runs that way round the table, send direction",
    "add_outcome": "{error}; if the trick that ends at history[{at}] did not go as the rules say, "
    "add {entry} after that entry",
    "uneven_deal": "the counts do not fit the history",
    "pick_up": '{"seat": {seat}, "move": "pick up"}',
    "discard": '{"move": "discard"}',
    "any_outcome": '{"seat": ..., "move": "pick up"} or {"move": "discard"}',
    "trick_over": "{card} ends the trick, so trick must hold the next one: nothing, or its lead",
    "would_allow": "{error}; {option} would allow it",
    # Positions.
    "hand_size": "the hand has {length} cards, but the deal and the history leave it {count}: "
    "send counts if your game deals otherwise",
    "own_count": "counts gives seat {seat} {count} cards, but the hand has {length}",
    "other_trick": "trick is not the open trick of the history",
    "alone": "the game is over: every other seat has got away",
    "not_opening": "opening is true, but on the first trick every seat is in, and the seats hold "
    "equal hands or nearly the whole deck",
    "drawn_hand": "drawn is true, but a seat that drew holds that one card, after the first trick",
    "total": "the counts do not add up: with the trick and any discards they make {cards} cards, "
    "and the game has {total}",
    "not_held": "seat {seat} picked up {card}, but it is not in the hand",
    "not_void": "seat {seat} cannot both lack {suit} and hold {card}",
    "over_count": "seat {seat} holds {count} cards, fewer than the {length} known to be there",
    "too_early": "nothing is picked up before the first trick ends",
    "no_deal": "no deal fits: the unseen cards cannot go to seats that lack their suits",
    "unlisted": "{cards} cards are in no hand and not in discards, so nobody was dealt them",
    "left_out": "{field} was left out: {reason}",
    "history_wins": "it differs from the history",
    "drawn_late": "it is for a seat that is about to lead",
    "not_allowed": "the rules do not allow {card} here",
    "none_legal": "legal leaves no move: the rules allow {moves}",
    # Doubts: two readings fit, and they would play differently.
    "maybe_decks": "the cards fit one deck or two, and decks={decks} was used: send rules.decks",
    "assumed_counts": "the other seats' counts are right only if the cards left over from the deal "
    "went where deal={deal} puts them: send counts",
    "unknown_counts": "the history does not follow from deal={deal}, so the bot played without the "
    "other seats' counts: send counts",
}


class RequestError(BhabhiError):
    """A request that cannot be answered. `field` is the part to blame, if there is one."""

    def __init__(self, field: str | None, message: str, key: str = "") -> None:
        super().__init__(message)
        self.field, self.key = field, key  # the key of its message

    def __str__(self) -> str:
        return str(self.args[0])  # it goes into a reply, where JSON escapes it


def say(key: str, /, **values: object) -> str:
    return re.sub(r"\{(\w+)\}", lambda name: str(values[name[1]]), MESSAGES[key])


def refusal(field: str | None, key: str, /, **values: object) -> RequestError:
    return RequestError(field, say(key, field=field, **values), key)


def unknown(field: str, kind: str, value: object, choices: Iterable[str]) -> RequestError:
    names = list(choices)
    word = value[:LONGEST_QUOTE].lower() if isinstance(value, str) else ""
    shared = [sum(takewhile(bool, map(operator.eq, word, name.lower()))) for name in names]
    values = {"kind": kind, "value": show(value), "choices": ", ".join(names)}
    if max(shared) >= NEAR_ENOUGH:
        return refusal(field, "unknown_near", nearest=names[shared.index(max(shared))], **values)
    return refusal(field, "unknown", **values)


def whole(value: Any) -> int | None:
    """`value` as an int if it is a whole number. As in JSON, 3.0 is one and `true` is not."""
    if type(value) is int:  # by far the most usual, and an abstract class is slow to ask
        return value if abs(value) <= LARGEST_WHOLE else None
    if isinstance(value, bool) or not isinstance(value, float | numbers.Integral):
        return None
    number = value if isinstance(value, float) else int(value)
    return int(number) if abs(number) <= LARGEST_WHOLE and number == int(number) else None


def clipped(text: str) -> str:
    return text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "..."


def show(value: object) -> str:
    """A caller's value, briefly."""
    if isinstance(value, str):
        return f'"{clipped(value)}"'
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, numbers.Real):
        return "a fraction or a huge number" if whole(value) is None else str(whole(value))
    if isinstance(value, list | tuple):
        return "a list"
    return "an object" if isinstance(value, Mapping) else f"a {type(value).__name__}"
