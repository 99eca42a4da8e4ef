"""The champion against every opponent and at every table."""

from bhabhi_env import Rules
from bhabhi_env._bots.scripted import SCRIPTS
from bhabhi_env._game.rules import PRESETS
from report.rates import rate

SIZES = (2, 3, 4, 5, 6, 7, 8, 10, 12)


def opponents(bot="champion"):
    return {name: rate(bot, name, Rules(take_hand=name == "taker")) for name in SCRIPTS}


def hard_cases(bot="champion"):
    return {
        "`planner`, kept out of training": rate(bot, "planner"),
        "`counter`, under `bhaabi` with 3 players": rate(
            bot, rules=Rules.preset("bhaabi", players=3)
        ),
        "`counter`, from bare snapshots": rate(bot, view="bare"),
    }


def yardsticks():
    return {bot: opponents(bot) for bot in ("champion-v0", "counter")}


def succession():
    """The champion against the first one."""
    return {
        preset: {
            size: rate("champion", "champion-v0", Rules.preset(preset, players=size))
            for size in range(3, 9)
        }
        for preset in PRESETS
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
    return {name: rate("champion", name, view="snapshot") for name in ("highest", "counter")}
