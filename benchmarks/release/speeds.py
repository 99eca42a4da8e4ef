"""Playing, searching and serving under two releases, in turn, so that a busy moment hits both."""

import asyncio
import contextlib
import statistics
import subprocess
from pathlib import Path

import serve
from speed import summary

from bhabhi_env import load_bot
from bhabhi_env._networks.checkpoint import champion_path

CHAMPION = champion_path("champion-v0")
JOBS = [  # what is counted, the probe's job, and whether it is held to one thread
    ("`Batch.step`, 1,024 games: steps", "batch", True),
    ("the vector environment's `step`, 256 games: steps", "vector", True),
    ("each release's own `champion`, from a view: moves", "own_move", True),
    ("`champion-v0`, from a view: moves", "move", True),
    ("`evaluate` of it against `counter`, one core: games", "evaluation", True),
    ("the same on every core: games", "evaluation", False),
    ("its search, 96 at a time: rollouts", "rollouts", True),
]


def compare(versions, rounds):
    print(f"| each second | {' | '.join(version.name for version in versions)} | ratio |")
    print("|---|---|---|---|")
    for title, job, one_thread in JOBS:
        _row(title, [_probe(version, job, one_thread) for version in versions], rounds)
    _row("`bhabhi serve`, 32 clients: requests", [_server(each) for each in versions], rounds)


def _row(title, meters, rounds):
    with contextlib.ExitStack() as stack:
        rates = [stack.enter_context(meter) for meter in meters]
        found = [[rate() for rate in rates] for _ in range(1 + rounds)][1:]  # after a warm-up
    medians = " | ".join(f"{statistics.median(column):,.0f}" for column in zip(*found, strict=True))
    ratio = summary([new / old for old, new in found], ".2f")
    print(f"| {title} | {medians} | {ratio} |", flush=True)


@contextlib.contextmanager
def _probe(version, job, one_thread):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    script = Path(__file__).with_name("probe.py")
    with version.python(script, CHAMPION, one_thread=one_thread, **pipes) as probe:

        def rate():
            print(job, file=probe.stdin, flush=True)
            return 1 / float(probe.stdout.readline())

        yield rate


@contextlib.contextmanager
def _server(version):
    source = serve.exchanges(load_bot(CHAMPION))
    next(source)
    command = ("-m", "bhabhi_env", "serve", CHAMPION, "--port", 0)
    with version.python(*command, stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline().rpartition(":")[2])
            yield lambda: len(asyncio.run(serve.load(port, source, 32, 2))[0]) / 2
        finally:
            server.terminate()
