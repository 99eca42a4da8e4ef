"""What a seat knows at a node, as OpenSpiel's strings and tensors."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from bhabhi_env import cards, observation
from bhabhi_env._game.rules import Rules
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env.openspiel._node import Playing


class Observer:
    """The seat's observation; and with `recall`, all that it has ever seen."""

    def __init__(self, rules: Rules, recall: bool) -> None:
        shapes: dict[str, tuple[int, ...]] = {"observation": (observation.SIZE,)}
        if recall:
            shapes |= {"seat": (rules.players,), "opener": (rules.players,), "dealt": (52,)}
            shapes |= {"moves": (rules.max_moves,)}
            if rules.take_hand and rules.players > 2:
                shapes["taken"] = (rules.players - 2, 52)
        ends = np.cumsum([math.prod(shape) for shape in shapes.values()])
        self.tensor, self._recall = np.zeros(ends[-1], np.float32), recall
        parts = zip(shapes.items(), np.split(self.tensor, ends[:-1]), strict=True)
        self.dict = {name: part.reshape(shape) for (name, shape), part in parts}

    def set_from(self, state: Any, player: int) -> None:
        node, parts = state.node, self.dict
        self.tensor.fill(0)
        if not isinstance(node, Playing):
            return
        parts["observation"][:] = observation.encode(node.game.view(player))[0]
        if not self._recall:
            return
        parts["seat"][player] = 1
        if node.opener_for(player) is not None:
            parts["opener"][node.opener] = 1
        parts["dealt"][:] = np.bincount(node.dealt[player], minlength=52)
        moves = [*node.game._history[1::2], *(node.pending or ())[:1]]
        parts["moves"][: len(moves)] = (np.array(moves) + 1) / MOVES
        for index, hand in enumerate(node.taken_by(player)):
            parts["taken"][index] = np.bincount(hand, minlength=52)

    def string_from(self, state: Any, player: int) -> str:
        node = state.node
        if not isinstance(node, Playing):
            return f"seat {player}, dealing"
        if not self._recall:
            seen = observation.encode(node.game.view(player))[0]
            return f"seat {player}, {observation.decode(seen)}"
        opener = node.opener_for(player)
        return ", ".join(
            [
                f"seat {player}",
                f"dealt {spelled(node.dealt[player])}",
                f"opener {'hidden' if opener is None else opener}",
                *(f"took {spelled(hand)}" for hand in node.taken_by(player)),
                " ".join(["play", *node.events]),
            ]
        )


def spelled(hand: Iterable[int]) -> str:
    return " ".join(map(cards.text, hand))
