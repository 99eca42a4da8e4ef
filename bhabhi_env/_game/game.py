"""One game, move by move."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.errors import BhabhiError, IllegalMove, whole_number
from bhabhi_env._game.packing import (
    as_pile,
    members,
    pack_rules,
    pile_cards,
    random_states,
    why_illegal,
)
from bhabhi_env._game.record import GameRecord, Hands, checked_hands
from bhabhi_env._game.rules import Rules, RulesLike, as_rules
from bhabhi_env._game.view import View
from bhabhi_env._kernels import engine, public, state


class Game:
    """A game of Bhabhi, with every hand. Give bots a `view`, never the game.

    It starts from a fresh deal, or from `hands`. Without `leader` those must be the whole deck,
    and the ace of spades opens. With it the game starts between tricks: cards in no hand are
    discards, and empty seats have got away, the lower seat first.
    """

    def __init__(
        self,
        rules: RulesLike | None = None,
        seed: int | None = None,
        hands: Hands | None = None,
        leader: int | None = None,
    ) -> None:
        self._rules = as_rules(rules)
        self._state = np.zeros(1, state.GAME)
        self._state["public"]["rules"] = pack_rules(self._rules)
        self._state["rng"] = random_states(seed, 1)
        if hands is not None:
            piles = [as_pile(hand) for hand in checked_hands(self._rules, hands, leader)]
            self._state["hands"][0, : len(piles)] = piles
            engine.begin_one(self._state, state.NOBODY if leader is None else int(leader))
        elif leader is None:
            engine.deal_one(self._state)
        else:
            raise BhabhiError("a leader needs hands: after a deal, the ace of spades opens")
        self._dealt = self._state["hands"][0, : self._rules.players].copy()
        self._leader = None if leader is None else int(leader)
        self._history = bytearray()  # seat, move, seat, move, ...
        self._seat, self._legal = engine.status_one(self._state)

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def to_move(self) -> int | None:
        """The seat to move, or `None` at the end."""
        return None if self._seat == state.NOBODY else self._seat

    @property
    def over(self) -> bool:
        return self._seat == state.NOBODY

    @property
    def stopped(self) -> bool:
        """Whether `max_moves` ended the game."""
        return bool(self._public["stopped"])

    @property
    def places(self) -> list[int]:
        """The seats that got away so far, in order; at the end all seats, the loser last."""
        return list(self._public["places"][: self._public["placed"]].tolist())

    @property
    def rewards(self) -> list[float]:
        """Each seat's reward: zero until the game ends."""
        rewards = np.zeros(self._rules.players)
        if self.over:
            public.pay_one(self._state, rewards)
        return list(rewards.tolist())

    def legal_moves(self) -> list[int]:
        return members(self._legal)

    def hand(self, seat: int) -> list[int]:
        return pile_cards(self._state["hands"][0, self._checked_seat(seat)])

    def view(self, seat: int) -> View:
        """All that `seat` may know."""
        sight = np.empty(1, state.SIGHT)
        engine.look_one(self._state, 0, self._checked_seat(seat), sight)
        return View(self._rules, sight, bytes(self._history))

    def play(self, move: int | str) -> None:
        """Make a move, or raise `IllegalMove` and change nothing."""
        self._play(move, engine.AT_RANDOM)

    def copy(self) -> "Game":
        """An independent game in the same position, with the same draws to come."""
        return copy.copy(self)

    def record(self) -> dict[str, Any]:
        """The game so far, ready for `json.dumps` and `Game.replay`."""
        hands = [pile_cards(pile) for pile in self._dealt]
        moves = list(self._history[1::2])
        return GameRecord(self._rules, hands, self._leader, moves, self._drawn).to_json()

    @classmethod
    def replay(cls, record: Mapping[str, Any]) -> "Game":
        """The game at the end of a record's moves."""
        *_, game = cls._positions(record)
        return game

    @classmethod
    def _positions(cls, record: Mapping[str, Any]) -> Iterator["Game"]:
        """One game object, yielded at the start and again after each of the record's moves."""
        parsed = GameRecord.from_json(record)
        game = cls(parsed.rules, 0, parsed.hands, parsed.leader)
        yield game
        following = [*parsed.moves[1:], parsed.drawn]
        for index, (move, after) in enumerate(zip(parsed.moves, following, strict=False)):
            try:
                game._check_draw(move)
                game._play(move, engine.AT_RANDOM if after is None else after)
            except IllegalMove as error:
                raise IllegalMove(f"moves[{index}]: {error}") from None
            yield game
        if parsed.drawn not in (None, game._drawn):
            raise IllegalMove(f"drawn: {cards.text(parsed.drawn or 0)} cannot be drawn here")

    def _check_draw(self, move: int) -> None:
        if not self._legal >> move & 1 and self._drawn is not None:
            pile = "discards" if self._rules.draw_from == "all" else "earlier discards"
            raise IllegalMove(
                f"seat {self._seat} must lead a card drawn from the {pile}, "
                f"and {cards.text(move)} is not one"
            )

    def _play(self, move: int | str, drawn: int) -> None:
        if type(move) is not int or not 0 <= move <= cards.TAKE:
            try:
                move = cards.parse(move)
            except BhabhiError as error:
                raise IllegalMove(str(error)) from None
        seat = self._seat
        if not self._legal >> move & 1:
            raise IllegalMove(why_illegal(self._public, self.hand(max(seat, 0)), move))
        self._seat, self._legal = engine.play_one(self._state, move, drawn)
        self._history.extend((seat, move))

    @property
    def _public(self) -> state.Record:
        return self._state["public"][0]

    @property
    def _drawn(self) -> int | None:
        card = int(self._public["drawn"])
        return card if card >= 0 else None

    def _checked_seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self._rules.players:
            return seat
        return whole_number("seat", seat, 0, self._rules.players - 1)

    def __setstate__(self, values: dict[str, Any]) -> None:
        # Serves `copy` and `pickle`. Numba finds its kernels faster for the very same dtype object.
        vars(self).update(values)
        self._state = self._state.view(state.GAME).copy()
        self._history = self._history.copy()

    def __repr__(self) -> str:
        status = f"places {self.places}" if self.over else f"seat {self._seat} to move"
        return f"<Game of {self._rules.players} after {len(self._history) // 2} moves: {status}>"
