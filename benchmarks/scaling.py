"""Two torchrun processes against one, a thread each. Needs two idle cores.

python benchmarks/scaling.py [--seconds 20] [--rounds 2]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bhabhi_env._networks import checkpoint


def moves_per_second(processes, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
        command += ["--local-addr=127.0.0.1", f"--nproc-per-node={processes}"]
        command += ["-m", "bhabhi_env", "train", "--out", str(out), "--minutes", str(seconds / 60)]
        command += ["--threads=1", "--device=cpu", "--games=0", "--set=eval_games=0"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:  # as it is if the ranks' weights differ at a checkpoint
            sys.exit(done.stderr)
        training = checkpoint.load_network(out)[1]["training"]
    return training["moves"] / training["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    for _ in range(args.rounds):
        one, two = (moves_per_second(processes, args.seconds) for processes in (1, 2))
        print(f"one process {one:,.0f} moves/s, two {two:,.0f}: {two / one:.2f} times", flush=True)


if __name__ == "__main__":
    main()
