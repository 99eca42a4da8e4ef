"""Time and memory of `evaluate` against `counter`, beside a plain loop over `Game`.

    python benchmarks/evaluation.py [BOT...] [--games 100000]

`mlp` stands for a user's own model: two hidden layers of 128 on numpy, with `choose_batch`.
"""

import argparse
import itertools
import threading
import time

import numpy as np
import psutil

from bhabhi_env import Game, evaluate, load_bot, observation

LOOP_GAMES = 100


class Mlp:
    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        sizes = itertools.pairwise((observation.SIZE, 128, 128, 53))
        self.weights = [rng.standard_normal(size, np.float32) / size[0] ** 0.5 for size in sizes]

    def choose_batch(self, batch):
        hidden = batch.observations.astype(np.float32)
        for weight in self.weights[:-1]:
            hidden = np.maximum(hidden @ weight, 0)
        return np.where(batch.masks, hidden @ self.weights[-1], -np.inf).argmax(axis=1)


def measured(bot, games):
    """The result, the seconds that it took, and the process's peak memory in MB."""
    process, done, peak = psutil.Process(), threading.Event(), 0

    def watch():
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = evaluate(bot, games=games, progress=False)
    done.set()
    return result, time.perf_counter() - start, peak / 1e6


def loop_rate(bot):
    """Games a second, one move at a time."""
    bots, start = [bot, *[load_bot("counter")] * 3], time.perf_counter()
    for seed in range(LOOP_GAMES):
        game = Game(seed=seed)
        while not game.over:
            game.play(bots[game.to_move].choose(game.view(game.to_move)))
    return LOOP_GAMES / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bots", nargs="*", default=["tips", "champion", "mlp"])
    parser.add_argument("--games", type=int, default=100_000)
    args = parser.parse_args()
    print(f"| bot | {args.games:,} games | times a plain loop | peak memory: a tenth, all |")
    print("|---|---|---|---|")
    for name in args.bots:
        bot = load_bot(Mlp() if name == "mlp" else name)
        loop_rate(bot)  # loads the kernels
        _, _, memory_of_tenth = measured(bot, args.games // 10)
        result, seconds, memory = measured(bot, args.games)
        ratio = result.games / seconds / loop_rate(bot)
        print(
            f"| {name} | {seconds:.1f} s | {ratio:.0f} | {memory_of_tenth:.0f}, {memory:.0f} MB |"
        )


if __name__ == "__main__":
    main()
