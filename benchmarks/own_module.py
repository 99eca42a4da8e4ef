"""Our network as a user's module, in the kernels and in torch, against the built-in path. One core.

python benchmarks/own_module.py [--moves 150000] [--rounds 5]
"""

import argparse
import tempfile

from speed import print_speeds

from bhabhi_training import Network, train


class Mine(Network):
    """The default network as a user's subclass, with a `forward` of its own."""

    def forward(self, observations, masks):
        features = self.extract(observations)
        suits, table = self.body(features)
        return self.heads(features, suits, table)


WAYS = {
    "built in": (None, {}),
    "a user's module, in the kernels": (Mine, {}),
    "a user's module, in torch": (Mine, {"network.compile": False}),
}


def moves_per_second(network, settings, moves):
    """After the first update, which also loads the kernels."""
    reports, settings = [], settings | {"steps": moves, "threads": 1, "eval_games": 0}
    settings |= {"ppo.games": 512, "ppo.minibatch": 8192}  # as in a long run
    with tempfile.TemporaryDirectory() as folder:
        train(out=folder, overrides=settings, network=network, callback=reports.append, quiet=True)
    return (reports[-1].moves - reports[0].moves) / (reports[-1].seconds - reports[0].seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--moves", type=int, default=150_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    rounds = [
        [moves_per_second(*way, args.moves) for way in WAYS.values()] for _ in range(args.rounds)
    ]
    print_speeds("built in", list(WAYS), rounds)


if __name__ == "__main__":
    main()
