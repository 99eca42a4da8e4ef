"""The Gymnasium environments against OpenSpiel's `hearts`.

A step is one move of the learner, with the three `counter` opponents' replies, the observation and
the mask. Steps that only deal a new game take time but do not count. The learner's random move is
chosen inside the timed loop, as the peer's is.

    python benchmarks/vector_env.py [--seconds 0.5] [--rounds 3]
"""

import argparse
import statistics
from collections.abc import Callable
from typing import Any

import gymnasium
import numba
import numpy as np
import peers

ENVS = 256


@numba.njit
def random_moves(masks: Any) -> Any:
    """Compiled, so that the time is the environment's and not the policy's."""
    moves, legal = np.zeros(len(masks), np.int64), np.zeros(54, np.int64)
    for row in range(len(masks)):
        count = 0
        for move in range(53):
            legal[count] = move
            count += masks[row, move]
        moves[row] = legal[int(np.random.random() * count)]
    return moves


def vector(mode: str) -> Callable[[], int]:
    envs = gymnasium.make_vec("bhabhi_env:Bhabhi-v0", ENVS, mode, opponents="counter")
    masks = envs.reset(seed=0)[1]["action_mask"]
    over = 0

    def play() -> int:
        nonlocal masks, over
        moves = ENVS - over
        _, _, terminated, _, infos = envs.step(random_moves(masks))
        masks, over = infos["action_mask"], np.count_nonzero(terminated)
        return moves

    for _ in range(30):  # past the first tricks, which all the games reach together
        play()
    return play


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    native, sync = vector("vector_entry_point"), vector("sync")
    timers: dict[str, Callable[[float], float]] = {
        "OpenSpiel hearts": peers.openspiel_hearts,
        "native vector environment": lambda seconds: peers.steps_per_second(native, seconds),
        "SyncVectorEnv": lambda seconds: peers.steps_per_second(sync, seconds),
    }
    rounds = [[timer(args.seconds) for timer in timers.values()] for _ in range(args.rounds)]
    rates = [statistics.median(column) for column in zip(*rounds, strict=True)]
    print("| | steps/s | times `hearts` |\n|---|---|---|")
    for name, rate in zip(timers, rates, strict=True):
        print(f"| {name} | {rate:,.0f} | {rate / rates[0]:.1f} |")


if __name__ == "__main__":
    main()
