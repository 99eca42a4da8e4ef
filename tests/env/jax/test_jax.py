"""`bhabhi_env.jax` plays the engine's games, as pure functions with Pgx's interface."""

import random
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from bhabhi_env import Batch, BhabhiError, IllegalMove, Rules, encode
from bhabhi_env._game import threads
from bhabhi_env._game.game import Game
from bhabhi_env._kernels import pure
from bhabhi_env.jax import _callback, make
from places import ROOT
from random_games import random_rules

KEYS = jax.random.split(jax.random.key(0), 6)
SHORT = Rules(3, ranks=4)


@pytest.fixture(scope="module")
def env():
    return make(SHORT)


def row(states, index):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[index], states)


def same(one, other):
    return all(jax.tree.leaves(jax.tree.map(np.array_equal, one, other)))


def game_of(env, state):
    """The same deal, with the same draws to come, in the engine's own class."""
    return Game._of(env.rules, np.array(state._game).view(pure.STATE)["game"].copy(), b"", 0)


def rollout(env, key, steps=40):
    def move(state, _):
        return (after := env.step(state, state.legal_action_mask.argmax())), after

    return jax.lax.scan(move, env.init(key), length=steps)[1]


@pytest.mark.parametrize("seed", range(3))
def test_it_plays_as_game_does_and_then_stands_still(seed):
    rng = random.Random(seed)
    env = make(random_rules(rng, max_moves=rng.choice([30, 150])))
    step, state = jax.jit(env.step), env.init(KEYS[seed])
    game, moves = game_of(env, state), 0
    while not game.over:
        seat, other = game.to_move, rng.randrange(env.num_players)
        seen, mask = encode(game.view(seat))
        assert same((state.observation, state.legal_action_mask), (seen, mask))
        assert same(env.observe(state, other), encode(game.view(other))[0])
        assert (state.current_player, state.terminated, state._step_count) == (seat, False, moves)
        assert not np.any(state.rewards)
        game.play(move := rng.choice(game.legal_moves()))
        state, moves = step(state, move), moves + 1
    assert (state.terminated, state.truncated, state.current_player) == (True, False, seat)
    assert np.allclose(state.rewards, game.rewards)
    assert same(state.observation, encode(game.view(seat))[0])
    assert np.all(state.legal_action_mask)
    assert same(step(state, 3), state.replace(rewards=np.zeros(env.num_players)))


def test_with_auto_reset_it_plays_as_batch_does():
    env = make(SHORT, auto_reset=True)
    states, step = jax.vmap(env.init)(KEYS), jax.jit(jax.vmap(env.step))
    batch, ended = Batch.from_games([game_of(env, row(states, i)) for i in range(len(KEYS))]), 0
    for _ in range(60):
        actions = batch.masks.argmax(axis=1)
        states, (rewards, done) = step(states, actions), batch.step(actions)
        ours = states.observation, states.legal_action_mask, states.current_player
        assert same(ours, (batch.observations, batch.masks, batch.to_move))
        assert same((states.rewards, states.terminated), (rewards, done))
        assert same(states._step_count, batch.lengths)
        ended += done.sum()
    assert ended > len(KEYS)


def test_vmaps_threads_and_an_accelerators_route_change_no_game(env, monkeypatch):
    def played(env):
        return jax.jit(jax.vmap(jax.vmap(lambda key: rollout(env, key))))(KEYS.reshape(2, 3))

    expected = played(env)
    assert np.any(expected.terminated)
    assert (
        len({bytes(seen) for seen in np.asarray(expected.observation)[:, :, 0].reshape(6, -1)}) == 6
    )
    assert same(jax.jit(lambda key: rollout(env, key))(KEYS[4]), row(expected, (1, 1)))
    monkeypatch.setattr(threads, "FEWEST_ROWS", 1)
    monkeypatch.setattr(_callback.Callback, "in_place", _callback.Callback.by_copying)
    assert same(played(make(SHORT, threads=4)), expected)


def test_an_illegal_action_loses_the_game_and_the_state_before_stays(env):
    state = env.init(KEYS[0])
    kept, actions = jax.tree.map(np.array, state), np.arange(-2, 56)
    after = jax.jit(jax.vmap(env.step, (None, 0)))(state, actions)
    illegal = ~np.isin(actions, np.flatnonzero(state.legal_action_mask))
    assert same(after.terminated, illegal)
    loss = np.where(np.arange(3) == kept.current_player, -1, 0.5)
    assert same(after.rewards, illegal[:, None] * loss)
    assert np.all(np.asarray(after.legal_action_mask)[illegal])
    assert not np.any(env.step(row(after, 0), 12).rewards)
    assert env.step(state, 2**32 + 12).terminated  # which as an int32 is the ace of spades
    assert same(state, kept)


def test_a_truncated_game_stands_still(env):
    state = env.init(KEYS[0]).replace(truncated=jnp.bool_(True))
    after = env.step(state, 12)
    assert (after.terminated, after.truncated, after._step_count) == (False, True, 0)
    assert same(after._game, state._game)


def test_either_kind_of_key_deals_the_same_game_in_every_release(env):
    state = env.init(jax.random.key(7))
    assert same(env.init(jax.random.PRNGKey(7)), state)
    assert np.flatnonzero(state.observation[:52]).tolist() == [11, 12, 35, 37, 48]


def test_zeros_are_a_finished_game_and_any_other_stranger_is_refused(env):
    state = env.init(KEYS[0])
    padding = env.step(jax.tree.map(jnp.zeros_like, state), 12)
    assert padding.terminated
    assert make(SHORT, auto_reset=True).step(padding, 12).legal_action_mask.all()
    assert not np.any(env.step(padding.replace(terminated=np.False_), 12).rewards)
    strangers = make(SHORT, ranks=5).init(KEYS[0]), state.replace(_game=state._game.at[70].add(1))
    for stranger in strangers:
        with pytest.raises(Exception, match="not made by an environment with these rules"):
            jax.block_until_ready(env.step(stranger, 12))
    with pytest.raises(Exception, match="player_id must be a seat from 0 to 2"):
        jax.block_until_ready(env.observe(state, 3))


def test_mistakes_are_named(env):
    state = env.init(KEYS[0])
    for key in (0, KEYS, np.zeros(3)):
        with pytest.raises(BhabhiError, match=r"one key.*vmap"):
            env.init(key)
    with pytest.raises(BhabhiError, match=r"one game.*vmap\(env.step\)"):
        env.step(jax.vmap(env.init)(KEYS), 12)
    with pytest.raises(BhabhiError, match=r"takes a State.*not int"):
        env.step(12, state)
    for action in (12.0, True, [12], "AS"):
        with pytest.raises(IllegalMove, match="must be one integer"):
            jax.jit(lambda state, action=action: env.step(state, action))(state)


def test_the_page_runs():
    text = (ROOT / "docs" / "jax.md").read_text("utf-8")
    names = {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    assert names["rewards"].shape == (100, 256, 4)


def test_the_game_does_not_import_jax():
    code = "import sys, bhabhi_env, bhabhi_env._cli.compile; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
def test_pgxs_own_wrapper_deals_again(env):
    wrappers = pytest.importorskip("pgx.experimental")
    step = jax.jit(jax.vmap(wrappers.auto_reset(env.step, env.init)))
    states, ended = jax.vmap(env.init)(KEYS), 0
    for key in jax.random.split(KEYS[0], 60):
        actions = wrappers.act_randomly(key, states.legal_action_mask)
        states = step(states, actions, jax.random.split(key, len(KEYS)))
        assert same(np.any(states.rewards, axis=1), states.terminated)
        assert same(states._step_count == 0, states.terminated)
        ended += states.terminated.sum()
    assert ended > len(KEYS)


@pytest.mark.slow
def test_every_seed_of_the_example_learns():
    command = [sys.executable, ROOT / "examples" / "jax_self_play.py"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    lost = [float(share) for share in re.findall(r"lost ([\d.]+)%", output)]
    assert len(lost) == 4
    assert max(lost) < 10
