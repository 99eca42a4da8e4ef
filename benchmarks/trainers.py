"""Time to strength: `bhabhi train` beside a plain PPO loop with the same network. One core each.

python benchmarks/trainers.py [--seconds 2 8 32] [--seeds 2] [--plot docs/images/trainers.png]

Each budget is a run of its own, since the learning rate falls to 0 over a run.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import plain_ppo
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter
from report.rates import worded

from bhabhi_env import evaluate
from bhabhi_training import Network, train

OPPONENT, GAMES, SEED = "champion-v0", 4_000, 1_000_003


def ours(seconds, seed):
    reports, settings = [], {"minutes": seconds / 60, "seed": seed, "threads": 1, "eval_games": 0}
    with tempfile.TemporaryDirectory() as folder:
        train(settings, folder, quiet=True, callback=reports.append)
        return Network.load(folder), reports[-1].moves


TRAINERS = {"bhabhi train": ours, "plain loop": plain_ppo.train}


def measured(trainer, seconds, seed):
    network, moves = trainer(seconds, seed)
    return moves, evaluate(network, OPPONENT, games=GAMES, seed=SEED, progress=False)


def plot(budgets, rates, path):
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, by_seed in rates.items():
        axes.plot(budgets, by_seed.mean(axis=0), "o-", label=name)
        axes.fill_between(budgets, by_seed.min(axis=0), by_seed.max(axis=0), alpha=0.2)
    axes.axhline(0.25, color="grey", linestyle=":", label="chance")
    axes.set(xlabel="seconds of training", ylabel=f"games lost against {OPPONENT}", xscale="log")
    axes.set_xticks(budgets, [f"{seconds:g}" for seconds in budgets])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, nargs="+", default=[2, 8, 32])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/trainers.png"))
    args = parser.parse_args()
    torch.set_num_threads(1)
    ours(0.1, 0)  # which loads the kernels
    budgets = sorted(args.seconds)
    rates = {name: np.empty((args.seeds, len(budgets))) for name in TRAINERS}
    print(f"| seconds | trainer | moves | lost of {GAMES:,} games, for each seed |\n{'|---' * 4}|")
    for column, seconds in enumerate(budgets):
        runs = [
            [measured(each, seconds, seed) for each in TRAINERS.values()]
            for seed in range(args.seeds)
        ]
        for name, own in zip(TRAINERS, zip(*runs, strict=True), strict=True):
            moves, results = zip(*own, strict=True)
            rates[name][:, column] = [result.loss_rate for result in results]
            lost = ", ".join(worded(result.to_dict()) for result in results)
            print(f"| {seconds:g} | {name} | {np.mean(moves) / 1e6:.2f}M | {lost} |", flush=True)
    plot(budgets, rates, args.plot)


if __name__ == "__main__":
    main()
