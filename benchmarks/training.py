"""The default run: its speed, its memory, and what it reaches. It needs an idle machine.

python benchmarks/training.py [--seeds 3]    four minutes for each seed
"""

import argparse

from report.commands import RUNS, trained
from report.rates import rate, worded


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    trained(RUNS / "warm-up", "--steps", 1)  # so that no run has kernels to compile
    print(
        "| budget | seed | moves | whole command | against `champion-v0` | against `counter` | "
        "the same, from bare snapshots | memory in each half |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for seconds in (60, 120):
        for seed in seeds:
            out = RUNS / f"default-{seconds}s-{seed}"
            run = trained(out, "--minutes", seconds / 60, "--seed", seed)
            rates = rate(out, "champion-v0"), rate(out), rate(out, view="bare")
            print(
                f"| {seconds} s | {seed} | {run['moves'] / 1e6:.1f}M | {run['wall']:.0f} s | "
                f"{' | '.join(map(worded, rates))} | {run['memory']} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
