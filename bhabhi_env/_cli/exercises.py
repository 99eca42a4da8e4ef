"""A little of everything that users do, which compiles every kernel for the types that it gets.

They name no kernel, so one that is added behind the same calls is compiled too.
"""

import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np

from bhabhi_env import (
    Batch,
    Game,
    Rules,
    View,
    bhabhi_v0,
    encode,
    evaluate,
    load_bot,
    records_to_arrays,
)
from bhabhi_env._base.errors import needing
from bhabhi_env._bots.levels import LEVELS, at_level
from bhabhi_env._bots.scripted import SCRIPTS
from bhabhi_env._networks import blueprint, compiled
from bhabhi_env._protocol.position import request_for, snapshot_of
from bhabhi_env._specs.paths import pinned

_RULES = Rules(3, show_counts=False)


def _games() -> None:
    batch, bot = Batch(size=2, seed=0), load_bot(pinned("random"), seed=0)
    batch.step(bot.choose_batch(batch))
    batch.state()
    Batch.from_games([batch.game(0)]).turns()
    game = _game(moves=7)
    view = game.view(0)
    encode(view)
    Batch.sample(view, 2, seed=0, weights=np.ones((52, 3)))
    Game.sample(view, seed=0).record()
    records_to_arrays([Game.replay(_game(moves=_RULES.max_moves).record()).record()])

    env = bhabhi_v0.env()
    env.reset(seed=0)
    env.state()
    for _ in env.agent_iter():
        seen, _, over, *_ = env.last()
        env.step(None if over else seen["action_mask"].argmax())
    envs = gymnasium.make_vec("Bhabhi-v0", 2, opponents=bot)
    envs.step(envs.reset(seed=0)[1]["action_mask"].argmax(axis=1))


def _bots() -> None:
    game = _game(moves=7)
    view, drawn = game.view(game.to_move or 0), _after_a_draw()
    for name in ("champion", "planner", *SCRIPTS):
        bot = load_bot(pinned(name), seed=0)
        bot.probabilities(view)
        at_level(bot, LEVELS[0]).choose(view)
        for request in (request_for(view), snapshot_of(view), request_for(drawn)):
            bot.answer(request)
        evaluate(bot, against=bot, games=4, progress=False)


def _search() -> None:
    bot = load_bot(f"{pinned('champion')}+search:12", seed=0)
    game = Game(Rules(3, ranks=6), seed=0)
    while game.to_move is not None:
        bot.move_values(view := game.view(game.to_move))  # type: ignore[attr-defined]
        game.play(bot.choose(view))


def _training() -> None:
    with needing("train"):
        from bhabhi_training._train.launch import train

    config = {"threads": 1, "device": "cpu", "eval_games": 0, "steps": 300}
    sizes = {"ppo.games": 16, "ppo.minibatch": 64, "ppo.horizon": 12}
    with tempfile.TemporaryDirectory() as folder:
        run = train(config, Path(folder, "run"), overrides=sizes, quiet=True)
        train(None, run, resume=True, overrides={"steps": 600}, quiet=True)
    # A user's module is given its inputs as they are, and not the features of an observation.
    # The game may not import torch, so a recorded network stands in for such a module.
    network = blueprint.checked("suits", 8, 0)
    weights, starts = compiled.flattened(network.fresh_weights(np.random.default_rng(0)))
    program = compiled.Program(network.graph(), starts)
    program(program.packed(weights), np.zeros((1, network.inputs.size), np.float32))


def _jax() -> None:
    from bhabhi_env.jax import make

    make()


def _game(moves: int) -> Game:
    game = Game(_RULES, seed=0)
    while moves and not game.over:
        game.play(game.legal_moves()[0])
        moves -= 1
    return game


def _after_a_draw() -> View:
    seeds = itertools.count()
    while True:
        game = Game(seed=next(seeds))
        while game.to_move is not None:
            if (view := game.view(game.to_move)).drawn is not None:
                return view
            game.play(view.legal_moves[0])


# The longest first, so that processes which share them end at about the same time.
EXERCISES: dict[str, Callable[[], None]] = {
    "training": _training,
    "search": _search,
    "games": _games,
    "bots": _bots,
    "jax": _jax,
}
