"""The default run under two releases: its speed, its memory, and what it reaches."""

import contextlib
import shutil
import statistics
import subprocess
import sys
import time

import psutil
from report.rates import rate, worded

from bhabhi_env._networks import checkpoint
from release.versions import RUNS

SEEDS = (0, 1, 2)


def compare(old, new):
    for version in (old, new):  # so that no run has kernels to compile
        trained(version, RUNS / "warm-up", "--steps", 1)
    print(
        "| release | budget | seed | moves | whole command | "
        "against `champion-v0` | against `counter` | memory in each half |"
    )
    print("|---|---|---|---|---|---|---|---|")
    speeds = {old: [], new: []}
    for seed in SEEDS:
        for version, seconds in ((old, 120), (new, 30), (new, 120)):
            out = RUNS / f"{version.name}-{seconds}s-{seed}"
            run = trained(version, out, "--minutes", seconds / 60, "--seed", seed)
            speeds[version] += [run["moves"] / run["seconds"]] * (seconds == 120)
            rates = " | ".join(worded(rate(out, other)) for other in ("champion-v0", "counter"))
            print(
                f"| {version.name} | {seconds} s | {seed} | {run['moves'] / 1e6:.1f}M | "
                f"{run['wall']:.0f} s | {rates} | {run['memory']} |",
                flush=True,
            )
    before, now = (statistics.fmean(found) for found in speeds.values())
    ratios = ", ".join(f"{b / a:.2f}" for a, b in zip(*speeds.values(), strict=True))
    print(
        f"\nThe two-minute runs make {now:,.0f} moves a second, against {before:,.0f}: "
        f"{now / before:.2f} times as many (by seed: {ratios})."
    )


def trained(version, out, *arguments):
    """Run `bhabhi train` afresh in `out`, and watch all its processes."""
    shutil.rmtree(out, ignore_errors=True)
    command = ("-m", "bhabhi_env", "train", "--out", out, "--games", 0, "--device", "cpu")
    start, memory = time.perf_counter(), []
    process = version.python(*command, *arguments, start=psutil.Popen, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            memory.append(sum(member.memory_info().rss for member in family) / 1e6)
        time.sleep(0.5)
    if process.returncode:
        sys.exit(f"The run in {out} failed.")
    half = len(memory) // 2
    return checkpoint.load_model(out)[1]["training"] | {
        "wall": time.perf_counter() - start,
        "memory": f"{max(memory[:half]):,.0f}, {max(memory[half:]):,.0f} MB",
    }
