"""Exact NashConv on a deck of eight cards: what the seats could gain, in all, by best responses.

Install with  pip install ".[openspiel]"  and run  python examples/nash_conv.py [BOT ...]

It takes about a minute. The time grows fast with `ranks`, `players` and `max_moves`.
"""

import sys

import pyspiel
from open_spiel.python.algorithms.exploitability import nash_conv

from bhabhi_env.openspiel import as_policy

TABLE = {"preset": "thulla", "players": 3, "ranks": 2, "max_moves": 8}


class Pruned:
    """Leaves out the moves that a policy never makes, after which OpenSpiel would search on."""

    def __init__(self, policy):
        self.policy = policy

    def action_probabilities(self, state):
        chances = self.policy.action_probabilities(state)
        return {move: chance for move, chance in chances.items() if chance}


def main(specs):
    game = pyspiel.load_game("python_bhabhi", TABLE)
    for spec in specs or ["counter", "tips", "highest", "lowest", "champion", "random"]:
        print(f"{spec:10} {nash_conv(game, Pruned(as_policy(game, spec))):.4f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
