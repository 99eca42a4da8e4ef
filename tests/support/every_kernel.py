"""A seeded pass through every kernel, by the doors that users come in by, with all checks on.

Run it after changing a kernel. It names each kernel that it missed.
"""

import checked_kernels  # isort: skip

import contextlib
import itertools
import random
import sys
import tempfile
from pathlib import Path

import gymnasium
import numba
import numpy as np

from bhabhi_env import (
    Batch,
    BhabhiError,
    Game,
    Rules,
    bhabhi_v0,
    evaluate,
    load_bot,
    observation,
    search,
)
from bhabhi_env._base.options import OPTIONS
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._bots.scripted import ALL_SCRIPTS
from bhabhi_env._kernels import bits, lanes, many, playing, program
from bhabhi_env._networks import compiled
from bhabhi_env._networks.blueprint import ARCHITECTURES, Blueprint
from bhabhi_env._networks.builtin import BuiltinNetwork
from bhabhi_env._search.bot import with_search
from protocol_requests import spoilt, true_requests, views_of
from random_games import play_randomly, random_game, random_rules

FULLEST = [Rules(12, decks=2), Rules(2, decks=2, take_hand=True), Rules(12, decks=1)]


def tables(rng, count):
    return FULLEST + [random_rules(rng) for _ in range(count)]


def network(name, width=16, blocks=1):
    plan = Blueprint(name, width, blocks)
    return NetworkBot(BuiltinNetwork(plan, plan.fresh_weights(np.random.default_rng(0))), name)


def games_and_samples(rng):
    for _ in range(150):
        game = random_game(rng)[0]
        for _ in views_of(game, rng, 0.05):
            view = game.view(rng.randrange(game.rules.players))
            observation.encode(view._without(rng.randrange(16)))
            weights = np.random.default_rng(0).random((52, game.rules.players))
            with contextlib.suppress(BhabhiError):  # weights may not fit, or it may have no record
                Game.sample(view, 0, rng.choice([None, weights])).record()
        assert Game.replay(game.record()).rewards == game.rewards


def secret_openers(rng):
    """With weights, under `hide_ace`, where the cards left over go with the ace."""
    for deal, players, decks in itertools.product(OPTIONS["deal"].values, (3, 5, 12), (1, 2)):
        game = Game(Rules(players, decks=decks, deal=deal, hide_ace=True), rng.getrandbits(32))
        weights = np.random.default_rng(0).random((52, players))
        for seat in range(3):
            assert Game.sample(game.view(seat), 0, weights).view(seat) == game.view(seat)


def batches(rng):
    batch, bots = Batch(tables(rng, 60), 63, seed=0), [load_bot(name, 0) for name in ALL_SCRIPTS]
    for step in range(600):
        batch.step(bots[step % len(bots)].choose_batch(batch))
        batch.game(step % batch.size).record()
        Batch.sample(batch.view(step % batch.size), 2, step).state()
    # What a user can write to, and kernels then read.
    dice = np.random.default_rng(0)
    for low, high in [(-128, 128), *[(0, 53)] * 20]:
        junk = dice.integers(low, high, batch.history.shape)
        batch.history[..., 1:] = junk[..., 1:]
        if low:
            batch.history[:32] = junk[:32]
        for row in range(batch.size):
            with contextlib.suppress(BhabhiError):
                Game.sample(batch.view(row), 0)
                batch.game(row)


def environments(rng):
    for rules in tables(rng, 12):
        env = bhabhi_v0.env(rules)
        env.reset(seed=0)
        for _ in env.agent_iter():
            seen, _, over, *_ = env.last()
            env.step(None if over else rng.choice(np.flatnonzero(seen["action_mask"]).tolist()))
        if rules.max_moves < 100:  # the learner may never get a move
            continue
        pool = dict.fromkeys([*ALL_SCRIPTS, network("suits")], 1)
        envs = gymnasium.make_vec("Bhabhi-v0", 4, rules=rules, opponents=pool)
        envs.reset(seed=0)
        for _ in range(40):
            envs.step(envs.action_masks().argmax(axis=1))
        evaluate("random", network("suits"), rules, 4, progress=False)


def pure_functions(rng):
    import jax

    from bhabhi_env.jax import make

    for rules, auto_reset in zip(FULLEST, (True, False, True), strict=True):
        env = make(rules.replace(max_moves=30), auto_reset=auto_reset)
        state, step = jax.vmap(env.init)(np.eye(4, 2, dtype=np.uint32)), jax.vmap(env.step)
        state = state.replace(_game=state._game.at[0].set(0))
        for _ in range(40):
            actions = np.asarray(state.legal_action_mask).argmax(axis=1)
            actions[1] = rng.randrange(-1, 55)
            state = jax.block_until_ready(step(state, actions))


def requests(rng):
    bot = load_bot("counter")
    for request in true_requests(0, 120):
        assert "move" in bot.answer(request)
        bot.answer(spoilt(request, rng))


def networks(rng):
    batch, dice = Batch(tables(rng, 30), 33, seed=0), np.random.default_rng(0)
    junk = [dice.integers(*span, (8, observation.SIZE)) for span in ((-128, 128), (0, 2), (0, 1))]
    for name in ARCHITECTURES:
        for bot in (network(name, 9, 0), network(name, 112), load_bot("champion")):
            for size in (1, 3, 33):
                batch.step(bot.choose_batch(batch))
                bot.network(batch.turns(range(size)), beliefs=True)
            bot.predict(np.concatenate(junk), batch.masks[:24])


def searches(rng):
    bot = with_search(network("suits"), "2", 0)
    for _ in range(60):
        game = play_randomly(random_game(rng)[0], rng, rng.randrange(80))
        if not game.over:
            bot.move_values(view := game.view(game.to_move))
            bot.choose(view)
    batch = Batch(every := tables(rng, 12), len(every), seed=0)
    for _ in range(30):  # a script's moves, so that the rollouts read one and play it
        batch.step(load_bot("lowest").choose_batch(batch))
    search(bot, batch, 2, 0, every_move=True)
    for _ in range(60):
        rules = random_rules(rng, players=2, ranks=13, max_moves=rng.choice([3, 4, 400, 400]))
        cards = rng.sample(range(52), rng.randint(3, 9))
        bot.choose(Game(rules, 0, [cards[::2], cards[1::2]], 0).view(0))


def training(_):
    from bhabhi_training import train

    compiled.ROUNDING_PAYS = True  # other processors imitate it
    config = {"threads": 1, "device": "cpu", "eval_games": 0, "steps": 400}
    config["variety"] = {"tables": 0.7, "partial_views": 0.3}
    config["league"] = {"snapshots": 0.3, "snapshot_every": 1, "varied": 0.5, "mixed": 0.5}
    for name in ARCHITECTURES:
        for width, horizon in ((40, 12), (96, 0)):
            config["network"] = {"architecture": name, "width": width, "blocks": 1}
            config["ppo"] = {"games": 19, "horizon": horizon, "minibatch": 75}
            with tempfile.TemporaryDirectory() as folder:
                train(config, Path(folder, "run"), quiet=True)
                more = {"steps": 600}
                train(None, Path(folder, "run"), resume=True, overrides=more, quiet=True)
    with tempfile.TemporaryDirectory() as folder:
        train(config | {"network": {"factory": "own_code:Net"}}, folder, quiet=True)


@numba.njit
def touch(kind, floats, signs, at):
    """One of each kind of raw access, whose last element is the one at `at`."""
    if kind == 0:
        lanes.load(floats, at + 1 - lanes.LANES)
    elif kind == 1:
        lanes.store(floats, at + 1 - lanes.LANES, lanes.repeated(0))
    elif kind == 2:
        bits.spread(signs, at - 12, 13, 0, 0)
    else:
        bits.on_stack(64, 0)[at] = 0


def overruns_are_caught():
    """A check that cannot fail shows nothing. These go beyond an array, in real kernels too."""

    def caught(action, *arguments):
        with contextlib.suppress(IndexError):
            action(*arguments)
        return checked_kernels.overran()

    floats, signs = np.zeros(128, np.float32)[:64], np.zeros(128, np.int8)[:64]
    for kind in range(4):
        found = [caught(touch, kind, floats, signs, at) for at in (63, 64, -65)]
        assert found == [False, True, True], (kind, found)
    batch = Batch(size=2, seed=0)
    given = batch._games.state, batch._log, batch.masks.argmax(axis=1), batch._sights
    assert caught(many.step, *given, *batch._out._replace(masks=batch.masks[:1]))
    made, packed = network("suits").network._compile(beliefs=False)
    steps, row, out = made.plan.steps, made.plan.row, np.zeros((1, made.outputs), "f4")
    for room, overruns in ((row + program.SPARE, False), (row - 2 * lanes.LANES, True)):
        given = steps, packed, batch.observations[:1], np.zeros(room, "f4"), row, out, out[:0]
        assert caught(playing.forward, *given) == overruns


PARTS = (
    *(games_and_samples, secret_openers, batches, environments, pure_functions),
    *(requests, networks, searches, training),
)

if __name__ == "__main__":
    for part in PARTS:
        part(random.Random(0))
        assert not checked_kernels.overran(), f"a kernel went out of bounds in {part.__name__}"
    overruns_are_caught()
    if missed := checked_kernels.not_run():
        sys.exit(f"add to tests/support/every_kernel.py what reaches: {', '.join(missed)}")
    print(f"{len(checked_kernels.KERNELS)} kernels ran within their arrays")
