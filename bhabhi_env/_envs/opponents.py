"""Who plays against the learner: one bot, a list of them, or pools to draw from."""

import os
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._bots.base import Bot
from bhabhi_env._specs.loading import BotLike, load_bot
from bhabhi_env._specs.pools import as_pool

Opponents = Any  # a bot or a model; a pool, `{bot: weight}`; or a list of either, clockwise


class Member(NamedTuple):
    bot: Bot
    owned: bool  # loaded from a spec here, and so to be closed here

    def close(self) -> None:
        if self.owned:
            self.bot.close()


class Lineup(NamedTuple):
    members: list[Member]
    odds: Array  # [k, i]: the chance that one of `members[: i + 1]` is k + 1 seats on


def load_lineup(opponents: Opponents, players: int) -> Lineup:
    """Check `opponents`, and load each bot in it once."""
    listed = opponents if isinstance(opponents, list | tuple) else [opponents] * (players - 1)
    if len(listed) != players - 1:
        raise BhabhiError(
            f"a list of opponents has one for each other seat, clockwise from the learner: "
            f"{players - 1} with {players} players, not {len(listed)}. To draw them from a pool, "
            "give weights, such as {'counter': 3, 'random': 1}"
        )
    pools = [as_pool(entry) for entry in listed]
    specs = {_key(spec): spec for pool in pools for spec, _ in pool}
    weights = np.zeros((players - 1, len(specs)))
    for seat, pool in enumerate(pools):
        for spec, weight in pool:
            weights[seat, list(specs).index(_key(spec))] += weight
    totals = (weights / weights.max(axis=1, keepdims=True)).cumsum(axis=1)
    members: list[Member] = []
    try:
        for spec in specs.values():
            members.append(Member(load_bot(spec), isinstance(spec, str | os.PathLike)))
    except BhabhiError:
        for member in members:
            member.close()
        raise
    return Lineup(members, totals / totals[:, -1:])


def _key(spec: BotLike) -> str | int:
    return spec if isinstance(spec, str) else id(spec)
