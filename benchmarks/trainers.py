"""The trainer against a default `MaskablePPO` on the single environment, a thread each.

Prints the learner's moves a second (the target is 10 times) and plots the loss rate against wall
time. The clocks stop while a policy is measured.

    python benchmarks/trainers.py [--seconds 50] [--plot docs/images/trainers.png]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sb3_contrib import MaskablePPO

from bhabhi_env import evaluate
from bhabhi_training import Report, train

OPPONENTS = ("random", "counter")
GAMES, POINTS, SEED = 1_000, 5, 1_000_003


class Point(NamedTuple):
    seconds: float
    moves: int
    results: dict[str, Any]


def curve(update: Callable[[float], int], bot: Callable[[], Any], seconds: float) -> list[Point]:
    """Call `update(progress)`, which returns its moves, for `seconds`, and measure on the way."""
    points: list[Point] = []
    spent, moves = 0.0, 0
    for index in range(POINTS + 1):
        while spent < seconds * index / POINTS:
            began = time.perf_counter()
            moves += update(spent / seconds)
            spent += time.perf_counter() - began
        results = {name: evaluate(bot(), name, games=GAMES, seed=SEED) for name in OPPONENTS}
        points.append(Point(spent, moves, results))
    return points


def ours(seconds: float, folder: Path) -> list[Point]:
    """The default config. It counts only moves with a choice, where SB3 counts forced ones too."""
    points: list[Point] = []
    paused = 0.0

    def measure(report: Report) -> None:
        nonlocal paused
        began = time.perf_counter()
        if report.progress >= len(points) / POINTS:
            results = {
                name: evaluate(report.bot, name, games=GAMES, seed=SEED) for name in OPPONENTS
            }
            points.append(Point(report.seconds - paused, report.moves, results))
        paused += time.perf_counter() - began

    settings = {"minutes": seconds / 60, "threads": 1, "eval_games": 0}
    train(settings, folder / "run", quiet=True, callback=measure)
    return points


def stock(seconds: float, folder: Path) -> list[Point]:
    env = gymnasium.make("bhabhi_env:Bhabhi-v0")
    model = MaskablePPO("MlpPolicy", env, seed=0, device="cpu")
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())  # load the kernels

    def update(_progress: float) -> int:
        model.learn(model.n_steps, reset_num_timesteps=False)
        return model.n_steps

    def saved() -> Path:
        model.save(folder / "model.zip")
        return folder / "model.zip"

    return curve(update, saved, seconds)


def plot(curves: dict[str, list[Point]], path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, opponent in zip(figure.subplots(1, 2, sharey=True), OPPONENTS, strict=True):
        for name, points in curves.items():
            times, results = [p.seconds for p in points], [p.results[opponent] for p in points]
            axes.plot(times, [result.loss_rate for result in results], "o-", label=name)
            axes.fill_between(times, *zip(*(r.interval for r in results), strict=True), alpha=0.2)
        axes.axhline(0.25, color="grey", linestyle=":", label="chance")
        axes.set(title=f"Against three of {opponent}", xlabel="seconds of training", ylim=(0, 1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("games lost")
    figure.axes[0].legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=50)
    parser.add_argument("--plot", type=Path, default=Path("docs/images/trainers.png"))
    args = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        curves = {
            "bhabhi train": ours(args.seconds, Path(folder)),
            "MaskablePPO, defaults": stock(args.seconds, Path(folder)),
        }
    speeds = [points[-1].moves / points[-1].seconds for points in curves.values()]
    for (name, points), speed in zip(curves.items(), speeds, strict=True):
        print(f"{name}: {speed:,.0f} moves/s over {points[-1].seconds:.0f} s")
        for opponent, result in points[-1].results.items():
            low, high = result.interval
            print(f"  lost {result.loss_rate:.1%} ({low:.1%} to {high:.1%}) against {opponent}")
    print(f"ratio: {speeds[0] / speeds[1]:.1f}; each rate is over {GAMES:,} games")
    plot(curves, args.plot)


if __name__ == "__main__":
    main()
