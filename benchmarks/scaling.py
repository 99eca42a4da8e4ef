"""Training on two cores against one. It needs two idle cores.

    python benchmarks/scaling.py [--seconds 6] [--rounds 5]

Each run has updates of the default size. Two runs that never wait for each other show the most that
this machine's second core can give.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import print_speeds

TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
WAYS = {  # how each of its runs is launched, and that run's `threads`
    "one process": [([], 1)],
    "`bhabhi train`, with its worker": [([], 2)],
    "two `torchrun` ranks": [([*TORCHRUN, "--nproc-per-node=2"], 1)],
    "two separate runs, added up": [([], 1), ([], 1)],
}


def moves_per_second(runs, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        started = {}
        for index, (launcher, threads) in enumerate(runs):
            out = Path(scratch, str(index))
            command = [sys.executable, *launcher, "-m", "bhabhi_env", "train", f"--out={out}"]
            command += [f"--minutes={seconds / 60}", f"--threads={threads}", "--device=cpu"]
            command += ["--games=0", "--set=eval_games=0"]
            command += ["--set=ppo.games=512", "--set=ppo.minibatch=8192"]  # as in the default run
            started[out] = subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
        return sum(_finished(out, process) for out, process in started.items())


def _finished(out, process):
    """The run's speed after its first update, which also loads the kernels."""
    errors = process.communicate()[1]
    if process.returncode:  # as it is if the processes' weights differ at a checkpoint
        sys.exit(errors.decode())
    with (out / "metrics.csv").open(newline="") as file:
        first, *_, last = csv.DictReader(file)
    moves, seconds = (float(last[key]) - float(first[key]) for key in ("moves", "seconds"))
    return moves / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=6)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    rounds = [
        [moves_per_second(runs, args.seconds) for runs in WAYS.values()] for _ in range(args.rounds)
    ]
    print_speeds("one process", list(WAYS), rounds)


if __name__ == "__main__":
    main()
