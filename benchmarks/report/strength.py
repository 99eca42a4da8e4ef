"""The champion against every opponent and at every table."""

from bhabhi_env import Rules
from bhabhi_env._bots.scripted import SCRIPTS
from bhabhi_env._game.rules import PRESETS
from bhabhi_env._kernels.state import NO_HISTORY
from report.rates import Forgetful, rate

SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 12)


def opponents():
    def rules(name):
        return Rules(take_hand=name == "taker")

    return {
        "champion": {name: rate("champion", name, rules(name)) for name in SCRIPTS},
        "counter": {name: rate("counter", name, rules(name)) for name in SCRIPTS},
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
