"""The `game` message: all that a browser is sent about a game in play, from its seat's view."""

from collections.abc import Sequence
from typing import Any

from bhabhi_env import cards
from bhabhi_env._game.rules import in_deck
from bhabhi_env._game.view import View
from bhabhi_env._web.table.events import is_waived, trick_as_json
from bhabhi_env._web.table.words import arranged, next_hand, whose_turn, why_not


def position(view: View, names: Sequence[str], seconds: float | None) -> dict[str, Any]:
    """`seconds` is what is left of the turn timer, if one runs."""
    barred = next((card for card in view.hand if card not in view.legal_moves), None)
    # A timer runs only for a person, so it would say something about a hidden opener.
    timed = seconds is not None and view.to_move is not None
    return {
        "seat": view.seat,
        "hand": [cards.text(card) for card in arranged(view.hand)],
        "legal": [cards.text(move) for move in view.legal_moves],
        "why": None if barred is None else why_not(view, barred),  # the same for each such card
        "take": next_hand(view, names) if cards.TAKE in view.legal_moves else None,
        "trick": trick_as_json(view.trick, is_waived(view)),
        "counts": view.counts,
        "discards": sum(in_deck(view.rules, card) for card in view.discards or ()),
        "places": view.places,
        "to_move": view.to_move,
        "prompt": whose_turn(view, names),
        "seconds": round(seconds or 0, 1) if timed else None,
    }
