"""The trainer's games. They run on from one rollout to the next, each with its own lineup."""

from collections.abc import Mapping, Sequence

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import IllegalMove
from bhabhi_env._bots.arena import IDLE, LEARNER, Arena
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.kinds import Remembers
from bhabhi_env._game.games import as_actions
from bhabhi_env._game.packing import pack_rules
from bhabhi_env._game.rules import Rules
from bhabhi_env._game.turns import Turns
from bhabhi_env._kernels import many, scripts, state
from bhabhi_env._kernels.state import NO_DISCARDS, NO_HISTORY, NO_KNOWN, NO_VOIDS
from bhabhi_training._learn import experience

_VARIED_WEIGHTS = (
    *("lead_rank", "follow_rank", "throw_rank", "lead_short", "throw_short"),
    *("lead_risk", "follow_risk", "duck", "lead_void", "grudge"),
)
_BARE = NO_HISTORY | NO_DISCARDS | NO_KNOWN | NO_VOIDS
_NO_LINEUPS = np.zeros(0, experience.LINEUP)
_WORTH_ASKING = 8  # a bot waits until one game in this many is its to move, for a larger batch
_STRAGGLERS = 0.015  # of whole games, the last ones are cut short: each move would cost a pass
_MAX_STEPS = 500  # and so are those that go round in circles


class SelfPlayGames:
    """`size` games at any of `tables`. A rollout is `begin`, `turns` and `play` in turn, `end`."""

    def __init__(self, tables: Sequence[Rules], size: int) -> None:
        self.size, self._tables = size, list(tables)
        self._packed = np.array([pack_rules(rules) for rules in tables], state.RULES)
        room = Rules(state.SEATS, max_moves=max(rules.max_moves for rules in tables))
        self._seated = np.zeros(size, experience.LINEUP)
        self._arena = _Seats([room] * size, self._tables, self._seated)
        self._latest = np.full((size, state.SEATS), -1, np.int64)
        self._decisions = np.zeros(0, experience.DECISION)
        self._scratch = np.zeros(1, state.SIGHT)

    def lineups(
        self,
        tables: Array,
        seating: Array,
        bots: Sequence[Bot],
        varied: float,
        partial: float,
        rng: np.random.Generator,
        bare: float = 0,
    ) -> Array:
        """Games to come, by each one's index into the tables and its seats' indices into `bots`.

        A share `varied` have scripts with random weights, and a share `partial` show the learner
        only what a snapshot would hold. A share `bare` of the games against others leave out all
        that they may: in self-play the opponents would be as forgetful, and real ones are not.
        """
        self._arena.bots = list(bots)
        drawn = np.zeros(len(tables), experience.LINEUP)
        drawn["table"], drawn["rules"], drawn["seating"] = tables, self._packed[tables], seating
        drawn["seeds"] = rng.integers(2**63, size=(len(drawn), 2))
        raw = self._arena.styles_of(bots).view(f"V{scripts.STYLE.itemsize}")
        drawn["styles"].view(raw.dtype)[:] = raw[seating]
        if varied:
            _vary(drawn["styles"], varied, rng)
        if partial:
            drawn["missing"] = _missing_parts(len(drawn), partial, rng)
        if bare:
            seated = np.arange(seating.shape[1]) < drawn["rules"]["players"][:, None]
            against_others = (seated & (seating != LEARNER)).any(axis=1)
            drawn["missing"][against_others & (rng.random(len(drawn)) < bare)] = _BARE
        return drawn

    def begin(self, lineups: Array, moves: int | None) -> None:
        """Start a rollout of so many `moves`, or with `None` one of `size` whole games."""
        self._lineups, self._dealt, self._quota, self.moves, self._steps = lineups, 0, moves, 0, 0
        if moves is None:
            self._arena.waiting[:] = IDLE
            self._advance()
            self._lineups = _NO_LINEUPS

    def turns(self) -> Turns | None:
        """The next positions in which the learner has a choice; `None` when the rollout is full."""
        arena = self._arena
        while self.moves != self._quota and self._steps < _MAX_STEPS:
            self._steps += 1
            self._advance()
            rows, others = (
                np.flatnonzero(arena.waiting == LEARNER),
                np.count_nonzero(arena.waiting >= 0),
            )
            if self._quota is None and len(rows) + others <= _STRAGGLERS * self.size:
                break
            if others * _WORTH_ASKING > len(rows):
                arena.ask_bots()
            if len(rows):
                self._rows = rows if self._quota is None else rows[: self._quota - self.moves]
                self._shown = arena.partial_turns(self._rows)
                return self._shown
        return None

    def play(self, actions: Array) -> None:
        """Make a move in each position that `turns` last gave."""
        arena, rows = self._arena, self._rows
        moves = as_actions(actions, len(rows))
        if self.moves + len(rows) > len(self._decisions):
            room = np.zeros(max(self.moves + len(rows), self._quota or 0), experience.DECISION)
            self._decisions = np.concatenate([self._decisions, room], dtype=experience.DECISION)
        illegal = experience.decide(
            *(arena.state, arena.history, arena.picked_up, self._latest, self._decisions),
            *(self.moves, rows, self._shown._sights, moves),
        )
        if illegal >= 0:
            raise IllegalMove(arena.why_illegal(int(rows[illegal]), int(moves[illegal])))
        self.moves += len(rows)
        if self._quota is not None:
            self._steps = 0  # which then only ends a rollout at tables that offer no choice

    def end(self) -> Array:
        """The rollout's `DECISION` records, in a buffer that the next one overwrites."""
        arena = self._arena
        self._lineups = _NO_LINEUPS
        self._advance()
        experience.close(arena.state, arena.picked_up, self._latest, self._decisions)
        if self._quota is None:
            arena.waiting[:] = IDLE
        return self._decisions[: self.moves]

    def state(self) -> dict[str, Array]:
        """The games under way, as their seeds and moves, so that no record's layout is stored."""
        arena, seated = self._arena, self._seated
        if (arena.waiting == IDLE).all():
            return {}
        longest = arena.state["public"]["moves"].max()
        saved = {name: seated[name] for name in ("table", "missing", "seeds", "seating")}
        saved |= {f"styles.{name}": seated["styles"][name] for name in _STYLE_FIELDS}
        saved |= {"moves": arena.history[:, :longest, 1], "dice": arena.state["bot_rng"]}
        return {name: part.copy() for name, part in saved.items()} | {"idle": arena.waiting == IDLE}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Go on with saved games. If their number or their rules have changed, deal afresh."""
        arena, seated = self._arena, self._seated
        if len(saved.get("table", ())) != self.size:
            return
        for name in ("table", "missing", "seeds", "seating"):
            seated[name] = saved[name]
        for name in _STYLE_FIELDS:
            seated["styles"][name] = saved[f"styles.{name}"]
        seated["rules"] = self._packed[seated["table"]]
        moves = np.array(saved["moves"], np.int64)
        if experience.replay(arena.state, arena.history, arena.picked_up, seated, moves):
            arena.state["bot_rng"] = saved["dice"]
            arena.waiting[:] = np.where(saved["idle"], IDLE, LEARNER)

    def _advance(self) -> None:
        arena = self._arena
        self._dealt = experience.advance(
            *(arena.state, arena.history, arena.picked_up, arena.waiting, self._seated),
            *(self._latest, self._decisions, self._lineups, self._dealt, self._scratch),
        )


_STYLE_FIELDS = ("kind", "rival", *scripts.WEIGHTS)


class _Seats(Arena):
    """An arena whose games change tables."""

    def __init__(self, room: Sequence[Rules], tables: Sequence[Rules], seated: Array) -> None:
        super().__init__(room, [], 0, skip_forced=True)
        self._kinds, self._table, self._missing = tables, seated["table"], seated["missing"]
        self._moves = self.state["public"]["moves"]
        self._whole = np.zeros(self.size, np.int64)
        self._seeds, self._asked_in = seated["seeds"], seated["seeds"].copy()

    def ask_bots(self) -> bool:
        if any(
            isinstance(bot, Remembers) for bot in self.bots
        ):  # kernels deal here: new seeds are a new game
            self.forget(np.flatnonzero((self._seeds != self._asked_in).any(axis=1)))
            self._asked_in[:] = self._seeds
        return super().ask_bots()

    def turns(self, rows: Array, seats: Array | None = None) -> Turns:
        return self._turns(rows, self._whole)

    def partial_turns(self, rows: Array) -> Turns:
        return self._turns(rows, self._missing.copy())

    def _turns(self, rows: Array, missing: Array) -> Turns:
        sights = np.empty(len(rows), state.SIGHT)
        pairs = self.history.view(np.int16)  # numpy copies a seat and its move faster as one
        log = pairs[rows, : self._moves.max()].view(np.int8)
        many.look_partly(self.state, rows, missing, sights)
        if missing.any():
            log[missing[rows] > 0] = -1
        return Turns(self._kinds, sights, log, self._table[rows])


def _missing_parts(games: int, share: float, rng: np.random.Generator) -> Array:
    """For each game, the parts that the learner's views leave out. A snapshot has no history."""
    missing = np.full(games, NO_HISTORY, np.int64)
    for part, chance in ((NO_DISCARDS, 0.45), (NO_KNOWN, 0.7), (NO_VOIDS, 0.25)):
        missing |= part * (rng.random(games) < chance)
    return np.asarray(missing * (rng.random(games) < share))


def _vary(styles: Array, share: float, rng: np.random.Generator) -> None:
    """Give a share of the scripted seats weights and a rate of mistakes of their own."""
    chosen = (styles["kind"] >= scripts.RANDOM) & (rng.random((len(styles), 1)) < share)
    count = int(chosen.sum())
    for name in _VARIED_WEIGHTS:
        weights = styles[name][chosen] * rng.lognormal(0, 0.6, count)
        if name.endswith("_rank"):
            weights += rng.normal(0, 0.4, count)
        elif name != "grudge":
            weights += rng.exponential(0.6, count) * (rng.random(count) < 0.25)
        styles[name][chosen] = weights
    styles["take"][chosen] *= rng.uniform(0, 2, count)
    styles["rival"][chosen] = rng.integers(11, size=count)
    styles["mistakes"][chosen] = rng.uniform(0, 0.3, count) * (rng.random(count) < 0.5)
