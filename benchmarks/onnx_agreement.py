"""An ONNX export against the Python bot, on positions from every preset and table size.

    python benchmarks/onnx_agreement.py [BOT] [--positions 10000]

Each position is compared whole, and again as a snapshot with some parts left out.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import positions

from bhabhi_env import encode, load_bot
from bhabhi_env._networks.interface import softmax
from bhabhi_training._export.onnx import export_bot

TOLERANCE = 1e-3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bot", nargs="?", default="champion")
    parser.add_argument("--positions", type=int, default=10_000)
    args = parser.parse_args()
    bot = load_bot(args.bot)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "bot.onnx"), time.perf_counter()
        export_bot(bot, path)
        print(
            f"{path.stat().st_size / 1e6:.2f} MB, exported in {time.perf_counter() - start:.0f} s"
        )
        exported = load_bot(path)

    whole = list(positions.views(args.positions, seed=1))
    omissions = np.random.default_rng(1).integers(8, size=len(whole)) * 2 + 1  # never a history
    snapshots = [view._without(int(bits)) for view, bits in zip(whole, omissions, strict=True)]
    agree = True
    for name, views in (("whole views", whole), ("snapshots", snapshots)):
        inputs = [np.stack(parts) for parts in zip(*map(encode, views), strict=True)]
        (logits, values), (ours, our_values) = exported.predict(*inputs), bot.predict(*inputs)
        found, expected = softmax(logits), softmax(ours)
        gap = np.abs(found - expected).max()
        other = found.argmax(axis=1) != expected.argmax(axis=1)
        cost = expected.max(axis=1) - expected[np.arange(len(views)), found.argmax(axis=1)]
        print(
            f"{len(views):,} {name}: probabilities within {gap:.1e}, values within "
            f"{np.abs(values - our_values).max():.1e}; another move in {other.sum()}, of which "
            f"{(cost > TOLERANCE).sum()} are no tie"
        )
        agree &= bool(gap <= TOLERANCE and cost.max() <= TOLERANCE)
    sys.exit(0 if agree else "The export does not agree with the bot.")


if __name__ == "__main__":
    main()
