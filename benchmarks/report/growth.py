"""How strength grows with a run's moves and its network's size."""

import shutil
import time

from bhabhi_env._networks import checkpoint
from bhabhi_training import train
from report.commands import RUNS
from report.rates import rate

BUDGETS = (1_000_000, 4_000_000, 16_000_000)
NETWORKS = (  # architecture, width, blocks and learning rate
    ("streams", 64, 1, 0.01),
    ("streams", 128, 4, 0.005),
)
KEYS = ("network.architecture", "network.width", "network.blocks", "ppo.learning_rate")


def measure():
    _run(NETWORKS[0], 1)  # compiles the kernels
    return [_run(network, moves) for network in NETWORKS for moves in BUDGETS]


def _run(network, moves):
    out = RUNS / "growth-{}-{}-{}-{}".format(*network[:3], moves)
    settings = dict(zip(KEYS, network, strict=True), steps=moves, threads=1, eval_games=0)
    shutil.rmtree(out, ignore_errors=True)
    start = time.process_time()
    train("default", out, overrides=settings, quiet=True)
    seconds = time.process_time() - start
    trained, notes = checkpoint.load_network(out)
    return {
        "network": network,
        "weights": sum(tensor.size for tensor in trained.weights.values()),
        "moves": notes["training"]["moves"],
        "seconds": seconds,
        "rates": {other: rate(out, other) for other in ("champion-v0", "counter")},
    }
