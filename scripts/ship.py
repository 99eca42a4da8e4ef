"""Ships a run's network as a champion, in float16, if it plays better than the present one.

python scripts/ship.py runs/mine champion-v2 [--force]
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
from blend import started_from

from bhabhi_env import Bot, evaluate
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._networks import checkpoint

GAMES = 20_000
PANEL = ("random", "tips", "counter", "champion-v0")  # real tables hold weak players and strong
SEED = 2**41  # deals for this choice alone, so that no reported figure is measured on them


def is_better(run: Bot) -> bool:
    """Whether it loses less than the champion, by the geometric mean over the panel."""
    ratio = 1.0
    for opponent in PANEL:
        new, old = (evaluate(bot, opponent, games=GAMES, seed=SEED) for bot in (run, "champion"))
        print(f"against {opponent}: {new.loss_rate:.2%}, and the champion {old.loss_rate:.2%}")
        ratio *= (new.loss_rate + 1 / GAMES) / (old.loss_rate + 1 / GAMES)
    return ratio < 1


def stages_before(notes: dict[str, Any]) -> list[dict[str, Any]]:
    """The training of each network that this one was started from, the first one first."""
    if not notes["config"]["init"]:
        return []
    earlier = started_from(notes)[1]
    return [*(earlier.get("earlier_training") or stages_before(earlier)), earlier["training"]]


def main() -> None:
    parser = argparse.ArgumentParser(description="Ship a run's network as the champion.")
    parser.add_argument("run", type=Path, help="a run's folder, or a checkpoint")
    parser.add_argument("name", help="such as champion-v2")
    parser.add_argument("--force", action="store_true", help="skip the comparison")
    args = parser.parse_args()
    path = checkpoint.champion_path(args.name)
    if path in map(checkpoint.champion_path, checkpoint.CHAMPIONS):
        sys.exit(f"{path} is released, and never changes: give a new name.")
    network, notes = checkpoint.load_network(args.run)
    if not args.force and not is_better(NetworkBot(network, args.name)):
        sys.exit("It is no better, so the champion stays.")
    notes["earlier_training"] = stages_before(notes)
    weights = {name: tensor.astype(np.float16) for name, tensor in network.weights.items()}
    checkpoint.save(path, weights, **notes)
    print(f"Wrote {path}. Name it in CHAMPIONS and in pyproject.toml, and run: make results")


if __name__ == "__main__":
    main()
