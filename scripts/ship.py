"""Makes a run's network the champion, in float16, if it plays better than the present one.

python scripts/ship.py runs/champion [--force]
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from bhabhi_env import _checkpoint, evaluate

GAMES = 20_000
SEED = 2**41  # deals for this choice alone, so that no reported figure is measured on them


def main() -> None:
    parser = argparse.ArgumentParser(description="Ship a run's network as the champion.")
    parser.add_argument("run", type=Path)
    parser.add_argument("--force", action="store_true", help="skip the match")
    args = parser.parse_args()
    network, notes = _checkpoint.load_network(args.run)
    if not args.force:
        result = evaluate(args.run, "champion", games=GAMES, seed=SEED)
        print(result)
        if result.interval[1] >= result.chance:
            sys.exit("It is not clearly better, so the champion stays.")
    earlier = Path(notes["config"]["init"])
    if notes["config"]["init"] and earlier.exists():
        notes["earlier_training"] = _checkpoint.load_network(earlier)[1]["training"]
    weights = {name: tensor.astype(np.float16) for name, tensor in network.weights.items()}
    _checkpoint.save(_checkpoint.champion_path(), weights, **notes)
    print(f"Wrote {_checkpoint.champion_path()}. Now run: make results")


if __name__ == "__main__":
    main()
