"""The learner's decisions in some games, and what came of them."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from bhabhi_env import BhabhiError
from bhabhi_env._base.arrays import Array
from bhabhi_env._networks import interface
from bhabhi_env._specs import imports
from bhabhi_training._learn import experience

_NUMBERS = (float, int, np.floating, np.integer)


class Outcome(NamedTuple):
    """What happened to a seat between one decision and its next. A reward function gets this.

    Attributes:
        reward: The reward that the rules pay, which is 0 until the seat has finished.
        picked_up: The number of cards that it picked up.
        done: Whether it has now finished, by getting away or because the game is over.
        place: Its finishing place, where 1 is first, or 0 if it has not finished.
        players: The number of seats at its table.
        move: The move that it chose.
        stopped: Whether `max_moves` ended the game.
    """

    reward: float
    picked_up: int
    done: bool
    place: int
    players: int
    move: int
    stopped: bool


class Rollout:
    """The learner's decisions in order of play, one in each row. Forced moves are left out.

    Its arrays are overwritten by the league's next rollout, so copy what you keep.

    Attributes:
        observations: int8, `(n, 1273)`.
        masks: int8, `(n, 53)`.
        actions: The moves made.
        log_probs: Their log-probabilities under the policy; NaN if the caller chose them.
        values: The reward that the network expected at each decision.
        rewards: The reward that the seat got before its next decision. If the config names a
            `reward` function, this is what that returned.
        done: Whether this was the seat's last decision in its game.
        following: The row of the same seat's next decision. It is -1 if the seat is `done`. It is
            also -1 if the rollout ended first, and then the outcome is unknown.
        holders: int8, `(n, 52)`: which seat, counted from the viewer, held each unseen card, or -1.
        extras: The arrays that a `policy` gave with its moves, by name.
    """

    def __init__(
        self,
        columns: Mapping[str, Array],
        inputs: Mapping[str, Array],
        decisions: Array,
        history: bool,
    ) -> None:
        self._inputs, self._decisions, self._history = inputs, decisions, history
        self.observations, self.masks = {**inputs, **columns}["observations"], inputs["masks"]
        self.actions, self.log_probs = columns["actions"], columns["log_probs"]
        self.values, self.rewards = columns["values"], decisions["reward"].copy()
        self.done, self.following = decisions["place"] > 0, decisions["following"].copy()
        self.holders = decisions["holders"]
        self.extras: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._decisions)

    def inputs(self, rows: Array) -> dict[str, Array]:
        """The model's inputs for some decisions, as they were encoded during play.

        Args:
            rows: The decisions wanted, as indices.
        """
        found = {key: array[rows] for key, array in self._inputs.items()}
        if self._history:
            moves = found[interface.HISTORY]
            found[interface.HISTORY] = moves[:, : (moves[:, :, 0] >= 0).sum(axis=1).max(initial=1)]
        return found

    def hands(self, rows: Array) -> Array:
        """int8, `(n, 12, 52)`: the copies of each card in every hand, from the viewer's on.

        These are hidden cards: give them to a critic, and never to a policy.

        Args:
            rows: The decisions wanted, as indices.
        """
        piles = self._decisions["hands"][rows].astype("<i8")
        bits = np.unpackbits(piles.view(np.uint8), axis=2, bitorder="little").view(np.int8)
        return np.asarray(bits[:, :, :52] + bits[:, :, 64:116])

    def advantages(self, gamma: float, gae_lambda: float, values: Array | None = None) -> Array:
        """Generalised advantage estimates; NaN where the rollout was cut before the outcome.

        The value of such a decision stands in for all that was still to come.

        Args:
            gamma: The discount for each of a seat's decisions.
            gae_lambda: At 0 an advantage relies on the value of the next decision, and at 1 only on
                the rewards that really followed.
            values: One for each decision, in place of the network's own.
        """
        given = np.ascontiguousarray(self.values if values is None else values, np.float32)
        # All are open to the learner, and the kernel trusts their lengths and where they lead.
        following, done = np.array(self.following, np.int64), np.array(self.done, np.bool_)
        rewards = np.array(self.rewards)
        read: dict[str, Array] = {"values": given, "following": following}
        read |= {"done": done, "rewards": rewards}
        for name, array in read.items():
            if array.shape != (len(self),):
                raise BhabhiError(f"expected {name} of shape ({len(self)},), not {array.shape}")
        if (following >= len(self)).any():
            raise BhabhiError("each of rollout.following must be a row of the rollout, or -1")
        found = np.empty(len(self), np.float32)
        experience.estimate_advantages(
            following, done, rewards, given, float(gamma), float(gae_lambda), found
        )
        return found

    def returns(self, gamma: float = 1.0) -> Array:
        """The rewards that followed each decision; NaN unless its seat played to the end.

        Args:
            gamma: The discount for each of a seat's decisions.
        """
        unknown = (self.following < 0) & ~self.done
        return self.advantages(gamma, 1.0, np.where(unknown, np.nan, 0))

    def _reward_by(self, reward: Callable[[Outcome], float], name: str) -> None:
        rows = np.flatnonzero(self.done | (self.following >= 0))
        known = self._decisions[["reward", "picked_up", "place", "players", "stopped"]][rows]
        outcomes = [
            Outcome(paid, picked_up, place > 0, place, players, move, stopped)
            for (paid, picked_up, place, players, stopped), move in zip(
                known.tolist(), self.actions[rows].tolist(), strict=True
            )
        ]
        with imports.users_code(f"the reward function {name} failed"):
            found = list(map(reward, outcomes))
        for outcome, value in zip(outcomes, found, strict=True):
            if not isinstance(value, _NUMBERS) or not -1e30 < value < 1e30:
                raise BhabhiError(
                    f"the reward function {name} must give a finite number, and for {outcome} "
                    f"it gave {value!r}"
                )
        self.rewards[rows] = found
