"""The rules, and why a move breaks them, in words for a person at the table."""

import itertools
from collections.abc import Sequence

from bhabhi_env import cards
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.view import View

_SUIT_PLACES = (0, 1, 3, 2, 4)  # the last is for `take`

# The house rules that a host may change: a label, and a label for each value if it is no switch.
HOUSE_RULES: dict[str, tuple[str, dict[str, str]]] = {
    "tochoo": (
        "A tochoo",
        {"ends_trick": "Ends the trick", "completes_trick": "Lets the trick finish"},
    ),
    "last_card": ("A last card on top", {"draws": "Draws a card", "escapes": "Gets away"}),
    "first_trick": ("The first trick", {"normal": "Is like any other", "waived": "Is discarded"}),
    "deal": ("Spare cards", {"clockwise": "Go clockwise", "ace_holder": "Go to the opener"}),
    "objective": ("The aim", {"survive": "Do not be last", "rank": "Get away early"}),
    "shootout": ("Shootout between the last two", {}),
    "take_hand": ("The leader may take the next hand", {}),
}


def rules_title(rules: Rules) -> str:
    """The nearest preset, and whether a house rule departs from it."""
    options = rules.to_dict()
    changed = any(name in options for name in HOUSE_RULES)
    return f"{options['preset'].capitalize()}{', with house rules' if changed else ''}"


def rules_in_words(rules: Rules) -> list[str]:
    ends = "ends the trick" if rules.tochoo == "ends_trick" else "lets the trick go on"
    lines = [
        "Get rid of your cards. The last player left is the Bhabhi"
        + (", and the sooner you get away the better." if rules.objective == "rank" else "."),
        "The ace of spades opens. Follow suit if you can. Aces are high, and the highest card "
        "of the led suit is on top and leads next.",
        f"If you cannot follow, play any card. That is a tochoo: it {ends}, and whoever is on "
        "top picks it all up. A trick with no tochoo is discarded.",
        "If your last card ends on top of a clean trick, "
        + ("you get away." if rules.last_card == "escapes" else "you draw a discard and lead it."),
    ]
    extras = {
        "Everyone plays to the first trick, and it is always discarded.": (
            rules.first_trick == "waived"
        ),
        "The opener is dealt the spare cards.": rules.deal == "ace_holder",
        "Two decks: of two equal cards, the first played is higher.": rules.decks == 2,
        "With two left, a last card that is led and meets a tochoo loses at once.": rules.shootout,
        "With three or more left, the leader may take the next player's hand, and that player "
        "gets away.": rules.take_hand,
        "Nobody sees how many cards the others hold.": not rules.show_counts,
        "Nobody is told who holds the ace of spades.": rules.hide_ace,
    }
    return lines + [line for line, applies in extras.items() if applies]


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
        return "You must open with the ace of spades."
    if view.drawn is not None:
        return f"You must lead the card that you drew, the {cards.name(view.drawn)}."
    return "You cannot take a hand with only two players left."


def whose_turn(view: View, names: Sequence[str]) -> str:
    """Whose turn it is, as far as this seat may know, and on its own turn what it must do."""
    if len(view.places) == view.rules.players:
        return "The game is over."
    if view.to_move is None:
        return "Waiting for the ace of spades."
    if view.to_move != view.seat:
        return f"{names[view.to_move]}'s turn."
    if view.trick:
        if view.legal_moves[0] // 13 == view.trick[0][1] // 13:
            return f"Your turn: follow {led_suit(view)}."
        return f"Your turn: you have no {led_suit(view)}, so play any card."
    if view.opening:
        return "Your turn: open with the ace of spades."
    if view.drawn is not None:
        return f"Your turn: lead the {cards.name(view.drawn)}."
    taking = ", or take the next hand" if cards.TAKE in view.legal_moves else ""
    return f"Your turn: lead any card{taking}."


def led_suit(view: View) -> str:
    return cards.SUIT_NAMES[view.trick[0][1] // 13]


def listed(items: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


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
