"""What our networks read: features that follow from the observation alone.

Each architecture names the version of its features, and a version never changes.
`_kernels/features.py` computes version 0. A network that wants more can derive it in its own
forward pass, where it is written once for every platform.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bhabhi_env._base.arrays import Array
from bhabhi_env._base.errors import BhabhiError
from bhabhi_env._kernels import features as kernel
from bhabhi_env._kernels import layout, playing

SIZE = kernel.FLOATS  # floats for one position


class Features(NamedTuple):
    suits: Any  # (n, 4, SUIT_FEATURES)
    cards: Any  # (n, 4, CARD_FEATURES, 13)
    groups: Any  # (n, GROUPS, GROUP_FEATURES)
    table: Any  # (n, TABLE_FEATURES)
    slots: Any  # (n, 52): each card's place among the renumbered ones
    # Only beliefs need these, so an export leaves them out.
    seat_groups: Any = None  # (n, SEATS): the group of each seat, counted from the viewer
    seat_odds: Any = None  # (n, SEATS): the logarithm of its share of that group


def features(observations: Array) -> Array:
    """`(n, SIZE)` float32 for `(n, observation.SIZE)` observations."""
    seen, out = checked(observations), np.empty((len(observations), SIZE), np.float32)
    kernel.derive(seen, out.reshape(-1), SIZE, np.empty(kernel.WORK_FLOATS, np.float32))
    return out


def checked(observations: Array) -> Array:
    """The observations as the kernels take them."""
    if observations.ndim != 2 or observations.shape[1] != layout.SIZE:
        raise BhabhiError(
            f"expected observations of shape (n, {layout.SIZE}): {observations.shape}"
        )
    if observations.dtype == np.int8 and observations.flags.carray:
        return observations
    return np.array(observations, np.int8, order="C")


def unpacked(packed: Any) -> Features:
    """The parts of what `features` gave, as an array, a tensor or a symbol."""
    parts, start = [], 0
    for name in Features._fields:
        shape = kernel.FEATURES[name].shape
        parts.append(packed[:, start : (start := start + math.prod(shape))].reshape(-1, *shape))
    return Features(*parts)


class InputVersion(NamedTuple):
    size: int  # floats for one position
    features: Callable[[Array], Array]
    unpacked: Callable[[Any], Features]
    forward: Callable[..., None]  # the features and a compiled pass over them, in one kernel


VERSIONS = {0: InputVersion(SIZE, features, unpacked, playing.forward)}
