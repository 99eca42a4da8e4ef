"""The JavaScript export against the Python bot: size, agreement, time for a move, and play.

    python benchmarks/javascript.py [BOT] [--positions 10000] [--games 1000]

The positions are from every preset and table size. A fifth are sent as snapshots as well.
QuickJS is timed too, if its `qjs` is on the path.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import positions
from report.rates import worded

from bhabhi_env import cards, encode, evaluate, load_bot
from bhabhi_env._bots.kinds import Traits
from bhabhi_env._js import export_js
from bhabhi_env._networks.interface import softmax
from bhabhi_env._protocol.position import snapshot_of, turns, view_of
from bhabhi_env._protocol.request import read

TOLERANCE = 1e-3
QUICKJS_POSITIONS = 440
DRIVER = Path(__file__).with_suffix(".mjs")


def history_request(view):
    request = {key: snapshot_of(view)[key] for key in ("rules", "seat", "hand")}
    return request | {"history": turns(view.history)}


def compare(name, bot, module, views, requests):
    """Print how Node's replies differ from the network's outputs for the true views."""
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    command = ["node", DRIVER, module]
    done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    observations, masks = (np.stack(parts) for parts in zip(*map(encode, views), strict=True))
    parsed = [read(request) for request in requests]
    exact = sum(
        np.array_equal(encode(view_of(request))[0], observation)
        for request, observation in zip(parsed, observations, strict=True)
    )
    # No reply takes a hand where a history's unknown deal may leave only two seats.
    masks[[request.may_be_duel for request in parsed], cards.TAKE] = 0
    expected = softmax(bot.predict(observations, masks)[0])
    found = np.zeros_like(expected)
    for row, reply in zip(found, replies, strict=True):
        for candidate in reply["candidates"]:
            row[cards.parse(candidate["card"])] = candidate["probability"]
    moves = np.array([cards.parse(reply["card"]) for reply in replies])
    gap, cost = np.abs(found - expected).max(), expected.max(1) - expected[range(len(moves)), moves]
    times = [reply["milliseconds"] for reply in replies]
    start = time.perf_counter()
    for request in requests[:500]:
        bot.answer(request)
    python = (time.perf_counter() - start) / len(requests[:500])
    print(
        f"{len(views):,} {name}: {exact:,} give the view's own observation in Python\n"
        f"  Node: probabilities within {gap:.1e}; another move in "
        f"{(moves != expected.argmax(1)).sum()}, of which {(cost > TOLERANCE).sum()} are no tie\n"
        f"  a move in Node: mean {np.mean(times):.2f} ms, 99th percentile "
        f"{np.percentile(times, 99):.2f} ms; in Python: mean {1000 * python:.2f} ms"
    )
    return gap <= TOLERANCE and cost.max() <= TOLERANCE and exact == len(views)


def time_quickjs(bot, folder, requests):
    script = export_js(bot, Path(folder, "bot.js"), "script", overwrite=True)[0]
    timing = f"""
    const times = {json.dumps(requests)}.map((request) => {{
      const start = Date.now();
      if (Bhabhi.choose(request).error) throw new Error(JSON.stringify(request));
      return Date.now() - start;
    }});
    print(JSON.stringify(times));"""
    script.write_text(script.read_text("utf-8") + timing, "utf-8")
    times = json.loads(subprocess.run(["qjs", script], capture_output=True, check=True).stdout)
    return f"mean {np.mean(times):.0f} ms, 99th percentile {np.percentile(times, 99):.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bot", nargs="?", default="champion")
    parser.add_argument("--positions", type=int, default=10_000)
    parser.add_argument("--games", type=int, default=1_000)
    args = parser.parse_args()
    bot = load_bot(args.bot)
    whole = list(positions.views(args.positions, seed=1))
    omissions = np.random.default_rng(1).integers(8, size=len(whole) // 5) * 2 + 1
    partial = [view._without(int(bits)) for view, bits in zip(whole, omissions, strict=False)]
    with tempfile.TemporaryDirectory() as folder:
        module = export_js(bot, Path(folder, "bot.mjs"))[0]
        print(f"{module.stat().st_size / 1e6:.2f} MB")
        agree = compare("histories", bot, module, whole, [*map(history_request, whole)])
        agree &= compare("snapshots", bot, module, partial, [*map(snapshot_of, partial)])
        if shutil.which("qjs"):
            for name, ask in (("history", history_request), ("snapshot", snapshot_of)):
                times = time_quickjs(bot, folder, [*map(ask, whole[:QUICKJS_POSITIONS])])
                print(f"a move from a {name} in QuickJS: {times}")
        else:
            print("QuickJS was not timed: qjs is not on the path")
        with load_bot(f'cmd:node "{DRIVER}" "{module}"') as exported:
            exported._traits = Traits("slow", skips_forced=True)
            for name, player in (("Python", bot), ("Node", exported)):
                result = evaluate(player, games=args.games, seed=505)
                lost = worded(result.to_dict())
                print(f"{name} lost {lost} of {result.games:,} games against three counter")
    sys.exit(0 if agree else "The export does not agree with the bot.")


if __name__ == "__main__":
    main()
