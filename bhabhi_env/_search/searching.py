"""`search`: many positions in, and for each a move, the moves' values and a policy out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError, whole_number
from bhabhi_env._bots.base import Bot
from bhabhi_env._bots.kinds import network_of
from bhabhi_env._game.seeds import random_states
from bhabhi_env._game.turns import Turns
from bhabhi_env._game.view import View, on_turn
from bhabhi_env._kernels.bits import MOVES
from bhabhi_env._networks.interface import InferenceNetwork
from bhabhi_env._search.advisor import Advisor
from bhabhi_env._search.budget import MOST_SAMPLES, Budget, Clock
from bhabhi_env._search.decision import Decision
from bhabhi_env._search.lookahead import look_ahead
from bhabhi_env._search.rounding import fastest

ALL_CARDS = 104
_TOGETHER = 64  # positions whose rollouts are in memory at once


class SearchResult(NamedTuple):
    """What `search` found, with a row for each position.

    Attributes:
        moves: int64, `(n,)`: the move of the highest value.
        values: float32, `(n, 53)`: the reward to expect after each move, from -1 to 1, and NaN for
            a move that was not tried. In a position that was not searched, such as one with a
            forced move, the network's move has the network's own value.
        policy: float32, `(n, 53)`: a target to learn from. It is the network's policy, moved
            towards the moves that did better, and its likeliest move is that of `moves`.
    """

    moves: Array
    values: Array
    policy: Array


def search(
    bot: Bot,
    turns: Turns,
    samples: int = 32,
    seed: int | None = None,
    *,
    every_move: bool = False,
    most_unseen: int | None = None,
) -> SearchResult:
    """Improve on a network's moves by looking ahead, in many positions at once.

    Each position is searched from its own view, and never from the hidden cards. The positions
    share the network's calls. With a built-in network, a position's result depends only on its view
    and the seed, and not on the others.

    Args:
        bot: A bot whose network gives a value, from `load_bot` or from a learner's `Model.bot()`.
        turns: A `Batch` or `Turns`. `Turns.from_views` makes them from views.
        samples: The largest number of guessed deals in which each move is tried.
        seed: Fixes the guessed deals. By default they differ from call to call.
        every_move: Whether to try every legal move on all the deals. By default only the
            network's likelier moves are tried, and those that clearly trail drop out.
        most_unseen: A position with more unseen cards than this is not searched, unless it is a
            duel in which both hands are known. Search costs most there, and gains least.

    Examples:
        >>> found = search(load_bot("champion"), Batch(size=4, seed=0), samples=8, seed=0)
        >>> found.moves.tolist(), found.policy.shape
        ([12, 12, 12, 12], (4, 53))
    """
    network = searchable_network(bot, "search with")
    if not isinstance(turns, Turns):
        raise BhabhiError(
            f"search takes a Batch or Turns, such as Turns.from_views(views), not "
            f"{type(turns).__name__}"
        )
    budget = Budget(samples=whole_number("samples", samples, 1, MOST_SAMPLES))
    limit = ALL_CARDS if most_unseen is None else whole_number("most_unseen", most_unseen, 0)
    turns = turns._detached()
    views = [turns.view(row) for row in range(turns.size)]
    moves, policy = np.empty(len(views), np.int64), np.empty((len(views), MOVES), np.float32)
    values = np.full((len(views), MOVES), np.nan, np.float32)
    for row, decision in enumerate(
        decide(network, views, budget, seed_of(seed), every_move, limit)
    ):
        found = decision.values()
        values[row, [*found]] = [*found.values()]
        moves[row], policy[row] = decision.move(), decision.policy()
    return SearchResult(moves, values, policy)


def decide(
    network: InferenceNetwork,
    views: Sequence[View],
    budget: Budget,
    seed: int,
    every_move: bool = False,
    most_unseen: int = ALL_CARDS,
) -> Iterator[Decision]:
    """A finished search of each view. Each gets the whole budget, so timed ones go one by one."""
    together = _TOGETHER if budget.samples else 1
    simulated = network if budget.samples else fastest(network)
    for start in range(0, len(views), together):
        some, clock = [*map(on_turn, views[start : start + together])], Clock(budget)
        turns, advisor = Turns.from_views(some), Advisor(simulated, some, clock)
        outputs = network(turns, beliefs=True)
        decisions = [Decision(view, row, outputs, advisor) for row, view in enumerate(some)]
        for decision, observation in zip(decisions, turns.observations, strict=True):
            decision.plan(seed, observation, every_move, most_unseen)
        look_ahead([one.look_ahead for one in decisions if one.look_ahead], advisor)
        yield from decisions


def can_search(bot: Bot) -> bool:
    network = network_of(bot)
    return network is not None and network.has_values


def searchable_network(bot: Bot, purpose: str) -> InferenceNetwork:
    """The bot's network, or an error that says that one cannot `purpose` it."""
    if not isinstance(bot, Bot):
        raise BhabhiError(f"search takes a bot, such as load_bot('champion'), not {bot!r:.60}")
    network = network_of(bot)
    if network is None or not network.has_values:
        raise BhabhiError(
            f"cannot {purpose} {bot.name}: it needs a network that gives a value as well as "
            "logits, such as champion, a checkpoint or a run's folder"
        )
    return network


def seed_of(seed: int | None) -> int:
    return int(random_states(seed, 1, stream=3)[0])
