"""A position, and why a move breaks the rules, in words for a person at the table."""

import itertools
from collections.abc import Sequence

from bhabhi_env import cards
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.view import View

_SUIT_PLACES = (0, 1, 3, 2, 4)  # the last is for `take`


def why_not(view: View, move: int) -> str | None:
    """Why this seat may not make `move`, or `None` if it may. It reads the view alone."""
    if move in view.legal_moves:
        return None
    if len(view.places) == view.rules.players:
        return "The game is over."
    if view.to_move != view.seat:
        return "It is not your turn."
    if move != cards.TAKE and move not in view.hand:
        return f"You do not hold the {cards.name(move)}."
    if move == cards.TAKE and not view.rules.take_hand:
        return "These rules do not let you take a hand."
    if view.trick:
        if move == cards.TAKE:
            return "Only the leader may take a hand."
        return f"You must follow suit: {led_suit(view)}."
    if view.opening:
        if move == cards.TAKE:
            return "You cannot take a hand before the first card."
        return f"You must open with {_opening_lead(view)}."
    if view.drawn is not None:
        return f"You must lead the card that you drew, the {cards.name(view.drawn)}."
    return "You cannot take a hand with only two players left."


def whose_turn(view: View, names: Sequence[str]) -> str:
    """Whose turn it is, as far as this seat may know, and on its own turn what it must do."""
    if len(view.places) == view.rules.players:
        return "The game is over."
    if view.to_move is None:
        awaited = "ace of spades" if view.rules.opening_lead == "ace" else "first card"
        return f"Waiting for the {awaited}."
    if view.to_move != view.seat:
        return f"{names[view.to_move]}'s turn."
    if view.trick:
        if view.legal_moves[0] // 13 == view.trick[0][1] // 13:
            return f"Your turn: follow {led_suit(view)}."
        return f"Your turn: you have no {led_suit(view)}, so play any card."
    if view.opening:
        return f"Your turn: open with {_opening_lead(view)}."
    if view.drawn is not None:
        return f"Your turn: lead the {cards.name(view.drawn)}."
    taking = f", or take {next_hand(view, names)}" if cards.TAKE in view.legal_moves else ""
    return f"Your turn: lead any card{taking}."


def next_hand(view: View, names: Sequence[str], you: int | None = None) -> str:
    """What the seat to move would take: `Ben's 7 cards`, or `Ben's hand` if the count is hidden."""
    players, mover = view.rules.players, view.to_move or 0
    following = ((mover + step) % players for step in range(1, players))
    giver = next(seat for seat in following if seat not in view.places)
    count, whose = view.counts[giver], "your" if giver == you else f"{names[giver]}'s"
    return f"{whose} {'hand' if count is None else counted(count, 'card')}"


def outlook(rules: Rules, value: float) -> float:
    """An expected reward as a person would want it: a place under `rank`, or a chance of losing."""
    others = rules.players - 1
    if rules.objective == "rank":
        return 1 + (1 - value) * others / 2
    return max((1 - value * others) / rules.players, 0)


def _opening_lead(view: View) -> str:
    first, *others = view.legal_moves
    return "any card" if others else f"the {cards.name(first)}"


def led_suit(view: View) -> str:
    return cards.SUIT_NAMES[view.trick[0][1] // 13]


def listed(items: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def ordinal(number: int) -> str:
    """`1st` to `12th`."""
    return f"{number}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(number, 'th') }"


def arranged(moves: Sequence[int]) -> list[int]:
    """Cards as a hand shows them: by suit, black and red by turns, and then by rank."""
    return sorted(moves, key=lambda move: (_SUIT_PLACES[move // 13], move))


def hand_in_words(hand: Sequence[int]) -> str:
    """`Spades: two and king. Clubs: ace.`"""
    return " ".join(
        f"{cards.SUIT_NAMES[suit].capitalize()}: "
        f"{listed([cards.RANK_NAMES[card % 13] for card in held])}."
        for suit, held in itertools.groupby(arranged(hand), lambda card: card // 13)
    )
