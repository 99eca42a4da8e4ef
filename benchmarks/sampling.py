"""What sampling costs, beside a copy of a game and a move of a `Batch`.

The views come from all through games between `counter`s. Every round times each loop once, and the
intervals are 95%, over the rounds.

    python benchmarks/sampling.py [--players 4] [--rounds 9]
"""

import argparse
import statistics
import time

from bhabhi_env import Batch, Game, Rules, load_bot
from bhabhi_env._evaluation.statistics import critical_t

SIZE, VIEWS = 1024, 40


def positions(rules: Rules) -> list[Game]:
    bot, found = load_bot("counter"), []
    for seed in range(VIEWS):
        game, played = Game(rules, seed), []
        while not game.over:
            played.append(game.copy())
            game.play(bot.choose(game.view(game.to_move)))
        found.append(played[len(played) * seed // VIEWS])
    return found


def each(work, items) -> float:
    """Processor seconds for one item."""
    start = time.thread_time()
    for item in items:
        work(item)
    return (time.thread_time() - start) / len(items)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--players", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    rules, bot = Rules(args.players), load_bot("random", 0)
    games = positions(rules)
    views = [game.view(game.to_move) for game in games]
    batch, twin, actions = Batch(rules, SIZE, 0), Batch(rules, SIZE, 0), []
    ratios = {"Game.sample, in copies": [], "Batch.sample, for each game, in Batch moves": []}
    for _ in range(1 + args.rounds):  # the first warms up
        actions.clear()
        for _ in range(100):
            actions.append(bot.choose_batch(twin))
            twin.step(actions[-1])
        one = each(lambda view: Game.sample(view, 0), views * 20) / each(Game.copy, games * 20)
        many = each(lambda view: Batch.sample(view, SIZE, 0), views) / each(batch.step, actions)
        for found, ratio in zip(ratios.values(), (one, many), strict=True):
            found.append(ratio)
    for name, (_, *found) in ratios.items():
        mean = statistics.mean(found)
        half = critical_t(len(found) - 1) * statistics.stdev(found) / len(found) ** 0.5
        print(f"{name}: {mean:.1f} ({mean - half:.1f} to {mean + half:.1f})")


if __name__ == "__main__":
    main()
