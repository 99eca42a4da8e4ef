"""What each field of a snapshot buys.

    python benchmarks/snapshots.py [BOT] [--games 10000]

The games run in batches, on the views that such requests give: the protocol's tests hold the two
equal. The opponents always see everything that a seat may.
"""

import argparse

from report.rates import worded

from bhabhi_env import evaluate, load_bot

SEED = 505
REQUESTS = {  # and the view that each gives
    "`history`": "full",
    "a snapshot with `discards`, `voids` and `known`": "snapshot",
    "a snapshot with `discards`": "discards",
    "a bare snapshot: `counts` and `trick`": "bare",
}


def lost(bot, view, games):
    result = evaluate(bot, "counter", games=games, seed=SEED, view=view, progress=False)
    return worded(result.to_dict())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bot", nargs="?", default="champion")
    parser.add_argument("--games", type=int, default=10_000)
    args = parser.parse_args()
    bot, counter = load_bot(args.bot), load_bot("counter")
    print(f"| request | `{bot.name}` | `counter`, given the same |\n|---|---|---|")
    for name, view in REQUESTS.items():
        rates = [lost(player, view, args.games) for player in (bot, counter)]
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
