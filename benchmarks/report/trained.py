"""The sections that train something: the default run, and best responses."""

import hashlib
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil

from bhabhi_env._networks import checkpoint
from report.rates import GAMES, rate

RUNS = Path(__file__).resolve().parents[2] / "runs" / "results"
SEEDS = (0, 1, 2)
COMMAND = [sys.executable, "-m", "bhabhi_env"]


def champion_id():
    tensors, _ = checkpoint.load(checkpoint.champion_path())
    data = b"".join(tensors[name].tobytes() for name in sorted(tensors))
    return hashlib.sha256(data).hexdigest()[:12]


def default_runs():
    return [_default_run(seed) for seed in SEEDS]


def two_minute_network():
    if not (RUNS / "default-0").exists():
        _default_run(0)
    return str(RUNS / "default-0")


def exploit():
    return _best_response("champion", f"against-{champion_id()}")


def control():
    return _best_response(two_minute_network(), "against-default-0")


def _default_run(seed):
    out = RUNS / f"default-{seed}"
    if out.exists():
        sys.exit(f"Remove {out} to measure the default run again.")
    arguments = ["train", "--out", str(out), "--seed", str(seed), "--games", "0"]
    process, memory = psutil.Popen([*COMMAND, *arguments]), []
    while process.poll() is None:
        memory.append(process.memory_info().rss / 1e6)
        time.sleep(0.5)
    if process.returncode:
        sys.exit("The default run failed.")
    half = len(memory) // 2
    return rate(out) | {
        "seed": seed,
        "moves": checkpoint.load_network(out)[1]["training"]["moves"],
        "peak_mb": [max(memory[:half]), max(memory[half:])],
    }


def _best_response(target, name):
    arguments = ["exploit", target, "--out", str(RUNS / name), "--resume", "--threads", "1"]
    arguments += ["--minutes", "15", "--games", str(GAMES), "--json"]
    report = json.loads(subprocess.check_output([*COMMAND, *arguments]))
    return {key: report[key] for key in ("games", "loss_rate", "interval", "moves", "seconds")}
