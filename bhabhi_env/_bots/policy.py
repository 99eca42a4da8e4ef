"""Bots that play by a model's logits."""

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.base import Bot
from bhabhi_env._game.turns import Turns
from bhabhi_env._networks.suits import Network, features

_CHUNK = 512  # positions in one forward pass: small enough to stay in the processor's cache


class PolicyBot(Bot):
    """Plays the move that `predict` rates highest."""

    _skips_forced = True

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array | None]:
        """Logits `(n, 53)`, very low for illegal moves, and values `(n,)` if the model has any."""
        raise NotImplementedError

    def choose_batch(self, batch: Turns) -> Array:
        return np.asarray(self.predict(batch.observations, batch.masks)[0].argmax(axis=1))


class NetworkBot(PolicyBot):
    """A network from the trainer, on numpy."""

    def __init__(self, network: Network, name: str) -> None:
        self.network, self.name = network, name

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        logits, values = np.empty(masks.shape, np.float32), np.empty(len(masks), np.float32)
        for start in range(0, len(masks), _CHUNK):
            rows = slice(start, start + _CHUNK)
            inputs = features(observations[rows])
            logits[rows], values[rows] = self.network(inputs, masks[rows].astype(np.float32))
        return logits, values


def softmax(logits: Array) -> Array:
    """Probabilities along the last axis."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
