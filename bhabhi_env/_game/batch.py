"""Many games in one call."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, IllegalMove, whole_number
from bhabhi_env._game.games import Games, as_actions
from bhabhi_env._game.rules import RulesLike, as_rules
from bhabhi_env._game.turns import Turns
from bhabhi_env._kernels import many, state


class Batch(Turns):
    """`size` games, each seen from its seat to move. A finished game is dealt again at once.

    `rules` may be a list, which the games take in turn. `players` is then the largest table's.
    `options` such as `players=5` override the rules.

    Every array is a buffer that the next step overwrites: copy what you keep. These describe the
    last step, and so, where `done`, the game that it finished:

    - `picked_up`, `(size, players)`: the cards that each seat picked up.
    - `got_away`, `(size, players)`: whether each seat got away.
    - `places`, `(size, players)`: the seats in finishing order so far, padded with -1.
    - `stopped`, `(size,)`: whether `max_moves` ended the game.
    """

    def __init__(
        self,
        rules: RulesLike | Sequence[RulesLike] | None = None,
        size: int = 1024,
        seed: int | None = None,
        **options: Any,
    ) -> None:
        size = whole_number("size", size, 1)
        listed: Any = rules if isinstance(rules, list | tuple) else [rules]
        if not listed:
            raise BhabhiError("the list of rules is empty")
        tables = [as_rules(entry, **options) for entry in listed]
        self._games = games = Games([tables[row % len(tables)] for row in range(size)], seed)
        games.deal(games.rows)
        first = games.turns(games.rows)
        super().__init__(games.tables, first._sights, games.history, games.rows)
        self.observations, self.masks = first.observations, first.masks
        self.to_move, self.lengths, self.history = first.to_move, first.lengths, games.history
        self.players = games.players
        self.picked_up = np.zeros((size, games.players), np.int32)
        self.got_away = np.zeros((size, games.players), np.bool_)
        self.places = np.full((size, games.players), -1, np.int32)
        self.stopped = np.zeros(size, np.bool_)
        self._rewards = np.zeros((size, games.players), np.float32)
        self._done = np.zeros(size, np.bool_)

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Make one move in every game, and return `(rewards, done)`.

        `rewards` is `(size, players)`, by seat. If any action is illegal, this raises
        `IllegalMove` and no game moves.
        """
        moves = as_actions(actions, self.size)
        row = many.step(
            self._games.state,
            self._log,
            moves,
            self._sights,
            self.observations,
            self.masks,
            self.to_move,
            self.lengths,
            self._rewards,
            self._done,
            self.picked_up,
            self.got_away,
            self.places,
            self.stopped,
        )
        if row != many.ALL_LEGAL:
            raise IllegalMove(f"game {row}: {self._games.why_illegal(row, int(moves[row]))}")
        return self._rewards, self._done

    def _detached(self) -> Turns:
        return self._games.turns(self._games.rows)

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self._sights = self._sights.view(state.SIGHT)
