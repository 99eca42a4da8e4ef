"""Other libraries' card games, timed in their usual loops with random legal moves.

Each function plays whole games for about `seconds` and returns steps a second.
"""

import functools
import random
import time
from collections.abc import Callable
from typing import Any

from bhabhi_env._base.errors import require


def steps_per_second(play: Callable[[], int], seconds: float) -> float:
    """Call `play`, which returns its number of steps, once to warm up and then for `seconds`."""
    play()
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        steps += play()
    return steps / elapsed


def aec(env: Any, seconds: float) -> float:
    """Any masked AEC environment. The closing `step(None)` calls take time but do not count."""
    env.reset(seed=0)

    def play() -> int:
        steps = 0
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(random.choice(observation["action_mask"].nonzero()[0]))
                steps += 1
        return steps

    return steps_per_second(play, seconds)


def pettingzoo_leduc(seconds: float = 1.0) -> float:
    """PettingZoo's `leduc_holdem_v4`."""
    return aec(require("pettingzoo.classic.rlcard_envs.leduc_holdem", "benchmark").env(), seconds)


def rlcard(name: str, seconds: float = 1.0) -> float:
    """One of RLCard's games, such as `uno` or `leduc-holdem`."""
    env = require("rlcard", "benchmark").make(name, config={"seed": 0})

    def play() -> int:
        steps, (state, _) = 0, env.reset()
        while not env.is_over():
            state, _ = env.step(random.choice(list(state["legal_actions"])))
            steps += 1
        return steps

    return steps_per_second(play, seconds)


def openspiel_hearts(seconds: float = 1.0) -> float:
    """OpenSpiel's `hearts`, reading the information tensor before each move.

    Dealing takes time, as it does in every environment, but only the players' moves count.
    """
    game = require("pyspiel", "benchmark").load_game("hearts")

    def play() -> int:
        steps, state = 0, game.new_initial_state()
        while not state.is_terminal():
            if not state.is_chance_node():
                state.information_state_tensor()
                steps += 1
            state.apply_action(random.choice(state.legal_actions()))
        return steps

    return steps_per_second(play, seconds)


@functools.cache
def pgx(name: str, games: int) -> Callable[[], int]:
    """A step of `games` of one of Pgx's card games, compiled as one function by JAX.

    Like `Batch`'s loop, it chooses random legal moves, deals again and gives observations.
    """
    jax, env = require("jax", "benchmark"), require("pgx", "benchmark").make(name)
    step = jax.vmap(require("pgx.experimental", "benchmark").auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, choosing, stepping = jax.random.split(key, 3)
        actions = jax.random.categorical(choosing, jax.numpy.log(state.legal_action_mask))
        return step(state, actions, jax.random.split(stepping, games)), key

    key = jax.random.PRNGKey(0)
    carried = jax.jit(jax.vmap(env.init))(jax.random.split(key, games)), key

    def play() -> int:
        nonlocal carried
        carried = jax.block_until_ready(advance(*carried))
        return games

    return play
