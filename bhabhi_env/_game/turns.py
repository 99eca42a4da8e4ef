"""What `choose_batch` is given: many positions, each as its seat to move sees it."""

import contextlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, whole_number
from bhabhi_env._base.guard import own_arrays
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.view import View, on_turn
from bhabhi_env._kernels import encoder, layout, state
from bhabhi_env._kernels.bits import MOVES


class Turns:
    """Many positions, each seen from its seat to move. It holds no hidden card.

    Evaluation and the environments give a bot only the positions in which it is to move, so
    `size` changes from call to call. Those are copies, which stay as they are while play goes on.
    `Batch.turns` makes one, and a `Batch` has all of its attributes too.

    Examples:
        >>> Batch(size=8, seed=0).turns([0, 5]).masks.shape
        (2, 53)
    """

    # Hold it to read the sights, which another thread's step of a `Batch` may be writing.
    _guard: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()

    def __init__(self, tables: Sequence[Rules], sights: Array, log: Array, rows: Array) -> None:
        """Position `i` is `sights[i]`, with rules `tables[rows[i]]` and moves `log[i]`."""
        self._tables, self._sights, self._log, self._rows = tables, sights, log, rows

    @staticmethod
    def from_views(views: Iterable[View]) -> "Turns":
        """Gather views into one batch of positions, for a bot or for `Model.encode`.

        Args:
            views: Each must be the view of the seat that is to move. Their rules may differ.

        Examples:
            >>> game = Game(seed=0)
            >>> Turns.from_views([game.view(game.to_move)]).masks.argmax(axis=1).tolist()
            [12]
        """
        if not isinstance(views, Iterable):
            raise BhabhiError(f"from_views takes a list of views, not {type(views).__name__}")
        views = [on_turn(view) for view in views]
        longest = max((len(view._history) for view in views), default=0)
        padded = b"".join(view._history.ljust(longest, b"\xff") for view in views)
        log = np.frombuffer(padded, np.int8).reshape(len(views), longest // 2, 2)
        sights = np.frombuffer(bytearray().join(v._sight.tobytes() for v in views), state.SIGHT)
        return Turns([view.rules for view in views], sights, log, np.arange(len(views)))

    def _detached(self) -> "Turns":
        """These positions, in an object from which no game can be reached."""
        return self

    @property
    def size(self) -> int:
        """The number of positions."""
        return len(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def rules(self) -> Rules:
        """The rules of the first position. Where tables differ, see `table_sizes` and `view`."""
        return self._tables[int(self._rows[0]) if self.size else 0]

    @cached_property
    def players(self) -> int:
        """The number of seats at the largest table."""
        return self._largest("players")

    @cached_property
    def table_sizes(self) -> Array:
        """`(size,)`: each position's own number of players."""
        return self._sights["public"]["rules"]["players"].astype(np.int64)

    @cached_property
    def observations(self) -> Array:
        """int8, `(size, observation.SIZE)`."""
        return self._encoded[0]

    @cached_property
    def masks(self) -> Array:
        """int8, `(size, 53)`: 1 for each legal move."""
        return self._encoded[1]

    @cached_property
    def to_move(self) -> Array:
        """The seat to move in each position."""
        return self._sights["seat"].copy()

    @cached_property
    def history(self) -> Array:
        """int8, `(size, max_moves, 2)`: the seat and the move of each move, padded with -1."""
        held = self._log.shape[1]
        padded = np.full((self.size, max(self._largest("max_moves"), held), 2), -1, np.int8)
        padded[:, :held] = self._log
        return padded

    @cached_property
    def lengths(self) -> Array:
        """The number of moves in each row of `history`."""
        return self._sights["public"]["moves"].astype(np.int64)

    def view(self, index: int) -> View:
        """One position as a `View`.

        Args:
            index: Its row. A negative one counts from the end.
        """
        index = whole_number("the index of a game", index, -self.size, self.size - 1) % self.size
        with self._guard:
            sight = self._sights[index : index + 1].copy()
            moves = self._log[index, : sight["public"]["moves"][0]].tobytes()
        return View(self._tables[self._rows[index]], sight, moves)

    def _largest(self, option: str) -> int:
        return int(self._sights["public"]["rules"][option].max(initial=0))

    @cached_property
    def _encoded(self) -> tuple[Array, Array]:
        observations = np.empty((self.size, layout.SIZE), np.int8)
        masks = np.empty((self.size, MOVES), np.int8)
        encoder.encode_all(self._sights, observations, masks)
        return observations, masks

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(own_arrays(values))
        self._sights = self._sights.view(state.SIGHT)
