"""Many games in one call."""

import copy
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, IllegalMove, whole_number
from bhabhi_env._base.guard import Guard, own_arrays
from bhabhi_env._game.game import Game
from bhabhi_env._game.games import Games, as_actions, check_room, hand_counts, keep_pages
from bhabhi_env._game.origins import Past
from bhabhi_env._game.rules import RulesLike, as_rules
from bhabhi_env._game.sampling import checked_view, sampled
from bhabhi_env._game.seeds import random_states
from bhabhi_env._game.threads import Threads
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View
from bhabhi_env._kernels import encoder, layout, many, sampling, state
from bhabhi_env._kernels.bits import MOVES

_RAW_GAME = f"V{state.GAME.itemsize}"  # numpy copies plain bytes far faster than records


class _Outputs(NamedTuple):
    """What `many.step` writes, in its order. Users get views, so kernels can trust the shapes."""

    observations: Array
    masks: Array
    to_move: Array
    lengths: Array
    rewards: Array
    done: Array
    picked_up: Array
    got_away: Array
    places: Array
    stopped: Array
    legal: Array  # sets of moves, to check actions by: users may edit `masks`


_BUFFERS = frozenset(_Outputs._fields) - {"rewards", "done", "legal"}  # those that are attributes


class Batch(Turns):
    """Many games, each seen from its seat to move. A finished game is dealt again at once.

    It knows every hand, but a `Bot` that is called with it is shown only `turns()`. The next step
    overwrites every array except `hands`, so copy what you keep. Editing an array changes no game
    and no view. A batch has all the attributes of `Turns`, which describe the present positions.
    Those listed below describe the last step, so in a row that is `done` they belong to the game
    that just ended. Threads may share a batch: their steps are made one after another.

    Args:
        rules: A `Rules`, a preset's name or a dict; or a list, which the games take in turn.
        size: The number of games.
        seed: Fixes all deals and draws. Game 0 gets the deal of `Game(rules, seed)`.
        threads: How many threads share the games; 0 is one for each core. It changes no game.
        **options: Options of the rules, such as `players=5`, which override `rules`.

    Attributes:
        picked_up: `(size, players)`, the cards that each seat picked up.
        got_away: `(size, players)`, whether each seat got away.
        places: `(size, players)`, the seats in finishing order so far, padded with -1.
        stopped: `(size,)`, whether `max_moves` ended the game.

    Examples:
        >>> batch = Batch("thulla", size=8, seed=0, players=5)
        >>> rewards, done = batch.step(batch.masks.argmax(axis=1))
        >>> rewards.shape
        (8, 5)
    """

    picked_up: Array
    got_away: Array
    places: Array
    stopped: Array
    _history: Array | None = None  # the buffer behind `history`, once someone has asked for it

    def __init__(
        self,
        rules: RulesLike | Sequence[RulesLike] | None = None,
        size: int = 1024,
        seed: int | None = None,
        *,
        threads: int = 1,
        **options: Any,
    ) -> None:
        size = whole_number("size", size, 1)
        listed: Any = rules if isinstance(rules, list | tuple) else [rules]
        if not listed:
            raise BhabhiError("the list of rules is empty")
        tables = [as_rules(entry, **options) for entry in listed][:size]
        check_room(size, max(table.max_moves for table in tables))
        games = Games((tables * -(-size // len(tables)))[:size], seed)
        games.deal(games.rows)
        self._open(games, threads)

    @classmethod
    def sample(
        cls,
        view: View,
        size: int,
        seed: int | None = None,
        weights: Any = None,
        *,
        threads: int = 1,
    ) -> "Batch":
        """Many games in the position of `view`, each as `Game.sample` makes one.

        Args:
            view: Any seat's view of a game that is not over.
            size: The number of games.
            seed: Fixes the hidden cards, the draws, and the deals that follow a finished game.
            weights: `(52, players)`, as in `Game.sample`.
            threads: As the constructor takes it.

        Examples:
            >>> Batch.sample(Game(seed=0).view(2), size=100, seed=1).hands.shape
            (100, 4, 52)
        """
        size, rules = whole_number("size", size, 1), checked_view(view).rules
        check_room(size, rules.max_moves)
        if len(view.places) == rules.players:
            raise BhabhiError(
                "the game in this view is over, so a batch would have no move to make"
            )
        keep_pages(size, rules.max_moves)
        games = Games([rules] * size, None, sampled(view, size, seed, weights))
        log = np.frombuffer(view._history, np.int8).reshape(-1, 2)
        games.history[:, : len(log)] = log
        batch = cls.__new__(cls)
        batch._open(games, threads, [(None, None)] * size, sampling.untold_counts(view._sight))
        return batch

    @classmethod
    def from_games(
        cls, games: Iterable[Game], seed: int | None = None, *, threads: int = 1
    ) -> "Batch":
        """A batch that goes on from copies of some games.

        Args:
            games: Games that are not over. Their rules may differ.
            seed: Chooses the cards that seats will draw, and the later deals. Without a seed, seats
                draw the same cards as they would have in the given games.
            threads: As the constructor takes it.
        """
        listed = list(games) if isinstance(games, Iterable) else []
        if not listed:
            raise BhabhiError(f"from_games takes a list of at least one Game, not {games!r}")
        for row, game in enumerate(listed):
            if not isinstance(game, Game):
                raise BhabhiError(f"games[{row}] must be a Game, not {type(game).__name__}")
            listed[row] = game.copy()
            if listed[row].over:
                raise BhabhiError(f"games[{row}] is over, so it has no move to make")
        held = Games([game.rules for game in listed], 0)
        for row, game in enumerate(listed):
            held.state.view(_RAW_GAME)[row] = game._state.view(_RAW_GAME)[0]
            log = np.frombuffer(game._history, np.int8).reshape(-1, 2)
            held.history[row, : len(log)] = log
        if seed is not None:
            held.state["rng"][:, 0] = random_states(seed, held.size)
        starts = [(game._dealt, game._leader) for game in listed]
        batch = cls.__new__(cls)
        batch._open(held, threads, starts, [game._untold for game in listed])
        return batch

    def _open(
        self,
        games: Games,
        threads: int,
        starts: Sequence[tuple[Array | None, int | None]] = (),
        untold: Any = 0,
    ) -> None:
        """`starts` are the hands and the leader that each game began with, if not dealt here."""
        size, seats = games.size, (games.size, games.players)
        self._games, self._guard, self.players = games, Guard(), games.players
        self._threads = Threads(threads)
        self._starts, self._untold = starts, np.full(size, untold, np.int64)
        self._brought = np.full(size, bool(starts))  # the rows that still hold such a game
        self._partial = bool(self._untold.any() or games.state["public"]["missing"].any())
        super().__init__(games.tables, np.empty(size, state.SIGHT), games.history, games.rows)
        self._out = _Outputs(
            observations=np.empty((size, layout.SIZE), np.int8),
            masks=np.empty((size, MOVES), np.int8),
            to_move=np.empty(size, np.int64),
            lengths=np.empty(size, np.int64),
            rewards=np.zeros(seats, np.float32),
            done=np.zeros(size, np.bool_),
            picked_up=np.zeros(seats, np.int32),
            got_away=np.zeros(seats, np.bool_),
            places=np.full(seats, -1, np.int32),
            stopped=np.zeros(size, np.bool_),
            legal=np.empty(size, np.int64),
        )
        self._publish()
        self._look()

    def step(self, actions: Any) -> tuple[Array, Array]:
        """Make one move in every game.

        Args:
            actions: A move for each game, as a list, an array or a tensor of integers.

        Returns:
            `rewards`, `(size, players)`, by seat; and `done`, `(size,)`, whether each game ended.

        Raises:
            IllegalMove: Some action is illegal. No game has moved.
        """
        moves = as_actions(actions, self.size)
        with self._guard:
            row = many.first_illegal(self._out.legal, moves)
            if row != many.ALL_LEGAL:
                raise IllegalMove(f"game {row}: {self._games.why_illegal(row, int(moves[row]))}")
            given = self._games.state, self._log, moves, self._sights
            self._threads.run(many.step, *given, *self._out)
            if self._starts:
                self._brought[self._out.done] = False
                if self._partial:
                    self._look()
            self._copy_history()
        return self._results

    def reset(self, rows: Any = None) -> None:
        """Abandon some games, and deal them again.

        Args:
            rows: Their indices, or a bool for each game. The default is all.
        """
        chosen = self._checked_rows(rows)
        with self._guard:
            self._games.deal(chosen)
            self._brought[chosen] = False
            self._look()
            self._copy_history()

    def turns(self, rows: Any = None) -> Turns:
        """A copy of some positions to show a bot. No hidden card can be reached from it.

        Args:
            rows: Their indices, or a bool for each game. The default is all.
        """
        chosen = self._checked_rows(rows)
        with self._guard:
            sights = self._sights.take(chosen)
            longest = sights["public"]["moves"].max(initial=0)
            return Turns(self._tables, sights, self._log[chosen, :longest], chosen)

    def game(self, index: int) -> Game:
        """An independent copy of one game, with every hand and the same draws to come.

        Args:
            index: Its row. A negative one counts from the end.
        """
        row = whole_number("the index of a game", index, -self.size, self.size - 1) % self.size
        with self._guard:
            states = self._games.state[row : row + 1].copy()
            history = self._log[row, : states["public"]["moves"][0]].tobytes()
            untold = int(self._untold[row] * self._brought[row])
            game = Game._of(self._tables[row], states, history, untold)
            if self._brought[row]:
                game._dealt, game._leader = self._starts[row]
            else:
                game._dealt = Past(states, history).rewound()
        return game

    @cached_property
    def history(self) -> Array:
        """int8, `(size, max_moves, 2)`: the seat and the move of each move, padded with -1."""
        with self._guard:
            if self._history is None:
                self._history = self._log.copy()
            return self._history.view()

    @property
    def hands(self) -> Array:
        """int8, `(size, players, 52)`: how many of each card each seat holds. A new array."""
        with self._guard:
            return hand_counts(self._games.state)[:, : self.players].copy()

    def state(self) -> Array:
        """Each game as the PettingZoo environment's `state()` gives it, for a centralised critic.

        Returns:
            int8, `(size, 1897)`: seat 0's observation, and then 12 rows of 52 for the hands.
        """
        with self._guard:
            seen = self._games.turns(self._rows, np.zeros_like(self._rows))
            hands = hand_counts(self._games.state).reshape(self.size, -1)
        return np.concatenate([seen.observations, hands], axis=1)

    def _detached(self) -> Turns:
        return self.turns()

    def _look(self) -> None:
        """Bring the positions up to date with the games."""
        states, out = self._games.state, self._out
        many.list_moves(states, out.legal)
        out.to_move[:] = states["public"]["to_move"]
        seats = states["public"]["to_move"].astype(np.int64)
        sampling.look_as_sent(states, seats, self._untold * self._brought, self._sights)
        encoder.encode_all(self._sights, out.observations, out.masks)
        out.lengths[:] = self._sights["public"]["moves"]

    def _copy_history(self) -> None:
        """Views and games are made from the log, so users get a copy, which they may edit."""
        if self._history is not None:
            self._threads.run(np.copyto, self._history, self._log)

    def _publish(self) -> None:
        vars(self).update({name: getattr(self._out, name).view() for name in _BUFFERS})
        self._results = self._out.rewards.view(), self._out.done.view()

    def _checked_rows(self, rows: Any) -> Array:
        if rows is None or isinstance(rows, slice):
            return self._rows[rows or slice(None)].copy()
        try:
            given = np.atleast_1d(rows.detach().cpu() if hasattr(rows, "detach") else rows)
            if given.ndim != 1:
                raise IndexError(f"they have shape {given.shape}")
            return np.asarray(self._rows[given if given.size else []])
        except (IndexError, ValueError) as error:
            raise BhabhiError(
                f"rows must be indices below {self.size:,}, or a bool for each game: {error}"
            ) from None

    def __setattr__(self, name: str, value: Any) -> None:
        """Steps write to another array only if it is just like the one that it replaces."""
        if (name in _BUFFERS or name == "history") and value is not vars(self).get(name):
            if name == "history" or not _is_like(value, getattr(self._out, name)):
                raise BhabhiError(
                    f"batch.{name} is a buffer that steps write to, and cannot be replaced by "
                    "this: keep your array in a variable, or choose games with batch.turns(rows)"
                )
            with self._guard:
                self._out = self._out._replace(**{name: value.view()})
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        published = {*_BUFFERS, "history", "_history", "_results", "_log"}
        with self._guard:
            return _copied({name: it for name, it in vars(self).items() if name not in published})

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(_copied(values), _guard=Guard())
        self._sights, self._log = self._sights.view(state.SIGHT), self._games.history
        self._publish()


def _copied(values: dict[str, Any]) -> dict[str, Any]:
    """A batch's attributes, with a copy of each array that a step writes."""
    out = _Outputs(**own_arrays(values["_out"]._asdict()))
    return own_arrays(values) | {"_games": copy.copy(values["_games"]), "_out": out}


def _is_like(value: Any, buffer: Array) -> bool:
    alike = type(value) is np.ndarray and (value.shape, value.dtype) == (buffer.shape, buffer.dtype)
    return bool(alike and value.flags.carray)
