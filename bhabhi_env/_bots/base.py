"""What every bot offers, and the adapter that makes a user's callable or object one."""

import functools
from types import TracebackType
from typing import Any, Self

import numpy as np

from bhabhi_env import cards
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BadAnswer, BhabhiError, BotError, blamed
from bhabhi_env._bots.kinds import Traits
from bhabhi_env._bots.replies import answer
from bhabhi_env._game.batch import Batch
from bhabhi_env._game.game import Game
from bhabhi_env._game.games import as_actions
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View, on_turn


class Bot:
    """A player. It sees views, and never the game.

    Get one from `load_bot`, or write a subclass that defines `choose`, `choose_batch` or both. A
    subclass that is called with a `Batch` receives its `turns()`, which hold no hidden card. You
    can use a bot in a `with` statement, which closes it at the end.

    Attributes:
        name: The name that results and error messages use for it.
    """

    name = "bot"

    _traits = Traits()

    def __init_subclass__(cls, **options: Any) -> None:
        """Keep hidden cards from the methods that a user writes, whoever calls them."""
        super().__init_subclass__(**options)
        if cls.__module__.startswith("bhabhi_env."):
            return  # our own bots read only the positions of a batch, and are spared the copy
        for name in ("choose", "choose_batch", "probabilities"):
            owner = next(base for base in cls.__mro__ if name in vars(base))
            if owner is cls or not issubclass(owner, Bot):  # its own method, or a mixin's
                setattr(cls, name, _given_only_views(vars(owner)[name]))

    def choose(self, view: View) -> int:
        """The move to make.

        Args:
            view: The position, as the seat to move sees it.
        """
        return int(self.choose_batch(Turns.from_views([view]))[0])

    def choose_batch(self, batch: Turns) -> Array:
        """One move for each position, as an int64 array.

        Args:
            batch: A `Batch`, or the `Turns` in which this bot is to move.
        """
        if type(self).choose is Bot.choose:
            raise BotError(f"{type(self).__name__} must define choose or choose_batch")
        moves = [as_move(self, self.choose(batch.view(row))) for row in range(batch.size)]
        return np.array(moves, np.int64)

    def probabilities(self, turns: Turns | View) -> Array:
        """The bot's policy: a probability for each move, which is 0 for an illegal one.

        A network gives the probabilities with which it draws its moves. At temperature 0 it always
        plays its likeliest move, so it gives the probabilities of temperature 1 instead. A script
        gives the exact chances of its moves.

        Args:
            turns: A `Batch` or `Turns`, or one `View` of a seat that is to move.

        Returns:
            float64, `(size, 53)`; or `(53,)` for a view.

        Raises:
            BhabhiError: The bot is neither a network nor a script, and does not define this method
                itself.
        """
        if isinstance(turns, Turns):
            return self._policy(turns)
        return np.asarray(self._policy(Turns.from_views([turns]))[0])

    def answer(self, request: Any) -> dict[str, Any]:
        """The reply to one request of the protocol. A bad request gets an error reply.

        Args:
            request: The request as a dict, such as `json.loads` gives.
        """
        return answer(self, request)

    def close(self) -> None:
        """Release what the bot holds, such as an outside program."""

    def _reseeded(self, seed: int | None) -> "Bot":
        """This bot with a generator of its own, for one repeatable use. This one is untouched."""
        return self

    def _policy(self, turns: Turns) -> Array:
        raise BhabhiError(
            f"{self.name} gives no probabilities: only scripts, and networks without search, do"
        )

    def _chances(self, turns: Turns) -> Array:
        """How often it plays each move. One that does not say is taken to have no other choice."""
        if type(self).probabilities is not Bot.probabilities:
            return np.asarray(self.probabilities(turns))
        return np.eye(cards.TAKE + 1)[self.choose_batch(turns)]

    def _gains_from_batches(self) -> bool:
        return self._traits.speed != "slow" and type(self).choose_batch is not Bot.choose_batch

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
        return as_move(self, self._call(method, on_turn(view)))

    def choose_batch(self, batch: Turns) -> Array:
        if not self._gains_from_batches():
            return super().choose_batch(batch)
        return self._as_moves(self._call(self.player.choose_batch, batch._detached()), batch.size)

    def _policy(self, turns: Turns) -> Array:
        if not hasattr(self.player, "probabilities"):
            return super()._policy(turns)
        return np.asarray(self._call(self.player.probabilities, turns._detached()), np.float64)

    def _chances(self, turns: Turns) -> Array:
        says = hasattr(self.player, "probabilities")
        return self._policy(turns) if says else super()._chances(turns)

    def _as_moves(self, actions: Any, size: int) -> Array:
        try:
            return as_actions(actions, size)
        except BhabhiError as error:
            raise BotError(f"choose_batch of bot {self.name!r}: {error}") from None

    def close(self) -> None:
        if self._owned and hasattr(self.player, "close"):
            self.player.close()

    def _gains_from_batches(self) -> bool:
        return hasattr(self.player, "choose_batch")

    def _call(self, method: Any, *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:
            raise blamed(self.name, error) from error


def _given_only_views(method: Any) -> Any:
    """An attribute of a class that calls `method`, with the hidden cards out of its arguments."""
    if isinstance(method, staticmethod | classmethod):
        return type(method)(_given_only_views(method.__func__))
    if not callable(method):
        return method

    @functools.wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        shown = {name: _without_hidden_cards(value) for name, value in named.items()}
        return method(*map(_without_hidden_cards, arguments), **shown)

    return call if hasattr(method, "__get__") else staticmethod(call)


def _without_hidden_cards(argument: Any) -> Any:
    if isinstance(argument, Game):
        raise BhabhiError("a bot takes a View, such as game.view(seat), not Game")
    return argument.turns() if isinstance(argument, Batch) else argument


def as_move(bot: Bot, answer: object) -> int:
    try:
        return cards.parse(answer)
    except BhabhiError as error:
        raise BadAnswer(f"bot {bot.name!r} gave no move: {error}") from None
