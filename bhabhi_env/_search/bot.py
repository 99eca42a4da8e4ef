"""The bot of `+search`: a network with look-ahead and exact endgames."""

import copy
from collections.abc import Sequence

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.kinds import Searches, Traits
from bhabhi_env._game.game import Game
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View, on_turn
from bhabhi_env._search.budget import Budget
from bhabhi_env._search.decision import USUAL_UNSEEN
from bhabhi_env._search.rounding import fastest
from bhabhi_env._search.searching import decide, searchable_network, seed_of

# Small games that reach the kernels of a look-ahead, and of a lost duel.
_WARM_UP = (
    [["2S", "9H", "4D"], ["5S", "3H", "KD"], ["8S", "QH", "7D"]],
    [["AS", "AH", "AD"], ["2S", "3S", "2H", "3H", "2D", "3D"], []],
)


class SearchBot(Searches, Bot):
    """Any number of threads may ask it at once, if they may ask `base`."""

    _traits = Traits("slow", skips_forced=True)

    def __init__(self, base: Bot, budget: Budget, name: str, seed: int | None) -> None:
        self.network = searchable_network(base, "add +search to")
        self.base, self.budget, self.name = base, budget, name
        self._seed = seed_of(seed)

    def choose(self, view: View) -> int:
        if len(on_turn(view).legal_moves) == 1:
            return view.legal_moves[0]
        return self._moves([view])[0]

    def choose_batch(self, batch: Turns) -> Array:
        """Each position gets the whole budget."""
        return np.array(self._moves([batch.view(row) for row in range(batch.size)]), np.int64)

    def move_values(self, view: View) -> dict[int, float]:
        """The reward to expect after each legal move.

        Args:
            view: The position, as the seat to move sees it.
        """
        (decision,) = decide(self.network, [view], self.budget, self._seed, every_move=True)
        return dict(sorted(decision.all_values().items()))

    def _moves(self, views: Sequence[View]) -> list[int]:
        # The larger the budget, the earlier in a game it can find something.
        most_unseen = round(USUAL_UNSEEN * self.budget.effort**0.15)
        return [
            decision.move() if (trap := decision.trap()) is None else trap
            for decision in decide(self.network, views, self.budget, self._seed, False, most_unseen)
        ]

    def _reseeded(self, seed: int | None) -> Bot:
        bot = copy.copy(self)
        bot._seed = seed_of(seed)
        return bot


def with_search(bot: Bot, budget: str | None, seed: int | None) -> SearchBot:
    """`bot` with search, ready to keep to `budget`, which is what follows `+search:` in a spec."""
    parsed = Budget.parse(budget)
    if isinstance(bot, Searches):
        raise BhabhiError(f"{bot.name} searches already: give +search only once")
    searcher = SearchBot(bot, parsed, f"{bot.name}+search{f':{budget}' if budget else ''}", seed)
    _warm_up(searcher)
    return searcher


def _warm_up(searcher: SearchBot) -> None:
    """Load the kernels now, which takes far longer than a move may."""
    bot = SearchBot(searcher.base, Budget(samples=2), "warm-up", 0)
    for hands in _WARM_UP:
        view = Game(Rules(3), 0, hands, leader=0).view(0)
        bot.move_values(view)
        bot.choose(view)
    game = Game(Rules(3), 0)
    for _ in range(7):
        game.play(game.legal_moves()[0])
    assert game.to_move is not None
    bot.move_values(view := game.view(game.to_move))  # which has a history to read
    fastest(searcher.network).of_view(view)
