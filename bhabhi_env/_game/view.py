"""What one seat may know."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._game import description
from bhabhi_env._game.packing import members, pile_cards
from bhabhi_env._game.rules import Rules
from bhabhi_env._kernels import encoder, engine, state

Moves = tuple[tuple[int, int], ...]
PerSeat = tuple[tuple[int, ...], ...]

_FIELDS = (
    *("rules", "seat", "to_move", "hand", "legal_moves", "trick", "history", "counts"),
    *("discards", "known", "voids", "places", "opening", "drawn"),
)


class View:
    """All that one seat may know, and nothing more. `Game.view` gives one. It never changes.

    If a view was made from a front end's snapshot, any part that was not sent is `None`. In a
    notebook a view draws itself, with the hidden cards face down.

    Attributes:
        rules: The table's rules.

    Examples:
        >>> Game(seed=0).view(1).counts
        (13, 13, 13, 13)
    """

    rules: Rules
    _sight: Array  # one SIGHT record, which this view owns
    _history: bytes  # seat, move, seat, move, ...
    _allowed: int  # the set of moves that a caller of the protocol permits, if they are legal

    def __init__(self, rules: Rules, sight: Array, history: bytes, allowed: int = -1) -> None:
        sight = sight.view(state.SIGHT)
        vars(self).update(rules=rules, _sight=sight, _history=history, _allowed=allowed)

    @cached_property
    def seat(self) -> int:
        """Whose view this is."""
        return int(self._sight["seat"][0])

    @cached_property
    def to_move(self) -> int | None:
        """The seat to move; `None` at the end, and while `hide_ace` hides the opener."""
        seat = int(self._public["to_move"])
        return None if seat == state.NOBODY else seat

    @cached_property
    def hand(self) -> tuple[int, ...]:
        """The seat's own cards, sorted."""
        return tuple(pile_cards(self._sight["hand"][0]))

    @cached_property
    def legal_moves(self) -> tuple[int, ...]:
        """The moves that it may make, sorted. There are none off turn."""
        return tuple(members(engine.moves_in_sight_one(self._sight) & self._allowed))

    @cached_property
    def trick(self) -> Moves:
        """The open trick, as `(seat, card)` pairs."""
        seats, played = self._public["trick_seats"].tolist(), self._public["trick_cards"].tolist()
        return tuple(zip(seats, played, strict=True))[: self._public["played"]]

    @cached_property
    def history(self) -> Moves | None:
        """Every move so far, as `(seat, move)` pairs."""
        if self._lacks(state.NO_HISTORY):
            return None
        return tuple(zip(self._history[::2], self._history[1::2], strict=True))

    @cached_property
    def counts(self) -> tuple[int | None, ...]:
        """Cards held by each seat, or `None` where that is hidden."""
        counts = self._per_seat("counts").tolist()
        return tuple(None if count == state.HIDDEN else count for count in counts)

    @cached_property
    def discards(self) -> tuple[int, ...] | None:
        """The cards that are out of play, sorted."""
        if self._lacks(state.NO_DISCARDS):
            return None
        return tuple(pile_cards(self._public["discards"]))

    @cached_property
    def known(self) -> PerSeat | None:
        """For each seat, the cards that everyone saw it pick up and that it still holds."""
        if self._lacks(state.NO_KNOWN):
            return None
        return tuple(tuple(pile_cards(pile)) for pile in self._per_seat("known"))

    @cached_property
    def voids(self) -> PerSeat | None:
        """For each seat, the suits of which it holds no card other than those in `known`."""
        if self._lacks(state.NO_VOIDS):
            return None
        return tuple(tuple(members(suits)) for suits in self._per_seat("voids").tolist())

    @cached_property
    def places(self) -> tuple[int, ...]:
        """The seats that got away, in order; at the end, all seats."""
        return tuple(self._public["places"][: self._public["placed"]].tolist())

    @cached_property
    def opening(self) -> bool:
        """Whether this is the first trick after a deal."""
        return bool(self._public["opening"])

    @cached_property
    def drawn(self) -> int | None:
        """The card that the seat to move drew and must lead, if any."""
        card = int(self._public["drawn"])
        return card if card >= 0 else None

    def describe(self) -> str:
        """The position in plain English, as this seat sees it, ending with its legal moves.

        With `rules.describe()`, it is enough to play from. Moves are named as `cards.name` does.
        """
        return description.of_view(self)

    @cached_property
    def _public(self) -> state.Record:
        return self._sight["public"][0]

    def _per_seat(self, field: str) -> Array:
        return np.asarray(self._public[field][: self.rules.players])

    def _lacks(self, part: int) -> bool:
        return bool(self._public["missing"] & part)

    def _without(self, missing: int) -> "View":
        """This view as a snapshot with these `NO_...` bits would give it."""
        sight = self._sight.copy()
        encoder.forget(sight[0], missing)
        return View(self.rules, sight, b"" if missing & state.NO_HISTORY else self._history)

    def _allowing(self, moves: Iterable[int]) -> "View":
        """This view with only `moves` in its `legal_moves`."""
        return View(self.rules, self._sight, self._history, sum(1 << move for move in set(moves)))

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in _FIELDS)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a View is immutable: cannot set {name}")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a View is immutable: cannot delete {name}")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.rules, self._sight, self._history, self._allowed)

    def _repr_png_(self) -> bytes:
        """The picture that a notebook shows."""
        from bhabhi_env._drawing.picture import notebook_png  # only this needs Pillow
        from bhabhi_env._drawing.scene import view_scene

        return notebook_png(view_scene(self))

    def __repr__(self) -> str:
        hand = " ".join(map(cards.text, self.hand))
        trick = " ".join(cards.text(card) for _, card in self.trick)
        return f"<View of seat {self.seat}: hand [{hand}], trick [{trick}], counts {self.counts}>"


def _unpickled(rules: Rules, sight: Array, history: bytes, allowed: int) -> View:
    return View(rules, sight.copy(), history, allowed)  # it may lie in someone else's buffer


def on_turn(view: View) -> View:
    """`view`, if it is one in which a bot can move."""
    if not isinstance(view, View):
        raise BhabhiError(f"a bot takes a View, such as game.view(seat), not {type(view).__name__}")
    if view.to_move != view.seat:
        raise BhabhiError(f"seat {view.seat} is not to move in this view, so there is no move")
    return view
