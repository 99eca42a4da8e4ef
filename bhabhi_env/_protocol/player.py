"""What the protocol asks of whoever answers it. Every `Bot` is such a player."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from bhabhi_env._game.view import View
from bhabhi_env._networks.interface import Network


class Player(Protocol):
    name: str
    _own_network: Network | None
    _searches: bool

    def choose(self, view: View) -> int: ...

    def _best_among(self, view: View, allowed: list[int]) -> int | None: ...

    def _exclusive(self) -> AbstractContextManager[Any]: ...

    def _reseeded(self, seed: int | None) -> "Player": ...
