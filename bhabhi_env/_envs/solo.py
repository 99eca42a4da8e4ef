"""Many games with one learner in each: the core of the Gymnasium and SB3 environments."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bhabhi_env import observation
from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, IllegalMove, whole_number
from bhabhi_env._base.guard import Guard, own_arrays
from bhabhi_env._bots.arena import IDLE, Arena
from bhabhi_env._envs.opponents import Member, Opponents, load_lineup
from bhabhi_env._envs.render import render
from bhabhi_env._game.game import Game
from bhabhi_env._game.games import check_room
from bhabhi_env._game.packing import pile_cards
from bhabhi_env._game.record import GameRecord
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.seeds import random_states
from bhabhi_env._game.threads import Threads
from bhabhi_env._game.view import View
from bhabhi_env._kernels import autoplay, scripts
from bhabhi_env._kernels import solo as kernel
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._kernels.state import NOBODY, SIGHT

VERSION_MARK = "bhabhi_observation_version"
_MAX_DEALS = 1_000  # in search of one in which the learner moves


def observation_space() -> spaces.Box:
    """The flat observation. Its version goes with it into a Stable-Baselines3 zip."""
    space = spaces.Box(0, observation.HIGH.copy(), dtype=np.int8)
    setattr(space, VERSION_MARK, observation.VERSION)
    return space


class Report(NamedTuple):
    """Each game as its learner sees it, in arrays that nothing else holds."""

    observations: Array
    masks: Array
    rewards: Array
    done: Array
    picked_up: Array
    places: Array  # from 1 where `done`, and 0 elsewhere
    stopped: Array
    illegal: Array
    seats: Array
    history: Array | None  # with seats counted from the learner; `None` unless it was asked for

    def info(self, row: int) -> dict[str, Any]:
        """The keys, and the type and shape of each value, are the same at every step."""
        info = {
            "action_mask": self.masks[row].copy(),
            "seat": self.seats.item(row),
            "picked_up": self.picked_up.item(row),
            "place": self.places.item(row),
            "stopped": self.stopped.item(row),
            "illegal": self.illegal.item(row),
        }
        if self.history is not None:
            info["history"] = self.history[row]
        return info


class Solo:
    """A finished game stays as it ended until `reset`, or the next `step`, deals it again.

    Whatever changes the games holds `guard`, so threads take turns.
    """

    def __init__(
        self,
        rules: Rules,
        size: int,
        opponents: Opponents,
        strict: bool,
        skip_forced: bool,
        play_out: bool,
        history: bool = False,
        threads: int = 1,
    ) -> None:
        self.rules, self.size = rules, whole_number("num_envs", size, 1)
        check_room(self.size, rules.max_moves)
        self.strict, self.play_out, self.history = strict, play_out, history
        self.guard, self._threads = Guard(), Threads(threads)
        self.arena = Arena([rules] * self.size, [], None, skip_forced)
        self.seats = np.zeros(self.size, np.int64)
        self.ready = False  # whether every game is over or waits for its learner
        self._masks = np.zeros((self.size, MOVES), np.int8)
        self._illegal = np.zeros(self.size, np.bool_)
        self._dealt = np.zeros((self.size, rules.players, 2), np.int64)
        self._scratch = np.zeros(self.size, SIGHT)  # a thread uses the first of its rows
        self._leaders: dict[int, int | None] = {}  # of the games that began from given hands
        self._warned = False
        self._rng = np.random.default_rng()  # seeds the bots
        self._members: list[Member] = []  # as `arena.bots`: the lineup, then any still seated
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Games in progress keep their bots. Those that no game holds are let go."""
        with self.guard:
            arena = self.arena
            members, self._odds = load_lineup(opponents, self.rules.players)
            seated = (arena.waiting != IDLE)[:, None] & (arena.seating >= 0)
            kept, positions = np.unique(arena.seating[seated], return_inverse=True)
            arena.seating[seated] = len(members) + positions
            for index in set(range(len(self._members))) - set(kept.tolist()):
                self._members[index].close()
            self._members = members + [self._members[index] for index in kept]
            arena.bots = self._reseeded_bots(members) + [arena.bots[index] for index in kept]
            self._styles = arena.styles_of([member.bot for member in members])

    def seed(self, seeds: Sequence[int | None]) -> None:
        """Seed the games to come, one seed or `None` for each. Reset those games next."""
        with self.guard:
            given = {row: seed for row, seed in enumerate(seeds) if seed is not None}
            states = {
                row: [random_states(seed, 1, n) for n in (0, 1)] for row, seed in given.items()
            }
            for row, (deals, script_state) in states.items():
                self.arena.state["rng"][row], self.arena.state["bot_rng"][row] = deals, script_state
            if given:
                self._rng = np.random.default_rng(random_states(next(iter(given.values())), 1, 2))
                lineup = self._members[: self._odds.shape[1]]
                self.arena.bots[: len(lineup)] = self._reseeded_bots(lineup)

    def reset(self, due: Array | None = None, options: Mapping[str, Any] | None = None) -> Report:
        """Deal the games that are `due` (all, by default), and play up to the learner's move."""
        with self.guard:
            seat, hands, leader = ((options or {}).get(key) for key in ("seat", "hands", "leader"))
            seat = NOBODY if seat is None else whole_number("seat", seat, 0, self.rules.players - 1)
            position = (
                None if hands is None and leader is None else Game(self.rules, 0, hands, leader)
            )
            if due is not None:
                self._check_ready()
                self._check_rows(due)
            return self._play_on(
                np.ones(self.size, np.bool_) if due is None else due, seat, position
            )

    def step(self, actions: Array) -> Report:
        """Make the learner's moves. A game that was over ignores its action, and is dealt again."""
        with self.guard:
            self._check_ready()
            self._check_rows(actions)
            arena = self.arena
            self._object_to_illegal(actions)
            over = arena.waiting == IDLE
            games = arena.state, arena.history, arena.picked_up
            self._threads.run(kernel.play, *games, arena.waiting, self._illegal, actions)
            return self._play_on(over, NOBODY, None)

    def finished(self) -> Array:
        """The rows of the games that are over."""
        with self.guard:
            self._check_ready()
            return np.flatnonzero(self.arena.waiting == IDLE)

    def masks(self) -> Array:
        with self.guard:
            self._check_ready()
            return self._masks.copy()

    def view(self, row: int) -> View:
        with self.guard:
            self._check_ready()
            return self.arena.view(row, int(self.seats[row]))

    def game(self, row: int) -> Game:
        """A copy of the game, with every hand."""
        with self.guard:
            view, hands = self.view(row), [pile_cards(pile) for pile in self._dealt[row]]
            moves = [move for _, move in view.history or ()]
            record = GameRecord(self.rules, hands, self._leaders.get(row), moves, view.drawn)
            return Game.replay(record.to_json())

    def render(self, row: int, mode: str | None) -> Any:
        """What the learner may know, so that a picture is a fair observation too."""
        if mode is None:
            return None
        view = self.view(row)
        names = [f"player_{seat}" for seat in range(self.rules.players)]
        names[view.seat] = "learner"
        return render(view, mode, names)

    def close(self) -> None:
        for member in self._members:
            member.close()

    def _play_on(self, due: Array, seat: int, position: Game | None) -> Report:
        self.ready = False  # stays so if a bot raises
        for _ in range(_MAX_DEALS):
            self._deal(due, seat, position)
            self._advance()
            due = due & (self.arena.waiting == IDLE)
            if not np.count_nonzero(due):  # several times faster than `any`
                self.ready = True
                return self._report()
        raise BhabhiError(
            f"the learner had no move to make in {_MAX_DEALS:,} games in a row: "
            "check max_moves, and any seat and hands given to reset"
        )

    def _deal(self, due: Array, seat: int, position: Game | None) -> None:
        arena = self.arena
        self._threads.run(
            kernel.start,
            arena.state,
            arena.history,
            arena.picked_up,
            arena.styles,
            arena.seating,
            arena.waiting,
            self.seats,
            self._illegal,
            self._dealt,
            due,
            shared=(seat, self._odds, self._styles),
        )
        if arena.memories:
            arena.forget(np.flatnonzero(due))
        if self._leaders:
            self._leaders = {row: first for row, first in self._leaders.items() if not due[row]}
        if position is not None:
            for part in ("public", "hands"):
                arena.state[part][due] = position._state[part]
            self._dealt[due] = position._state["hands"][0, : self.rules.players]
            self._leaders |= dict.fromkeys(np.flatnonzero(due).tolist(), position._leader)

    def _advance(self) -> None:
        arena = self.arena
        games = arena.state, arena.history, arena.picked_up, arena.styles, arena.seating
        while True:
            self._threads.run(autoplay.run_scripts, *games, self._scratch, arena.waiting)
            if not self.play_out:
                arena.waiting[arena.state["public"]["in_game"] >> self.seats & 1 == 0] = IDLE
            if not arena.ask_bots():
                return

    def _report(self) -> Report:
        arena, size = self.arena, self.size
        out = (
            np.empty((size, observation.SIZE), np.int8),
            self._masks,
            np.empty(size, np.float64),
            np.empty(size, np.bool_),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.empty(size, np.bool_),
        )
        sources = arena.state, arena.picked_up, arena.waiting, self.seats, self._illegal
        self._threads.run(kernel.report, *sources, self._scratch, *out)
        last = self._illegal.copy(), self.seats.copy(), self._moves() if self.history else None
        return Report(out[0], self._masks.copy(), *out[2:], *last)

    def _moves(self) -> Array:
        history = self.arena.history.copy()
        seats = history[:, : self.arena.state["public"]["moves"].max(), 0]
        seats[:] = np.where(seats < 0, -1, (seats - self.seats[:, None]) % self.rules.players)
        return history

    def _object_to_illegal(self, actions: Array) -> None:
        row = kernel.first_illegal(self.arena.state, self.arena.waiting, actions)
        if row < 0:
            return
        tolerated = not self.strict and 0 <= actions[row] < MOVES
        if tolerated and self._warned:
            return
        why = f"game {row}: " * (self.size > 1) + self.arena.why_illegal(row, int(actions[row]))
        if not tolerated:
            raise IllegalMove(why)
        self._warned = True
        warnings.warn(
            f"An illegal action ended the game with -1: {why}. Choose among the moves that "
            'info["action_mask"] or action_masks() allows, as sb3_contrib.MaskablePPO does, '
            "or pass strict=True to raise an error.",
            stacklevel=4,
        )

    def _check_ready(self) -> None:
        if not self.ready:
            raise BhabhiError("call reset() first: no game has begun, or an error cut one short")

    def _check_rows(self, given: Array) -> None:
        if len(given) != self.size:
            raise BhabhiError(f"num_envs is {self.size}, and cannot be changed to {len(given)}")

    def _reseeded_bots(self, members: Sequence[Member]) -> list[Any]:
        return [member.bot._reseeded(int(self._rng.integers(1 << 63))) for member in members]

    def __getstate__(self) -> dict[str, Any]:
        with self.guard:  # whole games, though another thread may be stepping
            return own_arrays(vars(self)) | {"arena": copy.copy(self.arena)}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(own_arrays(values))
        self._styles, self._scratch = self._styles.view(scripts.STYLE), self._scratch.view(SIGHT)
