"""Storage for many games, which `Batch` and `Arena` both play on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, IllegalMove
from bhabhi_env._game.packing import pack_rules, pile_cards, random_states, why_illegal
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View
from bhabhi_env._kernels import many, state
from bhabhi_env._kernels.bits import MOVES

_MAX_HISTORY_BYTES = 8 << 30


class Games:
    """One game for each entry of `tables`. `rows` is always an int64 array of their indices."""

    def __init__(self, tables: Sequence[Rules], seed: int | None) -> None:
        self.tables = list(tables)
        self.size = len(tables)
        self.players = max(rules.players for rules in tables)
        self.rows = np.arange(self.size, dtype=np.int64)
        longest = max(rules.max_moves for rules in tables)
        if 2 * self.size * longest > _MAX_HISTORY_BYTES:
            raise BhabhiError(
                f"the histories of {self.size:,} games of max_moves={longest:,} need over 8 GB: "
                "use fewer games or a lower max_moves"
            )
        self.history = np.full((self.size, longest, 2), -1, np.int8)
        self.state = np.zeros(self.size, state.GAME)
        kinds = {rules: index for index, rules in enumerate(dict.fromkeys(tables))}
        packed = np.array([pack_rules(rules) for rules in kinds], state.RULES)
        self.state["public"]["rules"] = packed[[kinds[rules] for rules in tables]]
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Seed the deals to come. Row 0 then gets the deal of `Game(rules, seed)`."""
        self.state["rng"][:, 0] = random_states(seed, self.size)
        self.state["bot_rng"][:, 0] = random_states(seed, self.size, stream=1)

    def deal(self, rows: Array) -> None:
        many.deal_rows(self.state, self.history, rows)

    def turns(self, rows: Array, seats: Array | None = None) -> Turns:
        """These games as `seats` see them: by default, the seats to move."""
        if seats is None:
            seats = self.state["public"]["to_move"][rows]
        sights = np.empty(len(rows), state.SIGHT)
        many.look_rows(self.state, rows, seats.astype(np.int64), sights)
        longest = sights["public"]["moves"].max(initial=0)
        return Turns(self.tables, sights, self.history[rows, :longest], rows)

    def view(self, row: int, seat: int) -> View:
        return self.turns(np.array([row], np.int64), np.array([seat])).view(0)

    def results(self, rows: Array) -> tuple[Array, Array]:
        """By seat: the place from 1 (0 while still in), and the reward (0 until the end)."""
        places = np.zeros((len(rows), self.players), np.int64)
        rewards = np.zeros((len(rows), self.players))
        many.results(self.state, rows, places, rewards)
        return places, rewards

    def why_illegal(self, row: int, move: int) -> str:
        if not 0 <= move < MOVES:
            return f"{move} is not a move: moves are integers from 0 to 52"
        public = self.state["public"][row]
        return why_illegal(public, pile_cards(self.state["hands"][row, public["to_move"]]), move)

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values)
        self.state = self.state.view(state.GAME)


def as_actions(actions: Any, size: int) -> Array:
    """`actions` as a contiguous int64 array of `size` moves. Torch tensors and lists will do."""
    if hasattr(actions, "detach"):
        actions = actions.detach().cpu()
    try:
        array = np.asarray(actions)
    except ValueError as error:
        raise IllegalMove(f"expected {size} actions in a flat list or array: {error}") from None
    if array.shape != (size,):
        raise IllegalMove(
            f"expected {size} actions, one for each game, but got shape {array.shape}"
        )
    if array.dtype.kind not in "iu":
        raise IllegalMove(f"actions must be integers, not {array.dtype}")
    return array.astype(np.int64)
