"""Does a stock `MaskablePPO("MlpPolicy")` learn from the observation? The target is under 20% lost.

python benchmarks/sb3_stock.py [--steps 400000] [--seed 0]
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from report.rates import worded
from sb3_contrib import MaskablePPO

from bhabhi_env import evaluate
from bhabhi_training import sb3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.set_num_threads(1)
    model = MaskablePPO("MlpPolicy", sb3.VecEnv(16, "random"), seed=args.seed, device="cpu")
    began = time.process_time()
    model.learn(args.steps)
    print(f"{model.num_timesteps:,} steps in {time.process_time() - began:.0f} CPU-seconds")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.zip")
        result = evaluate(path, "random", games=20_000, seed=1_000_003)
    print(f"lost {worded(result.to_dict())} of {result.games:,} games")


if __name__ == "__main__":
    main()
