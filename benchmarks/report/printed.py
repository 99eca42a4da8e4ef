"""The sections that are what a script prints."""

import functools

from report.commands import python

_SEARCH = "benchmarks/search.py --cpu-time --processes 2"
WITHOUT_CHAMPION = {
    "training": "benchmarks/training.py --seeds 2",
    "scaling": "benchmarks/scaling.py",
    "own_module": "benchmarks/own_module.py",
    "speed": "benchmarks/speed.py --cold",
    "vector": "benchmarks/vector_env.py",
    "threads": "benchmarks/threads.py",
    "jax": "benchmarks/jax_scan.py",
    "search_batch": "benchmarks/search_batch.py runs/results/default-120s-0",
    "sampling": "benchmarks/sampling.py",
    "determinised": "examples/determinised_search.py",
    "trainers": "benchmarks/trainers.py",
    "sb3_stock": "benchmarks/sb3_stock.py",
    "own_algorithm": "examples/own_algorithm.py",
    "tianshou": "examples/tianshou_self_play.py",
    "torchrl": "examples/torchrl_self_play.py",
}
WITH_CHAMPION = {
    "search": f"{_SEARCH} champion+search champion+search:20ms --against champion-v0",
    "search_planner": f"{_SEARCH} champion+search --against planner",
    "search_tables": f"{_SEARCH} champion+search:20ms --against champion-v0 "
    "--rules bhaabi punjab --players 3 6",
    "duels": "benchmarks/duels.py --duels 400",
    "evaluation": "benchmarks/evaluation.py",
    "snapshots": "benchmarks/snapshots.py --games 4000",
    "equal_hands": "benchmarks/equal_hands.py",
    "levels": "benchmarks/levels.py",
    "javascript": "benchmarks/javascript.py --games 400",
    "onnx": "benchmarks/onnx_agreement.py",
    "serve": "benchmarks/serve.py",
    "rooms": "benchmarks/rooms.py",
}
COMMANDS = WITHOUT_CHAMPION | WITH_CHAMPION


def measurers(commands):
    return {name: functools.partial(_lines, command) for name, command in commands.items()}


def _lines(command):
    return python(*command.split(), one_thread=True).splitlines()
