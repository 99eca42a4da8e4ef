"""The bot that plays by a network's logits."""

import copy

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.base import Bot, on_turn
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View
from bhabhi_env._networks.checkpoint import CHAMPIONS, champion_path, load_network
from bhabhi_env._networks.interface import Network


class NetworkBot(Bot):
    """With `dice` it draws its move from the policy. Without, it plays the likeliest."""

    _skips_forced = True
    _own_network: Network

    def __init__(
        self, network: Network, name: str, dice: np.random.Generator | None = None
    ) -> None:
        self._own_network, self.name, self._dice = network, name, dice
        self._thread_safe = self._instant = network.compiled and dice is None

    @property
    def network(self) -> Network:
        return self._own_network

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array | None]:
        """Logits `(n, 53)`, very low for illegal moves, and values `(n,)` if the model has any."""
        return self.network.predict(observations, masks)[:2]

    def choose(self, view: View) -> int:
        return int(self._moves(self.network.of_view(on_turn(view)).logits)[0])

    def choose_batch(self, batch: Turns) -> Array:
        return self._moves(self.network(batch).logits)

    def _moves(self, logits: Array) -> Array:
        if self._dice is not None:
            logits = logits + self._dice.gumbel(size=logits.shape)
        return np.asarray(logits.argmax(axis=1))

    def _reseeded(self, seed: int | None) -> Bot:
        if self._dice is None:
            return self
        twin = copy.copy(self)
        twin._dice = np.random.default_rng(seed)
        return twin


def champion(name: str = "champion") -> NetworkBot:
    """The shipped network of one of the names in `CHAMPIONS`."""
    return NetworkBot(load_network(champion_path(CHAMPIONS[name]))[0], name)
