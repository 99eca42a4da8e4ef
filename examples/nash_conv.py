"""Exact NashConv on a deck of eight cards: what the seats could gain, in all, by best responses.

python examples/nash_conv.py [BOT ...]
"""

import sys

import pyspiel
from open_spiel.python.algorithms.cfr import CFRPlusSolver
from open_spiel.python.algorithms.exploitability import nash_conv

from bhabhi_env import load_bot
from bhabhi_env.openspiel import as_policy

TABLE = {"preset": "thulla", "players": 3, "ranks": 2, "max_moves": 12}


def main(specs):
    game = pyspiel.load_game("python_bhabhi", TABLE)
    scripts = ["random", "highest", "lowest", "tips", "counter"]
    bots = specs or [*scripts, "champion", load_bot("champion", temperature=1)]
    for bot in map(load_bot, bots):
        print(f"{bot.name:26} {nash_conv(game, as_policy(game, bot)):.4f}", flush=True)
    if not specs:
        solver = CFRPlusSolver(game)
        for _ in range(10):
            solver.evaluate_and_update_policy()
        print(f"{'CFR+, 10 iterations':26} {nash_conv(game, solver.average_policy()):.4f}")


if __name__ == "__main__":
    main(sys.argv[1:])
