"""Pools of opponents, `{bot: weight}`, as evaluation and the environments take them."""

import math
import numbers
from collections.abc import Mapping, Set
from typing import Any

from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._specs.loading import BotLike


def as_pool(entry: Any) -> list[tuple[BotLike, float]]:
    """The bots of a pool that have any weight. A single bot is a pool of one."""
    if isinstance(entry, Set):  # its order changes from run to run, so a seed would not repeat
        raise BhabhiError("a pool of opponents is a dict of weights: use dict.fromkeys(bots, 1)")
    if not isinstance(entry, Mapping):
        return [(entry, 1.0)]
    for spec, weight in entry.items():
        if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
            raise BhabhiError(
                f"the weight of the opponent {spec!r} must be a number, 0 or more, not {weight!r}"
            )
    if not any(entry.values()):
        raise BhabhiError("a pool of opponents needs at least one with a weight above 0")
    return [(spec, float(weight)) for spec, weight in entry.items() if weight]
