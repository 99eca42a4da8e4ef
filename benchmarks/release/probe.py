"""Times one job for each name read from standard input. It runs under either release."""

import itertools
import sys
import time

import gymnasium
import numpy as np

from bhabhi_env import Batch, evaluate, load_bot

CHAMPION = sys.argv[1]


def views():
    batch, bot, found = Batch(size=16, seed=0), load_bot("counter"), []
    for step in range(64):
        batch.step(bot.choose_batch(batch))
        found.append(batch.view(step % batch.size))
    return [view for view in found if len(view.legal_moves) > 2]


def timed(job, *arguments):
    start = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - start, result


def batch():
    games, bot = Batch(size=1024, seed=0), load_bot("random", 0)
    while True:
        yield sum(timed(games.step, bot.choose_batch(games))[0] for _ in range(200)) / 200 / 1024


def vector():
    envs = gymnasium.make_vec("bhabhi_env:Bhabhi-v0", 256, "vector_entry_point")
    infos, rng = envs.reset(seed=0)[1], np.random.default_rng(0)
    while True:
        total = 0
        for _ in range(200):
            actions = (infos["action_mask"] * (1 + rng.random((256, 53)))).argmax(axis=1)
            seconds, (*_, infos) = timed(envs.step, actions)
            total += seconds
        yield total / 200 / 256


def move(spec=CHAMPION):
    bot, seen = load_bot(spec), views() * 10
    while True:
        yield sum(timed(bot.choose, view)[0] for view in seen) / len(seen)


def own_move():
    yield from move("champion")


def evaluation():
    bot = load_bot(CHAMPION)
    for seed in itertools.count():
        yield timed(lambda seed=seed: evaluate(bot, games=4096, seed=seed))[0] / 4096


def rollouts():
    bot, seen = load_bot(f"{CHAMPION}+search:1", 0), views()[::3]
    while True:
        total = 0
        for view in seen:
            with bot._decision(view) as decision:
                moves = np.array(view.legal_moves[:3])
                total += timed(decision._look_ahead.play_out, moves, 32, 5, False)[0]
        yield total / len(seen) / 3 / 32


JOBS = {job.__name__: job() for job in (batch, vector, move, own_move, evaluation, rollouts)}
for line in sys.stdin:
    print(next(JOBS[line.strip()]), flush=True)
