"""What every bot offers, and the adapter that makes a user's callable or object one."""

from types import TracebackType
from typing import Any, Self

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._game.games import as_actions
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View


class BotError(BhabhiError):
    """A bot raised an error, or answered with something other than a legal move."""


class Bot:
    """A player. It sees views, and never the game. A subclass defines either way to choose."""

    name = "bot"
    _skips_forced = False  # whether a move with no alternative may be made without asking it

    def choose(self, view: View) -> int:
        """The move to make in `view`."""
        return int(self.choose_batch(Turns._of([on_turn(view)]))[0])

    def choose_batch(self, batch: Turns) -> Array:
        """One move for each position of a `Batch`."""
        if type(self).choose is Bot.choose:
            raise BotError(f"{type(self).__name__} must define choose or choose_batch")
        moves = [_as_move(self, self.choose(batch.view(row))) for row in range(batch.size)]
        return np.array(moves, np.int64)

    def answer(self, request: Any) -> dict[str, Any]:
        """The reply to one request of the protocol. A bad request gets an error reply."""
        from bhabhi_env._protocol import answer

        return answer(self, request)

    def close(self) -> None:
        """Release what the bot holds, such as an outside program."""

    def _reseeded(self, seed: int | None) -> "Bot":
        """This bot with its own dice, for one repeatable use. The original is untouched."""
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<bot {self.name}>"


class UserBot(Bot):
    """A callable `view -> move`, or an object with `choose`, `choose_batch` or both."""

    def __init__(self, player: Any, name: str | None = None, owned: bool = False) -> None:
        """`owned` says that `player` was made for this bot, and is closed with it."""
        self.player, self._owned = player, owned
        self.name = name or getattr(player, "__name__", type(player).__name__)
        if not (callable(player) or hasattr(player, "choose") or hasattr(player, "choose_batch")):
            raise BhabhiError(
                f"{name or repr(player)} is not a bot: give a spec such as 'counter', a callable "
                "that maps a view to a move, or an object with choose or choose_batch"
            )

    def choose(self, view: View) -> int:
        if hasattr(self.player, "choose_batch") and not hasattr(self.player, "choose"):
            return super().choose(view)
        method = getattr(self.player, "choose", self.player)
        return _as_move(self, self._call(method, on_turn(view)))

    def choose_batch(self, batch: Turns) -> Array:
        if not hasattr(self.player, "choose_batch"):
            return super().choose_batch(batch)
        actions = self._call(self.player.choose_batch, batch._detached())
        try:
            return as_actions(actions, batch.size)
        except BhabhiError as error:
            raise BotError(f"choose_batch of bot {self.name!r}: {error}") from None

    def close(self) -> None:
        if self._owned and hasattr(self.player, "close"):
            self.player.close()

    def _call(self, method: Any, argument: View | Turns) -> Any:
        try:
            return method(argument)
        except Exception as error:
            raise blamed(self, error) from error


def _as_move(bot: Bot, answer: object) -> int:
    try:
        return cards.parse(answer)
    except BhabhiError as error:
        raise BotError(f"bot {bot.name!r} gave no move: {error}") from None


def blamed(bot: Bot, error: Exception) -> BotError:
    return BotError(f"bot {bot.name!r} raised {type(error).__name__}: {error}")


def on_turn(view: View) -> View:
    """`view`, if it is one in which a bot can move."""
    if not isinstance(view, View):
        raise BhabhiError(f"a bot takes a View, such as game.view(seat), not {type(view).__name__}")
    if view.to_move != view.seat:
        raise BhabhiError(f"seat {view.seat} is not to move in this view, so there is no move")
    return view
