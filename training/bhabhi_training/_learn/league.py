"""Who the learner plays and at which tables, and the playing itself."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bhabhi_env import Batch, BhabhiError, Bot, Turns, load_bot
from bhabhi_env._base.arrays import Array
from bhabhi_env._bots.arena import LEARNER
from bhabhi_env._bots.kinds import Remembers
from bhabhi_env._game.games import as_actions
from bhabhi_env._game.random_rules import random_rules
from bhabhi_env._networks import interface
from bhabhi_env._specs.paths import pinned
from bhabhi_training._learn import experience
from bhabhi_training._learn.buffer import RolloutBuffer
from bhabhi_training._learn.rollout import Rollout
from bhabhi_training._learn.self_play import SelfPlayGames
from bhabhi_training._models.model import Model
from bhabhi_training._run.config import Config

_RANDOM_TABLES = 2048  # drawn once from the run's seed
_SEATS = 12
_SHORT_GAME = 16  # decisions; lineups come round again in a rollout whose games are shorter

Policy = Callable[[Turns, Array], Any]


class League:
    """Plays the model against itself, scripts, its earlier selves and rivals, as the config says.

    A `Learner` has it as `self.league`. Each process plays games of its own.
    """

    def __init__(self, config: Config, model: Model, reward: Any = None) -> None:
        self._config, self._model, self._reward = config, model, reward
        self._tables = [config.rules]
        if config.variety.tables:
            rng = np.random.default_rng([config.seed, 1])
            self._tables += [random_rules(rng) for _ in range(_RANDOM_TABLES)]
        self._players = np.array([rules.players for rules in self._tables])
        self._scripts = [load_bot(pinned(name), 0) for name in config.league.script_names]
        self._rivals = [load_bot(spec, config.seed) for spec in config.league.rival_bots]
        if len(self._rivals) > 1 and any(isinstance(rival, Remembers) for rival in self._rivals):
            raise BhabhiError(
                "a bot with a memory must be the only one in league.rival_bots: several rivals "
                "take over each other's games, and it would miss turns"
            )
        self._pool: list[tuple[Mapping[str, Array], Bot]] = []
        self._games: SelfPlayGames | None = None
        self._playing = threading.Lock()
        self._saved_games: Mapping[str, Array] = {}
        self._columns, self._inputs = RolloutBuffer(), RolloutBuffer(model._reads_history)

    def play(
        self,
        games: int,
        rng: np.random.Generator,
        horizon: int = 0,
        choose: Callable[[Array, Array], Array] | None = None,
        *,
        policy: Policy | None = None,
    ) -> Rollout:
        """Play with the model as it is now, in evaluation mode.

        Args:
            games: How many games this process plays at once.
            rng: The source of all random numbers. Give the learner's `self.rng`, so that a run can
                be repeated.
            horizon: With 0, the games are dealt now and played to their end, except that the last
                few to finish are cut short. Otherwise the rollout has `games * horizon` decisions,
                a finished game is dealt again at once, and the games under way go on in the next
                rollout.
            choose: A function that takes logits `(n, 53)` and masks, and returns `n` legal moves.
                Illegal moves have very low logits. By default the moves are drawn from the policy.
            policy: Use this instead of `choose` if your algorithm needs the positions, as search
                does. It is given the `Turns` and the logits. It returns either the moves, or the
                moves and a dict of arrays with a row for each position, which the rollout keeps as
                `extras`. With `None` in place of the moves, they are drawn as by default.
        """
        if choose and policy:
            raise BhabhiError("play takes choose or policy, and not both")
        if choose:
            policy = lambda turns, logits: choose(logits, turns.masks)  # noqa: E731
        if not self._playing.acquire(blocking=False):  # kernels write to one set of games
            raise BhabhiError("the league plays one rollout at a time, and one is under way")
        try:
            return self._play(games, rng, horizon, policy)
        finally:
            self._playing.release()

    def _play(
        self, games: int, rng: np.random.Generator, horizon: int, policy: Policy | None
    ) -> Rollout:
        extras, names = RolloutBuffer(giver="policy"), None
        self_play, player, quota = self._games_of(games), self._model.player(), games * horizon
        self_play.begin(
            self._lineups(self_play, max(quota // _SHORT_GAME, games), rng), quota or None
        )
        while (turns := self_play.turns()) is not None:
            inputs, count = self._model.encode(turns), len(turns)
            logits, values, _ = player(inputs)
            actions, log_probs = np.empty(count, np.int64), np.empty(count, np.float32)
            if not experience.sample(logits, turns.masks, rng.random(count), actions, log_probs):
                raise FloatingPointError("the network's outputs")
            start = self_play.moves
            # These are stored first, since a policy may edit the arrays that it is given.
            self._columns.put(start, {"values": values} | self._unless_input(turns), quota)
            self._inputs.put(start, inputs, quota)
            if policy is not None:
                moves, more = _answer(policy(turns, interface.masked(logits, turns.masks)), count)
                if more.keys() != (names := more.keys() if names is None else names):
                    raise BhabhiError(f"policy gave the extras {[*names]}, and then {[*more]}")
                if moves is not None:
                    actions, log_probs[:] = moves, np.nan
                extras.put(start, more, quota)
            self_play.play(actions)
            self._columns.put(start, {"actions": actions, "log_probs": log_probs}, quota)
        rollout = self._rollout(self_play.end())
        rollout.extras = extras.first(len(rollout))
        return rollout

    def _unless_input(self, turns: Turns) -> dict[str, Array]:
        """The observations, unless the rollout has them already as the module's input."""
        return {"observations": turns.observations} if self._model._caller.encodes else {}

    def _rollout(self, decisions: Array) -> Rollout:
        count = len(decisions)
        if not count:  # as at a table that never offers a choice; the shapes still matter
            sample = Batch(size=1, seed=0)
            blank = {"actions": np.zeros(1, np.int64)} | self._unless_input(sample)
            self._columns.put(0, blank | dict.fromkeys(("log_probs", "values"), np.zeros(1, "f4")))
            self._inputs.put(0, self._model.encode(sample))
        stored = self._columns.first(count), self._inputs.first(count)
        rollout = Rollout(*stored, decisions, self._model._reads_history)
        if not np.isfinite(rollout.values).all():
            raise FloatingPointError("the network's outputs")
        if self._reward is not None:
            rollout._reward_by(self._reward, self._config.reward)
        return rollout

    def _games_of(self, games: int) -> SelfPlayGames:
        if self._games is None or self._games.size != games:
            self._games = SelfPlayGames(self._tables, games)
            self._games.restore(self._saved_games)
            self._saved_games = {}
        return self._games

    def _lineups(self, self_play: SelfPlayGames, count: int, rng: np.random.Generator) -> Array:
        league, variety = self._config.league, self._config.variety
        tables = rng.integers(1, max(len(self._tables), 2), count) * (
            rng.random(count) < variety.tables
        )
        bots, odds = self._opponents(rng)
        seating = _seating(self._players[tables], odds, league.mixed, rng)
        return self_play.lineups(
            tables, seating, bots, league.varied, variety.partial_views, rng, variety.bare_views
        )

    def _opponents(self, rng: np.random.Generator) -> tuple[list[Bot], list[float]]:
        """Those of one rollout, and their shares of the games.

        One earlier self and one rival play at a time, so that their batches are large.
        """
        league, bots = self._config.league, list(self._scripts)
        odds = [league.scripts / max(len(bots), 1)] * len(bots)
        if self._rivals:
            if isinstance(league.rival_bots, dict):
                weights = np.array([*league.rival_bots.values()])
                index = rng.choice(len(weights), p=weights / weights.sum())
            else:
                index = int(rng.integers(len(self._rivals)))
            bots.append(self._rivals[index]._reseeded(int(rng.integers(2**63))))
            odds.append(league.rivals)
        if self._pool:
            bots.append(self._pool[rng.integers(len(self._pool))][1])
            odds.append(league.snapshots)
        return bots, odds

    def _remember(self, update: int) -> None:
        """Before some updates, the model as it is joins the pool."""
        league = self._config.league
        if league.snapshots and update and update % league.snapshot_every == 0:
            if len(self._pool) == league.pool:  # dropping at random keeps a few old ones
                del self._pool[np.random.default_rng(update).integers(league.pool)]
            self._add(self._model.weights())

    def _add(self, weights: Mapping[str, Array]) -> None:
        self._pool.append((weights, self._model.bot(weights)))

    def _state(self) -> dict[str, Any]:
        games = self._saved_games if self._games is None else self._games.state()
        return {"pool": [weights for weights, _ in self._pool], "games": games}

    def _restore(self, state: Mapping[str, Any]) -> None:
        self._pool, self._games, self._saved_games = [], None, state["games"]
        for weights in state["pool"]:
            self._add(weights)

    def _close(self) -> None:
        for rival in self._rivals:
            rival.close()


def _answer(given: Any, count: int) -> tuple[Array | None, dict[str, Array]]:
    """The moves and the extras in what a policy returned for `count` positions."""
    has_extras = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], Mapping)
    moves, more = given if has_extras else (given, {})
    try:
        moves = None if has_extras and moves is None else as_actions(moves, count)
    except BhabhiError as error:
        raise BhabhiError(f"policy must give one move for each position: {error}") from None
    extras = {
        name: np.asarray(x.detach().cpu() if hasattr(x, "detach") else x)
        for name, x in more.items()
    }
    for name, array in extras.items():
        if array.shape[:1] != (count,) or array.dtype.kind not in "biuf":
            raise BhabhiError(
                f"policy must give numbers with a row for each of the {count} positions, and its "
                f"{name!r} is {array.dtype}, {array.shape}"
            )
    return moves, extras


def _seating(players: Array, odds: list[float], mixed: float, rng: np.random.Generator) -> Array:
    """For each game, each seat's index into `odds`, or `LEARNER`, who holds at least one."""
    games, bounds = len(players), np.cumsum(odds)

    def draw(*shape: int) -> Array:
        drawn = bounds.searchsorted(rng.random(shape), side="right")
        return np.where(drawn == len(odds), LEARNER, drawn)

    alike = draw(games, 1)
    seating = np.where(
        (rng.random((games, 1)) < mixed) & (alike != LEARNER), draw(games, _SEATS), alike
    )
    seating[np.arange(games), rng.integers(players)] = LEARNER
    return seating
