"""Playing a round of games, and estimating how good each of the learner's moves was."""

from typing import NamedTuple

import numpy as np

from bhabhi_env import observation
from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.arena import IDLE, LEARNER, Arena
from bhabhi_env._bots.policy import NetworkBot
from bhabhi_env._kernels import experience, state
from bhabhi_env._kernels.bits import MOVES

# The last few games of a round would each cost a forward pass a move. They are cut short, and
# valued by the network. So are games that go round in circles.
_STRAGGLERS = 0.015
_MAX_STEPS_PER_DECK = 250
_LEAST_CHANCE = 0.2


class Rollout(NamedTuple):
    """The learner's moves, in order of play. Moves that it had no choice in are left out."""

    observations: Array
    masks: Array
    holders: Array  # which group of opponents held each unseen card, or -1
    players: Array  # a number for each seat of each game
    actions: Array
    log_probs: Array
    values: Array


def collect(arena: Arena, learner: NetworkBot, missing: Array, rng: np.random.Generator) -> Rollout:
    """Play the arena's games, sampling the learner's moves from its policy."""
    public = arena.state["public"]
    in_game = public["in_game"]
    own_seats = (arena.seating == LEARNER) @ (1 << np.arange(arena.players))
    steps = [_decide(arena, arena.rows[:0], learner, missing, rng)]  # gives the empty shapes
    for _ in range(_MAX_STEPS_PER_DECK * int(public["rules"]["decks"].max())):
        arena.run_scripts()
        arena.waiting[in_game & own_seats == 0] = IDLE  # nothing is left to learn from these
        if np.count_nonzero(arena.waiting != IDLE) <= _STRAGGLERS * arena.size:
            break
        rows = np.flatnonzero(arena.waiting == LEARNER)
        if len(rows):
            steps.append(_decide(arena, rows, learner, missing, rng))
            arena.play(rows, steps[-1].actions)
        arena.ask_bots()
    return Rollout(*map(np.concatenate, zip(*steps, strict=True)))


def advantages(arena: Arena, rollout: Rollout, gae_lambda: float) -> Array:
    """One for each move; NaN for a seat's last move in a game that was cut short."""
    rewards = np.full(arena.size * state.SEATS, np.nan, np.float32)
    experience.final_rewards(arena.state, rewards)
    found = np.empty_like(rollout.values)
    experience.estimate_advantages(
        rollout.players, rollout.values, rewards, np.zeros_like(rewards), gae_lambda, found
    )
    return found


def thinned(advantages: Array, quantile: float, rng: np.random.Generator) -> Array:
    """A weight for each move, which is 0 for most of those that have little to teach.

    A move whose advantage is below this quantile in size is kept with a chance in proportion, and
    then weighs more. So the expected gradient is the same, for less work.
    """
    size = np.abs(advantages)
    usable = ~np.isnan(size)
    if not quantile or not usable.any():
        return usable.astype(np.float32)
    chance = np.clip(size / max(np.quantile(size[usable], quantile), 1e-9), _LEAST_CHANCE, 1)
    return np.where(rng.random(len(size)) < chance, 1 / chance, 0).astype(np.float32)


def _decide(
    arena: Arena, rows: Array, learner: NetworkBot, missing: Array, rng: np.random.Generator
) -> Rollout:
    count = len(rows)
    observations = np.empty((count, observation.SIZE), np.int8)
    masks, holders = np.empty((count, MOVES), np.int8), np.full((count, 52), -1, np.int8)
    players, scratch = np.empty(count, np.int64), np.empty(1, state.SIGHT)
    experience.observe(arena.state, rows, missing, scratch, observations, masks, holders, players)
    logits, values = np.empty((0, MOVES), np.float32), np.empty(0, np.float32)
    if count:
        logits, values = learner.predict(observations, masks)
    if not (np.isfinite(values).all() and np.isfinite(logits).all()):
        raise FloatingPointError("the network's outputs")
    actions, log_probs = np.empty(count, np.int64), np.empty(count, np.float32)
    experience.sample(logits, masks, rng.random(count), actions, log_probs)
    return Rollout(observations, masks, holders, players, actions, log_probs, values.copy())
