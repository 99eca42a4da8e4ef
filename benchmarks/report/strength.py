"""The champion against every opponent and at every table, and what a move costs."""

import json
import subprocess
import sys
from pathlib import Path

from bhabhi_env import Rules
from bhabhi_env._bots.scripted import SCRIPTS
from bhabhi_env._game.rules import PRESETS
from bhabhi_env._kernels.state import NO_HISTORY
from report.rates import Forgetful, rate
from report.trained import two_minute_network

SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 12)
BENCHMARKS = Path(__file__).resolve().parent.parent
ONE_MOVE = """
import json, statistics, sys, time, psutil
from bhabhi_env import Game, load_bot
bot, seconds = load_bot("champion"), []
for seed in range(100):
    game = Game(seed=seed)
    while not game.over:
        view = game.view(game.to_move)
        start = time.perf_counter()
        move = bot.choose(view)
        seconds.append(time.perf_counter() - start)
        game.play(move)
assert "torch" not in sys.modules
cuts = statistics.quantiles(seconds, n=100)
print(json.dumps({"moves": len(seconds), "median_ms": 1000 * cuts[49], "p99_ms": 1000 * cuts[98],
                  "mb": psutil.Process().memory_info().rss / 1e6}))
"""


def opponents():
    def rules(name):
        return Rules(take_hand=name == "taker")

    return {
        "champion": {name: rate("champion", name, rules(name)) for name in SCRIPTS},
        "counter": {name: rate("counter", name, rules(name)) for name in SCRIPTS},
        "two_minute": rate("champion", two_minute_network()),
    }


def tables():
    def row(preset, sizes, **options):
        return {
            size: rate("champion", rules=Rules.preset(preset, players=size, **options))
            for size in sizes
        }

    rows = {preset: row(preset, SIZES) for preset in PRESETS}
    return rows | {"getaway, hidden counts": row("getaway", (2, 4, 8), show_counts=False)}


def reading():
    """The champion without the history, from which it reads its opponents."""
    blind = Forgetful("champion", NO_HISTORY)
    return {name: rate(blind, name) for name in ("highest", "counter")}


def cost():
    command = [sys.executable, "-c", ONE_MOVE]
    subprocess.check_output(command)  # any compiling would count towards the memory
    return json.loads(subprocess.check_output(command))


def search():
    return _lines("search.py", "--games", "2000")


def duels():
    return _lines("duels.py", "--duels", "400")


def _lines(script, *arguments):
    command = [sys.executable, str(BENCHMARKS / script), *arguments]
    return subprocess.check_output(command, text=True).splitlines()
