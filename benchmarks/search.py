"""How often a bot loses with search and without, on the same deals, and its time for a move.

python benchmarks/search.py --against champion-v0 --games 2000 --processes 2

It prints a row for each combination of the bots, rules and table sizes that it is given.
"""

import argparse
import itertools
import multiprocessing
import os
import time

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from report.rates import worded

from bhabhi_env import Bot, Rules, load_bot
from bhabhi_env._bots.kinds import Traits
from bhabhi_env._evaluation.compare import paired_test
from bhabhi_env._evaluation.match import Match, Schedule
from bhabhi_env._evaluation.statistics import Totals
from bhabhi_env._search import budget


class Timed(Bot):
    """Notes the time that each move with a choice takes."""

    _traits = Traits(skips_forced=True)

    def __init__(self, bot):
        self.bot, self.name, self.seconds = bot, bot.name, []

    def choose(self, view):
        start = budget.perf_counter()
        move = self.bot.choose(view)
        self.seconds.append(budget.perf_counter() - start)
        return move


def play(args, spec, schedule, deals):
    if args.cpu_time:
        budget.perf_counter = time.thread_time
    bot = Timed(load_bot(spec, args.seed))
    opponent = load_bot(args.against, args.seed) if args.against else bot.bot.base
    others = [opponent] * (schedule.rules.players - 1)
    places = [Match(x, others, schedule).play(deals, lambda _: None) for x in (bot, bot.bot.base)]
    return *places, bot.seconds


def totals(scores):
    found = Totals(scores.shape[1])
    found.add(scores)
    return found


def rate(lost):
    losses = totals(lost.astype(int))
    return worded({"loss_rate": losses.mean, "interval": losses.interval()})


def gain(without, searching, span, form):
    """By how much search lowers something, over the same deals."""
    gaps = totals(without.astype(int) - searching)
    low, high = paired_test(gaps, span)[0]
    return form.format(gaps.mean, low, high)


def row(args, spec, preset, players):
    schedule = Schedule.of(Rules.preset(preset, players=players), args.games, args.seed)
    processes = min(args.processes, schedule.deals)
    edges = [schedule.deals * part // processes for part in range(processes + 1)]
    jobs = [(args, spec, schedule, range(*edges[part : part + 2])) for part in range(processes)]
    load_bot(spec)  # a bad spec fails here, and the kernels compile only once
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        parts = pool.starmap(play, jobs)
    searching, plain, seconds = map(np.concatenate, zip(*parts, strict=True))
    lost, lost_without = searching == players, plain == players
    return [
        f"`{spec}`",
        f"{preset}, {players}",
        f"{searching.size:,}",
        rate(lost),
        rate(lost_without),
        gain(lost_without, lost, 1, "{:.1%} ({:.1%} to {:.1%})"),
        gain(plain, searching, players - 1, "{:.3f} ({:.3f} to {:.3f})"),
        f"{1000 * seconds.mean():.1f}, {1000 * seconds.max():.0f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bots", nargs="*", default=["champion+search"])
    parser.add_argument("--against", help="default: the bot's own network")
    parser.add_argument("--rules", nargs="+", default=["getaway"])
    parser.add_argument("--players", type=int, nargs="+", default=[4])
    parser.add_argument("--games", type=int, default=4000)
    parser.add_argument("--processes", type=int, default=1, help="each uses one core")
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument(
        "--cpu-time", action="store_true", help="count the processor's time, as on a busy machine"
    )
    args = parser.parse_args()
    print(
        "| bot | table | games | lost | without search | fewer games lost | better mean place | "
        f"ms for a move with a choice: mean, worst |\n{'|---' * 8}|"
    )
    for case in itertools.product(args.bots, args.rules, args.players):
        print(f"| {' | '.join(row(args, *case))} |", flush=True)


if __name__ == "__main__":
    main()
